"""The sizes at which a function is run: rows around the length of a register, one row and several."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from micro_codegen.cpp.api import BLOCK_BYTES, MAX_ITERATIONS
from micro_codegen.formula import Formula, Parameter
from micro_codegen.lowering.tile import Tile, rows_overlap, span
from toolkit import TkError, format_size
from toolkit.ir import Expr

MAX_BYTES = 8 << 20


@dataclass(frozen=True)
class SizedTile:
    """A tile with numbers for its symbols."""

    sizes: Mapping[str, int]
    extents: tuple[int, ...]
    strides: tuple[tuple[int, ...], ...]
    """For each buffer."""
    offsets: tuple[int, ...]

    def extents_of(self, buffer: int) -> tuple[int, ...]:
        return tuple(n if stride else 1 for n, stride in zip(self.extents, self.strides[buffer], strict=True))

    def steps_of(self, buffer: int) -> list[tuple[int, int]]:
        return list(zip(self.strides[buffer], self.extents_of(buffer), strict=True))


def shapes_to_run(tile: Tile, lanes: int, fixed: Mapping[str, int], formula: Formula | None) -> list[SizedTile]:
    fixed = {name: value for name, value in fixed.items() if name in tile.symbols}
    found: dict[tuple[tuple[str, int], ...], SizedTile] = {}
    obstacle = None
    for rows in (3, 1):
        for length in (0, 1, lanes - 1, lanes, lanes + 1, 2 * lanes + 3):
            # Where the layout rules a length out, the next one that it allows stands in.
            for sizes in _nearby_sizes(tile, rows, length, fixed):
                try:
                    found[tuple(sizes.items())] = _shape(tile, sizes, formula)
                    break
                except TkError as error:
                    obstacle = error
    shapes = list(found.values())
    if not any(all(shape.extents) for shape in shapes):
        fix = "; choose sizes with --size NAME=N" if tile.symbols else ""
        raise TkError(f"cannot verify it: {obstacle or 'the tile is empty'}{fix}")
    if len(tile.axes) > 1 and not fixed and all(max(shape.extents[:-1]) == 1 for shape in shapes):
        raise TkError(f"cannot verify it with more than one row: {obstacle}; choose sizes with --size NAME=N")
    return shapes


def _nearby_sizes(tile: Tile, rows: int, length: int, fixed: Mapping[str, int]) -> Iterator[dict[str, int]]:
    inner = tile.axes[-1].size.symbols - fixed.keys() if tile.axes else frozenset()
    outer = sorted({symbol for axis in tile.axes[:-1] for symbol in axis.size.symbols} - inner)
    # Unequal, so that swapped axes show.
    counts = {symbol: max(1, rows - index % 2) for index, symbol in enumerate(outer)}
    for longer in range(length, length + (BLOCK_BYTES + 1 if inner else 1)):
        # Of a product such as s0 * s1, one factor takes the length.
        yield counts | dict.fromkeys(sorted(inner), rows) | dict.fromkeys(sorted(inner)[-1:], longer) | dict(fixed)


def _shape(tile: Tile, sizes: Mapping[str, int], formula: Formula | None) -> SizedTile:
    extents = tuple(_whole(axis.size, sizes) for axis in tile.axes)
    if not all(0 < extent <= MAX_ITERATIONS for extent in extents[:-1]):
        raise TkError(f"a tile of shape {list(extents)} has no rows, or too many")
    given, sizes = sizes, _with_pitches(tile, extents, sizes)
    if formula:
        sizes = _with_room(formula, sizes, given)
    # A dense stride above empty rows is 0 without being a broadcast.
    strides = tuple(tuple(_whole(s, sizes) or int(s != 0) for s in buffer.strides) for buffer in tile.buffers)
    shape = SizedTile(sizes, extents, strides, tuple(_whole(buffer.offset, sizes) for buffer in tile.buffers))

    total = sum(span(shape.steps_of(index)) * buffer.node.dtype.size for index, buffer in enumerate(tile.buffers))
    if formula:  # A function may read a small part of a large tensor.
        total = max(total, sum(_bytes(one, sizes) for one in formula.parameters))
    if total > MAX_BYTES:
        raise TkError(f"its tensors take {format_size(total)}, above the limit of {format_size(MAX_BYTES)}")
    for index, buffer in enumerate(tile.buffers):
        if buffer.node.op == "Store" and all(extents) and rows_overlap(shape.steps_of(index)):
            raise TkError(f"the rows of {buffer.node.name!r} overlap")
    return shape


def _with_pitches(tile: Tile, extents: tuple[int, ...], sizes: Mapping[str, int]) -> dict[str, int]:
    """Give a value to each symbol that is in no extent. One in a stride leaves a little padding."""
    values = dict(sizes)
    inner = 1
    for axis in reversed(range(len(extents))):
        strides = [buffer.strides[axis] for buffer in tile.buffers]
        for symbol in sorted({symbol for stride in strides for symbol in stride.symbols} - values.keys()):
            values[symbol] = inner + 1 + len(values) % 3
        inner = max(inner, extents[axis] * max(_whole(stride, values) for stride in strides))
    return dict.fromkeys(tile.symbols, 3) | values


def _with_room(formula: Formula, sizes: Mapping[str, int], fixed: Collection[str]) -> dict[str, int]:
    """Give a value to the formula's other symbols, and raise those that are free until each slice is in its tensor."""
    all_sizes = [*formula.limits, *(size for one in formula.parameters for size in one.shape)]
    values = dict.fromkeys(sorted({symbol for size in all_sizes for symbol in size.symbols}), 3) | dict(sizes)
    for limit in formula.limits * 2:
        for symbol in sorted(limit.symbols - set(fixed)):
            room = limit.evaluate(values)
            gain = limit.evaluate(values | {symbol: values[symbol] + 1}) - room
            values[symbol] += math.ceil(-room / gain) if room < 0 < gain else 0
    for limit in formula.limits:
        _whole(limit, values)
    return values


def _bytes(parameter: Parameter, sizes: Mapping[str, int]) -> int:
    return math.prod(_whole(size, sizes) for size in parameter.shape) * parameter.dtype.size


def _whole(size: Expr, sizes: Mapping[str, int]) -> int:
    value = size.evaluate(sizes)
    if value.denominator != 1 or value < 0:
        raise TkError(f"the size {size} comes to {value}")
    return int(value)
