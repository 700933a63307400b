"""Layouts on NPU arch 2201 (A2 and A3), where most ops need padded rows."""

from __future__ import annotations

from ascir_opt.passes.alignment.aligner import Aligner, Decision, has_strided_tail, is_dense_in_gm
from ascir_opt.passes.concat import Concats, SmallTail
from ascir_opt.passes.layout import Packing, broadcast_axes
from ascir_opt.passes.ordering import sort
from ascir_opt.passes.repacking import can_follow, follower, splice
from toolkit.ir import Graph, Kind, Node

_UNPADDED = (Packing.DENSE, Packing.FIXED)


def pack_strided_loads(graph: Graph) -> Graph:
    """A Load with a strided tail puts one element in each block; a RemovePad packs them again."""
    added = [
        follower("RemovePad", node, graph.by_name)
        for node in graph.nodes
        if node.kind is Kind.LOAD
        and has_strided_tail(node)
        and can_follow("RemovePad", node)
        and any(consumer.op != "RemovePad" for consumer in graph.consumers[node.name])
    ]
    return sort(splice(graph, graph.nodes, added)) if added else graph


class Aligner910(Aligner):
    def __init__(self, graph: Graph) -> None:
        self._concats = Concats(graph)
        super().__init__(graph)

    def _decide(self, node: Node, given: list[Packing]) -> Decision:
        match node.kind:
            case Kind.LOAD:
                if has_strided_tail(node):
                    return Packing.SPREAD, None
                padded = not is_dense_in_gm(node) or self._is_reduced_by_rows(node)
                return Packing.PADDED if padded else Packing.DENSE, None
            case Kind.ELEMENTWISE:
                return self._elementwise(node, given)
            case Kind.BROADCAST:
                if not given:
                    return Packing.DENSE, None
                in_tile, copies_rows = broadcast_axes(self._inputs(node)[0], node)
                if not in_tile:
                    return given[0], None
                return Packing.PADDED, Packing.PADDED if copies_rows and given[0] in _UNPADDED else None
            case Kind.CONCAT:
                verdict = SmallTail.DENSE if node.concat_small_tail else self._concats.small_tail(node)
                if verdict is not SmallTail.NO:
                    self.small_tails.add(node.name)
                    return Packing.PADDED if verdict is SmallTail.PADDED else Packing.DENSE, None
            case Kind.STORE:
                layout = given[0] if given else Packing.DENSE
                if layout not in _UNPADDED or is_dense_in_gm(node):
                    return layout, None
        return Packing.PADDED, Packing.PADDED
