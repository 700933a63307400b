"""Decide which ops a change affects in each layer, and why."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from ci_ut.op_ut.harness import Harness
from ci_ut.op_ut.layers import API, KERNEL, LINKING, Layer
from ci_ut.op_ut.programs import tiling_code, ut_program
from toolkit import matches_globs
from toolkit.repo import IncludeGraph, Product

if TYPE_CHECKING:
    from ci_ut.op_ut.uts import Uts
    from toolkit.repo import OpFolder, Reach

_TILING_FILES = ("op_host/**", "CMakeLists.txt", "!**/op_api", "!op_host/config", "!**/*infershape*", "!**/*_def.cpp")


class LayerReach:
    def __init__(self, uts: Uts, changed: Sequence[str], follow_deps: bool | None = None) -> None:
        """By default, a declared op counts with the sources that are linked into the UT."""
        self._uts = uts
        self._changed = changed
        self._follow_deps = follow_deps
        self.paths = IncludeGraph(uts.repository, uts.staging, changed).paths
        """Those that a build may read."""
        self.on = cache(self._find)

    def on_tiling(self) -> dict[str, list[str]]:
        """The ops whose kernel UT is reached through the tiling code that it links: its own, or a declared op's."""
        uts = self._uts
        tested = uts.units(KERNEL) if self._changed and not self._selects_all(KERNEL) else {}
        follows = self._follow_deps is not False
        needed = dict.fromkeys(chain[0] for op in (tested if follows else ()) for chain in uts.declared(op))
        rest = (op for op in tested if op.id not in self.on(KERNEL).chains)
        product = Product(
            {op: tiling_code(uts, op) for op in (*rest, *needed)},
            is_own=lambda op, path: op in needed and matches_globs(path[len(op.directory) + 1 :], _TILING_FILES),
            is_shared=lambda path: False,
            needs=uts.declared if follows else None,
        )
        chains = uts.repository.reached(self._changed, product).chains
        return {op.id: chains[op.id] for op in tested if op.id in chains}

    def _selects_all(self, layer: Layer) -> bool:
        """Then no include needs to be followed."""
        paths = (path for path in self.paths if not self._uts.repository.tree_of(path))
        return self._uts.settings.on_harness_change == "all" and any(map(Harness(self._uts, layer).holds, paths))

    def _find(self, layer: Layer) -> Reach:
        uts, harness = self._uts, Harness(self._uts, layer)
        follows = layer in LINKING if self._follow_deps is None else self._follow_deps
        tested = uts.units(layer) if self._changed and not self._selects_all(layer) else {}
        needed = dict.fromkeys(chain[0] for op in (tested if follows else ()) for chain in uts.needed_by(op, layer))
        if tested and layer is API and uts.repository.kind.always_compiled:
            needed |= dict.fromkeys(op for op in uts.repository.ops if "op_api" in op.parts)
        product = Product(
            {op: ut_program(uts, op, layer) for op in tested | (needed if layer in LINKING else {})},
            # A changed test must not hide that the op's code is reached too, since only that spreads to others.
            is_own=lambda op, path: not (op in needed and "/tests/" in path) and _is_own_file(uts, op, layer, path),
            is_shared=harness.holds,
            needs=partial(uts.needed_by, layer=layer) if follows else None,
            common=[harness.program] if tested else [],
            staging=uts.staging,
        )
        reach = uts.repository.reached(self._changed, product)
        for path in self.paths:
            op = uts.repository.owner(path) if "/tests/" in path else None
            if op and op.id not in reach.chains and _is_own_file(uts, op, layer, path):
                reach.chains[op.id] = [path]
        return reach


def _is_own_file(uts: Uts, op: OpFolder, layer: Layer, path: str) -> bool:
    inside, chosen = path[len(op.directory) + 1 :], uts.settings.op_files.get(layer.name)
    if chosen is not None:
        return matches_globs(inside, chosen)
    # Tests may lie anywhere in the op, and each CMake file on the way to them decides whether they are built.
    unit = uts.units(layer).get(op)
    folders = [f"{folder}/" for folder in unit.folders] if unit else []
    on_the_way = path.endswith("/CMakeLists.txt") and any(f.startswith(path[: -len("CMakeLists.txt")]) for f in folders)
    elsewhere = path.startswith(tuple(f for f in folders if not f.endswith("/tests/ut/op_host/")))
    return on_the_way or elsewhere or matches_globs(inside, layer.files)


def smoke_set(uts: Uts, layer: Layer, wanted: Sequence[str]) -> list[OpFolder]:
    """The ops that stand for all when the harness changes.

    Unless the settings name them: the first tested op of each category, and the first for each further tree and chip.
    """
    if uts.settings.smoke_ops:
        return uts.named(uts.settings.smoke_ops, "smoke_ops")

    def firsts() -> Iterator[OpFolder]:
        covered: set[object] = set()
        for op, unit in uts.units(layer).items():
            chips = [chip for chip in unit.chips if chip in (wanted or unit.usual_chips)]
            covers = {op.category, *((op.tree, chip) for chip in chips)}
            if chips and not covers <= covered:
                covered |= covers
                yield op

    return list(firsts())
