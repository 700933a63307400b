"""tk deletes or replaces only what it can show that it wrote. The proof is a record in the output folder itself."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from toolkit.engine.action import is_inside
from toolkit.engine.digests import LINK, Entry, digest_bytes, stream_file
from toolkit.engine.set_aside import set_aside
from toolkit.engine.trees import files_below, remove_tree
from toolkit.errors import TkError
from toolkit.text import format_list, write_text

RECORD = ".tk-outputs"
_IGNORE_FILE, _IGNORE_TEXT = ".gitignore", b"# Written by tk.\n*\n"
_DIGITS = 16
_LONGEST_NAME = 255


class InTheWay(TkError):
    """Someone else's files lie where tk must write."""


class Row(NamedTuple):
    name: str
    """A path from the top."""
    files: dict[str, str | None]
    """The digest of each file in it, or of `""` if it is one file. None if only the name is known."""
    owner: Any
    """A JSON value that says what made them."""


class _Files(NamedTuple):
    ours: list[str]
    doubtful: list[str]
    """They may go, but must not be lost."""
    foreign: list[str]


class OutputFolder:
    """A folder that may hold others' files too, such as `dist` or an OPP. Paths are absolute."""

    def __init__(self, root: str | os.PathLike[str], *, private: str = "", is_dist: bool = False) -> None:
        """`private` is the state folder: all in it is tk's, and it takes the files that are set aside.

        A file that someone has edited is theirs. But `dist` must match the sources, so there the edit is set aside.
        """
        self._start = f"{os.fspath(root)}/"
        self._private = private
        self._is_dist = is_dist
        self.record_path = self._start + RECORD
        self._lines = 0
        self.owners: dict[str, object] = {}
        """What to note with each path that is about to be written."""

    def reload(self) -> None:
        """Another tk may have written here since the record was read."""
        vars(self).pop("_written", None)

    def owns(self, path: str) -> bool:
        """Whether tk has written this file or folder, whatever has been added to it since."""
        return self._name(path) in self._written

    def check(self, path: str) -> None:
        """Refuse, naming them, if the file or folder holds files that tk did not write."""
        _refuse(path, self._sort(path, read=not self._is_dist).foreign)

    def clear(self, path: str, files: Iterable[str]) -> None:
        """Make room at `path` for `files`, which are noted first, so that a crash cannot disown them.

        Call `note` once they are written, unless `files` is a dict that has their digests.
        """
        if os.path.lexists(path):
            _refuse(path, (found := self._sort(path)).foreign)
            self._set_aside(found.doubtful)
            remove_tree(path)
        self._record(path, dict(files) if isinstance(files, Mapping) else dict.fromkeys(files))

    def write_text(self, path: str, text: str) -> None:
        """As `toolkit.write_text`. A file that has this text already is left as it is."""
        files: dict[str, str | None] = {"": digest_bytes(text.encode())[:_DIGITS]}
        if os.path.isfile(path) and _digest(path) == files[""]:
            self._record(path, files)
        else:
            self.clear(path, files)
            write_text(path, text)

    def remove(self, path: str) -> list[str]:
        """Remove what tk wrote there, and the folders that this leaves empty. Return the files that stay."""
        found = self._sort(path)
        self._set_aside(found.doubtful)
        for file in found.ours if found.foreign else [path]:
            remove_tree(file)
        if self._written.pop(self._name(path), None):
            self._append([self._name(path)])
        return found.foreign

    def note(self, path: str, files: Iterable[str] | None = None) -> None:
        """Record that tk wrote `files` in `path`, as they are now; by default, all that is there."""
        names = _files_in(path) if files is None else files
        self._record(path, {name: _digest(_joined(path, name)) for name in sorted(names)})

    def reassign(self, path: str) -> None:
        """Give what tk has written there the owner that `owners` now names."""
        if row := self._written.get(self._name(path)):
            self._record(path, row.files)

    def written(self) -> dict[str, Any]:
        """Each path that tk has written, with its owner."""
        return {self._start + row.name: row.owner for row in self._written.values()}

    def tidy(self, removed: Iterable[str] = ()) -> None:
        """When no action is running: shorten the record, and remove the empty folders above `removed`."""
        if not self._written:
            remove_tree(self.record_path)
            self._lines = 0
            if _digest(self._start + _IGNORE_FILE) == digest_bytes(_IGNORE_TEXT)[:_DIGITS]:
                remove_tree(self._start + _IGNORE_FILE)
        elif self._lines > 2 * len(self._written) + 100:
            write_text(self.record_path, "".join(map(_line, self._written.values())))
            self._lines = len(self._written)
        for path in removed:
            with suppress(OSError):
                while f"{(path := os.path.dirname(path))}/".startswith(self._start):
                    os.rmdir(path)

    def _name(self, path: str) -> str:
        return path.removeprefix(self._start)

    def _is_private(self, path: str) -> bool:
        return bool(self._private) and path.startswith(f"{self._private}/")

    def _sort(self, path: str, *, read: bool = True) -> _Files:
        """Whose the files there are. Without `read`, it goes by their names."""
        found, row = _Files([], [], []), self._written.get(self._name(path))
        for name in () if self._is_private(path) else sorted(_files_in(path)):
            file = _joined(path, name)
            if not (row and name in row.files):
                from_our_modules = row and name.endswith(".pyc") and "__pycache__/" in name
                kind = found.ours if from_our_modules else found.foreign
            elif row.files[name] is None:
                kind = found.doubtful if self._private and not self._is_dist else found.ours
            elif not read or _digest(file) == row.files[name]:
                kind = found.ours
            else:
                kind = found.doubtful if self._is_dist else found.foreign
            kind.append(file)
        return found

    def _set_aside(self, files: list[str]) -> None:
        why = "someone has changed what tk wrote" if self._is_dist else "tk cannot tell whether it wrote this content"
        set_aside(files, os.path.dirname(self._start[:-1]), self._private, why)

    def _record(self, path: str, files: dict[str, str | None]) -> None:
        if not path.startswith(self._start) or self._is_private(path):
            return
        old = self._written.get(name := self._name(path))
        if (new := Row(name, files, self.owners.get(path, old and old.owner))) != old:
            self._append(new)
            self._written[name] = new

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
        written = {}
        # The record may have been damaged, and nothing in it may lead out of this folder.
        for name in filter(_may_be_path, last):
            match last[name]:
                case [_, dict(files), owner]:
                    written[name] = Row(name, files, owner)
                case [_, list(names), owner]:  # 0.2.0 kept no digests.
                    written[name] = Row(name, dict.fromkeys(map(str, names)), owner)
        return written

    def _append(self, row: Iterable[object]) -> None:
        try:
            if not os.path.isdir(self._start):
                os.makedirs(self._start, exist_ok=True)
                if self._is_dist:
                    with open(self._start + _IGNORE_FILE, "wb") as stream:
                        stream.write(_IGNORE_TEXT)
            if self._lines and not os.access(self.record_path, os.W_OK):  # Packaging tools leave folders read-only.
                os.chmod(self.record_path, 0o644)
            with open(self.record_path, "ab", buffering=0) as stream:
                stream.write(_line(row).encode())
        except OSError as error:
            raise TkError(f"cannot write {self.record_path}: {error.strerror}") from None
        self._lines += 1


def digest_of(entry: Entry) -> str:
    """What the record holds for a file or a link."""
    return f"-> {entry[1]}" if entry[0] == LINK else entry[1][:_DIGITS]


def _digest(path: str) -> str:
    """Empty if it cannot be read."""
    try:
        if stat.S_ISLNK(mode := os.lstat(path).st_mode):
            return digest_of((LINK, os.readlink(path), 0))
        return stream_file(path)[0][:_DIGITS] if stat.S_ISREG(mode) else ""
    except OSError:
        return ""


def _refuse(path: str, foreign: list[str]) -> None:
    if foreign:
        shown = format_list([os.path.relpath(file) for file in foreign])
        raise InTheWay(f"tk must replace {os.path.relpath(path)}, but did not write {shown}; move that away")


def _may_be_path(name: str) -> bool:
    if name.isascii() and len(name) <= _LONGEST_NAME:
        return is_inside(name)
    try:
        return is_inside(name) and max(map(len, os.fsencode(name).split(b"/"))) <= _LONGEST_NAME
    except UnicodeError:
        return False


def _line(row: Iterable[object]) -> str:
    return f"\n{json.dumps(list(row))}"  # The newline comes first, so that a line cut short spoils no other.


def _rows(lines: list[str]) -> list[Any]:
    try:
        return list(json.loads(f"[{','.join(lines)}]"))
    except (ValueError, RecursionError):
        return [row for line in lines for row in _rows([line])] if len(lines) > 1 else []


def _joined(path: str, name: str) -> str:
    return f"{path}/{name}" if name else path


def _files_in(path: str) -> Iterable[str]:
    """All but the folders in `path`; or `""`, if it is no folder itself. Links are not followed."""
    if os.path.isdir(path) and not os.path.islink(path):
        return files_below(path)
    return [""] if os.path.lexists(path) else []
