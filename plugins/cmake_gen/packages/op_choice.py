"""Choose the ops that a repository's packages hold."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from toolkit import TkError, format_list, log

if TYPE_CHECKING:
    from toolkit import Build, Chip
    from toolkit.repo import OpFolder, Repository


class Choice(NamedTuple):
    chip: Chip
    ops: list[OpFolder]
    named: bool
    """If false, these are all the ops of the main tree, and the script is not told their names."""
    in_main_tree: bool
    """Whether an op of the main tree is wanted, even one that is for other chips."""


def choose(build: Build, repository: Repository, *, even_if_none: bool) -> Iterator[Choice]:
    """For each chip, the ops that the specs and the changes leave."""
    ops, whole_tree, cause = _chosen(build, repository)
    if not (ops or even_if_none):
        return
    if not build.chips:
        default, why = repository.default_chip
        log.info(f"building for {default.name}, {why}; --chip chooses others")
    for chip in build.chips or [repository.default_chip[0]]:
        # An op's API is part of every chip's package.
        supported = [op for op in ops if "op_api" in op.parts or chip.name in (repository.chips_of(op) or [chip.name])]
        _check_supported(build, repository, chip, [op for op in ops if op not in supported], bool(supported))
        if supported and build.changed is not None:
            reached = "every op" if cause else format_list([op.name for op in supported])
            log.info(f"the changes reach {reached} on {chip.name}" + (f", through {cause}" if cause else ""))
        yield Choice(chip, supported, not whole_tree, any(not op.tree for op in ops))


def _chosen(build: Build, repository: Repository) -> tuple[list[OpFolder], bool, str]:
    """The ops to package, whether that is the whole main tree, and the changed file that reaches every op, if any."""
    asked, everything = {op.directory for op in build.selection.ops}, build.specs in ((), ("::",))
    ops = [op for op in repository.by_id.values() if op.directory in asked and not op.is_library]
    examples = [] if everything else [op for op in repository.examples if op.directory in asked]
    if build.changed is None:
        _refuse_libraries(build, repository)
        return [op for op in (*ops, *examples) if not (everything and op.tree)], everything, ""
    reach = repository.reached(build.changed)
    if reach.chains or reach.shared or any(map(repository.example_sources.is_source, build.changed)):
        ops += examples
    if reach.shared:
        ops = [op for op in ops if op.id in reach.chains or not (everything and op.tree)]
        return ops, everything, " -> ".join(reach.shared[0])
    return [op for op in ops if op.id in reach.chains or op in examples], False, ""


def _refuse_libraries(build: Build, repository: Repository) -> None:
    for op in filter(None, map(build.workspace.ops.find, build.specs)):
        if op.is_library:
            raise TkError(
                f"{op.directory} is a library, which {repository.script.path} builds only into the ops that use it; "
                f"name those, which `tk deps --dependents {op.id}` lists, or pass --changed"
            )


def _check_supported(build: Build, repository: Repository, chip: Chip, others: list[OpFolder], some: bool) -> None:
    """`others` are the chosen ops that have no kernel for `chip`."""
    named = {op.directory for spec in build.specs if (op := build.workspace.ops.find(spec))}
    wanted = {chip.name for chip in build.chips}
    refused = [op for op in others if op.directory in named and wanted.isdisjoint(repository.chips_of(op))]
    if build.changed is None and (refused or not (some or named)):
        first = (refused or others)[0]
        chips = ", ".join(repository.chips_of(first))
        raise TkError(f"{first.directory} is not defined for {chip.name}, but for {chips}; choose one with --chip")
    if others and (build.specs or build.changed is not None):
        log.info(f"not defined for {chip.name}, and so left out: {format_list([op.name for op in others])}")
