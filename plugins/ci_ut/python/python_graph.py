"""All that a pytest file rests on, through imports and declared dependencies, and whether any of it changed."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.python.python_imports import PythonImports, folders_above

if TYPE_CHECKING:
    from toolkit import Target, TestRequest

_READ_BY_PYTEST = ("conftest.py", "pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_REQUIREMENTS = ("python_requirement", "python_requirements", "poetry_requirements")


class Need(NamedTuple):
    name: str
    """A path, which need not exist, or the address of `target`."""
    target: Target | None = None
    whole: bool = True
    """If false, only the target's declaration is needed: it owns a needed file, but its other files do not count."""


Needs = dict[Need, Need | None]
"""Nearest first, each with what needs it."""


class PythonGraph:
    def __init__(self, request: TestRequest, imports: PythonImports) -> None:
        self._request = request
        self._files = request.workspace.files
        self._targets = request.workspace.targets
        self._imports = imports
        self._changed = frozenset(request.changed or ())
        # tk does not know which package an import is from, so every test needs them all.
        self._requirements = [Need(t.address, t) for t in self._targets if t.type_name in _REQUIREMENTS]
        self._edges: dict[Need, list[Need]] = {}

    def needs(self, file: str) -> Needs:
        start = Need(file)
        around = [Need(posixpath.join(folder, name)) for folder in folders_above(file) for name in _READ_BY_PYTEST]
        needs: Needs = {start: None} | {need: start for need in around + self._requirements if need != start}
        pending = list(needs)
        for need in pending:
            if need not in self._edges:
                self._edges[need] = list(self._next_to(need))
            for other in self._edges[need]:
                if other not in needs:
                    needs[other] = need
                    pending.append(other)
        return needs

    def chain(self, needs: Needs) -> list[str]:
        """From the nearest changed file to the test file; empty if there is none."""
        for need in needs:
            if need.target:
                chain = list(self._request.chain(need.target, declaration_only=not need.whole))
            else:
                chain = [need.name] if need.name in self._changed else []
            if chain:
                while needer := needs[need]:
                    chain.append(needer.name)
                    need = needer
                return chain
        return []

    def exists(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        return name in self._files.listing(folder).files

    def _next_to(self, need: Need) -> Iterator[Need]:
        if need.target:
            yield from (Need(other.address, other) for other in self._targets.dependencies(need.target))
            if need.whole and need.target.type_name.startswith("python_"):
                yield from (Need(path) for path in self._targets.sources(need.target) if path.endswith(".py"))
        elif need.name.endswith(".py") and self.exists(need.name):
            yield from map(Need, self._imports.of(need.name))
            yield from (Need(owner.address, owner, whole=False) for owner in self._targets.owners(need.name))
