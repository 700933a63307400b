"""Which of the files that a shared call read count for each of its ops.

The record does not say for whom a file was read. So it all counts, except the code in the folders that are built only
for other ops. An op that may use such code does not share a call; see `borrowing.py`.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from posixpath import basename, dirname
from typing import TYPE_CHECKING

from toolkit.sources import CPP_SUFFIXES

if TYPE_CHECKING:
    from pathlib import Path

    from ci_ut.op_ut.runner import Finished
    from ci_ut.op_ut.sharing import Member
    from toolkit import Record

_FILE_NAME = re.compile(r"(?<![\w-])[\w-]+\.\w+")
_MOST_BYTES = 1 << 20
_COVERED_FILE = re.compile(rb"(?:^TN:.*\n)?^SF:(.*)\n(?:.*\n)*?end_of_record\n?", re.MULTILINE)


class Footprints:
    def __init__(self, root: Path, done: Finished, members: Sequence[Member]) -> None:
        self._root = root
        self._done = done
        self._folders = {folder for member in members for folder in member.folders}
        self._expected = {path for member in members for path in member.inputs}
        self._with_code = {dirname(path) for path in self._expected if path.endswith(CPP_SUFFIXES)}

    def record(self, member: Member) -> Record:
        kept = {path for folder in ("", *member.folders) for path in self._paths.get(folder, ())}
        return self._done.record.only(kept.union(self._data, self._named_by(member)).difference(member.inputs))

    def unexpected(self, member: Member) -> set[str]:
        """The files that it may have read beside its inputs, less those that were likely read for another op."""
        return self._unexpected.union(self._named_by(member)).difference(member.inputs)

    def coverage(self, member: Member) -> bytes:
        inputs = set(member.inputs)
        return b"".join(
            data for path, folder, data in self._covered if folder in ("", *member.folders) or path in inputs
        )

    def _folder_of(self, path: str) -> str:
        """Empty for a path that is built for no op in particular."""
        while path and path not in self._folders:
            path = dirname(path).rstrip("/")
        return path

    def _named_by(self, member: Member) -> Iterator[str]:
        """The files that were read and that its tests name. Even a source may be a test's data."""
        own = tuple(f"{folder}/" for folder in member.folders)
        for path in (path for path in member.inputs if path.startswith(own[0]) and "/test" in f"/{path}"):
            with suppress(OSError), open(self._root / path, "rb") as stream:
                for name in set(_FILE_NAME.findall(stream.read(_MOST_BYTES).decode(errors="replace"))):
                    paths = self._by_name.get(name, ())
                    yield from () if any(other.startswith(own) for other in paths) else paths

    @cached_property
    def _unexpected(self) -> set[str]:
        return self._done.record.checkout_files() - self._expected

    @cached_property
    def _paths(self) -> dict[str, list[str]]:
        """By their folder."""
        found = defaultdict(list)
        for path in self._done.record.checkout_paths():
            found[self._folder_of(path)].append(path)
        return found

    @cached_property
    def _data(self) -> set[str]:
        """What no compiler looks at. Any op's test may have found it, by a path that it has worked out."""
        paths = (path for paths in self._paths.values() for path in paths if not path.endswith(CPP_SUFFIXES))
        return {path for path in paths if path not in self._with_code and (self._root / path).exists()}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._done.record.checkout_files():
            found[basename(path)].append(path)
        return found

    @cached_property
    def _covered(self) -> list[tuple[str, str, bytes]]:
        files = (
            (file[1].decode(errors="surrogateescape"), file[0]) for file in _COVERED_FILE.finditer(self._done.coverage)
        )
        return [(path, self._folder_of(path), data) for path, data in files]
