"""From nodes to statements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from micro_codegen import memory
from micro_codegen.api import MICRO, register_dtype
from micro_codegen.builder import Builder, Emitter
from micro_codegen.cpp import literal
from micro_codegen.loops import caller_loops
from micro_codegen.memory import ALL_LANES, FIRST_LANE
from micro_codegen.program import Program, Scalar, Value
from micro_codegen.selection import SCALARS, at
from micro_codegen.tile import Buffer, Tile
from toolkit import TkError
from toolkit.ir import DType, Graph, Node


def lower(graph: Graph, nodes: Sequence[Node], tile: Tile, emitters: Mapping[str, Emitter]) -> Program:
    """`nodes` are in dependency order. Parameters follow the graph's order instead, which the user sees."""
    program = Program(tile)
    builder = Builder(program, emitters)
    buffers = {buffer.node.name: buffer for buffer in tile.buffers}
    needed = {node.name for node in nodes}
    values = {n.name: _scalar(program, n) for n in graph.nodes if n.op in SCALARS and n.name in needed}
    for node in nodes:
        builder._node = node
        with at(node):
            register_dtype(node.dtype)
            if node.op == "Load":
                values[node.name] = _load(program, buffers[node.name])
            elif node.op == "Store":
                _store(program, buffers[node.name], builder.vector(values[node.inputs[0]]))
            elif node.op not in SCALARS:
                result = values[node.name] = builder._apply(node, [values[name] for name in node.inputs])
                if not isinstance(result, Value):
                    raise TkError(f"its emitter returned {result!r:.40}; it must return a Value")
                if result.dtype != node.dtype:
                    raise TkError(f"it gives {result.dtype}, not {node.dtype}; change its dtype, and add a Cast")
    return program


def _scalar(program: Program, node: Node) -> Value:
    with at(node):
        is_constant = node.op == "Scalar" and "value" in node.attrs
        text = literal(node.attrs["value"], register_dtype(node.dtype)) if is_constant else None
    program.scalars.append(Scalar(f"scalar_{len(program.scalars)}", node, text))
    return Value(node.dtype, "scalar", program.scalars[-1].name)


def _load(program: Program, buffer: Buffer) -> Value:
    dtype, axes = buffer.node.dtype, _axes_of(buffer)
    result = program.allocate(dtype, "vector", axes)
    # With no axes, the load brings element 0 and whatever lies behind it.
    spread = "" if axes else f"{MICRO}Duplicate({result}, {result}, {ALL_LANES});\n"

    def text(widest: DType) -> str:
        offset = _offset(program.tile, buffer)
        return memory.emit_load(dtype, widest, buffer.strides, str(result), buffer.name, offset) + spread

    duplicates = spread or (dtype.size == 8 and buffer.strides[-1] == 0)
    program.add(buffer.node, text, axes, [ALL_LANES] if duplicates else [], result._name)
    return result


def _store(program: Program, buffer: Buffer, value: Value) -> None:
    axes = _axes_of(buffer)
    if lost := value._axes - axes:
        raise TkError(
            f"its value varies along {program.tile.axes[min(lost)].name}, where it has room for one element; "
            "give it that axis, or reduce outside this function"
        )
    mask = program.tail_mask if buffer.strides and buffer.strides[-1] != 0 else FIRST_LANE

    def text(widest: DType) -> str:
        offset = _offset(program.tile, buffer)
        return memory.emit_store(value.dtype, widest, buffer.strides, str(value), buffer.name, offset, mask)

    counts_instead = mask == FIRST_LANE and axes and value.dtype.size == 8
    program.add(buffer.node, text, axes, [value._name] if counts_instead else [value._name, mask])


def _axes_of(buffer: Buffer) -> frozenset[int]:
    return frozenset(axis for axis, stride in enumerate(buffer.strides) if stride != 0)


def _offset(tile: Tile, buffer: Buffer) -> str:
    strides = buffer.strides[caller_loops(tile) :]
    terms = ["0"]
    for loop, stride in enumerate(strides):
        if stride == 0:
            continue
        if loop == len(strides) - 1:
            terms.append(f"z{loop} * ELEMENT_PER_VECTOR_LENGTH")
        else:
            terms.append(f"z{loop}" if stride == 1 else f"z{loop} * {buffer.name}_stride_{loop}")
    return " + ".join(terms)
