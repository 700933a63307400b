"""PyTorch's functions along an axis, with its signatures and defaults."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from micro_codegen.cpp.api import BOOL, FLOAT32, UINT8
from micro_codegen.formula import views
from micro_codegen.formula.elementwise import Function, promoting, widened
from micro_codegen.formula.tensors import INT64, ONE, Number, Tensor, apply, cast, held_as, reduction, spread
from toolkit import TkError
from toolkit.ir import DType, Expr

Axes = int | tuple[int, ...] | None


class Extremes(NamedTuple):
    """What max() and min() give along an axis. tk computes no indices."""

    values: Tensor
    indices: None = None


def axes_of(x: Tensor, dim: Axes) -> list[int]:
    """None means all of them."""
    axes = list(range(len(x.dims))) if dim is None else list(map(x.axis, dim if isinstance(dim, tuple) else [dim]))
    if dim == () or len(set(axes)) < len(axes):
        raise TkError(f"the axes {dim} are empty or hold one twice; name each once, or give None for all")
    return axes


def reduced(op: str, x: Tensor, dim: Axes, keepdim: bool) -> Tensor:
    result = reduction(op, x, axes_of(x, dim))
    return result if keepdim else views.without(result, axes_of(x, dim))


def sum_(input: Tensor, dim: Axes = None, keepdim: bool = False, *, dtype: DType | None = None) -> Tensor:
    if dtype is None and input.is_float:
        return reduced("Sum", input, dim, keepdim)
    total = reduced("Sum", cast(input, dtype or INT64), dim, keepdim)
    return total if dtype in (None, total.dtype) else cast(total, dtype or INT64)


def mean(input: Tensor, dim: Axes = None, keepdim: bool = False, *, dtype: DType | None = None) -> Tensor:
    x = cast(input, dtype) if dtype else input
    return held_as(reduced("Mean", widened(x), dim, keepdim), x.dtype)


def extreme(op: str) -> Callable[..., Tensor]:
    def function(input: Tensor, dim: Axes = None, keepdim: bool = False) -> Tensor:
        if input.dtype == BOOL:
            return cast(reduced(op, cast(input, UINT8), dim, keepdim), BOOL)
        return reduced(op, input, dim, keepdim)

    return function


def extreme_or_pairwise(op: str) -> Function:
    def function(input: Tensor, dim: Tensor | Axes = None, keepdim: bool = False) -> Tensor | Extremes:
        if isinstance(dim, Tensor):
            return promoting(f"{op}imum", input, dim)
        values = extreme(op)(input, dim, keepdim)
        return values if dim is None else Extremes(values)

    return function


def var(
    input: Tensor,
    dim: Axes = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Number | None = None,
) -> Tensor:
    if isinstance(dim, bool) and unbiased is None:
        dim, unbiased = None, dim
    if unbiased is not None and correction is not None:
        raise TkError("it has both unbiased and correction; remove one")
    x = widened(input)
    squares = apply("Square", apply("Sub", x, reduced("Mean", x, dim, True)))
    if not (lost := correction if correction is not None else unbiased is not False):
        return held_as(reduced("Mean", squares, dim, keepdim), input.dtype)
    axes = axes_of(x, dim)
    size = math.prod((x.shape[axis] for axis in axes), start=Expr(1)).number
    ones = spread(cast(1, FLOAT32), [one if axis in axes else ONE for axis, one in enumerate(x.dims)])
    count = reduced("Sum", ones, dim, keepdim) if size is None else float(size)
    freedom = apply("Maximum", apply("Sub", count, float(lost)), 0)
    return held_as(apply("TrueDiv", reduced("Sum", squares, dim, keepdim), freedom), input.dtype)


def std(
    input: Tensor,
    dim: Axes = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Number | None = None,
) -> Tensor:
    return apply("Sqrt", var(input, dim, unbiased, keepdim, correction=correction))


def shares(x: Tensor, dim: Axes, *, logarithm: bool = False) -> Tensor:
    """Softmax, or its logarithm."""
    wide = widened(x)
    shifted = apply("Sub", wide, reduced("Max", wide, dim, True))
    total = reduced("Sum", apply("Exp", shifted), dim, True)
    if logarithm:
        return held_as(apply("Sub", shifted, apply("Ln", total)), x.dtype)
    return held_as(apply("TrueDiv", apply("Exp", shifted), total, attrs={"precise": False}), x.dtype)


def softmax(input: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    return shares(cast(input, dtype) if dtype else input, dim)


def log_softmax(input: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    return shares(cast(input, dtype) if dtype else input, dim, logarithm=True)
