"""Which Concats can take rows that are not padded."""

from __future__ import annotations

import math
from enum import Enum, auto

from ascir_opt.passes.layout import BLOCK_BYTES, ONE, per_block
from ascir_opt.passes.ordering import ancestors
from toolkit.ir import Expr, Graph, Kind, Node

_COLUMN_GROUP = 16
_MOST_INPUT_GROUPS = 64
_MOST_OUTPUT_GROUPS = 96


class SmallTail(Enum):
    NO = auto()
    DENSE = auto()
    PADDED = auto()
    """Small-tail, but a Store with gaps needs its output padded."""


class Concats:
    """Autofuse's tests on the Concats of one graph."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._feeding_gaps: dict[int, set[str]] = {}

    def all_aligned(self, concat: Node) -> bool:
        """Whether every input's columns provably fill whole blocks."""
        inputs, axis = self._inputs_and_axis(concat)
        if axis is None:
            return False
        row_bytes = (_columns(node, axis) * inputs[0].dtype.bits / 8 for node in inputs)
        return all(Expr.call("Mod", size, Expr(BLOCK_BYTES)) == 0 for size in row_bytes)

    def small_tail(self, concat: Node) -> SmallTail:
        """The verdict of the shapes alone. Callers honour the mark `concat_small_tail`."""
        inputs, axis = self._inputs_and_axis(concat)
        if axis is None or len(inputs) < 2 or inputs[0].dtype.size not in (2, 4):
            return SmallTail.NO
        inner = _columns(inputs[0], axis + 1)
        numbers = [(node.repeats[axis] * inner).number for node in (*inputs, concat)]
        if None in numbers:
            return SmallTail.NO
        *columns, total = (int(number or 0) for number in numbers)
        block, group = per_block(inputs[0].dtype), math.gcd(_COLUMN_GROUP, *columns)
        if all(count % block == 0 for count in columns):
            return SmallTail.NO
        if max(columns) // group > _MOST_INPUT_GROUPS or total // group > _MOST_OUTPUT_GROUPS:
            return SmallTail.NO
        if total % block == 0 or not self._feeds_gaps(concat, axis):
            return SmallTail.DENSE
        return SmallTail.PADDED if axis == len(concat.repeats) - 1 else SmallTail.NO

    def _inputs_and_axis(self, concat: Node) -> tuple[list[Node], int | None]:
        inputs = [self._graph.by_name[name] for name in concat.inputs]
        if {len(node.repeats) for node in inputs} != {len(concat.repeats)}:
            return inputs, None
        return inputs, next((d for d, extent in enumerate(inputs[0].repeats) if extent != concat.repeats[d]), None)

    def _feeds_gaps(self, concat: Node, axis: int) -> bool:
        if axis not in self._feeding_gaps:
            stores = (node for node in self._graph.nodes if node.kind is Kind.STORE and _has_gaps(node, axis))
            self._feeding_gaps[axis] = ancestors(self._graph, stores, behind=Kind.STORE)
        return concat.name in self._feeding_gaps[axis]


def _columns(node: Node, axis: int) -> Expr:
    return math.prod(node.repeats[axis:], start=ONE)


def _has_gaps(store: Node, axis: int) -> bool:
    in_range = 0 < axis < min(len(store.repeats), len(store.strides))
    return not in_range or _columns(store, axis) != store.strides[axis - 1]
