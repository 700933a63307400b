"""Functions that work along an axis, with PyTorch's signatures."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from micro_codegen.reference import elementwise
from micro_codegen.reference.elementwise import NEAR, divide, exp, log, mul, power, sqrt, sub
from micro_codegen.reference.values import ROUNDOFF, Interval, between, cast, converted, is_float, mapped, promoted

Axes = int | tuple[int, ...] | None


class Pair(NamedTuple):
    values: Interval
    indices: None = None


def _count(x: Interval, dim: Axes) -> int:
    return int(x.low.size // x.low.sum(dim).size)


def _sum(input: Interval, dim: Axes = None, keepdim: bool = False, dtype: str | None = None) -> Interval:
    x = cast(input, dtype) if dtype else input if is_float(input.dtype) else cast(input, "int64")
    low, high = (end.sum(dim, end.dtype, keepdims=keepdim) for end in (x.low, x.high))
    undefined = x.undefined.any(dim, keepdims=keepdim)
    if not is_float(x.dtype):
        return between(x.dtype, low, high, undefined | (low != high))
    # In any order, an element passes through no more additions than there are elements. Along a row, lanes share them.
    count, rows = _count(x, dim), x.low.sum(dim, keepdims=True).shape[-1:] != x.shape[-1:]
    additions = min(count - 1, 256 + count // min(x.shape[-1], 32)) if rows else count - 1
    size = np.nan_to_num(np.maximum(np.abs(x.low), np.abs(x.high)), posinf=0).sum(dim, keepdims=keepdim)
    error = additions * ROUNDOFF * size
    return between(x.dtype, low - error, high + error, undefined | (size + error >= 2.0**128))


def _mean(input: Interval, dim: Axes = None, keepdim: bool = False, dtype: str | None = None) -> Interval:
    (x,) = elementwise.floats(cast(input, dtype) if dtype else input)
    total, count = _sum(converted(x, "float32"), dim, keepdim), _count(x, dim)
    return converted(mapped(lambda one: one / count, [total], error=3 * ROUNDOFF * (count > 1)), x.dtype)


def _extreme(function: Callable[..., object]) -> Callable[..., Interval]:
    def extreme(input: Interval, dim: Axes = None, keepdim: bool = False) -> Interval:
        low, high = (np.asarray(function(end, dim, keepdims=keepdim)) for end in (input.low, input.high))
        return between(input.dtype, low, high, input.undefined.any(dim, keepdims=keepdim) | np.isnan(low))

    return extreme


_amax, _amin = _extreme(np.max), _extreme(np.min)


def _max_or_min(along: Callable[..., Interval], pairwise: Callable[..., Interval]) -> Callable[..., object]:
    def function(input: Interval, dim: Interval | Axes = None, keepdim: bool = False) -> object:
        if isinstance(dim, Interval):
            return pairwise(input, dim)
        return along(input) if dim is None else Pair(along(input, dim, keepdim))

    return function


def _var(
    input: Interval,
    dim: Axes = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    correction: float | None = None,
) -> Interval:
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    lost = correction if correction is not None else 0 if unbiased is False else 1
    x = converted(input, "float32")
    squares = _sum(power(sub(x, _mean(x, dim, True)), 2), dim, keepdim)
    freedom = np.float64(max(_count(x, dim) - lost, 0))
    return converted(mapped(lambda total: total / freedom, [squares], error=NEAR, undefined=freedom == 0), input.dtype)


def _shares(logarithm: bool) -> Callable[..., Interval]:
    def shares(input: Interval, dim: Axes, dtype: str | None = None) -> Interval:
        (x,) = elementwise.floats(cast(input, dtype) if dtype else input)
        shifted = sub(converted(x, "float32"), converted(_amax(x, dim, True), "float32"))
        total = _sum(exp(shifted), dim, True)
        return converted(sub(shifted, log(total)) if logarithm else divide(exp(shifted), total), x.dtype)

    return shares


def _split(tensor: Interval, split_size_or_sections: int | Sequence[int], dim: int = 0) -> tuple[Interval, ...]:
    whole, sizes = tensor.shape[dim], split_size_or_sections
    starts = list(range(0, whole, sizes) if isinstance(sizes, int) else np.cumsum([0, *sizes[:-1]]))

    def part(start: int, stop: int) -> Interval:
        return tensor.moved(lambda x: x.take(range(start, stop), dim))

    return tuple(map(part, starts, [*starts[1:], whole]))


def _chunk(input: Interval, chunks: int, dim: int = 0) -> tuple[Interval, ...]:
    return _split(input, math.ceil(input.shape[dim] / chunks), dim)


def _cat(tensors: Sequence[Interval], dim: int = 0) -> Interval:
    dtype = promoted(tensors)
    parts = [one if one.dtype == dtype else cast(one, dtype) for one in tensors]
    ends = zip(*((one.low, one.high, one.undefined) for one in parts), strict=True)
    return Interval(dtype, *(np.concatenate(arrays, dim) for arrays in ends))


def _glu(input: Interval, dim: int = -1) -> Interval:
    value, gate = _chunk(converted(input, "float32"), 2, dim)
    return converted(mul(value, elementwise.FUNCTIONS["sigmoid"](gate)), input.dtype)


def _full_like(input: Interval, fill_value: float, dtype: str | None = None) -> Interval:
    return cast(fill_value, dtype or input.dtype).moved(lambda x: np.broadcast_to(x, input.shape))


FUNCTIONS: dict[str, Callable[..., object]] = {
    "sum": _sum,
    "mean": _mean,
    "amax": _amax,
    "amin": _amin,
    "max": _max_or_min(_amax, elementwise.maximum),
    "min": _max_or_min(_amin, elementwise.minimum),
    "var": _var,
    "std": lambda *arguments, **named: sqrt(_var(*arguments, **named)),
    "softmax": _shares(False),
    "logsoftmax": _shares(True),
    "split": _split,
    "chunk": _chunk,
    "cat": _cat,
    "glu": _glu,
    "unsqueeze": lambda input, dim: input.moved(lambda x: np.expand_dims(x, dim)),
    "squeeze": lambda input, dim: input.moved(lambda x: x.squeeze(dim)) if input.shape[dim] == 1 else input,
    "fulllike": _full_like,
    "zeroslike": lambda input, dtype=None: _full_like(input, 0, dtype),
    "oneslike": lambda input, dtype=None: _full_like(input, 1, dtype),
}
