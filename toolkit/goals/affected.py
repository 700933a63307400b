"""Which targets a list of changed files affects, and why."""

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
    declarations = [(path, folder) for path in changed if (folder := _configured_folder(workspace, path)) is not None]
    changed_set = set(changed)
    first_match = cache(lambda patterns: next((path for path in changed if globs.matches(path, patterns)), None))
    for target in graph:
        declared_in = target.location.rpartition(":")[0]
        causes = [declared_in] if declared_in in changed_set else []
        causes += [path for path, folder in declarations if f"{target.folder}/".startswith(folder)]
        causes += filter(None, map(first_match, graph.extra_globs(target)))
        if causes:
            reach(target, (causes[0],))
    while pending:
        target = pending.popleft()
        for dependent in graph.dependents(target):
            reach(dependent, chains[target.address])
    return chains


def _configured_folder(workspace: Workspace, path: str) -> str | None:
    """The prefix of the folders whose targets `path` has a say in, beyond those that it declares."""
    if path == CONFIG_FILE or globs.matches(path, tuple(pants_list(workspace.document, "build_file_prelude_globs"))):
        return ""
    folder, name = posixpath.split(path)
    if name.partition(".")[0] != "BUILD" or name.endswith(".md") or (workspace.root / path).is_dir():
        return None
    if workspace.files.exists(path) and "__defaults__" not in workspace.files.read_text(path, errors="replace"):
        return None
    return f"{folder}/" if folder else ""
