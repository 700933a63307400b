"""The ops that may pass in a shared call only because another op's code is built with them. They get their own call."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from posixpath import basename, dirname
from typing import TYPE_CHECKING

from toolkit.repo import read_registrations
from toolkit.sources import SOURCE_SUFFIXES, Symbols, read_symbols

if TYPE_CHECKING:
    from toolkit.repo import OpFolder, Repository


class Borrowing:
    def __init__(self, repository: Repository, code: Mapping[OpFolder, Collection[str]]) -> None:
        """`code` has the files that each op of a call brings to it, with those that they include or link."""
        self._repository = repository
        self._index = index = repository.index
        self._code = code
        self._owner = cache(repository.owner)
        self._symbols = cache(lambda path: Symbols(*index.read(read_symbols, path)))
        self._headers: set[str] = set()
        """As an include would spell them, if their op's folders were on the include path."""
        self._exported: set[str] = set()
        self._registrars: dict[str, set[OpFolder]] = {}
        for op, path in ((each, file) for each in code for file in code[each] if self._owner(file) == each):
            parts = (f"{op.directory}/{part}/" for part in ("op_host", "op_api", "op_host/op_api", "op_graph"))
            self._headers.update(path.removeprefix(folder) for folder in (f"{dirname(op.directory)}/", *parts))
            if path.endswith(SOURCE_SUFFIXES):
                self._exported.update(self._defined(path))
            for name in index.read(read_registrations, path):
                self._registrars.setdefault(name, set()).add(op)
        shared = (path for path in repository.file_names.paths if path.startswith("common/"))
        self._exported.difference_update(*(self._defined(path) for path in shared if path.endswith(SOURCE_SUFFIXES)))

    def of(self, op: OpFolder, built: Collection[OpFolder]) -> Iterator[str]:
        """The headers, symbols and op types that `op` may take from another op, if its own call builds only `built`."""
        found = {path for each in built for path in self._code[each]}
        files = sorted(path for path in found if not path.endswith(SOURCE_SUFFIXES) or self._is_compiled(path, built))
        names = set(map(basename, found))
        for name, form in (include for path in files for include in self._index.includes(path)):
            if form == "macro" or (name in self._headers and basename(name) not in names):
                yield name
        lacking = self._exported.intersection(name for path in files for name in self._symbols(path).declared)
        lacking.difference_update(
            name for path in files if path.endswith(SOURCE_SUFFIXES) for name in self._defined(path)
        )
        for path in (path for path in files if lacking and self._owner(path) in built):
            # A header may declare more than this op uses.
            used = lacking if path.endswith(SOURCE_SUFFIXES) else lacking.difference(self._symbols(path).declared)
            words = set(re.findall(r"\w+", self._repository.workspace.files.read_text(path, errors="replace")))
            yield from (name for name in sorted(used) if name.removesuffix("::") in words)
        yield from (name for name in op.types if self._registrars.get(name, set()).difference(built))

    def _is_compiled(self, source: str, built: Collection[OpFolder]) -> bool:
        return self._owner(source) in (None, *built) or self._repository.is_always_compiled(source)

    def _defined(self, source: str) -> list[str]:
        return [name.removeprefix("::") for name in self._symbols(source).exported]
