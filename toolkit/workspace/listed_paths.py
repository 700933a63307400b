"""Find the paths that the names of a change list stand for. A name that fits nowhere is an error."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from toolkit.errors import TkError
from toolkit.logs import log
from toolkit.repo.changes import Changes
from toolkit.workspace.git import checkout_of, ever_tracked, texts_before

_UNDECODED = re.compile("[\udc80-\udcff]")
_NAME_OF_A_FILE = re.compile(r"(?:[^/]\.[^\W\d]\w*|(?:^|/)BUILD)$")
_PLAIN_START = re.compile(r"\.?[^\W\d][\w.+@-]*(?:/|$)")
_OTHER_OUTPUT = re.compile(r" \| | => |(?:^|/)\.\.\./|:\d+(?::|$)|\*")
"""As in `git diff --stat`, in grep's output, or in a glob that no shell has expanded."""


class Listed(NamedTuple):
    where: str
    """The list's name and the line."""
    name: str
    deleted: bool = False
    """Whether its status says so."""


def find_listed(names: Sequence[Listed], root: Path, cwd: Path) -> Changes:
    """Git prints paths from its own root or from the current folder, so a name counts wherever it fits."""
    finder = _Finder(root, cwd)
    found = [finder.places(entry) for entry in names]
    paths, folders, above = [], [], []
    for entry, places in zip(names, found, strict=True):
        for path in places or finder.guess(entry, others_fit=any(found)):
            if f"{path}/".startswith("../"):
                above.append(path)
                continue
            if _UNDECODED.search(path) and not os.path.lexists(f"{root}/{path}"):
                log.warning(f"{entry.where}: {path} is not UTF-8, so only its folder counts; save the list as UTF-8")
            paths.append(path)
            # A list does not say whether a deleted path was a file or a folder.
            if entry.name.endswith("/") or not (_NAME_OF_A_FILE.search(path) or os.path.isfile(f"{root}/{path}")):
                folders.append(path)
    return Changes(paths, folders, texts_before(root, paths), above)


class _Finder:
    def __init__(self, root: Path, cwd: Path) -> None:
        self._root = str(root)
        self._top = str(checkout_of(root) or root)
        self._bases = list(dict.fromkeys((self._root, self._top, str(cwd))))
        self._ever_tracked = cache(partial(ever_tracked, Path(self._top)))

    def places(self, entry: Listed) -> list[str]:
        """From the root. A path may be deleted, so it fits where its first folder is, or once was."""
        readings = self._readings(entry.name)
        if _OTHER_OUTPUT.search(entry.name):
            return [self._from_root(path) for path, _ in readings if os.path.lexists(path)]
        return [
            self._from_root(path) for path, first in readings if os.path.lexists(first) or self._ever_tracked(first)
        ]

    def guess(self, entry: Listed, *, others_fit: bool) -> list[str]:
        """For a name that fits nowhere. It may still be a deleted one, if git has no history to show that."""
        where, name, deleted = entry
        if not (readings := self._readings(name)):
            raise TkError(f"{where}: {name} is outside {self._top}; list paths from there")
        unsure = self._ever_tracked(readings[0][1]) is None
        plain = _PLAIN_START.match(os.path.relpath(readings[0][0], self._top))
        if not _OTHER_OUTPUT.search(name) and (deleted or (unsure and others_fit and plain)):
            return [self._from_root(path) for path, _ in readings]
        raise TkError(
            f"{where}: {name[:120]!r} is no path in {self._root}; list paths from there, one a line, "
            "or pass the output of `git diff --name-status`, which also marks deleted files"
        )

    def _readings(self, name: str) -> list[tuple[str, str]]:
        """The absolute paths in the checkout that it could mean, each with its first folder."""
        name, bases = posixpath.normpath(name), self._bases
        if name.startswith("/"):
            folder, last = posixpath.split(name)
            name, bases = posixpath.relpath(posixpath.join(os.path.realpath(folder), last), self._top), [self._top]
        first = re.match(r"(?:\.\./)*[^/]*", name)
        assert first
        pairs = ((posixpath.normpath(f"{base}/{name}"), posixpath.normpath(f"{base}/{first[0]}")) for base in bases)
        return [pair for pair in pairs if f"{pair[0]}/".startswith(f"{self._top.rstrip('/')}/")]

    def _from_root(self, path: str) -> str:
        inside = path.removeprefix(f"{self._root}/")
        return inside if inside != path else posixpath.relpath(path, self._root)
