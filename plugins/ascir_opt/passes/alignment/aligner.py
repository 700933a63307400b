"""Choosing a layout for every tensor: the rules that all architectures share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque

from ascir_opt.passes.layout import ZERO, Packing, is_continuous, vector_extents, vector_steps
from ascir_opt.passes.ordering import ancestors
from toolkit.ir import Graph, Kind, Node

Decision = tuple[Packing, Packing | None]
"""A node's layout, and the one that it demands of its inputs."""


class Aligner(ABC):
    """A layout for every tensor. `flagged` holds the fixed ones of which another layout was demanded."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.layouts: dict[str, Packing] = {}
        self.flagged: set[str] = set()
        self.small_tails: set[str] = set()
        self._reduced = ancestors(graph, (node for node in graph.nodes if node.kind is Kind.REDUCE))
        for node in graph.in_dependency_order():
            if node.kind is not Kind.BUFFER:
                self.layouts[node.name], demand = self._choose(node)
                if demand:
                    self._demand(node, demand)

    def shares_buffer(self, store: Node, source: Node) -> bool:
        """Whether a Store takes the strides of its input."""
        return True

    @abstractmethod
    def _decide(self, node: Node, given: list[Packing]) -> Decision:
        """The architecture's own rules. `given` holds the layouts of the node's inputs."""

    def _passes_demand_back(self, node: Node) -> bool:
        return True

    def _choose(self, node: Node) -> Decision:
        if node.op == "RemovePad":
            return Packing.FIXED, None
        if node.kind is Kind.REDUCE:
            return Packing.DENSE if vector_steps(node)[-1:] == (ZERO,) else Packing.PADDED, Packing.PADDED
        if node.kind is Kind.STORE and has_strided_tail(node):
            return Packing.SPREAD, Packing.SPREAD
        return self._decide(node, [self.layouts[source.name] for source in self._inputs(node)])

    def _elementwise(self, node: Node, given: list[Packing]) -> Decision:
        for layout in (Packing.SPREAD, Packing.PADDED):
            if layout in given:
                return layout, layout
        if Packing.FIXED not in given:
            return Packing.DENSE, None
        self.layouts.update((source.name, Packing.FIXED) for source in self._inputs(node))
        return Packing.FIXED, None

    def _is_reduced_by_rows(self, load: Node) -> bool:
        """Whether a Load with an idle last axis still has rows that a reduction needs on block boundaries."""
        match vector_steps(load):
            case (first, *middle, last) if last == 0 and load.name in self._reduced:
                return any(step != 0 for step in middle) or (first.equals(0) is False and first.equals(1) is False)
        return False

    def _demand(self, start: Node, layout: Packing) -> None:
        queue = deque(self._inputs(start))
        while queue:
            node = queue.popleft()
            if self.layouts.get(node.name) is Packing.FIXED:
                self.flagged.add(node.name)
            elif self.layouts.get(node.name) is not layout:
                self.layouts[node.name] = layout
                if self._passes_demand_back(node):
                    queue += self._inputs(node)
                queue += (c for c in self.graph.consumers[node.name] if c.kind not in (Kind.BUFFER, Kind.REDUCE))

    def _inputs(self, node: Node) -> list[Node]:
        return [source for name in node.inputs if (source := self.graph.by_name[name]).kind is not Kind.BUFFER]


def has_strided_tail(node: Node) -> bool:
    axes = list(zip(node.vectorized_axis, vector_extents(node), vector_steps(node), strict=True))
    for axis, extent, step in reversed(axes):
        if axis == node.axis[-1] and extent == 1:
            return False
        if step != 0:
            return step.equals(1) is False
    return False


def is_dense_in_gm(node: Node) -> bool:
    return is_continuous(vector_extents(node), vector_steps(node))
