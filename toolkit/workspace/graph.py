"""The targets of a workspace, their files, and the edges between them."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeVar

from toolkit import globs
from toolkit.engine.signatures import EVERYTHING
from toolkit.errors import did_you_mean
from toolkit.logs import log
from toolkit.workspace.dependencies import answers_to, split_dependency
from toolkit.workspace.files import WorkspaceFiles, join
from toolkit.workspace.plugins.manager import CORE, Plugins
from toolkit.workspace.reads import Reads
from toolkit.workspace.targets import ForeignTarget, Target

T = TypeVar("T", bound=Target)


class TargetGraph:
    """`workspace.targets`. Iterating gives every target, in the order of their folders."""

    def __init__(
        self,
        targets: Iterable[Target],
        files: WorkspaceFiles,
        reads: Reads,
        plugins: Plugins,
        extra_globs: Callable[[Target], list[Iterable[str]]],
    ) -> None:
        self._files = files
        self._reads = reads
        self._plugins = plugins
        self._extra_globs = extra_globs
        self._targets = {target.address: target for target in targets}
        self._dependencies: dict[str, list[Target]] = {}
        self._inputs: dict[str, list[str]] = {}
        self._in_folder: dict[str, list[Target]] = {}
        for target in self._targets.values():
            self._in_folder.setdefault(target.folder, []).append(target)

    def __iter__(self) -> Iterator[Target]:
        self._note_search()
        return iter(self._targets.values())

    def get(self, address: str) -> Target | None:
        self._note_search()
        return self._targets.get(address)

    def of_type(self, kind: type[T]) -> list[T]:
        return [target for target in self if isinstance(target, kind)]

    def named(self, folder: str, name: str) -> list[Target]:
        """The target `folder:name`; or all its variants, if it is parametrized."""
        self._note_search()
        return self._named(folder, name)

    def sources(self, target: Target) -> list[str]:
        """The files that its `sources` match, from the root."""
        self._note_use(target)
        with self._reads.by(target.address):
            return self._files.glob(target.sources, target.folder)

    def extra_globs(self, target: Target) -> list[tuple[str, ...]]:
        """What each plugin says the target reads beyond its `sources`."""
        return list(map(tuple, self._extra_globs(target)))

    def inputs(self, target: Target) -> list[str]:
        """Its sources, which must exist, and what plugins say it also reads."""
        self._note_use(target)
        if target.address not in self._inputs:
            answers = self.extra_globs(target)
            with self._reads.by(target.address):
                if not isinstance(target, ForeignTarget):
                    self._check_sources(target)
                extra = [path for answer in answers for path in self._files.glob(answer)]
            self._inputs[target.address] = list(dict.fromkeys(self.sources(target) + extra))
        return self._inputs[target.address]

    def owners(self, path: str) -> list[Target]:
        """The targets whose `sources` match `path`, whether or not it exists."""
        self._reads.whole_graph = True
        parts = path.split("/")
        return [
            target
            for depth in range(len(parts))
            for target in self._in_folder.get("/".join(parts[:depth]), ())
            if globs.matches_globs("/".join(parts[depth:]), target.sources)
        ]

    def dependencies(self, target: Target) -> list[Target]:
        if target.address not in self._dependencies:
            self._dependencies[target.address] = self.with_inferred(target, ())
        return self._dependencies[target.address]

    def with_inferred(self, target: Target, inferred: Iterable[Target]) -> list[Target]:
        """Its dependencies and the `inferred` ones, less those that it leaves out with `!`."""
        named = [other for spec in target.dependencies if spec[:1] != "!" for other in self.resolve(target, spec)]
        wanted = {other.address: other for other in (*named, *inferred)}
        for spec in (spec for spec in target.dependencies if spec[:1] == "!"):
            self.resolve(target, spec)  # It reports a spec that names nothing.
            # Leaving out one file or requirement must not leave out its siblings.
            for other in () if "#" in spec else self._named(*self.parse(target, spec)):
                wanted.pop(other.address, None)
        for address in wanted:
            self._reads.used_by[target.address].add(address)
        return list(wanted.values())

    def parse(self, target: Target, spec: str) -> tuple[str, str]:
        """The folder or file, from the root, in one entry of its `dependencies`; and the name, if it has one."""
        return split_dependency(target.folder, spec)

    def resolve(self, target: Target, spec: str) -> list[Target]:
        """The targets that one entry of its `dependencies` names."""
        path, name = self.parse(target, spec)
        found = self._named(path, name)
        if not found and self._files.glob([globs.escape(path)]):
            owner = name.split("/")[-1].partition("@")[0]
            found = [t for t in self.owners(path) if t is not target and (not owner or answers_to(t, owner))]
        if not found and not isinstance(target, ForeignTarget):
            hint = did_you_mean(f"{path or '//'}:{name or posixpath.basename(path)}", self._targets)
            raise target.error(f"the dependency {spec.lstrip('!')!r} is no target; {hint}")
        return found

    def dependents(self, target: Target) -> list[Target]:
        self._note_search()
        return self._dependents.get(target.address, [])

    def closure(self, roots: Iterable[Target], edges: Callable[[Target], list[Target]] | None = None) -> list[Target]:
        """`roots` and all that they depend on, dependencies first. Only Pants' own types may form a cycle."""
        edges = edges or self.dependencies
        done: dict[str, Target] = {}
        path: dict[str, Target] = {}
        stack = [iter(roots)]
        while stack:
            target = next(stack[-1], None)
            if target is None:
                stack.pop()
                if path:
                    done.update([path.popitem()])
            elif target.address in path:
                self._check_cycle(list(path.values())[list(path).index(target.address) :])
            elif target.address not in done:
                path[target.address] = target
                stack.append(iter(edges(target)))
        return list(done.values())

    @cached_property
    def _dependents(self) -> dict[str, list[Target]]:
        dependents: dict[str, list[Target]] = {}
        for target in self:
            for dependency in self.dependencies(target):
                dependents.setdefault(dependency.address, []).append(target)
        return dependents

    def _note_search(self) -> None:
        self._reads.whole_graph |= self._plugins.calling != CORE

    def _note_use(self, target: Target) -> None:
        if self._reads.reader != EVERYTHING:  # While targets are planned, the dependencies say who uses whom.
            self._reads.note(target.address)

    def _named(self, folder: str, name: str) -> list[Target]:
        if name[:1] in ("", "@"):
            name = posixpath.basename(folder) + name
        return [target for target in self._in_folder.get(folder, ()) if answers_to(target, name)]

    def _check_sources(self, target: Target) -> None:
        for pattern in target.sources:
            if pattern.startswith("!") or self._files.glob([pattern], target.folder):
                continue
            if pattern in getattr(type(target), "sources", ()):
                continue  # A default, which the user did not ask for.
            if not globs.is_literal(pattern):
                log.warning(f"{target.location}: {target.address}: the glob {pattern!r} matches no file")
            elif self._files.listing(join(target.folder, pattern)) != ([], []):
                raise target.error(f"the source {pattern!r} is a folder; write '{pattern.rstrip('/')}/**'")
            else:
                raise target.error(f"the source {pattern!r} does not exist; restore it or take it out")

    @staticmethod
    def _check_cycle(cycle: list[Target]) -> None:
        ours = [target for target in cycle if not isinstance(target, ForeignTarget) and target.alias != "files"]
        if ours:
            chain = " -> ".join(target.address for target in (*cycle, cycle[0]))
            raise ours[0].error(f"dependency cycle: {chain}; remove one of these dependencies")
