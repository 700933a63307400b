"""From a graph to its vector function."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from micro_codegen.api import BLOCK_BYTES
from micro_codegen.builder import Emitter, find_emitter
from micro_codegen.cpp import identifier
from micro_codegen.emitters import BUILTIN
from micro_codegen.loops import check_strides, check_trip_counts, merge_axes
from micro_codegen.lowering import lower
from micro_codegen.pressure import spill_warnings
from micro_codegen.program import Program
from micro_codegen.render import render
from micro_codegen.selection import SOURCES, STRUCTURAL_OPS, at, needed_nodes
from micro_codegen.tile import Tile, span, tile_of
from toolkit import Chip, format_size
from toolkit.ir import Graph, Node


@dataclass(frozen=True)
class VectorFunction:
    name: str
    """The graph's name as an identifier. The header defines `vf_NAME::Call`."""
    text: str
    warnings: tuple[str, ...]
    _program: Program = field(repr=False)
    _nodes: Sequence[Node] = field(repr=False)
    _tile: Tile = field(repr=False)
    """Before its axes were merged, so that verification does not trust the merging."""
    _emitters: Mapping[str, Emitter] = field(repr=False)


def generate(graph: Graph, emitters: Iterable[Emitter] = (), *, chip: Chip | None = None) -> VectorFunction:
    """The header for an elementwise graph.

    `emitters` add to the built-in ones, or replace them. With a `chip`, a tile too large for it gets a warning.
    """
    registry = BUILTIN | {emitter.op: emitter for emitter in emitters}
    nodes = needed_nodes(graph)
    for node in nodes:  # Before the layout, which an op such as Concat would break in a less telling way.
        if node.op not in STRUCTURAL_OPS:
            with at(node):
                find_emitter(node, registry)
    tile = tile_of(graph, {node.name for node in nodes})
    merged = merge_axes(tile)
    program = lower(graph, nodes, merged, registry)
    conditions = check_strides(merged)
    check_trip_counts(merged, program.widest)

    name = identifier(graph.name)
    warnings = (*_surprises(graph, nodes, conditions), *_overflow(merged, chip), *spill_warnings(program))
    return VectorFunction(name, render(name, program, conditions), warnings, program, nodes, tile, registry)


def _surprises(graph: Graph, nodes: Sequence[Node], conditions: Sequence[str]) -> Iterator[str]:
    needed = {node.name for node in nodes}
    if idle := [node.name for node in graph.nodes if node.name not in needed and node.op not in (*SOURCES, "Output")]:
        more = f" and {len(idle) - 5} more" if len(idle) > 5 else ""
        yield f"left out, as no Store depends on them: {', '.join(map(repr, idle[:5]))}{more}"
    for node in nodes:
        if node.op == "Scalar" and "value" not in node.attrs:
            yield f"the Scalar {node.name!r} has no value in its attrs, so it is an argument, like a ScalarData"
    for condition in conditions:
        yield f"rows must start {BLOCK_BYTES}-byte aligned, so {condition}; pad them in vectorized_strides to lift this"


def _overflow(tile: Tile, chip: Chip | None) -> Iterator[str]:
    room = min((soc.ub_kib << 10 for soc in (chip.socs if chip else ()) if soc.ub_kib), default=None)
    least = sum(span(tile.known_steps(buffer)) * buffer.node.dtype.size for buffer in tile.buffers)
    if room and least > room:
        yield f"its tensors take {format_size(least)}, and the unified buffer has {format_size(room)}; tile the graph"
