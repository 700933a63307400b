"""How a tensor lies in the on-chip buffer (UB). As in Autofuse, `==` on sizes means provably equal."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from functools import lru_cache, wraps
from typing import ParamSpec, TypeVar

from toolkit.ir import DType, Expr, Graph, Kind, Node

ARCHS_910 = (2201,)
ARCHS_950 = (3510, 5102)
"""The NPU architectures that Autofuse has passes for: those of A2 and A3, and those with vector functions."""

BLOCK_BYTES = 32

ZERO, ONE = Expr(0), Expr(1)

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Packing(Enum):
    DENSE = "dense"
    PADDED = "padded"
    """Each row starts on a block."""
    SPREAD = "spread"
    """One element a block."""
    FIXED = "fixed"
    """Dense, and cannot change."""


def cached_by_spelling(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Many tensors share a shape. A plain cache would hand one of them another's spelling of an equal size."""
    cached: Callable[..., _T] = lru_cache(maxsize=1024)(lambda spelling, *args, **kwargs: function(*args, **kwargs))

    @wraps(function)
    def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        return cached(repr((args, kwargs)), *args, **kwargs)

    return wrapper


def block_bytes(graph: Graph, npu_arch: int) -> int:
    wide = npu_arch in ARCHS_910 and any(
        node.kind is Kind.TRANSPOSE and node.dtype.name == "float32" for node in graph.nodes
    )
    return 2 * BLOCK_BYTES if wide else BLOCK_BYTES


def per_block(dtype: DType, block: int = BLOCK_BYTES) -> int:
    """How many elements fill a block."""
    return block * 8 // dtype.bits


def flaw(node: Node, *fields: str) -> str:
    """How a tensor's axes disagree with its repeats and with `fields`; empty if they agree."""
    rank = len(node.axis)
    if len(node.repeats) != rank and (node.vectorized_axis or "strides" in fields):
        return f"axis has length {rank} but repeats has {len(node.repeats)}"
    if "strides" in fields and len(node.strides) != rank:
        return f"axis has length {rank} but strides has {len(node.strides)}"
    for axis in node.vectorized_axis:
        if axis not in node.axis:
            return f"the vector axis {axis!r} is not among its axes"
    if len(node.vectorized_axis) > rank:
        return "it has more vector axes than axes"
    if "vectorized_strides" in fields and len(node.vectorized_strides) != len(node.vectorized_axis):
        return (
            f"vectorized_axis has length {len(node.vectorized_axis)}"
            f" but vectorized_strides has {len(node.vectorized_strides)}"
        )
    return ""


def is_laid_out(node: Node) -> bool:
    """Whether the node is no buffer and has a vectorized stride for each of one or more vector axes."""
    return bool(node.vectorized_axis) and node.kind is not Kind.BUFFER and not flaw(node, "vectorized_strides")


def is_aligned(graph: Graph) -> bool:
    return any(node.vectorized_strides for node in graph.nodes if node.kind is not Kind.BUFFER)


def is_short_form(graph: Graph) -> bool:
    """Whether it is written for tk's generator: it leaves out extents or strides, or has tensors that share a buffer.

    Autofuse's graphs do neither.
    """
    aligned = is_aligned(graph)
    return not all(
        node.repeats and (node.vectorized_strides if aligned else node.strides) and "ub_offset" not in node.attrs
        for node in graph.nodes
        if node.kind is not Kind.BUFFER
    )


def vector_extents(node: Node) -> tuple[Expr, ...]:
    return tuple([node.repeats[node.axis.index(axis)] for axis in node.vectorized_axis])


def vector_steps(node: Node) -> tuple[Expr, ...]:
    """The logical strides of the vector axes: for a Load or Store, the steps in global memory."""
    return tuple([node.strides[node.axis.index(axis)] for axis in node.vectorized_axis])


@lru_cache(maxsize=1024)
def is_continuous(extents: tuple[Expr, ...], strides: tuple[Expr, ...]) -> bool:
    """Whether the strides leave no gap. An axis of stride 0 takes no room."""
    if len(extents) != len(strides):
        return False
    expected = ONE
    for extent, stride in zip(reversed(extents), reversed(strides), strict=True):
        if stride != 0:
            if stride != expected:
                return False
            expected *= extent
    return True


@cached_by_spelling
def lay_out(layout: Packing, extents: tuple[Expr, ...], steps: tuple[Expr, ...], block: int) -> tuple[Expr, ...]:
    """Vectorized strides, for `block` elements a block. An axis of extent 1 or step 0 is idle and gets 0."""
    strides: list[Expr] = []
    span = Expr(block) if layout is Packing.SPREAD else ONE
    for extent, step in zip(reversed(extents), reversed(steps), strict=True):
        idle, innermost = step == 0 or extent == 1, not strides
        strides.append(ZERO if idle else span)
        if innermost and layout is Packing.PADDED:
            span = extent.align(block)
        elif not idle or (innermost and layout is Packing.SPREAD):
            span *= extent
    return tuple(reversed(strides))


def row_pitch(strides: Sequence[Expr]) -> Expr | None:
    """The distance from one row to the next, or None if there is only one row."""
    return next((stride for stride in reversed(strides[:-1]) if stride != 0), None)


def repeats_last_axis(source: Node, broadcast: Node) -> bool:
    return vector_extents(source)[-1:] == (ONE,) != vector_extents(broadcast)[-1:]


def broadcast_axes(source: Node, broadcast: Node) -> tuple[bool, bool]:
    """Whether a vector axis is broadcast, and whether whole rows are then copied, which needs padded ones."""
    pairs = list(zip(vector_extents(source), vector_extents(broadcast), strict=False))
    first = next((index for index, (before, after) in enumerate(pairs) if before == 1 and after != 1), None)
    if first is None:
        return False, False
    return True, any(before != 1 and after != 1 for before, after in pairs[first + 1 :])
