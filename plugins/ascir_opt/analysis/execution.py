"""Run one tile of a graph on numpy: plainly, or in flat buffers as the generated calls would address them."""

from __future__ import annotations

import numpy as np

from ascir_opt.analysis.addressing import Addressing
from ascir_opt.analysis.arithmetic import Array, Unmodelled, compute, noise
from ascir_opt.analysis.sizes import TileSizes
from ascir_opt.passes.layout import flaw, is_laid_out, vector_steps
from toolkit.ir import Graph, Kind, Node

MAX_ELEMENTS = 1 << 24

_JUNK = 1000.0


class PlainRun:
    """Each tensor is an array of its own, so layouts play no part."""

    def __init__(self, graph: Graph, tile: TileSizes) -> None:
        self._graph = graph
        self._tile = tile
        self._tensors: dict[str, Array] = {}
        self._budget = MAX_ELEMENTS

    def results(self) -> dict[str, Array]:
        """What each Store writes, under the Store's name."""
        stored = {}
        with np.errstate(all="ignore"):
            for node in self._graph.in_dependency_order():
                if node.kind is Kind.STORE:
                    stored[node.name] = self._value(node)
                elif node.kind is not Kind.BUFFER:
                    self._write(node, self._value(node))
        if not stored:
            raise Unmodelled("the graph has no Store")
        return stored

    def _value(self, node: Node) -> Array:
        if not is_laid_out(node) or flaw(node, "strides"):
            raise Unmodelled(f"{node.name} has no usable vectorized strides")
        shape = self._tile.shape(node)
        self._spend(max(self._tile.slots(node, node.vectorized_strides), int(np.prod(shape, dtype=object))))
        if node.kind is not Kind.LOAD:
            return compute(node, [self._operand(self._graph.by_name[name], node) for name in node.inputs], shape)
        # Only which elements are the same one matters, so the steps in global memory need no numbers.
        distinct = [1 if step == 0 else extent for extent, step in zip(shape, vector_steps(node), strict=True)]
        addresses = np.arange(np.prod(distinct)).reshape(distinct)
        return np.broadcast_to(noise(f"{node.inputs}{[str(s.spelt()) for s in vector_steps(node)]}", addresses), shape)

    def _operand(self, producer: Node, consumer: Node) -> Array:
        if producer.kind in (Kind.BUFFER, Kind.STORE):
            return noise(producer.name, np.array(0))
        value = self._read(producer, consumer)
        if sorted(producer.vectorized_axis) == sorted(set(consumer.vectorized_axis)):
            return value.transpose([producer.vectorized_axis.index(a) for a in dict.fromkeys(consumer.vectorized_axis)])
        return value

    def _read(self, producer: Node, consumer: Node) -> Array:
        return self._tensors[producer.name]

    def _write(self, node: Node, value: Array) -> None:
        self._tensors[node.name] = value

    def _spend(self, elements: int) -> None:
        self._budget -= elements
        if self._budget < 0:
            fix = "; give smaller sizes with --size" if self._tile.sizes else ""
            raise Unmodelled(f"the tile is above --verify's limit of {MAX_ELEMENTS} elements{fix}")


class BufferRun(PlainRun):
    """Each tensor lies in a flat buffer, with junk between the rows and past the end; or in a function's register."""

    def __init__(self, graph: Graph, tile: TileSizes, addressing: Addressing) -> None:
        super().__init__(graph, tile)
        self._addressing = addressing
        self._buffers: dict[str, Array] = {}

    def _read(self, producer: Node, consumer: Node) -> Array:
        if self._addressing.in_one_function(producer, consumer):
            return super()._read(producer, consumer)
        value: Array = self._buffers[producer.name].take(self._addressing.reads(producer, consumer), mode="clip")
        return value

    def _write(self, node: Node, value: Array) -> None:
        super()._write(node, value)
        buffer = _JUNK + np.arange(self._tile.slots(node, node.vectorized_strides) + 1, dtype=np.float64) % 997
        buffer[self._addressing.writes(node)] = value
        self._buffers[node.name] = buffer


def wrong_values(expected: Array, found: Array | None) -> tuple[int, str]:
    """How many values differ, and the first of them in words."""
    if found is None or found.shape != expected.shape:
        return expected.size, "the Store is missing or has another shape"
    wrong = np.argwhere(~np.isclose(found, expected, rtol=1e-9, atol=1e-12, equal_nan=True))
    if not len(wrong):
        return 0, ""
    first = tuple(wrong[0])
    return len(wrong), f"{wrong[0].tolist()} is {found[first]:.6g}, not {expected[first]:.6g}"
