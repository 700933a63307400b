"""Which targets a list of changed files affects, and why."""

from __future__ import annotations

import posixpath
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from toolkit.locations import CONFIG_FILE
from toolkit.workspace import globs
from toolkit.workspace.targets import Target

if TYPE_CHECKING:
    from toolkit.workspace.workspace import Workspace


def affected_targets(workspace: Workspace, changed: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """For each affected address, the chain from a changed file through dependents to it."""
    graph = workspace.targets
    chains: dict[str, tuple[str, ...]] = {}
    pending: deque[Target] = deque()

    def reach(target: Target, chain: tuple[str, ...]) -> None:
        if target.address not in chains:
            chains[target.address] = (*chain, target.address)
            pending.append(target)

    for path in changed:
        for target in graph.owners(path):
            reach(target, (path,))
    for target in graph:
        declared_in = target.location.rpartition(":")[0]
        extra = graph.extra_globs(target)
        for path in changed:
            in_config = path in (CONFIG_FILE, declared_in) or _hands_down_defaults(workspace, path, target)
            if in_config or any(globs.matches(path, patterns) for patterns in extra):
                reach(target, (path,))
    while pending:
        target = pending.popleft()
        for dependent in graph.dependents(target):
            reach(dependent, chains[target.address])
    return chains


def _hands_down_defaults(workspace: Workspace, path: str, target: Target) -> bool:
    folder, name = posixpath.split(path)
    if name.partition(".")[0] != "BUILD" or not f"{target.folder}/".startswith(f"{folder}/".lstrip("/")):
        return False
    return not workspace.files.exists(path) or "__defaults__" in workspace.files.read_text(path, errors="replace")
