"""Which of the files that a shared call read count for each of its ops.

The record does not say for whom a file was read. So it all counts, except the folders that are built for another op
and that nothing of this op names: by a path, a file's name, an op type or a function.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from posixpath import basename, dirname, splitext
from typing import TYPE_CHECKING

from toolkit.repo import read_symbols
from toolkit.sources import CPP_SUFFIXES, SOURCE_SUFFIXES

if TYPE_CHECKING:
    from ci_ut.op_ut.runner import Finished
    from ci_ut.op_ut.sharing import Member
    from toolkit import Record
    from toolkit.repo import Repository

_NAME = re.compile(r"\w+(?:/|\.\w+)?")
_WORD = re.compile(r"\w+")
_COVERED_FILE = re.compile(rb"(?:^TN:.*\n)?^SF:(.*)\n(?:.*\n)*?end_of_record\n?", re.MULTILINE)


class Footprints:
    def __init__(self, repository: Repository, done: Finished, members: Sequence[Member]) -> None:
        self._repository = repository
        self._done = done
        self._members = members
        self._own_folders = {member.folders[0] for member in members}
        self._unit_of = cache(self._find_unit)
        self._named_by = cache(self._find_named)
        self._left_out = cache(self._find_left_out)

    def record(self, member: Member) -> Record:
        left_out = self._left_out(member)
        kept = {path for unit, paths in self._paths.items() if unit not in left_out for path in paths}
        return self._done.record.only(kept.difference(member.inputs))

    def coverage(self, member: Member) -> bytes:
        left_out = self._left_out(member)
        return b"".join(data for unit, data in self._covered if unit not in left_out)

    def _find_left_out(self, member: Member) -> set[str]:
        used = {*member.folders, *map(self._unit_of, self._read.intersection(member.inputs))} - {""}
        pending = list(used)
        for unit in pending:
            pending += self._named_by(unit) - used
            used |= self._named_by(unit)
        return self._declared_units - used

    def _find_unit(self, path: str) -> str:
        """The folder of the op or test that holds it; empty for a file that all share."""
        if op := self._repository.owner(path):
            return op.directory
        while (path := dirname(path).rstrip("/")) and path not in self._own_folders:
            pass
        return path

    def _find_named(self, unit: str) -> set[str]:
        """The other units that the files of this one name. A name that it has itself means its own."""
        cmake_files = (path for path in self._cmake_files if path.startswith(f"{unit}/"))
        text = "\n".join(map(self._text, (*self._paths.get(unit, ()), *cmake_files)))
        names = {*_WORD.findall(text), *map(_comparable, set(_NAME.findall(text)))}
        return {other for name in names if unit not in (units := self._by_name.get(name, ())) for other in units}

    def _names_of(self, unit: str) -> Iterator[str]:
        yield f"{basename(unit)}/"
        if op := self._repository.owner(f"{unit}/"):
            yield from op.types
        for path in self._paths.get(unit, ()):
            if (self._repository.workspace.root / path).is_file():
                yield _comparable(basename(path))
                yield from read_symbols.parse(self._text(path))[0] if path.endswith(SOURCE_SUFFIXES) else ()

    def _text(self, path: str) -> str:
        with suppress(OSError):
            return (self._repository.workspace.root / path).read_text("utf-8", "replace")
        return ""

    @cached_property
    def _read(self) -> set[str]:
        return self._done.record.checkout_paths()

    @cached_property
    def _paths(self) -> dict[str, list[str]]:
        """By unit."""
        found = defaultdict(list)
        for path in self._read:
            found[self._unit_of(path)].append(path)
        return found

    @cached_property
    def _declared(self) -> set[str]:
        return {path for member in self._members for path in member.inputs}

    @cached_property
    def _declared_units(self) -> set[str]:
        return {*self._own_folders, *map(self._unit_of, self._read & self._declared)} - {""}

    @cached_property
    def _cmake_files(self) -> list[str]:
        """No record holds them."""
        return [path for path in self._declared if path.endswith(("CMakeLists.txt", ".cmake"))]

    @cached_property
    def _by_name(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for unit in filter(None, self._paths):
            for name in self._names_of(unit):
                found[name].add(unit)
        return found

    @cached_property
    def _covered(self) -> list[tuple[str, bytes]]:
        files = _COVERED_FILE.finditer(self._done.coverage)
        return [(self._unit_of(file[1].decode(errors="surrogateescape")), file[0]) for file in files]


def _comparable(name: str) -> str:
    """Whoever includes `x.h` may run `x.cpp`."""
    return f"{splitext(name)[0]}.h" if name.endswith(CPP_SUFFIXES) else name
