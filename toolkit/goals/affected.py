"""Which targets and ops a list of changed files affects, and why.

Whatever can change an action's key must select its target. Where tk cannot know what was there before, it selects.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from toolkit import globs
from toolkit.errors import TkError
from toolkit.goals.describe import program_words
from toolkit.goals.redeclared import Redeclarations, configures_everything
from toolkit.repo.changes import Changes
from toolkit.workspace.targets import Target

if TYPE_CHECKING:
    from toolkit.workspace.workspace import Workspace

Chain = tuple[str, ...]
"""The chain from a changed file to something that it affects; empty if there is none."""


class Impact:
    """What the `changed` paths do to the targets of a workspace."""

    def __init__(self, workspace: Workspace, changed: Sequence[str]) -> None:
        self._workspace = workspace
        self._graph = workspace.targets
        self._changes = Changes.of(changed)
        self._paths = frozenset(changed)
        self._redeclared = Redeclarations(workspace, self._changes)
        self._changed_match = cache(self._first_match)
        self._changed_above = cache(self._above)
        self._changed_program = cache(self._program_at)
        self._folders_on = cache(lambda path: [os.path.realpath(f) for f in path.split(":") if os.path.isabs(f)])

    @cached_property
    def targets(self) -> dict[str, Chain]:
        """By address. A broken target counts as affected, so that a run by changes is refused if a whole run is."""
        chains: dict[str, Chain] = {}
        pending: deque[Target] = deque()

        def reach(target: Target, chain: Chain) -> None:
            if chain and target.address not in chains:
                chains[target.address] = (*chain, target.address)
                pending.append(target)

        for path in self._changes:
            for target in self._graph.owners(path):
                reach(target, self._changes.chain(path))
        for target in self._graph:
            reach(target, self.on_declaration(target) or self._on_inputs(target) or self._on_tools(target))
        if not self._are_sound(self._graph):
            for target in (target for target in self._graph if not self._are_sound([target])):
                reach(target, ("an error",))
        dependents = self._dependents() if pending else {}
        while pending:
            target = pending.popleft()
            for dependent in dependents.get(target.address, ()):
                reach(dependent, chains[target.address])
        return chains

    def on_declaration(self, target: Target) -> Chain:
        """To what declares `target`, or decides which targets its `dependencies` name."""
        if cause := self._redeclared.of_target(target):
            return self._changes.chain(cause)
        for spec in (spec for spec in target.dependencies if not spec.startswith("!")):
            path, name = self._graph.parse(target, spec)
            # It names a file, whose owners may have changed, or a target that may have been removed.
            if not self._graph.named(path, name) and (chain := self.on_path(path)):
                return chain
        return ()

    def on_path(self, path: str) -> Chain:
        """To a file or folder, which need not exist, or to what says which targets own it."""
        cause = path if path in self._paths else self._redeclared.of_path(path)
        return () if cause is None else self._changes.chain(cause)

    def _on_inputs(self, target: Target) -> Chain:
        start = f"{target.folder}/" if target.folder else ""
        for folder in self._redeclared.folders:
            if folder.startswith(start) and globs.matches_below(folder.removeprefix(start), target.sources):
                return self._changes.chain(folder)
        return next(filter(None, map(self._changed_match, self._graph.extra_globs(target))), ())

    def _on_tools(self, target: Target) -> Chain:
        """A program that is kept in the workspace is in the key of those that name it, but in no `sources`."""
        workspace = self._workspace
        keyed, unkeyed = workspace.action_env
        entries = getattr(target, "env", ())
        env = {**keyed, **workspace.variables(entries if isinstance(entries, tuple) else ()), **unkeyed}
        texts = (str(getattr(target, "command", "")), *(value for name, value in env.items() if name != "PATH"))
        words = [*workspace.host_settings.tools, *getattr(target, "tools", ())]
        words += (word for text in texts for word in program_words(text))
        return next(filter(None, (self._changed_program(word, env.get("PATH", "")) for word in words)), ())

    def _program_at(self, word: str, path: str) -> Chain:
        """It may be gone, or be reached through a link."""
        for file in (os.path.join(folder, word) for folder in self._folders_on(path)):
            real = os.path.realpath(file) if os.path.islink(file) or "/" in word else file
            for changed in (name.removeprefix(f"{self._workspace.root}/") for name in (file, real)):
                if changed in self._paths:
                    return self._changes.chain(changed)
        return ()

    def _first_match(self, patterns: tuple[str, ...]) -> Chain:
        files = (path for path in self._changes if globs.matches_globs(path, patterns))
        folders = (folder for folder in self._redeclared.folders if globs.matches_below(folder, patterns))
        cause = next(files, None) or next(folders, None)
        if cause:
            return self._changes.chain(cause)
        return next(filter(None, (self._changed_above(p) for p in patterns if p.startswith("../"))), ())

    def _above(self, pattern: str) -> Chain:
        """To what a glob matches above the workspace. What the checkout does not track may always have changed."""
        from toolkit.workspace.git import checkout_of, tracked_files

        for path in self._changes.above:
            if globs.matches_globs(path, (pattern,)) or globs.matches_below(path, (pattern,)):
                return (path,)
        root = self._workspace.root
        place = Path(os.path.normpath(root.joinpath(*takewhile(globs.is_literal, pattern.split("/")))))
        folder = place if place.is_dir() else place.parent
        if not place.exists() or (folder.is_relative_to(checkout_of(root) or root) and tracked_files(folder)):
            return ()
        return (f"{pattern} (git does not show its changes)",)

    def _are_sound(self, targets: Iterable[Target]) -> bool:
        """Whether their dependencies resolve, with no cycle, and the sources that they name exist."""
        try:
            for target in self._graph.closure(targets):
                named = (p for p in target.sources if globs.is_literal(p) and not p.startswith("!"))
                if not all(self._workspace.files.glob([pattern], target.folder) for pattern in named):
                    self._graph.inputs(target)  # It knows which may be missing.
        except TkError:
            return False
        return True

    def _dependents(self) -> dict[str, list[Target]]:
        dependents: dict[str, list[Target]] = {}
        for target in self._graph:
            with suppress(TkError):  # Then it is broken, and affected already.
                for dependency in self._graph.dependencies(target):
                    dependents.setdefault(dependency.address, []).append(target)
        return dependents


def affected_targets(workspace: Workspace, changed: Sequence[str]) -> dict[str, Chain]:
    """For each affected address, the chain from a changed file through dependents to it."""
    return Impact(workspace, changed).targets


def affected_ops(workspace: Workspace, changed: Sequence[str]) -> dict[str, Chain]:
    """For the id of each affected op, the chain from a changed file to it."""
    ops, targets, changes = workspace.ops, affected_targets(workspace, changed), Changes.of(changed)
    chains = {op.id: targets[op.address] for op in ops.values() if op.address in targets}
    for path in changed:
        if op := ops.at(path):
            chains.setdefault(op.id, changes.chain(path))
    for answer in workspace.plugins.call("tk_affected_ops", workspace=workspace, changed=changed):
        for name, chain in answer.items():
            if name in ops:
                chains.setdefault(ops[name].id, tuple(chain))
    if cause := next((path for path in changed if configures_everything(workspace, path)), None):
        chains = {**dict.fromkeys(ops, changes.chain(cause)), **chains}
    return chains
