"""From a graph to its vector function."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from micro_codegen.cpp.text import identifier
from micro_codegen.formula import Formula
from micro_codegen.header.render import render
from micro_codegen.lowering.builder import Emitter, Reduction, find_emitter
from micro_codegen.lowering.loops import loop_axes, scattered
from micro_codegen.lowering.lower import lower
from micro_codegen.lowering.nodes import SOURCES, STRUCTURAL_OPS, at, needed_nodes
from micro_codegen.lowering.pressure import spill_warnings
from micro_codegen.lowering.schedule import LoopNest, schedule
from micro_codegen.lowering.tile import Tile, span, tile_of
from micro_codegen.ops import with_builtin
from micro_codegen.ops.arithmetic import DIVISIONS
from toolkit import Chip, format_list, format_size
from toolkit.ir import Graph, Node


@dataclass(frozen=True)
class VectorFunction:
    name: str
    """The graph's name as an identifier. The header defines `vf_NAME::Call`."""
    text: str
    warnings: tuple[str, ...]
    _schedule: LoopNest = field(repr=False)
    _nodes: Sequence[Node] = field(repr=False)
    _tile: Tile = field(repr=False)
    """Before its axes were merged, so that verification does not trust the merging."""
    _emitters: Mapping[str, Emitter] = field(repr=False)
    _formula: Formula | None = field(repr=False)


def generate(
    graph: Graph, emitters: Iterable[Emitter] = (), *, chip: Chip | None = None, precise_division: bool = False
) -> VectorFunction:
    """The header for a graph, as it is: no pass is run.

    `emitters` add to the built-in ones, or replace them. With a `chip`, a tile too large for it gets a warning.
    `precise_division` is the default for the attribute `precise`.
    """
    registry = with_builtin(emitters)
    nodes = needed_nodes(graph)
    if precise_division:
        nodes = [replace(n, attrs={"precise": True, **n.attrs}) if n.op in DIVISIONS else n for n in nodes]
    for node in nodes:  # Before the layout, where an op such as Concat would give a less clear error.
        if node.op not in STRUCTURAL_OPS:
            with at(node):
                find_emitter(node, registry, len(node.inputs))
    tile = tile_of(graph, nodes, {node.name for node in nodes if isinstance(registry.get(node.op), Reduction)})
    scheduled = schedule(lower(graph, nodes, loop_axes(tile), registry))

    name = identifier(graph.name)
    warnings = (*_surprises(graph, nodes, tile), *_overflow(tile, chip), *_slowness(tile, scheduled))
    formula = graph.source if isinstance(graph.source, Formula) else None
    return VectorFunction(name, render(name, scheduled), warnings, scheduled, nodes, tile, registry, formula)


def _surprises(graph: Graph, nodes: Sequence[Node], tile: Tile) -> Iterator[str]:
    needed = {node.name for node in nodes}
    if unused := [repr(n.name) for n in graph.nodes if n.name not in needed and n.op not in (*SOURCES, "Output")]:
        yield f"left out, as no Store depends on them: {format_list(unused, 5)}"
    if isinstance(graph.source, Formula) and graph.source.unused:
        yield f"not taken, as no output depends on their values: {format_list(list(graph.source.unused), 5)}"
    for node in nodes:
        if node.op == "Scalar" and "value" not in node.attrs:
            yield f"the Scalar {node.name!r} has no value in its attrs, so it is an argument, like a ScalarData"
    for name, axes in tile.partial.items():
        yield f"{name!r} reduces one tile; the kernel must combine the results along {', '.join(axes)}"


def _overflow(tile: Tile, chip: Chip | None) -> Iterator[str]:
    room = min((soc.ub_kib << 10 for soc in (chip.socs if chip else ()) if soc.ub_kib), default=None)
    least = sum(span(tile.known_steps(buffer)) * buffer.node.dtype.size for buffer in tile.tensors)
    if room and least > room:
        yield f"its tensors take {format_size(least)}, and the unified buffer has {format_size(room)}; tile the graph"


def _slowness(tile: Tile, scheduled: LoopNest) -> Iterator[str]:
    if buffer := scattered(tile):
        yield (
            f"{buffer.node.name!r} has a stride of {buffer.strides[-1]} along the innermost axis, "
            f"{tile.axes[-1].name}, so the function takes one element at a time and not {scheduled.lanes}; "
            "compact or transpose the tensor before it"
        )
    for name, axis in scheduled.repeated.items():
        along = scheduled.program.tile.axes[axis].name
        yield f"{name!r} is reduced again at each step along {along}, which is slow; split the graph after it"
    yield from spill_warnings(scheduled)
