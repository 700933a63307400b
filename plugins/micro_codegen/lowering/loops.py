"""From a tile's axes to the axes of loops: merging them, and checking that the hardware can walk them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from micro_codegen.cpp.api import BLOCK_BYTES
from micro_codegen.lowering.nodes import at
from micro_codegen.lowering.tile import Buffer, Tile, rows_overlap
from toolkit import TkError
from toolkit.ir import Axis, Expr

_Strides = tuple[Expr, ...]


def loop_axes(tile: Tile) -> Tile:
    """The tile that the function walks. Its last axis is the vector axis, whose elements share a register."""
    for outer in reversed(range(len(tile.axes) - 1)):
        if _can_merge(tile, outer):
            tile = _merged(tile, outer)
    for buffer in tile.outputs:
        if rows_overlap(tile.known_steps(buffer)):
            with at(buffer.node):
                strides = ", ".join(map(str, buffer.strides))
                raise TkError(f"with the strides [{strides}] its rows overlap; make each at least a row long")
    if scattered(tile):  # One more axis, of one element, so that a register holds just that one.
        return _with_axes(tile, (*tile.axes, Axis("", Expr(1))), lambda strides: (*strides, Expr(0)))
    return tile


def scattered(tile: Tile) -> Buffer | None:
    """The first tensor that cannot be moved a register at a time.

    Every other element can be loaded, as if in slots of twice the width. It can be stored with those in between.
    """
    paired = {buffer.name for pair in interleaved(tile) for buffer in pair}
    for buffer in tile.buffers if tile.axes else ():
        is_every_other = takes_every_other(buffer) and (buffer.node.op != "Store" or buffer.name in paired)
        if buffer.strides[-1] not in (0, 1) and not is_every_other:
            return buffer
    return None


def takes_every_other(buffer: Buffer) -> bool:
    return bool(buffer.strides) and buffer.strides[-1] == 2 and buffer.node.dtype.size < 8


def interleaved(tile: Tile) -> list[tuple[Buffer, Buffer]]:
    """The pairs of outputs that are the even and the odd elements of one tensor."""
    unpaired = {(one.tensor, one.strides, one.offset): one for one in tile.outputs if takes_every_other(one)}
    pairs = []
    for tensor, strides, offset in list(unpaired):
        if (tensor, strides, offset) in unpaired and (odd := unpaired.pop((tensor, strides, offset + 1), None)):
            pairs.append((unpaired.pop((tensor, strides, offset)), odd))
    return pairs


def is_aligned(buffer: Buffer) -> bool:
    """Whether the aligned loads and stores can serve it, for any sizes. One element a row needs no alignment."""
    if any(stride != 0 for stride in buffer.strides) and buffer.strides[-1] == 0:
        return True
    block = BLOCK_BYTES // buffer.node.dtype.size
    return all(_is_multiple(size, block) for size in (buffer.offset, *buffer.strides[:-1]))


@lru_cache(maxsize=256)
def _is_multiple(pitch: Expr, block: int) -> bool:
    terms = pitch.terms
    if any(factor.denominator != 1 or any(power < 0 for _, power in term) for term, factor in terms.items()):
        return False
    return math.gcd(block, *map(int, terms.values())) == block


def _can_merge(tile: Tile, outer: int) -> bool:
    """Neighbours must be contiguous in every tensor. Padding is never joined, as it would be written."""
    size = tile.axes[outer + 1].size
    return all(buffer.strides[outer] == buffer.strides[outer + 1] * size for buffer in tile.buffers) and all(
        (outer in reduced) == (outer + 1 in reduced) for reduced in tile.reductions.values()
    )


def _merged(tile: Tile, outer: int) -> Tile:
    first, second = tile.axes[outer : outer + 2]
    axes = (*tile.axes[:outer], Axis(f"{first.name}, {second.name}", first.size * second.size), *tile.axes[outer + 2 :])
    reductions = {
        name: tuple(axis - (axis > outer) for axis in reduced if axis != outer)
        for name, reduced in tile.reductions.items()
    }
    return _with_axes(replace(tile, reductions=reductions), axes, lambda old: old[:outer] + old[outer + 1 :])


def _with_axes(tile: Tile, axes: tuple[Axis, ...], strides: Callable[[_Strides], _Strides]) -> Tile:
    outputs, inputs = (
        tuple(replace(buffer, strides=strides(buffer.strides)) for buffer in buffers)
        for buffers in (tile.outputs, tile.inputs)
    )
    return replace(tile, axes=axes, outputs=outputs, inputs=inputs)
