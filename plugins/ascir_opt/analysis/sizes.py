"""A number for every size symbol of a tile."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from itertools import cycle

from ascir_opt.passes.layout import is_laid_out, vector_extents
from toolkit import TkError
from toolkit.ir import Expr, Graph, Node

_ASSUMED = (5, 7, 3, 11)
"""Small, and no multiple of a block in any dtype, so that padding shows."""


class TileSizes:
    """`sizes` holds the symbols that shape these graphs' buffers; `assumed` names those that were not given."""

    def __init__(self, graphs: Iterable[Graph], given: Mapping[str, int]) -> None:
        tensors = [node for graph in graphs for node in graph.nodes if is_laid_out(node)]
        shaping = {size for node in tensors for size in (*vector_extents(node), *node.vectorized_strides)}
        symbols = sorted({symbol for size in shaping for symbol in size.symbols})
        self.assumed = [symbol for symbol in symbols if symbol not in given]
        self._values = {**dict(zip(self.assumed, cycle(_ASSUMED))), **given}
        self.sizes = {symbol: self._values[symbol] for symbol in symbols}
        self._known: dict[Expr, int] = {}

    def __str__(self) -> str:
        return ", ".join(f"{name}={n}" + " (assumed)" * (name in self.assumed) for name, n in self.sizes.items())

    def numbers(self, sizes: Iterable[Expr]) -> tuple[int, ...]:
        return tuple([self._known[size] if size in self._known else self._evaluate(size) for size in sizes])

    def shape(self, node: Node) -> tuple[int, ...]:
        shape = self.numbers(vector_extents(node))
        if min(shape, default=1) < 1 or min(self.numbers(node.vectorized_strides), default=0) < 0:
            raise TkError(f"{node.name} has an extent below 1 or a negative stride; give other sizes with --size")
        return shape

    def slots(self, node: Node, strides: Iterable[Expr]) -> int:
        """How many elements the node's buffer takes at these strides, with the padding of its last row."""
        axes = list(zip(self.shape(node), self.numbers(strides), strict=True))
        last = sum((extent - 1) * stride for extent, stride in axes)
        return max(last + 1, *(extent * stride for extent, stride in axes))

    def _evaluate(self, size: Expr) -> int:
        self._known[size] = math.ceil(size.evaluate(self._values))
        return self._known[size]


def symbols_of(graph: Graph) -> set[str]:
    sizes = {size for node in graph.nodes for size in (*node.repeats, *node.strides, *node.vectorized_strides)}
    return set(graph.sizes).union(*(size.symbols for size in sizes))
