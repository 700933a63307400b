"""Which ops must be built again after a change, whether or not they have tests."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ci_ut.repo.include_graph import IncludeGraph, changes_that_count
from ci_ut.repo.programs import NOT_PACKAGED, package_programs, staging_dir

if TYPE_CHECKING:
    from ci_ut.repo.repository import Repository


def affected_ops(repository: Repository, changed: Sequence[str]) -> dict[str, list[str]]:
    """For the id of each op whose sources reach a changed file, the way from that file to it."""
    changed = changes_that_count(changed)
    if not changed:
        return {}
    chains: dict[str, list[str]] = {}
    for path in changed:
        if (op := repository.owner(path)) and path[len(op.directory) + 1 :].partition("/")[0] not in NOT_PACKAGED:
            chains.setdefault(op.id, [path])

    programs = {
        f"{op.directory}/{part}": program
        for op in repository.ops
        for part, program in package_programs(repository, op).items()
    }
    graph = IncludeGraph(repository, repository.index, staging_dir(repository), changed)
    suspects = graph.suspects("packages", programs)
    for key, program in programs.items():
        op = repository.owner(key) if key in suspects else None
        if op and op.id not in chains and (chain := graph.chain(program)):
            chains[op.id] = chain

    removed = {name: path for path in changed if not repository.owner(path) for name in path.split("/")[1:-1]}
    for op in repository.ops:
        for name in removed.keys() & repository.declarations[op.directory]:
            if not repository.meant(op, [name]):
                chains.setdefault(op.id, [removed[name], f"declared by {op.id}"])

    reached = dict(chains)
    for op in repository.ops:
        for first, *rest in () if op.id in chains else repository.needed_by(op):
            if first.id in reached:
                chains[op.id] = [*reached[first.id], *(f"declared by {other.id}" for other in rest)]
                break
    repository.save()
    return chains
