"""Decide which ops a change affects in one layer, and why."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ci_ut.op_ut.programs import ut_program
from toolkit import matches_globs
from toolkit.repo import Product

if TYPE_CHECKING:
    from ci_ut.op_ut.layers import Layer
    from ci_ut.op_ut.uts import Uts
    from toolkit.repo import OpFolder, Reach


def harness_globs(uts: Uts, layer: Layer) -> tuple[str, ...]:
    """The files that could affect any op's UT in a layer."""
    settings = uts.settings
    trees = [f"{tree}/" for tree in uts.repository.kind.trees]
    folders = [*trees, *(f"{tree}{category}/" for tree in ("", *trees) for category in uts.repository.categories)]
    above_harness = ("tests/", "tests/ut/", f"{settings.harness_dir}/")
    return (
        uts.repository.kind.script,
        "pants.toml",
        *settings.harness,
        *(f"{folder}CMakeLists.txt" for folder in (*folders, *above_harness)),
        *(pattern.replace("{ut}", settings.harness_dir) for pattern in layer.harness),
    )


def impact_of(uts: Uts, layer: Layer, changed: Sequence[str], *, follow_deps: bool) -> Reach:
    harness = harness_globs(uts, layer)
    product = Product(
        layer.name,
        {op: ut_program(uts, op, layer) for op in (uts.units(layer) if changed else ())},
        is_own=lambda op, path: _is_own_file(uts, op, layer, path),
        is_shared=lambda path: not uts.repository.owner(path) and matches_globs(path, harness),
        needs=(lambda op: uts.needed_by(op, layer)) if follow_deps else None,
        staging=uts.staging,
    )
    return uts.repository.reached(changed, product)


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
