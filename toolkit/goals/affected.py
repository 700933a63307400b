"""Which targets and ops a list of changed files affects, and why."""

from __future__ import annotations

import posixpath
from collections import deque
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from toolkit.locations import CONFIG_FILE
from toolkit.workspace import globs
from toolkit.workspace.settings import pants_list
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
    redeclared = redeclared_targets(workspace, changed)
    first_match = cache(lambda patterns: next((path for path in changed if globs.matches(path, patterns)), None))
    for target in graph:
        cause = redeclared.get(target.address) or next(filter(None, map(first_match, graph.extra_globs(target))), None)
        if cause:
            reach(target, (cause,))
    while pending:
        target = pending.popleft()
        for dependent in graph.dependents(target):
            reach(dependent, chains[target.address])
    return chains


def redeclared_targets(workspace: Workspace, changed: Sequence[str]) -> dict[str, str]:
    """For each address whose declaration may have changed, the BUILD file, prelude or pants.toml that did."""
    prefixes = {p: "" if configures_everything(workspace, p) else _defaults_prefix(workspace, p) for p in changed}
    far_reaching = [(path, prefix) for path, prefix in prefixes.items() if prefix is not None]
    causes = {}
    for target in workspace.targets:
        declared_in = target.location.rpartition(":")[0]
        above = (path for path, prefix in far_reaching if f"{target.folder}/".startswith(prefix))
        if cause := declared_in if declared_in in prefixes else next(above, None):
            causes[target.address] = cause
    return causes


def _defaults_prefix(workspace: Workspace, path: str) -> str | None:
    """If `path` is a BUILD file that hands down `__defaults__`, or is gone and may have, the folders reached."""
    folder, name = posixpath.split(path)
    if name.partition(".")[0] != "BUILD" or name.endswith(".md") or (workspace.root / path).is_dir():
        return None
    if workspace.files.exists(path) and "__defaults__" not in workspace.files.read_text(path, errors="replace"):
        return None
    return f"{folder}/" if folder else ""


def affected_ops(workspace: Workspace, changed: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """For the id of each affected op, the chain from a changed file to it."""
    ops, targets = workspace.ops, affected_targets(workspace, changed)
    chains = {op.id: targets[op.address] for op in ops.values() if op.address in targets}
    for path in changed:
        if op := ops.at(path):
            chains.setdefault(op.id, (path,))
    for answer in workspace.plugins.call("tk_affected_ops", workspace=workspace, changed=changed):
        for name, chain in answer.items():
            if name in ops:
                chains.setdefault(ops[name].id, tuple(chain))
    if cause := next((path for path in changed if configures_everything(workspace, path)), None):
        chains = {**dict.fromkeys(ops, (cause,)), **chains}
    return chains


def configures_everything(workspace: Workspace, path: str) -> bool:
    """Whether `path` is pants.toml, a prelude, or part of one of the repository's own plugins."""
    plugins = tuple(f"{posixpath.normpath(plugin)}/" for plugin in workspace.host_settings.local_plugins)
    preludes = tuple(pants_list(workspace.document, "build_file_prelude_globs"))
    return path == CONFIG_FILE or f"{path}/".startswith(plugins) or globs.matches(path, preludes)
