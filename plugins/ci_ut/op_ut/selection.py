"""Decide which ops a change affects in one layer, and why."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ci_ut.op_ut.include_graph import IncludeGraph
from toolkit import matches_globs

if TYPE_CHECKING:
    from ci_ut.repo.discovery import OpDir
    from ci_ut.repo.layers import Layer
    from ci_ut.repo.repository import Repository


@dataclass
class Impact:
    chains: dict[str, list[str]] = field(default_factory=dict)
    """For the id of each affected op, with a test or not, the way from a changed file to it."""
    unaffected: list[str] = field(default_factory=list)
    """Ops with a changed file, but none that this layer uses."""
    harness: list[str] = field(default_factory=list)
    """Changed files that could affect any op."""


def impact_of(repository: Repository, layer: Layer, changed: Sequence[str], *, follow_deps: bool) -> Impact:
    settings = repository.settings
    changed = [path for path in changed if not path.lower().endswith(".md")]
    if not changed:
        return Impact()
    harness = (settings.build_script, "pants.toml", f"{layer.tests[0]}/**", *settings.harness)
    impact = Impact(harness=[path for path in changed if matches_globs(path, harness)])
    chains = impact.chains

    own_files = settings.op_files.get(layer.name, layer.files)
    touched: dict[str, None] = {}
    changed_sources: dict[str, str] = {}
    for path in changed:
        if op := repository.owner(path):
            touched[op.id] = None
            inside = path[len(op.directory) + 1 :]
            if matches_globs(inside, own_files):
                chains.setdefault(op.id, [path])
                if not inside.startswith("tests/"):
                    changed_sources.setdefault(op.id, path)

    graph = IncludeGraph(repository, layer, changed)
    suspects = graph.suspects()
    for op in repository.ops:
        if op.id not in chains and op.directory in suspects and (chain := graph.chain(op)):
            chains[op.id] = chain
        if op.id not in chains and follow_deps and layer.name in op.tests:
            for first, *rest in repository.needed_by(op, layer):
                if first.id in changed_sources:
                    chains[op.id] = [changed_sources[first.id], *(f"declared by {other.id}" for other in rest)]
                    break
    impact.unaffected = [name for name in touched if name not in chains]
    return impact


def smoke_set(repository: Repository, layer: Layer, wanted: Sequence[str]) -> list[OpDir]:
    """The ops that stand for all when the harness changes.

    Unless the settings name them: the first tested op of each category, and the first for each further tree and chip.
    """
    if repository.settings.smoke_ops:
        return repository.named(repository.settings.smoke_ops, "smoke_ops")

    def firsts() -> Iterator[OpDir]:
        covered: set[object] = set()
        for op in repository.by_id.values():
            chips = [chip for chip in repository.chips_of(op, layer) if not wanted or chip in wanted]
            covers = {op.category, *((op.tree, chip) for chip in chips)}
            if chips and not covers <= covered:
                covered |= covers
                yield op

    return list(firsts())
