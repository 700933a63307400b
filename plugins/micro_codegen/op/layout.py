"""Check that a vector function, as the passes left it, reads and writes a tile where the kernel's copies put it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from micro_codegen.cpp.api import BLOCK_BYTES
from micro_codegen.header.function import VectorFunction
from micro_codegen.lowering.tile import Buffer, Tile
from micro_codegen.op.description import OpDescription
from toolkit import TkError
from toolkit.ir import Expr


def tensor_name(buffer: Buffer) -> str:
    """`x`, for the Load or Store of x or of a part of it."""
    return buffer.node.name.partition("[")[0]


def is_elementwise(function: VectorFunction, whole: Sequence[Expr], shapes: Mapping[str, Sequence[Expr]]) -> bool:
    """Whether each element of an output needs only the same element of each input that has the shape `whole`."""
    tile = function._tile
    return (
        not tile.reductions
        and [axis.size for axis in tile.axes] == list(whole)
        and all(
            buffer.offset == 0 and buffer.strides[-1] == 1 and 0 not in buffer.strides
            for buffer in tile.buffers
            if shapes[tensor_name(buffer)] == whole
        )
    )


def require_row_reductions(function: VectorFunction, leading: Sequence[Expr]) -> None:
    tile, symbols = function._tile, frozenset[str]().union(*(size.symbols for size in leading))
    for name, axes in tile.reductions.items():
        if across := [tile.axes[axis].size for axis in axes if tile.axes[axis].size.symbols & symbols]:
            raise TkError(
                f"{name.partition('.')[0]} reduces along {across[0]}, but an op gives its rows to different cores, so "
                "it can reduce only along the last axis; do that reduction in another op"
            )


def require_layout(op: OpDescription, variant: int) -> None:
    tile = op.variants[variant].function._tile
    rows = {Expr.symbol(name): size for name, size in op.sizes.items() if "cols" not in size.symbols}
    columns = [index for index, axis in enumerate(tile.axes) if axis.size not in rows]
    for tensor in op.tensors:
        parts = [buffer for buffer in tile.buffers if tensor_name(buffer) == tensor.name]
        pitch = tensor.width.align(BLOCK_BYTES // tensor.dtypes[variant].size) if tensor.padded else Expr(1)
        for part in parts:
            along_rows = {axis.size: stride for axis, stride in zip(tile.axes, part.strides, strict=True)}
            moves = {along_rows.get(size, 0) != 0 for size in rows}
            if moves != {not tensor.shared} or any(Expr.symbol(name) in rows for name in part.offset.symbols):
                raise TkError(
                    f"{part.node.name} reaches outside its own row, but an op computes each row alone; "
                    "slice only the last axis"
                )
            (stride,) = (along_rows.get(size, Expr(0)) for size, flattened in rows.items() if flattened != 1)
            if not tensor.shared and stride.substitute(op.sizes) != pitch:
                raise TkError(f"a pass gave the rows of {tensor.name} the pitch {stride}, which an op cannot copy")
        written = sum((_extent(op, tile, part, columns) for part in parts), Expr(0))
        if tensor in op.outputs and written != tensor.width:
            raise TkError(f"it assigns {written} of the {tensor.length} elements in a row of {tensor.name}; assign all")


def _extent(op: OpDescription, tile: Tile, part: Buffer, columns: Sequence[int]) -> Expr:
    extent = Expr(1)
    for axis in columns:
        extent *= tile.axes[axis].size.substitute(op.sizes) if part.strides[axis] != 0 else 1
    return extent
