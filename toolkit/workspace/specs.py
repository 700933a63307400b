"""Turn what the user typed (`::`, `dir::`, `dir:name`, a file, an op's name) into targets and ops."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from toolkit.errors import TkError, did_you_mean
from toolkit.workspace.ops import Op
from toolkit.workspace.targets import Target

if TYPE_CHECKING:
    from toolkit.workspace.workspace import Workspace


@dataclass(frozen=True)
class Selection:
    """What some specs name. `ops` holds only those named outright or lying in a named folder."""

    targets: tuple[Target, ...]
    ops: tuple[Op, ...]


def select(workspace: Workspace, specs: Sequence[str]) -> Selection:
    """A path is tried from the current folder, then from the root; `//` forces the root."""
    targets: dict[str, Target] = {}
    ops: dict[str, Op] = {}
    for spec in specs:
        found = _select_one(workspace, spec)
        targets.update((target.address, target) for target in found.targets)
        ops.update((op.id, op) for op in found.ops)
    return Selection(tuple(targets.values()), tuple(ops.values()))


def _select_one(workspace: Workspace, spec: str) -> Selection:
    if spec in ("::", "//::"):
        return _below(workspace, "")
    if spec in workspace.ops:
        op = workspace.ops[spec]
        target = workspace.targets.get(op.address or "")
        return Selection((target,) if target else (), (op,))
    path, colon, name = spec.partition(":")
    bases = [workspace.root] if path.startswith("//") else [workspace.cwd, workspace.root]
    for base in bases:
        folder = os.path.relpath(base / path.removeprefix("//"), workspace.root)
        found = _at(workspace, "" if folder == "." else folder, colon + name)
        if found.targets or found.ops:
            return found
    namesakes = [target for target in workspace.targets if target.name == spec]
    if len(namesakes) == 1:
        return Selection((namesakes[0],), ())
    if namesakes:
        raise TkError(f"{spec!r} names several targets; write one of {', '.join(t.address for t in namesakes)}")
    choices = [
        *(op.id for op in workspace.ops.values() if op.directory),
        *(t.address for t in workspace.targets),
    ]
    raise TkError(f"{spec!r} names no target or op; {did_you_mean(spec, choices)}; `tk list` shows them all")


def _at(workspace: Workspace, path: str, suffix: str) -> Selection:
    graph = workspace.targets
    if suffix == "::":
        return _below(workspace, path)
    if suffix in ("", ":"):
        targets = [target for target in graph if target.folder == path] or ([] if suffix else graph.owners(path))
        return Selection(tuple(targets), tuple(op for op in workspace.ops.values() if op.directory == path))
    targets = graph.named(path, suffix[1:])
    addresses = {target.address for target in targets}
    return Selection(tuple(targets), tuple(op for op in workspace.ops.values() if op.address in addresses))


def _below(workspace: Workspace, folder: str) -> Selection:
    def inside(path: str | None) -> bool:
        return path is not None and (not folder or f"{path}/".startswith(f"{folder}/"))

    return Selection(
        tuple(target for target in workspace.targets if inside(target.folder)),
        tuple(op for op in workspace.ops.values() if inside(op.directory)),
    )
