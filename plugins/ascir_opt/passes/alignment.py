"""The alignment pass: choose each tensor's layout in UB, and give it the strides of that layout."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

from ascir_opt.layout import (
    ZERO,
    Layout,
    block_bytes,
    broadcast_axes,
    is_continuous,
    lay_out,
    per_block,
    vector_extents,
    vector_steps,
)
from ascir_opt.passes.concat import Concats, SmallTail
from ascir_opt.passes.ordering import ancestors
from ascir_opt.passes.refusal import Refusal, require_consistent
from ascir_opt.passes.repacking import can_follow, follower, splice
from toolkit.ir import Graph, Kind, Node

_UNPADDED = (Layout.DENSE, Layout.FIXED)


def align(graph: Graph) -> Graph:
    """The graph with vectorized strides, and the Pads and RemovePads that they need. Raises `Refusal`."""
    for node in graph.nodes:
        if node.kind is not Kind.BUFFER:
            require_consistent(node, "strides")
    block = block_bytes(graph)
    graph = _gather_strided_loads(graph)
    choice = _Choice(graph)
    layouts = choice.layouts

    pads = []
    for node in (node for node in graph.nodes if node.name in choice.flagged):
        if _passes_for_padded(node, block):
            layouts[node.name] = Layout.PADDED
        elif can_follow("Pad", node):
            pads.append(follower("Pad", node, graph.by_name))
            layouts[pads[-1].name] = Layout.PADDED
        else:
            raise Refusal("pad_dtype", node.name, f"{node.name} needs a Pad, which does not take {node.dtype}")
    if pads:
        graph = splice(graph, graph.nodes, pads)

    aligned: dict[str, Node] = {}
    for node in graph.in_dependency_order():
        if node.kind is Kind.BUFFER:
            continue
        if node.kind is Kind.STORE and node.inputs and node.inputs[0] in aligned:
            strides = aligned[node.inputs[0]].vectorized_strides
        else:
            strides = lay_out(
                layouts[node.name], vector_extents(node), vector_steps(node), per_block(node.dtype, block)
            )
        aligned[node.name] = replace(
            node, vectorized_strides=strides, concat_small_tail=node.name in choice.small_tails
        )
    return replace(graph, nodes=tuple(aligned.get(node.name, node) for node in graph.nodes))


def _gather_strided_loads(graph: Graph) -> Graph:
    """A Load with a strided tail puts one element in each block; a RemovePad packs them again."""
    added = [
        follower("RemovePad", node, graph.by_name)
        for node in graph.nodes
        if node.kind is Kind.LOAD
        and _has_strided_tail(node)
        and can_follow("RemovePad", node)
        and any(consumer.op != "RemovePad" for consumer in graph.consumers[node.name])
    ]
    return splice(graph, graph.nodes, added) if added else graph


class _Choice:
    """A layout for every tensor. `flagged` holds the fixed ones of which another layout was demanded."""

    def __init__(self, graph: Graph) -> None:
        self.layouts: dict[str, Layout] = {}
        self.flagged: set[str] = set()
        self.small_tails: set[str] = set()
        self._graph = graph
        self._concats = Concats(graph)
        self._reduced = ancestors(graph, (node for node in graph.nodes if node.kind is Kind.REDUCE))
        for node in graph.in_dependency_order():
            if node.kind is not Kind.BUFFER:
                self.layouts[node.name], demand = self._choose(node)
                if demand:
                    self._demand(node, demand)

    def _choose(self, node: Node) -> tuple[Layout, Layout | None]:
        """The node's layout, and the one that it demands of its inputs."""
        inputs = self._inputs(node)
        given = [self.layouts[source.name] for source in inputs]
        match node.kind:
            case Kind.LOAD:
                if _has_strided_tail(node):
                    return Layout.SPREAD, None
                padded = not _is_dense_in_gm(node) or (node.name in self._reduced and _reduces_by_rows(node))
                return Layout.PADDED if padded else Layout.DENSE, None
            case Kind.ELEMENTWISE if node.op == "RemovePad":
                return Layout.FIXED, None
            case Kind.ELEMENTWISE:
                for layout in (Layout.SPREAD, Layout.PADDED):
                    if layout in given:
                        return layout, layout
                if Layout.FIXED not in given:
                    return Layout.DENSE, None
                self.layouts.update((source.name, Layout.FIXED) for source in inputs)
                return Layout.FIXED, None
            case Kind.BROADCAST:
                if not inputs:
                    return Layout.DENSE, None
                in_tile, copies_rows = broadcast_axes(inputs[0], node)
                if not in_tile:
                    return given[0], None
                return Layout.PADDED, Layout.PADDED if copies_rows and given[0] in _UNPADDED else None
            case Kind.CONCAT:
                verdict = SmallTail.DENSE if node.concat_small_tail else self._concats.small_tail(node)
                if verdict is not SmallTail.NO:
                    self.small_tails.add(node.name)
                    return Layout.PADDED if verdict is SmallTail.PADDED else Layout.DENSE, None
            case Kind.REDUCE:
                return Layout.DENSE if vector_steps(node)[-1:] == (ZERO,) else Layout.PADDED, Layout.PADDED
            case Kind.STORE:
                if _has_strided_tail(node):
                    return Layout.SPREAD, Layout.SPREAD
                layout = given[0] if given else Layout.DENSE
                if layout not in _UNPADDED or _is_dense_in_gm(node):
                    return layout, None
        return Layout.PADDED, Layout.PADDED

    def _demand(self, start: Node, layout: Layout) -> None:
        queue = deque(self._inputs(start))
        while queue:
            node = queue.popleft()
            if self.layouts.get(node.name) is Layout.FIXED:
                self.flagged.add(node.name)
            elif self.layouts.get(node.name) is not layout:
                self.layouts[node.name] = layout
                queue += self._inputs(node)
                queue += (c for c in self._graph.consumers[node.name] if c.kind not in (Kind.BUFFER, Kind.REDUCE))

    def _inputs(self, node: Node) -> list[Node]:
        return [source for name in node.inputs if (source := self._graph.by_name[name]).kind is not Kind.BUFFER]


def _has_strided_tail(node: Node) -> bool:
    axes = list(zip(node.vectorized_axis, vector_extents(node), vector_steps(node), strict=True))
    for axis, extent, step in reversed(axes):
        if axis == node.axis[-1] and extent == 1:
            return False
        if step != 0:
            return step.equals(1) is False
    return False


def _is_dense_in_gm(node: Node) -> bool:
    return is_continuous(vector_extents(node), vector_steps(node))


def _reduces_by_rows(load: Node) -> bool:
    """Whether a Load with an idle last axis still has rows that a reduction needs on block boundaries."""
    match vector_steps(load):
        case (first, *middle, last) if last == 0:
            return any(step != 0 for step in middle) or (first.equals(0) is False and first.equals(1) is False)
    return False


def _passes_for_padded(node: Node, block: int) -> bool:
    """Whether its rows fill whole blocks, or it is not known to have a second row."""
    if not any(step.equals(0) is False for step in vector_steps(node)[:-1]):
        return True
    tail = vector_extents(node)[-1]
    return tail == tail.align(per_block(node.dtype, block))
