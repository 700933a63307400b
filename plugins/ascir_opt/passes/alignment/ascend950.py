"""Layouts on Ascend 950, where rows stay dense unless a reduction, a Transpose or gaps in memory need padding."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import pairwise

from ascir_opt.passes.alignment.aligner import Aligner, Decision, is_dense_in_gm
from ascir_opt.passes.layout import ONE, Packing, per_block, repeats_last_axis, vector_extents, vector_steps
from ascir_opt.passes.ordering import ancestors
from toolkit.ir import Expr, Graph, Kind, Node


class Aligner950(Aligner):
    def __init__(self, graph: Graph) -> None:
        self._tiled_axes = {axis.name for axis in graph.axes if axis.type == "TILE_IN"}
        super().__init__(graph)

    def shares_buffer(self, store: Node, source: Node) -> bool:
        # Autofuse has no Store that broadcasts. tk's generator does, and would take a stride of 0 for a single row.
        axes = zip(vector_extents(source), vector_extents(store), vector_steps(store), strict=False)
        return not any(before == 1 and after != 1 and step != 0 for before, after, step in axes)

    def _decide(self, node: Node, given: list[Packing]) -> Decision:
        inputs = self._inputs(node)
        match node.kind:
            case Kind.LOAD:
                padded = node.op == "Load" and _has_gaps_between_rows(node) and not self._is_reduced_by_rows(node)
                return Packing.PADDED if padded else Packing.DENSE, None
            case Kind.STORE:
                tiled = sum(axis in self._tiled_axes for source in inputs[:1] for axis in source.vectorized_axis)
                if tiled > 1 and not is_dense_in_gm(node):
                    return Packing.PADDED, Packing.PADDED
                return given[0] if given else Packing.DENSE, None
            case Kind.CONCAT if {Packing.PADDED, Packing.SPREAD}.isdisjoint(given) or _joins_columns(inputs[0], node):
                return Packing.FIXED, None
        return self._elementwise(node, given)

    def _passes_demand_back(self, node: Node) -> bool:
        """A Broadcast along the last axis writes rows of any pitch, whatever its input is like."""
        if node.kind is not Kind.BROADCAST:
            return True
        return not any(repeats_last_axis(source, node) for source in self._inputs(node))


def pad_around_transposes(graph: Graph) -> Graph:
    """Where several innermost axes are contiguous in memory, pad them as one long row."""
    transposes = [node for node in graph.nodes if node.kind is Kind.TRANSPOSE]
    if not transposes:
        return graph
    order = graph.in_dependency_order()
    of_loads: dict[str, float] = {}
    for node in order:
        sources = [graph.by_name[name] for name in node.inputs]
        own = node.op == "Load" or (node.kind is Kind.BROADCAST and any(s.op != "Load" for s in sources))
        of_loads[node.name] = _run(node) if own else min((of_loads[name] for name in node.inputs), default=math.inf)
    of_stores: dict[str, float] = {}
    for node in reversed(order):
        below = (of_stores[consumer.name] for consumer in graph.consumers[node.name])
        of_stores[node.name] = _run(node) if node.kind is Kind.STORE else min(below, default=math.inf)

    before = ancestors(graph, transposes) - {node.name for node in transposes}

    def padded(node: Node) -> Node:
        run = (of_loads if node.name in before else of_stores)[node.name]
        if node.kind is Kind.BUFFER or not 2 <= run <= len(node.vectorized_axis):
            return node
        strides: list[Expr] = []
        span = ONE
        for extent, stride in zip(reversed(vector_extents(node)), reversed(node.vectorized_strides), strict=False):
            strides.append(stride if stride == 0 else span)
            span *= 1 if stride == 0 else extent
            if len(strides) == run:
                span = span.align(per_block(node.dtype))
        return replace(node, vectorized_strides=tuple(reversed(strides)))

    return replace(graph, nodes=tuple(map(padded, graph.nodes)))


def _run(node: Node) -> int:
    """How many vector axes, from the innermost, leave no gap in global memory."""
    expected = ONE
    for count, (extent, step) in enumerate(zip(vector_extents(node)[::-1], vector_steps(node)[::-1], strict=True)):
        if step == expected:
            expected *= extent
        elif step != 0:
            return count
    return len(node.vectorized_axis)


def _has_gaps_between_rows(load: Node) -> bool:
    """Whether its rows are contiguous but have gaps on two or more axes. One gap can be skipped while copying."""
    axes = [(e, step) for e, step in zip(vector_extents(load), vector_steps(load), strict=True) if e != 1 and step != 0]
    gaps = sum(outer != step * extent for (_, outer), (extent, step) in pairwise(axes))
    return gaps > 1 and axes[-1][1] == 1


def _joins_columns(first: Node, concat: Node) -> bool:
    """Whether the Concat is along the tensor's last axis."""
    return first.repeats[:-1] == concat.repeats[:-1] and first.repeats != concat.repeats
