"""The files of a build tree by their names, and which files include each name.

It takes no include path, so one index serves packages and every layer of tests.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from posixpath import dirname, join, normpath
from typing import TYPE_CHECKING

from toolkit.repo.source_tree import NOT_OURS, THIRD_PARTY
from toolkit.sources.cpp import CPP_SUFFIXES
from toolkit.sources.index import FILE, FOLDER, LINK

if TYPE_CHECKING:
    from toolkit import WorkspaceFiles
    from toolkit.repo.kind import RepositoryKind
    from toolkit.sources.index import Index

ANY_HEADER = "*"
"""The name that an include through a macro has: only a preprocessor knows the file."""

_NO_CODE = ("docs", "__pycache__")
_IS_HOST = re.compile(r"/(?:op_host|op_api|op_graph|examples)/").search


def file_name(path: str) -> str:
    return path[path.rfind("/") + 1 :]


def _tail(path: str) -> str:
    """The name, with that of its folder."""
    return "/".join(path.rsplit("/", 2)[-2:])


class FileNames:
    """Documents, third-party code and what builds have left are here only if an include spells the path to them."""

    def __init__(self, files: WorkspaceFiles, index: Index, folder: str, kind: RepositoryKind) -> None:
        self._index = index
        self._folder = folder
        self._skipped = tuple(name for name in (*kind.generated, kind.build_dir, kind.own_cache, THIRD_PARTY) if name)
        # Lists and logs come and go beside the script, so they must not be in the key.
        names = sorted(name for name in files.names(folder) if name[0] != "." and name.rstrip("/") not in self._skipped)
        top = f"{files.root}/{folder}"
        self._top = [n.rstrip("/") for n in names if n.endswith(("/", *CPP_SUFFIXES)) or os.path.islink(f"{top}/{n}")]
        self._key = repr((folder, self._top, self._skipped))
        self.paths, self.links = index.derived("files", self._key, self._list)
        """The files, and the symlinks to anything."""

    def named(self, name: str) -> list[str]:
        return self._by_name.get(name, [])

    def includers(self, path: str) -> list[str]:
        """The files that may include it, whether or not it exists. A symlink counts as an includer of its target."""
        paths, numbers = self._includers
        keys = dict.fromkeys((f"/{path}", _tail(path), file_name(path)))
        return [paths[number] for key in keys for number in numbers.get(key, ())]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.paths:
            found.setdefault(path[path.rfind("/") + 1 :], []).append(path)
        return found

    @cached_property
    def _includers(self) -> tuple[list[str], dict[str, list[int]]]:
        return self._index.derived("includers", "\0".join((self._key, *self.paths, "", *self.links)), self._read)

    def _list(self, index: Index) -> tuple[list[str], list[str]]:
        paths, links = list[str](), list[str]()
        pending, seen = [self._folder], {self._folder}
        for folder in pending:
            prefix = f"{folder}/" if folder else ""
            if folder == self._folder:
                listing = {name: index.kind(prefix + name) for name in self._top}
            elif not NOT_OURS.isdisjoint(listing := index.listing(folder)):
                continue
            for name, kind in listing.items():
                path = real = prefix + name
                if kind != FILE and (name[0] == "." or name in _NO_CODE):
                    continue
                if kind == LINK:
                    links.append(path)
                    real, found = index.locate(path)
                    kind = found or ""
                if kind == FILE:
                    paths.append(path)
                elif kind == FOLDER and real not in seen and not real.endswith(".."):
                    seen.add(real)
                    pending.append(real)
        return paths, links

    def _read(self, index: Index) -> tuple[list[str], dict[str, list[int]]]:
        paths = [path for path in self.paths if path.endswith(CPP_SUFFIXES)]
        known, listed, links = set(paths), set(self.paths), set(self.links)
        unsure = {"", ".", "..", *map(file_name, links)}
        includers: dict[str, list[int]] = {}
        for number, path in enumerate(paths):
            is_further = path not in listed
            if is_further or path in links:
                includers.setdefault(file_name(index.locate(path)[0]), []).append(number)
            folder, is_host = path[: path.rfind("/") + 1], _IS_HOST(path)
            for spelt, form in index.includes(path):
                name = ANY_HEADER if form == "macro" else spelt[spelt.rfind("/") + 1 :]
                if form == "quoted" and folder + spelt in listed:  # No include path comes before the file's own folder.
                    key, others = f"/{folder}{spelt}", [folder + spelt]
                else:
                    # Kernels compile from a copy with other folders, and a link gives a folder another name.
                    key = _tail(spelt) if is_host and name != spelt and form != "macro" else name
                    key = name if key.partition("/")[0] in unsure else key
                    others = [] if key in includers else self.named(name)
                    if is_further or name != spelt:
                        others = [*others, *self._not_listed(index, path, spelt, listed)]
                includers.setdefault(key, []).append(number)
                for other in others:
                    if other not in known:
                        known.add(other)
                        paths.append(other)
        return paths, includers

    def _not_listed(self, index: Index, includer: str, name: str, listed: set[str]) -> Iterator[str]:
        """Where the include may lead out of the listed folders."""
        top = name.lstrip("./").partition("/")[0]
        if name[0] == "." or top in self._skipped or "/." in name or "docs/" in name or includer not in listed:
            places = (normpath(join(base, name)) for base in (dirname(includer), self._folder))
            yield from (path for path in places if path not in listed and path[0] != "/" and index.is_file(path))
