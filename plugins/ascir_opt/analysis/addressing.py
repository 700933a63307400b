"""Where each generated call reads and writes in a flat buffer, worked out from the numbers that the call is given.

It shares no code with the layout check, which compares symbolic strides, so each is a witness for the other.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ascir_opt.analysis.sizes import TileSizes
from ascir_opt.passes.layout import ARCHS_950, BLOCK_BYTES, block_bytes, is_laid_out
from ascir_opt.passes.partitioning import Partition
from toolkit.ir import Graph, Kind, Node

Addresses = NDArray[np.int64]

_FAR = 1 << 32
"""Beyond any buffer. Larger strides are cut to it, so that addresses cannot overflow."""


class Addressing:
    def __init__(self, graph: Graph, sizes: TileSizes, npu_arch: int, parts: Partition) -> None:
        self._sizes = sizes
        self._on_950 = npu_arch in ARCHS_950
        self._block = block_bytes(graph, npu_arch)
        self._function_of = parts.function_of
        self._row_axes = [self._axes_of_a_row(_buffers_of(graph, set(names))) for names in parts.functions]

    def in_one_function(self, producer: Node, consumer: Node) -> bool:
        return self._function_of.get(producer.name, -1) == self._function_of.get(consumer.name)

    def writes(self, node: Node) -> Addresses:
        return self._in_function(node, node) if node.name in self._function_of else self._as_labelled(node)

    def reads(self, producer: Node, consumer: Node) -> Addresses:
        if consumer.name in self._function_of:
            return self._in_function(producer, consumer)
        shape, wanted = self._sizes.shape(producer), self._sizes.shape(consumer)
        step = self._strides(producer)[-1]
        count = self._block * 8 // producer.dtype.bits
        whole_blocks = -(-shape[-1] // count) * count
        match consumer.kind:
            case Kind.ELEMENTWISE if consumer.op == "RemovePad" and step <= 1:
                return self._in_rows(producer, whole_blocks)
            case Kind.REDUCE if self._on_950 and step == 1:
                return self._in_rows(producer, whole_blocks)
            case Kind.BROADCAST if self._on_950 and shape[-1] == 1 < wanted[-1]:
                return self._in_rows(producer, 1)
            case Kind.BROADCAST if self._on_950:
                pitch = next((stride for stride in self._strides(consumer)[-2::-1] if stride), shape[-1])
                return self._in_rows(producer, pitch)
            case Kind.BROADCAST if step <= 1 and _copies_rows(shape, wanted):
                return self._in_rows(producer, whole_blocks)
            case Kind.ELEMENTWISE | Kind.STORE if consumer.op not in ("Pad", "RemovePad"):
                if (producer.dtype.bits, shape) == (consumer.dtype.bits, wanted):
                    return self._as_labelled(consumer)  # One count covers all operands, element for element.
        return self._as_labelled(producer)

    def _strides(self, node: Node) -> tuple[int, ...]:
        return self._sizes.numbers(node.vectorized_strides)

    def _as_labelled(self, node: Node) -> Addresses:
        return _grid(self._sizes.shape(node), self._strides(node))

    def _in_rows(self, node: Node, pitch: int) -> Addresses:
        """The buffer, taken for one row after another at this pitch."""
        shape, strides = self._sizes.shape(node), self._strides(node)
        rows = [extent if stride else 1 for extent, stride in zip(shape[:-1], strides, strict=False)]
        starts = np.arange(math.prod(rows)).reshape(*rows, 1) * min(pitch, _FAR)
        return np.broadcast_to(starts + _grid(shape[-1:], strides[-1:]), shape)

    def _in_function(self, tensor: Node, member: Node) -> Addresses:
        """A function loads and stores neighbouring elements, from the start of a block."""
        shape, strides = self._sizes.shape(tensor), self._strides(tensor)
        in_row = self._row_axes[self._function_of[member.name]]
        along = [stride * (axis in in_row) for axis, stride in enumerate(strides)]
        step = min(filter(None, along), default=0)
        if not step:  # One element for the whole row, which may lie anywhere.
            return _grid(shape, strides)
        starts = _grid(shape, strides) - _grid(shape, along)
        starts -= starts % (BLOCK_BYTES * 8 // tensor.dtype.bits)
        return starts + _grid(shape, along) // step

    def _axes_of_a_row(self, buffers: Sequence[Node]) -> set[int]:
        """The innermost axes that run on without a gap in all buffers of a function. It loops over the others."""
        axes: set[int] = set()
        ends: list[int] = []
        for axis in reversed(range(min((len(node.vectorized_axis) for node in buffers), default=0))):
            steps = [self._strides(node)[axis] for node in buffers]
            if any(steps):
                if axes and steps != ends:
                    break
                axes.add(axis)
                ends = [step * self._sizes.shape(node)[axis] for step, node in zip(steps, buffers, strict=True)]
        return axes


def _buffers_of(graph: Graph, function: set[str]) -> list[Node]:
    inputs = {source for name in function for source in graph.by_name[name].inputs} - function
    outputs = {name for name in function if any(other.name not in function for other in graph.consumers[name])}
    return [node for name in inputs | outputs if is_laid_out(node := graph.by_name[name])]


def _copies_rows(shape: Sequence[int], wanted: Sequence[int]) -> bool:
    grown = [axis for axis, (before, after) in enumerate(zip(shape, wanted, strict=False)) if before < after]
    return bool(grown) and math.prod(shape[grown[0] :]) > 1


def _grid(shape: Sequence[int], strides: Sequence[int]) -> Addresses:
    addresses = np.zeros(shape, dtype=np.int64)
    for index, stride in zip(np.indices(shape, sparse=True), strides, strict=True):
        addresses += index * min(stride, _FAR)
    return addresses
