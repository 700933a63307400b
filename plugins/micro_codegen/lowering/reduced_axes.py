"""Which axes each reduction reduces. No attribute says so: they are those that its input has and it has not."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from micro_codegen.lowering.nodes import LOADS, at
from toolkit import TkError, did_you_mean
from toolkit.ir import Expr, Graph, Node

_SHAPING = (*LOADS, "Broadcast")
"""The ops whose `axis` alone gives them a shape."""


class ReducedAxes(NamedTuple):
    reduced: Mapping[str, Expr]
    """With their extents. An axis of one element is left out."""
    order: Sequence[str]
    """All the axes of the input, outermost first."""
    outside: Sequence[str]
    """The reduced axes that are not in the tile, along which the kernel must combine the results of calls."""


def reduced_axes(
    graph: Graph, nodes: Sequence[Node], reducing: Collection[str], vectorized: Collection[str]
) -> dict[str, ReducedAxes]:
    """For each node in `reducing`. `vectorized` names the axes of one tile, or is empty if all are."""
    declared = {axis.name: axis.size for axis in graph.axes}
    shapes: dict[str, dict[str, Expr]] = {}
    found = {}
    for node in nodes:
        with at(node):
            own = _own_shape(node, declared)
            shape = _broadcast([shapes[name] for name in node.inputs if name in shapes])
            if node.name not in reducing:
                shapes[node.name] = _broadcast([shape, own]) if node.repeats or node.op in _SHAPING else shape
                continue
            names = _softmax_axis(node, shape, vectorized) if node.op == "Softmax" else _dropped_axes(node, own, shape)
            reduced = {name: shape[name] for name in names if shape.get(name, 1) != 1}
            shapes[node.name] = shape if node.op == "Softmax" else shape | dict.fromkeys(reduced, Expr(1))
            outside = [name for name in reduced if vectorized and name not in vectorized]
            for name in outside:
                _check_partial(graph, node, name)
                del reduced[name]
            found[node.name] = ReducedAxes(reduced, list(shape), outside)
    return found


def _own_shape(node: Node, declared: Mapping[str, Expr]) -> dict[str, Expr]:
    names = node.axis or node.vectorized_axis
    if node.repeats and len(node.repeats) != len(names):
        raise TkError(f"it has {len(node.repeats)} repeats for the axes [{', '.join(names)}]; give one for each")
    if node.repeats:
        return dict(zip(names, node.repeats, strict=True))
    if unknown := [name for name in names if name not in declared]:
        raise TkError(f"unknown axis {unknown[0]!r:.80}; {did_you_mean(unknown[0], declared)}")
    still = {name for name, stride in zip(names, node.strides, strict=False) if stride == 0}
    still |= {name for name, stride in zip(node.vectorized_axis, node.vectorized_strides, strict=False) if stride == 0}
    return {name: Expr(1) if name in still else declared[name] for name in names}


def _broadcast(shapes: Sequence[Mapping[str, Expr]]) -> dict[str, Expr]:
    result: dict[str, Expr] = {}
    for shape in sorted(shapes, key=len, reverse=True):
        result |= {name: extent for name, extent in shape.items() if result.get(name, 1) == 1}
    return result


def _dropped_axes(node: Node, own: Mapping[str, Expr], shape: Mapping[str, Expr]) -> list[str]:
    if shape and not own:
        example = {"axis": list(shape), "repeats": [*list(map(str, shape.values()))[:-1], "1"]}
        raise TkError(
            "it does not say what it reduces; give it the axes of its input, with a repeat of 1 on those to reduce, "
            f"as in {json.dumps(example, ensure_ascii=False)[1:-1]}"
        )
    names = [name for name in shape if own.get(name, 1) == 1]
    if shape and not names:
        raise TkError(
            "it has the shape of its input, so it reduces nothing; set its repeats to 1 on the axes to reduce"
        )
    return names


def _softmax_axis(node: Node, shape: Mapping[str, Expr], vectorized: Collection[str]) -> list[str]:
    names = node.vectorized_axis or [name for name in node.axis or shape if not vectorized or name in vectorized]
    return list(names[-1:])


def _check_partial(graph: Graph, node: Node, axis: str) -> None:
    """A reduced axis is outside the tile, so one call gives a part of the result."""
    if node.op == "Mean" or any(reader.op != "Store" for reader in graph.consumers[node.name]):
        raise TkError(
            f"it reduces along {axis}, which is outside the tile, so one call cannot finish it; "
            f"add {axis} to vectorized_axis, or split the graph here"
        )
