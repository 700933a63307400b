"""From a tile's axes to loops: merging them, and checking that the hardware can walk them."""

from __future__ import annotations

import math
from dataclasses import replace

from micro_codegen.api import BLOCK_BYTES, MAX_ITERATIONS, MAX_NESTED_LOOPS, VECTOR_BYTES
from micro_codegen.selection import at
from micro_codegen.tile import Buffer, Tile, rows_overlap
from toolkit import TkError
from toolkit.ir import Axis, DType, Expr


def merge_axes(tile: Tile) -> Tile:
    """Join neighbours that are contiguous in every tensor. Padding is never joined, as it would be written."""
    for outer in reversed(range(len(tile.axes) - 1)):
        first, second = tile.axes[outer : outer + 2]
        if all(b.strides[outer] == b.strides[outer + 1] * second.size for b in tile.buffers):
            joined = Axis(f"{first.name}, {second.name}", first.size * second.size)
            outputs, inputs = (
                tuple(replace(b, strides=b.strides[:outer] + b.strides[outer + 1 :]) for b in buffers)
                for buffers in (tile.outputs, tile.inputs)
            )
            tile = Tile((*tile.axes[:outer], joined, *tile.axes[outer + 2 :]), outputs, inputs, tile.symbols)
    return tile


def caller_loops(tile: Tile) -> int:
    """How many outer axes are left to the caller."""
    return max(0, len(tile.axes) - MAX_NESTED_LOOPS)


def check_strides(tile: Tile) -> list[str]:
    """Refuse strides that cannot work. Return the conditions that only the sizes at run time can settle."""
    conditions: dict[str, None] = {}
    for buffer in tile.buffers if tile.axes else ():
        with at(buffer.node):
            if buffer.strides[-1] not in (0, 1):
                raise TkError(
                    f"its stride along the innermost axis, {tile.axes[-1].name}, is {buffer.strides[-1]}, but "
                    "a register moves neighbouring elements; compact or transpose the tensor before this function"
                )
            for pitch in row_pitches(buffer):
                if not _is_aligned(pitch, buffer.node.dtype):
                    conditions[f"{pitch} must be a multiple of {BLOCK_BYTES // buffer.node.dtype.size}"] = None
            if buffer.node.op == "Store" and rows_overlap(tile.known_steps(buffer)):
                strides = ", ".join(map(str, buffer.strides))
                raise TkError(f"with the strides [{strides}] its rows overlap; make each at least a row long")
    return list(conditions)


def row_pitches(buffer: Buffer) -> tuple[Expr, ...]:
    """The strides that must keep 32-byte alignment. A tensor with one element a row has none."""
    return buffer.strides[:-1] if buffer.strides and buffer.strides[-1] != 0 else ()


def _is_aligned(pitch: Expr, dtype: DType) -> bool:
    """True if it always is, False if that depends on the sizes; an error if it never is."""
    block = BLOCK_BYTES // dtype.size
    terms = pitch.terms
    if any(factor.denominator != 1 or any(power < 0 for _, power in term) for term, factor in terms.items()):
        return False
    step = math.gcd(block, *(int(factor) for term, factor in terms.items() if term))
    if terms.get((), 0) % step:
        padded = pitch.align(block) if pitch.number is not None else f"{block} * Ceiling(({pitch}) / {block})"
        raise TkError(
            f"its rows are {pitch} {dtype} elements apart, which is not a multiple of {BLOCK_BYTES} bytes; "
            f"pad the rows, with {padded} for that stride in vectorized_strides"
        )
    return step == block


def check_trip_counts(tile: Tile, widest: DType) -> None:
    for axis in tile.axes[caller_loops(tile) :]:
        most = MAX_ITERATIONS * (VECTOR_BYTES // widest.size if axis is tile.axes[-1] else 1)
        if (axis.size.number or 0) > most:
            raise TkError(
                f"the loop over {axis.name} covers {axis.size} elements, and its 16-bit counter reaches {most}; "
                "tile the graph, and name the axes of one tile in vectorized_axis"
            )
