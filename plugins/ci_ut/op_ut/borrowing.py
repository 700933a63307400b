"""The ops that may pass in a shared call only because another op's code is built with them. They get their own call."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from posixpath import basename
from typing import TYPE_CHECKING

from toolkit.repo import read_registrations
from toolkit.sources import SOURCE_SUFFIXES, read_calls, read_symbols

if TYPE_CHECKING:
    from toolkit.repo import OpFolder, Repository


class Borrowing:
    def __init__(self, repository: Repository, code: Mapping[OpFolder, Collection[str]]) -> None:
        """`code` has the files that each op of a call brings to it, with those that they include or link."""
        self._repository = repository
        self._index = repository.index
        self._code = code
        self._owner = cache(repository.owner)
        files = {path for op, paths in code.items() for path in paths if self._owner(path) == op}
        self._file_names = set(map(basename, files))
        self._exported = self._symbols(filter(lambda path: path.endswith(SOURCE_SUFFIXES), files), 0)
        self._registrars: dict[str, set[OpFolder | None]] = {}
        for path in files:
            for name in self._index.read(read_registrations, path):
                self._registrars.setdefault(name, set()).add(self._owner(path))

    def of(self, built: Collection[OpFolder], op: OpFolder) -> Iterator[str]:
        """The headers, symbols and op types that `op` may take from another op, if its own call builds only `built`."""
        index, files = self._index, {path for each in built for path in self._code[each]}
        absent = {path for path in files if path.endswith(SOURCE_SUFFIXES) and not self._is_compiled(path, built)}
        files -= absent
        found = set(map(basename, files | absent))
        for name, form in (include for path in files for include in index.includes(path)):
            if form == "macro" or (basename(name) in self._file_names and basename(name) not in found):
                yield name
        lacking = self._symbols(files, 2) & self._exported
        lacking -= self._symbols((path for path in files if path.endswith(SOURCE_SUFFIXES)), 0) if lacking else set()
        # A header may declare more than this op uses.
        users = (path for path in files if lacking and self._owner(path) in built)
        words = {name for path in users for name in index.read(read_calls, path)}
        yield from (name for name in sorted(lacking) if name in words or name.endswith("::"))
        yield from (name for name in op.types if self._registrars.get(name, set()).difference(built))

    def _is_compiled(self, source: str, built: Collection[OpFolder]) -> bool:
        return self._owner(source) in (None, *built) or self._repository.is_always_compiled(source)

    def _symbols(self, paths: Iterable[str], field: int) -> set[str]:
        return {name.removeprefix("::") for path in paths for name in self._index.read(read_symbols, path)[field]}
