"""How many bytes of UB each tensor of a tile takes, and how many of them are padding."""

from __future__ import annotations

import math
from typing import NamedTuple

from ascir_opt.analysis.sizes import TileSizes
from ascir_opt.passes.layout import is_laid_out, vector_extents
from toolkit.ir import Graph, Kind, Node


class BufferSize(NamedTuple):
    bytes: int
    padding: int


def footprint(graph: Graph, tile: TileSizes) -> dict[str, BufferSize]:
    """By node. A Store has no buffer: it reads that of its input."""
    buffers: dict[str, BufferSize] = {}
    by_layout: dict[object, BufferSize] = {}
    for node in graph.nodes:
        if node.kind is not Kind.STORE and is_laid_out(node):
            layout = node.dtype.bits, vector_extents(node), node.vectorized_strides
            buffers[node.name] = by_layout.get(layout) or by_layout.setdefault(layout, _buffer(node, tile))
    return buffers


def total(buffers: dict[str, BufferSize]) -> BufferSize:
    return BufferSize(sum(b.bytes for b in buffers.values()), sum(b.padding for b in buffers.values()))


def _buffer(node: Node, tile: TileSizes) -> BufferSize:
    axes = zip(tile.shape(node), tile.numbers(node.vectorized_strides), strict=True)
    elements = math.prod(extent for extent, stride in axes if stride)
    size, used = (-(-count * node.dtype.bits // 8) for count in (tile.slots(node, node.vectorized_strides), elements))
    return BufferSize(size, max(size - used, 0))
