"""tk deletes or replaces only what it can show that it wrote. The proof is a record in the output folder itself."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from toolkit.engine.action import is_inside
from toolkit.engine.trees import remove_tree
from toolkit.errors import TkError
from toolkit.text import format_list, write_text

RECORD = ".tk-outputs"
_MOST_SEARCHED = 20_000


class InTheWay(TkError):
    """Someone else's files lie where tk must write."""


Row = list[Any]
"""A path from the top, the files written in it (`""` if it is one file), and a JSON value that says what made them."""


class OutputFolder:
    """A folder that may hold others' files too, such as `dist` or an OPP. Paths are absolute."""

    def __init__(self, root: str | os.PathLike[str], *, private: str = "") -> None:
        """All that lies in the folder `private` is tk's, with no record."""
        self._start = f"{os.fspath(root)}/"
        self._private = (f"{private}/",) if private else ()
        self.record_path = self._start + RECORD
        self._had_record = os.path.exists(self.record_path)
        self._lines = 0
        self.owners: dict[str, object] = {}
        """What to note with each path that is about to be written."""

    def owns(self, path: str) -> bool:
        """Whether tk has written this file or folder, whatever has been added to it since."""
        return self._name(path) in self._written or _has_our_times(path)

    def check(self, path: str) -> None:
        """Refuse, naming them, if the file or folder holds files that tk did not write."""
        if foreign := self._split(path)[1]:
            shown = format_list([os.path.relpath(file) for file in foreign])
            raise InTheWay(f"tk must replace {os.path.relpath(path)}, but did not write {shown}; move that away")

    def clear(self, path: str, files: Iterable[str]) -> None:
        """Make room at `path` for `files`, which are noted first, so that a crash cannot disown them."""
        if os.path.lexists(path):
            self.check(path)
            remove_tree(path)
        self.note(path, files)

    def write_text(self, path: str, text: str) -> None:
        """As `toolkit.write_text`. A file that has this text already is left as it is."""
        with suppress(OSError), open(path, "rb") as stream:
            if not os.path.islink(path) and stream.read() == text.encode():
                self.note(path, [""])
                return
        self.clear(path, [""])
        write_text(path, text)

    def remove(self, path: str) -> list[str]:
        """Remove what tk wrote there, and the folders that this leaves empty. Return the files that stay."""
        ours, foreign = self._split(path)
        for file in ours if foreign else [path]:
            remove_tree(file)
        if self._written.pop(self._name(path), None):
            self._append([self._name(path)])
        return foreign

    def note(self, path: str, files: Iterable[str] | None = None) -> None:
        """Record that tk wrote `files` in `path`; by default, all that is there."""
        if not path.startswith(self._start) or path.startswith(self._private):
            return
        name = self._name(path)
        _, _, owner = old = self._written.get(name, [name, None, None])
        new = [name, sorted(_files_in(path) if files is None else files), self.owners.get(path, owner)]
        if new != old:
            self._append(new)
            self._written[name] = new

    def reassign(self, path: str) -> None:
        """Give what tk has written there the owner that `owners` now names."""
        if row := self._written.get(self._name(path)):
            self.note(path, row[1])
        elif _has_our_times(path):
            self.note(path)

    def written(self) -> dict[str, Any]:
        """Each path that tk has written, with its owner."""
        return {self._start + name: owner for name, _, owner in self._written.values()}

    def unrecorded(self) -> list[str]:
        """The folders that bear the marks of an action's outputs, if there was no record at all."""
        found: list[str] = []
        pending = [] if self._had_record else [self._start[:-1]]
        for folder in islice(pending, _MOST_SEARCHED):
            with suppress(OSError), os.scandir(folder) as entries:
                for path in (entry.path for entry in entries if entry.is_dir(follow_symlinks=False)):
                    (found if _has_our_times(path) else pending).append(path)
        return [path for path in found if self._name(path) not in self._written]

    def tidy(self, removed: Iterable[str] = ()) -> None:
        """When no action is running: shorten the record, and remove the empty folders above `removed`."""
        if not self._written:
            remove_tree(self.record_path)
        elif self._lines > 2 * len(self._written) + 100:
            write_text(self.record_path, "".join(map(_line, self._written.values())))
            self._lines = len(self._written)
        for path in removed:
            with suppress(OSError):
                while f"{(path := os.path.dirname(path))}/".startswith(self._start):
                    os.rmdir(path)

    def _name(self, path: str) -> str:
        return path.removeprefix(self._start)

    def _split(self, path: str) -> tuple[list[str], list[str]]:
        """The files there that are tk's, and the others."""
        entry = self._written.get(self._name(path))
        noted = set(entry[1] if entry else ())
        ours: list[str] = []
        foreign: list[str] = []
        for name in _files_in(path):
            disposable = name.endswith(".pyc") and "__pycache__/" in name and entry  # Python's, from our modules.
            (ours if name in noted or disposable else foreign).append(f"{path}/{name}" if name else path)
        if foreign and (path.startswith(self._private) or (not entry and _has_our_times(path))):
            return ours + foreign, []
        return ours, sorted(foreign)

    @cached_property
    def _written(self) -> dict[str, Row]:
        """The record has a row a line, as JSON; or a path alone once it is gone."""
        try:
            with open(self.record_path, errors="replace") as stream:
                lines = stream.read().split("\n")
        except (FileNotFoundError, NotADirectoryError):
            lines = []
        rows = _rows(list(filter(None, lines)))
        self._lines = len(rows)
        last = {row[0]: row for row in rows if type(row) is list and row and type(row[0]) is str}
        # The record may have been damaged, and nothing in it may lead out of this folder.
        return {n: row for n, row in last.items() if len(row) == 3 and type(row[1]) is list and is_inside(n)}

    def _append(self, row: list[object]) -> None:
        try:
            if not os.path.isdir(self._start):
                os.makedirs(self._start, exist_ok=True)
            if self._lines and not os.access(self.record_path, os.W_OK):  # Packaging tools leave folders read-only.
                os.chmod(self.record_path, 0o644)
            with open(self.record_path, "ab", buffering=0) as stream:
                stream.write(_line(row).encode())
        except OSError as error:
            raise TkError(f"cannot write {self.record_path}: {error.strerror}") from None
        self._lines += 1


def _line(row: list[object]) -> str:
    return f"\n{json.dumps(row)}"  # The newline comes first, so that a line cut short spoils no other.


def _rows(lines: list[str]) -> list[Any]:
    try:
        return list(json.loads(f"[{','.join(lines)}]"))
    except (ValueError, RecursionError):
        return [row for line in lines for row in _rows([line])] if len(lines) > 1 else []


def _entries(path: str) -> Iterator[tuple[str, os.stat_result]]:
    """`path` as `""`, and all that it holds. Links are not followed."""
    pending = [""]
    while pending:
        name = pending.pop()
        with suppress(FileNotFoundError, NotADirectoryError):
            status = os.lstat(f"{path}/{name}" if name else path)
            yield name, status
            if stat.S_ISDIR(status.st_mode):
                pending += [f"{name}/{child}" if name else child for child in os.listdir(f"{path}/{name}")]


def _files_in(path: str) -> list[str]:
    return [name for name, status in _entries(path) if not stat.S_ISDIR(status.st_mode)]


def _has_our_times(path: str) -> bool:
    """Recognise an action's folder that has no record, such as one from tk 0.1.

    tk gives all that it installs an mtime from a finer clock than the kernel's, so a little ahead of the ctime.
    The kernel itself never does that, and it makes the two equal again in whatever is written or added to.
    """
    leads = []
    for _, status in _entries(path):
        leads.append(status.st_mtime_ns - status.st_ctime_ns)
        if not 0 < abs(leads[-1]) < 1e9:
            return False
    return len(leads) > 1 and 2 * sum(0 < lead < 2e7 for lead in leads) >= len(leads)
