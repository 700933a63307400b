"""From nodes to instructions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from micro_codegen.cpp.api import register_dtype
from micro_codegen.cpp.text import literal
from micro_codegen.lowering.builder import Builder, Emitter
from micro_codegen.lowering.loops import interleaved
from micro_codegen.lowering.nodes import LOADS, SCALARS, at
from micro_codegen.lowering.program import Axes, Dataflow, LoadFrom, Scalar, StoreTo, Value
from micro_codegen.lowering.tile import Buffer, Tile
from toolkit import TkError
from toolkit.ir import Graph, Node


def lower(graph: Graph, nodes: Sequence[Node], tile: Tile, emitters: Mapping[str, Emitter]) -> Dataflow:
    """`nodes` are in dependency order. Parameters follow the graph's order instead, which the user sees."""
    program = Dataflow(tile)
    builder = Builder(program, emitters)
    buffers = {buffer.node.name: buffer for buffer in tile.buffers}
    needed = {node.name for node in nodes}
    values = {n.name: _scalar(program, n) for n in graph.nodes if n.op in SCALARS and n.name in needed}
    stored: dict[str, Value] = {}
    pairs = {buffer.name: pair for pair in interleaved(tile) for buffer in pair}
    for node in nodes:
        builder._node = node
        with at(node):
            register_dtype(node.dtype)
            if node.op in LOADS:
                buffer = buffers[node.name]
                values[node.name] = program.add(LoadFrom(node, node.dtype, _axes_of(buffer), (), buffer)).result
            elif node.op == "Store":
                buffer = buffers[node.name]
                stored[buffer.name] = builder.vector(values[node.inputs[0]])
                together = pairs.get(buffer.name, [buffer])
                if all(one.name in stored for one in together):
                    _store(program, together[0], tuple(stored[one.name] for one in together))
            elif node.op not in SCALARS:
                result = values[node.name] = builder._apply(node, [values[name] for name in node.inputs])
                if not isinstance(result, Value):
                    raise TkError(f"its emitter returned {result!r:.40}; it must return a Value")
                if result.dtype != node.dtype:
                    raise TkError(f"it gives {result.dtype}, not {node.dtype}; change its dtype, and add a Cast")
    return program


def _scalar(program: Dataflow, node: Node) -> Value:
    with at(node):
        is_constant = node.op == "Scalar" and "value" in node.attrs
        text = literal(node.attrs["value"], register_dtype(node.dtype)) if is_constant else None
    program.scalars.append(Scalar(f"scalar_{len(program.scalars)}", node, text))
    return Value(node.dtype, "scalar", program.scalars[-1].name)


def _store(program: Dataflow, buffer: Buffer, values: tuple[Value, ...]) -> None:
    axes = _axes_of(buffer)
    if lost := Axes().union(*(value._axes for value in values)) - axes:
        raise TkError(
            f"its value varies along {program.tile.axes[min(lost)].name}, where it has room for one element; "
            "give it that axis, or reduce the value first"
        )
    program.add(StoreTo(buffer.node, buffer.node.dtype, axes, values, buffer))


def _axes_of(buffer: Buffer) -> Axes:
    return Axes(axis for axis, stride in enumerate(buffer.strides) if stride != 0)
