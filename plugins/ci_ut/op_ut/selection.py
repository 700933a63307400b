"""Decide which ops a change affects in one layer, and why."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ci_ut.repo.include_graph import IncludeGraph, changes_that_count
from ci_ut.repo.programs import ut_program
from toolkit import matches_globs

if TYPE_CHECKING:
    from ci_ut.repo.discovery import OpDir
    from ci_ut.repo.layers import Layer
    from ci_ut.repo.repository import Repository


@dataclass
class Impact:
    chains: dict[str, list[str]] = field(default_factory=dict)
    """For the id of each affected op, with a test or not, the way from a changed file to it."""
    harness: list[str] = field(default_factory=list)
    """Changed files that could affect any op."""


def harness_globs(repository: Repository, layer: Layer) -> tuple[str, ...]:
    """The files that could affect any op's UT in a layer."""
    settings = repository.settings
    trees = [f"{tree}/" for tree in settings.trees]
    folders = [*trees, *(f"{tree}{category}/" for tree in ("", *trees) for category in repository.categories)]
    above_harness = ("tests/", "tests/ut/", f"{settings.harness_dir}/")
    return (
        settings.build_script,
        "pants.toml",
        *settings.harness,
        *(f"{folder}CMakeLists.txt" for folder in (*folders, *above_harness)),
        *(pattern.replace("{ut}", settings.harness_dir) for pattern in layer.harness),
    )


def impact_of(repository: Repository, layer: Layer, changed: Sequence[str], *, follow_deps: bool) -> Impact:
    changed = changes_that_count(changed)
    if not changed:
        return Impact()
    harness = harness_globs(repository, layer)
    impact = Impact(harness=[path for path in changed if not repository.owner(path) and matches_globs(path, harness)])
    chains = impact.chains

    changed_sources: dict[str, str] = {}
    for path in changed:
        if (op := repository.owner(path)) and _is_own_file(repository, op, layer, path):
            chains.setdefault(op.id, [path])
            if not path.startswith(f"{op.directory}/tests/"):
                changed_sources.setdefault(op.id, path)

    tested = repository.units(layer)
    programs = {op.directory: ut_program(repository, op, layer) for op in tested}
    graph = IncludeGraph(repository, repository.index, changed)
    suspects = graph.suspects(layer.name, programs) if programs else set()
    for op in tested:
        if op.id not in chains and op.directory in suspects and (chain := graph.chain(programs[op.directory])):
            chains[op.id] = chain
        if op.id not in chains and follow_deps:
            for first, *rest in repository.needed_by(op, layer):
                if first.id in changed_sources:
                    chains[op.id] = [changed_sources[first.id], *(f"declared by {other.id}" for other in rest)]
                    break
    return impact


def _is_own_file(repository: Repository, op: OpDir, layer: Layer, path: str) -> bool:
    inside, chosen = path[len(op.directory) + 1 :], repository.settings.op_files.get(layer.name)
    if chosen is not None:
        return matches_globs(inside, chosen)
    # Tests may lie anywhere in the op, and each CMake file on the way to them decides whether they are built.
    unit = repository.units(layer).get(op)
    folders = [f"{folder}/" for folder in unit.folders] if unit else []
    on_the_way = path.endswith("/CMakeLists.txt") and any(f.startswith(path[: -len("CMakeLists.txt")]) for f in folders)
    elsewhere = path.startswith(tuple(f for f in folders if not f.endswith("/tests/ut/op_host/")))
    return on_the_way or elsewhere or matches_globs(inside, layer.files)


def smoke_set(repository: Repository, layer: Layer, wanted: Sequence[str]) -> list[OpDir]:
    """The ops that stand for all when the harness changes.

    Unless the settings name them: the first tested op of each category, and the first for each further tree and chip.
    """
    if repository.settings.smoke_ops:
        return repository.named(repository.settings.smoke_ops, "smoke_ops")

    def firsts() -> Iterator[OpDir]:
        covered: set[object] = set()
        for op, unit in repository.units(layer).items():
            chips = [chip for chip in unit.chips if chip in (wanted or unit.usual_chips)]
            covers = {op.category, *((op.tree, chip) for chip in chips)}
            if chips and not covers <= covered:
                covered |= covers
                yield op

    return list(firsts())
