"""All that pytest files depend on, through imports and declared dependencies, and whether any of it changed."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from ci_ut.python.chains import chains
from ci_ut.python.fields import dependency_specs, excluded_specs, fields_of
from toolkit import PythonModules, did_you_mean

if TYPE_CHECKING:
    from toolkit import Target, TestRequest, Workspace

Node = str
"""A file, the address of a target, or a whole package: a folder with a `/` added."""


class PythonGraph:
    def __init__(self, workspace: Workspace, modules: PythonModules, pytest_plugins: Iterable[str] = ()) -> None:
        """`pytest_plugins` are the modules that pytest loads unasked."""
        self._targets = workspace.targets
        self._modules = modules
        self._plugins = [path for name in pytest_plugins for path in modules.named(name)]
        self.edges = cache(lambda node: frozenset(self._next_to(node)))
        self.owners = cache(self._targets.owners)
        self._named_by = cache(self._resolve)

    def starts(self, target: Target, file: str) -> list[Node]:
        """A test file, and what pytest reads around it."""
        around = self._modules.around(file)
        excluded = [self._targets.parse(target, spec) for spec in excluded_specs(target, file)]
        kept = (path for path in around if not (path.endswith("conftest.py") and self._is_among(path, excluded)))
        return [file, *kept, *self._plugins]

    def chains(self, request: TestRequest, starts: Collection[Node]) -> Callable[[Node], list[str]]:
        return chains(starts, self.edges, partial(self._own_chain, request))

    def _is_among(self, path: str, addresses: Iterable[tuple[str, str]]) -> bool:
        """Whether one of them names the file, or a target that owns it."""
        return any(
            place == path or any(owner in self.owners(path) for owner in self._targets.named(place, name))
            for place, name in addresses
        )

    def _own_chain(self, request: TestRequest, node: Node) -> tuple[str, ...]:
        if target := self._targets.get(node):
            return request.chain(target)
        chain = request.chain_to(node.rstrip("/"))
        for owner in () if chain else self.owners(node):  # Its other files do not count.
            chain = chain or request.chain(owner, declaration_only=True)
        return chain if chain[-1:] in ((), (node,)) else (*chain, node)

    def _next_to(self, node: Node) -> Iterator[Node]:
        if target := self._targets.get(node):
            yield from self._declared_by(target)
            if target.type_name.startswith("python_"):
                yield from (path for path in self._targets.sources(target) if path.endswith(".py"))
            if isinstance(entry_point := fields_of(target).get("entry_point"), str):  # Of a pex_binary.
                name = entry_point.partition(":")[0]
                yield from [posixpath.join(target.folder, name)] if name.endswith(".py") else self._modules.named(name)
        elif node.endswith("/"):
            yield from self._modules.in_package(node[:-1])
        elif node.endswith(".py"):
            yield from self._modules.needed_by(node)
            for owner in self.owners(node):
                yield from self._declared_by(owner, node)

    def _declared_by(self, target: Target, file: str | None = None) -> Iterator[Node]:
        for spec in dependency_specs(target, file):
            yield from self._named_by(target, spec)

    def _resolve(self, target: Target, spec: str) -> list[Node]:
        kept = {other.address for other in self._targets.dependencies(target)}
        nodes = [other.address for other in self._targets.resolve(target, spec) if other.address in kept]
        # No edge joins a target to itself, but one of its files may need another.
        path, name = self._targets.parse(target, spec)
        if self._modules.exists(path):
            return [*nodes, path]
        if not self._targets.resolve(target, spec):  # The test would run without its data, and might pass.
            hint = did_you_mean(f"{path or '//'}:{name}", [other.address for other in self._targets])
            raise target.error(f"the dependency {spec!r} is no target and no file; {hint}")
        return nodes


def inferred_dependencies(workspace: Workspace) -> dict[str, list[str]]:
    """For each target of Python files, the owners of what those import."""
    targets = [target for target in workspace.targets if target.type_name.startswith("python_")]
    graph = PythonGraph(workspace, PythonModules(workspace))
    inferred = {}
    for target in targets:
        files = [path for path in workspace.targets.sources(target) if path.endswith(".py")]
        nodes = {node for file in files for node in graph.edges(file) if not workspace.targets.get(node)}
        if target.type_name in ("python_tests", "python_test"):
            nodes.update(node for file in files for node in graph.starts(target, file)[1:] if node.endswith(".py"))
        others = {owner.address for node in nodes.difference(files) for owner in graph.owners(node)}
        inferred[target.address] = sorted(others - {target.address})
    return inferred
