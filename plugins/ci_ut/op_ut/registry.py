"""The UTs in the op registry. Every build fills that, so they are looked for only when someone asks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from toolkit import Op, OpTest

if TYPE_CHECKING:
    from ci_ut.op_ut.units import Unit
    from toolkit import Workspace
    from toolkit.repo import OpFolder


def has_op_uts(workspace: Workspace) -> bool:
    """Whether the workspace is a build tree whose script runs UTs as that of ops-nn does."""
    repository = workspace.repository
    if not repository or repository.folder or repository.kind.plain_ops:
        return False
    return bool("ci_ut" in repository.kind.plugins and repository.categories)


def has_library_tests(workspace: Workspace) -> bool:
    """Whether its script runs tests as that of ops-blas does."""
    repository = workspace.repository
    return bool(repository and not repository.folder and repository.kind.plain_ops)


def entries(workspace: Workspace) -> Iterator[Op]:
    """They join the core's entries."""
    if not (workspace.repository and has_op_uts(workspace)):
        return
    repository = workspace.repository

    def units(op: OpFolder) -> dict[str, Unit]:
        from ci_ut.op_ut.uts import Uts

        return workspace.shared(Uts).of(op)

    def tests(op: OpFolder) -> list[OpTest]:
        return [OpTest(layer, unit.folders[0], unit.chips) for layer, unit in units(op).items()]

    def needs(op: OpFolder) -> list[str]:
        return [other.id for unit in units(op).values() for other in repository.meant(op, unit.needs)]

    for op in repository.by_id.values():
        yield Op(op.name, op.tree, op.directory, tests=partial(tests, op), dependencies=partial(needs, op))
