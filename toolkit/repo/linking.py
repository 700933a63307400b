"""Which code is linked to which. No include shows that."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from posixpath import dirname, join, normpath, splitext
from typing import TYPE_CHECKING

from toolkit.repo.file_names import file_name
from toolkit.sources.cpp import CPP_SUFFIXES, SOURCE_SUFFIXES, is_header
from toolkit.sources.includes import read_includes
from toolkit.sources.symbols import Symbols, read_calls, read_symbols

if TYPE_CHECKING:
    from toolkit.repo.changes import Changes
    from toolkit.repo.discovery import OpFolder
    from toolkit.repo.repository import Repository
    from toolkit.sources.index import Index

_NOT_LINKED = re.compile(r"(?:^|/)(?:op_kernel|tests?|examples)/").search


def is_linkable(path: str) -> bool:
    """Whether it is a source that another op's program could be linked with."""
    return path.endswith(SOURCE_SUFFIXES) and not _NOT_LINKED(path)


class Links:
    """Whoever uses what a source defines has read a declaration of it."""

    def __init__(self, repository: Repository, changes: Changes) -> None:
        self._repository = repository
        self._index = repository.index
        self._earlier_text = changes.earlier_text
        self.changed = frozenset((*changes, *changes.above))
        self._symbols = cache(lambda path: Symbols(*self._index.read(read_symbols, path)))
        self._headers_of = cache(lambda path: self._headers(path, self._index.includes(path)))
        self._orphans = cache(lambda op, folder: list(self._find_orphans(op, folder)))
        self._meant = cache(self._find_meant)
        self._defined_by = cache(self._find_defined)
        self._declared_in = cache(self._find_declared)

    def declarers(self, source: str) -> list[str]:
        """The files that declare something which `source` defines, or defined before the change."""
        repository = self._repository
        if repository.kind.plain_ops:  # One header declares all its ops, so there the calls decide.
            return []
        op, is_in_all = repository.owner(source), repository.is_always_compiled(source)
        exported, headers = list(self._symbols(source).exported), list(self._headers_of(source))
        # Any other source is built only with the ops that declare its op, so it is not worth a call of git.
        if source in self.changed and (is_in_all or not op or not self._index.is_file(source)):
            text = self._earlier_text(source) or ""
            exported += read_symbols.parse(text)[0]
            headers += self._headers(source, read_includes.parse(text))
        names = {name.removeprefix("::") for name in exported}
        seen = set(headers)
        for header in headers if names else ():
            if not seen.issuperset(others := self._headers_of(header)):
                headers += (other for other in others if other not in seen)
                seen.update(others)
        found = {header for header in headers if names and not names.isdisjoint(self._symbols(header).declared)}
        if is_in_all:  # Any op may have a declaration of its own.
            declared_in = self._declared_in(repository.tree_of(source))
            found.update(path for name in names for path in declared_in.get(name, ()))
        if op:
            found.update(self._orphans(op, dirname(source)))
        return sorted(found)

    def lacks_definitions(self, tree: str) -> bool:
        """Whether the APIs declare something that none of their sources defines. A change may have removed it."""
        sources = (path for path in self._repository.file_names.paths if is_linkable(path) and "op_api/" in path)
        defined = {name.removeprefix("::") for path in sources for name in self._symbols(path).exported}
        return not self._declared_in(tree).keys() <= defined

    def _find_orphans(self, op: OpFolder, folder: str) -> Iterator[str]:
        """The headers there that declare what the op seems not to define. A macro may, or the change removed it."""
        for header in (f"{folder}/{name}" for name in self._index.listing(folder) if is_header(name)):
            users = self._repository.file_names.includers(header)
            if any(is_header(user) or not user.startswith(f"{op.directory}/") for user in users):
                lacking = set(self._symbols(header).declared).difference(self._symbols(header).exported)
                lacking = lacking and lacking.difference(self._symbols(f"{splitext(header)[0]}.cpp").exported)
                if lacking and not lacking <= self._defined_by(op):
                    yield header

    def _find_defined(self, op: OpFolder) -> set[str]:
        files = (path for path in self._index.files_below(op.directory) if path.endswith(CPP_SUFFIXES))
        symbols = (self._symbols(path) for path in files if not _NOT_LINKED(path))
        return {name.removeprefix("::") for each in symbols for name in (*each.exported, *each.private)}

    def _find_declared(self, tree: str) -> dict[str, list[str]]:
        """For each function or variable, the files that declare it and that an API or its test may use."""
        found: dict[str, list[str]] = {}
        for path in self._repository.file_names.paths:
            is_shared = is_header(path) and not self._repository.owner(path)
            is_api = (is_shared or "op_api/" in path or "/test_aclnn" in path) and "/examples/" not in path
            if is_api and path.endswith(CPP_SUFFIXES) and self._repository.tree_of(path) in ("", tree):
                for name in self._symbols(path).declared:
                    found.setdefault(name, []).append(path)
        return found

    def _headers(self, includer: str, includes: Iterable[tuple[str, str]]) -> list[str]:
        """Each file that its includes may mean, with any include path."""
        tree, found = self._repository.tree_of(includer), list[str]()
        folder, named = dirname(includer), self._repository.file_names.named
        for name, _ in includes:
            if paths := named(file_name(name)):
                beside = f"{folder}/{name}" if folder and "/" not in name else normpath(join(folder, name))
                found += [beside] if beside in paths else self._meant(tree, name)
        return found

    def _find_meant(self, tree: str, name: str) -> list[str]:
        repository, tail = self._repository, "/" + name.rpartition("./")[2]
        paths = (path for path in repository.file_names.named(file_name(name)) if f"/{path}".endswith(tail))
        return [path for path in paths if "/op_kernel/" not in path and repository.tree_of(path) in ("", tree)]


def definers(index: Index, directories: Iterable[str]) -> dict[str, list[str]]:
    """For each function, the directories whose compiled files define it."""
    found: dict[str, list[str]] = {}
    for directory in directories:
        sources = (path for path in index.files_below(directory) if path.endswith(SOURCE_SUFFIXES))
        for name in sorted({name for path in sources for name in index.read(read_symbols, path)[0]}):
            found.setdefault(name, []).append(directory)
    return found


def called(index: Index, paths: Iterable[str], defined_in: Mapping[str, list[str]]) -> list[str]:
    """The directories that define what these files use and do not define themselves."""
    files = [path for path in paths if path.endswith(CPP_SUFFIXES)]
    own = {name for path in files for names in index.read(read_symbols, path)[:2] for name in names}
    wanted = {name for path in files for name in index.read(read_calls, path)} - own
    return sorted({directory for name in wanted for directory in defined_in.get(name, ())})
