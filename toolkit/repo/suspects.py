"""The files that may lead to a changed one, going by names alone. Only these need a search of include paths."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from toolkit.repo.file_names import ANY_HEADER, file_name
from toolkit.repo.linking import Links, is_linkable
from toolkit.sources.cpp import HEADER_SUFFIXES, is_header

if TYPE_CHECKING:
    from toolkit.repo.changes import Changes
    from toolkit.repo.repository import Repository


class Suspects:
    def __init__(self, repository: Repository, changes: Changes, paths: Sequence[str]) -> None:
        """`paths` are those of `changes` that count."""
        files, links = repository.file_names, Links(repository, changes)
        self._index = repository.index
        self._linked: dict[str, list[str]] = {}
        self.includes = cache(self._includes)
        """Those of a file's includes that may lead to a changed file."""
        pending, seen = list(paths), set(paths)
        for path in pending:
            users = links.declarers(path) if is_linkable(path) else []
            if path.endswith(".cpp"):
                beside = self._index.listing(path.rpartition("/")[0])
                users = [*(h for end in HEADER_SUFFIXES if file_name(h := path[:-4] + end) in beside), *users]
            for user in dict.fromkeys(users):
                self._linked.setdefault(user, []).append(path)
            users += files.includers(path)
            if path in links.changed and is_header(path):
                users += files.includers(ANY_HEADER)
            pending += sorted(set(users) - seen)
            seen.update(users)
        self._paths = seen
        self._names = set(map(file_name, seen))
        self._sorted = sorted(seen)
        self._linked_folders = tuple(f"{link}/" for link in files.links if self._index.is_folder(link))

    def holds(self, path: str) -> bool:
        return file_name(path) in self._names and (path in self._paths or self._index.locate(path)[0] in self._paths)

    def may_start_at(self, root: str) -> bool:
        """For a file, a glob, or a folder that ends in `/`."""
        if "*" in root:
            return True
        if not root.endswith("/"):
            return self.holds(root)
        is_linked = any(link.startswith(root) or root.startswith(link) for link in self._linked_folders)
        at = bisect_left(self._sorted, root)
        return is_linked or (at < len(self._sorted) and self._sorted[at].startswith(root))

    def linked(self, path: str) -> Sequence[str]:
        """The suspect sources that may define what this file declares."""
        return self._linked.get(self._index.locate(path)[0] if self._linked_folders else path, ())

    def _includes(self, path: str) -> list[tuple[str, str]]:
        includes = self._index.includes(path) if self.holds(path) else ()
        return [(name, form) for name, form in includes if form == "macro" or file_name(name) in self._names]
