"""Partitioning on Ascend 950: which nodes Autofuse puts into one vector function, and why no more of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ascir_opt.passes.eligibility import Reason, ineligible
from ascir_opt.passes.layout import is_laid_out, vector_extents
from ascir_opt.passes.ordering import sort
from toolkit.ir import Expr, Graph, Kind, Node

MOST_TENSORS = 8

_MEMORY = (Kind.BUFFER, Kind.LOAD, Kind.STORE)
_ALONE = Reason("alone", "no neighbour can join it, and a single op is a library call")


@dataclass(frozen=True)
class Partition:
    functions: tuple[tuple[str, ...], ...] = ()
    """The nodes of each, producers first."""
    outside: Mapping[str, Reason] = field(default_factory=dict)
    """Every other node that computes something."""
    cuts: Mapping[tuple[str, str], Reason] = field(default_factory=dict)
    """The edges on which both ends could be in a function, but not in the same one."""

    @cached_property
    def function_of(self) -> Mapping[str, int]:
        return {name: index for index, names in enumerate(self.functions) for name in names}


def partition(graph: Graph) -> Partition:
    """Partition an aligned graph. Each node in turn tries to absorb the clusters that feed it."""
    return _Partitioner(sort(graph)).run()


@dataclass(eq=False)
class _Cluster:
    nodes: list[str]
    last: int
    """The position of its last node."""
    loop_axis: str
    inputs: set[str]
    outputs: set[str]
    broadcast_extents: tuple[Expr, ...]
    cast_bits: set[int]


class _Partitioner:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._position = {node.name: index for index, node in enumerate(graph.nodes)}
        self._cluster_of: dict[str, _Cluster] = {}
        self._visited_consumers: dict[str, list[Node]] = defaultdict(list)

    def run(self) -> Partition:
        outside: dict[str, Reason] = {}
        refused: dict[tuple[str, str], Reason] = {}
        for node in self._graph.nodes:
            for name in node.inputs:
                self._visited_consumers[name].append(node)
            if node.kind in _MEMORY:
                continue
            if reason := ineligible(node, self._graph):
                outside[node.name] = reason
                continue
            cluster = self._cluster_of[node.name] = self._start(node)
            feeding = [name for name in node.inputs if name in self._cluster_of]
            for source in sorted({self._cluster_of[name] for name in feeding}, key=lambda source: source.last):
                if reason := self._objection(source, cluster):
                    refused |= {(name, node.name): reason for name in feeding if self._cluster_of[name] is source}
                else:
                    cluster = self._merge(source, cluster)

        cuts = {(a, b): reason for (a, b), reason in refused.items() if self._cluster_of[a] is not self._cluster_of[b]}
        cut_off = {name: reason for edge, reason in reversed(cuts.items()) for name in edge}
        functions = []
        for cluster in sorted(set(self._cluster_of.values()), key=lambda cluster: cluster.last):
            first, *others = sorted(cluster.nodes, key=self._position.__getitem__)
            if others or self._broadcasts_implicitly(self._graph.by_name[first]):
                functions.append((first, *others))
            else:
                outside[first] = cut_off.get(first, _ALONE)
        return Partition(tuple(functions), {name: outside[name] for name in self._position if name in outside}, cuts)

    def _start(self, node: Node) -> _Cluster:
        inputs = [self._graph.by_name[name] for name in node.inputs]
        return _Cluster(
            nodes=[node.name],
            last=self._position[node.name],
            loop_axis=node.schedule.loop_axis,
            inputs={source.name for source in inputs if source.op != "Scalar"},
            outputs={node.name},
            broadcast_extents=vector_extents(node) if node.kind is Kind.BROADCAST and is_laid_out(node) else (),
            cast_bits={node.dtype.bits, inputs[0].dtype.bits} if node.op == "Cast" else set(),
        )

    def _objection(self, source: _Cluster, cluster: _Cluster) -> Reason | None:
        if source.loop_axis != cluster.loop_axis:
            return Reason("loop_axis", "they stand in different loops")
        if len({source.broadcast_extents, cluster.broadcast_extents} - {()}) > 1:
            return Reason("broadcast_extents", "the function would hold Broadcasts to different extents")
        for name in sorted(source.outputs & cluster.inputs):
            if self._widening(self._graph.by_name[name]) < 0:
                return Reason("narrowing_cast", "a narrowing Cast must end its function")
            if any(self._widening(c) > 0 and self._cluster_of.get(c.name) is cluster for c in self._consumers(name)):
                return Reason("widening_cast", "a widening Cast must start its function")
        if (bits := source.cast_bits | cluster.cast_bits) and max(bits) > 2 * min(bits):
            return Reason("cast_widths", "the widest dtype of the Casts would be more than twice the narrowest")
        if sum(map(len, self._ports(source, cluster))) > MOST_TENSORS:
            return Reason("too_many_tensors", f"the function would have more than {MOST_TENSORS} inputs and outputs")
        if self._has_detour(source, cluster):
            return Reason("detour", "another path between them goes through a node that is in neither")
        return None

    def _merge(self, source: _Cluster, cluster: _Cluster) -> _Cluster:
        inputs, outputs = self._ports(source, cluster)
        small, large = sorted((source, cluster), key=lambda one: len(one.nodes))
        self._cluster_of.update(dict.fromkeys(small.nodes, large))
        large.nodes += small.nodes
        large.last, large.inputs, large.outputs = cluster.last, inputs, outputs
        large.broadcast_extents = large.broadcast_extents or small.broadcast_extents
        large.cast_bits |= small.cast_bits
        return large

    def _ports(self, source: _Cluster, cluster: _Cluster) -> tuple[set[str], set[str]]:
        """The inputs and the outputs of their union."""

        def leaves(name: str) -> bool:
            consumers = reversed(self._graph.consumers[name])
            return any(self._cluster_of.get(consumer.name) not in (source, cluster) for consumer in consumers)

        return source.inputs | (cluster.inputs - source.outputs), cluster.outputs | set(filter(leaves, source.outputs))

    def _has_detour(self, source: _Cluster, cluster: _Cluster) -> bool:
        """Whether `source` also feeds `cluster` through others. Their union would then have to wait for itself."""
        stack, seen = list(source.outputs), set(source.outputs)
        while stack:
            name = stack.pop()
            for consumer in self._consumers(name):
                owner = self._cluster_of.get(consumer.name)
                if owner is cluster and name not in source.outputs:
                    return True
                if owner is not cluster:
                    reached = (owner.outputs if owner else {consumer.name}) - seen
                    seen |= reached
                    stack += reached
        return False

    def _consumers(self, name: str) -> list[Node]:
        """Those visited so far, outside its own cluster. Clusters only grow, so the others are dropped for good."""
        consumers = self._visited_consumers[name]
        if own := self._cluster_of.get(name):
            consumers[:] = [consumer for consumer in consumers if self._cluster_of.get(consumer.name) is not own]
        return consumers

    def _widening(self, node: Node) -> int:
        """The bits that a Cast adds to each element."""
        return node.dtype.bits - self._graph.by_name[node.inputs[0]].dtype.bits if node.op == "Cast" else 0

    def _broadcasts_implicitly(self, node: Node) -> bool:
        operands = [self._graph.by_name[name].vectorized_strides for name in node.inputs]
        if len(operands) != 2 or any(all(stride == 1 for stride in strides) for strides in operands):
            return False
        return any((a == 0) != (b == 0) for a, b in zip(*operands, strict=False))
