"""Tensors whose elements are intervals, with PyTorch's promotion and casts.

Floats are computed in float32, so the ends are equal after exact arithmetic. An approximation moves them apart by a
relative bound, and each later op maps both.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import product
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

ROUNDOFF = 2.0**-24
_SUBNORMAL = 2.0**-126
_NEGLIGIBLE = 2.0**-118
"""A function may give 0 for a result below this, as a step on the way is subnormal."""
_TO_WHOLE: dict[str, Callable[[Array], Array]] = {
    "rint": np.rint,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "round": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
}


@dataclass(frozen=True, eq=False)
class Interval:
    dtype: str
    low: Array
    """Of float64 for any float, and else of the dtype itself."""
    high: Array
    undefined: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    def moved(self, function: Callable[[Array], ArrayLike]) -> Interval:
        """With the same elements in other places."""
        return Interval(self.dtype, *(np.asarray(function(one)) for one in (self.low, self.high, self.undefined)))


Operand = Interval | int | float


@cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, name, name))


def is_float(dtype: str) -> bool:
    return "float" in dtype


def extremes(dtype: str) -> tuple[float, float]:
    """The least and the greatest finite value."""
    if not is_float(dtype):
        return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    largest = float(ml_dtypes.finfo(numpy_dtype(dtype)).max)  # type: ignore[no-untyped-call, unused-ignore]
    return -largest, largest


def between(dtype: str, low: ArrayLike, high: ArrayLike, undefined: ArrayLike = False) -> Interval:
    """The result of an op. Where one end alone is NaN, or they are -inf and inf, nothing is known."""
    if is_float(dtype):
        low, high = held(np.asarray(low, np.float64), np.asarray(high, np.float64), dtype)
        undefined = any_of([undefined, np.isnan(low) != np.isnan(high), np.isneginf(low) & np.isposinf(high)])
    else:
        low, high = np.asarray(low).astype(dtype), np.asarray(high).astype(dtype)
    return Interval(dtype, *np.broadcast_arrays(low, high, undefined))


def held(low: Array, high: Array, dtype: str) -> tuple[Array, Array]:
    """A float as it goes from one op to the next: in float32, whatever its dtype."""
    return rounded(low, "float32"), rounded(high, "float32")


def rounded(x: Array, dtype: str) -> Array:
    return x.astype(np.float32).astype(numpy_dtype(dtype)).astype(np.float64)


def exactly(x: Array) -> Interval:
    values = x.astype(np.float64) if is_float(x.dtype.name) else x
    return Interval(x.dtype.name, values, values, np.zeros(x.shape, bool))


def promoted(operands: Iterable[Operand], whole: str = "int64") -> str:
    """As torch.result_type. Tensors with axes, those without, and numbers each count only if their kind is higher."""
    groups: tuple[list[str], ...] = ([], [], [])
    for one in operands:
        if isinstance(one, Interval):
            groups[not one.shape].append(one.dtype)
        else:
            groups[2].append({bool: "bool", int: whole, float: "float32"}[type(one)])
    return max((reduce(_joined, group) for group in groups if group), key=_kind)


def _kind(dtype: str) -> int:
    return 2 if is_float(dtype) else int(dtype != "bool")


def _joined(a: str, b: str) -> str:
    if a == b or _kind(a) != _kind(b):
        return max(a, b, key=_kind)
    return "float32" if is_float(a) else np.promote_types(a, b).name


def converted(x: Operand, dtype: str) -> Interval:
    """As an operand of an op in `dtype`. Unlike a cast, it does not round to a 16-bit float."""
    if not isinstance(x, Interval):
        return between(dtype, *[float(x) if is_float(dtype) else np.array(int(x), dtype)] * 2)
    if x.dtype == dtype:
        return x
    if not is_float(dtype):
        return cast(x, dtype)
    return between(dtype, x.low.astype(np.float32), x.high.astype(np.float32), x.undefined)


def cast(x: Operand, dtype: str, round_mode: str | None = None, saturate: object = None) -> Interval:
    x = x if isinstance(x, Interval) else converted(x, "float32" if is_float(dtype) else dtype)
    mode = round_mode and round_mode.strip().lower().removeprefix("cast_")
    if dtype == "bool":
        return decided((x.low > 0) | (x.high < 0), (x.low == 0) & (x.high == 0), x.undefined)
    if is_float(dtype):
        return _to_float(x, dtype, mode or "rint", is_true(saturate) or (saturate is None and dtype == "float8_e4m3fn"))
    least, most = extremes(dtype)
    low, high = (_TO_WHOLE[mode or "trunc"](end) if is_float(x.dtype) else end for end in (x.low, x.high))
    if not is_float(x.dtype) and not is_true(saturate):
        return between(dtype, low, high, x.undefined | ((low != high) & (not np.can_cast(x.dtype, dtype))))
    # As Python's numbers, since no dtype of numpy holds all of them exactly.
    ends = [np.asarray(np.nan_to_num(end)).astype(object) for end in (low, high)]
    inside = [np.asarray(np.clip(end, least, most), object) for end in ends]
    is_outside = np.asarray((ends[0] != inside[0]) | (ends[1] != inside[1]), bool) & (not is_true(saturate))
    return between(dtype, inside[0], inside[1], x.undefined | np.isnan(low) | is_outside)


def is_true(flag: object) -> bool:
    return str(flag).strip().lower() in ("true", "1")


def _to_float(x: Interval, dtype: str, mode: str, saturate: bool) -> Interval:
    small, ends = numpy_dtype(dtype), []
    for end, outward in ((x.low, "floor"), (x.high, "ceil")):
        end = end.astype(np.float32).astype(np.float64)
        if saturate and x.dtype != dtype == "float8_e4m3fn":
            end = np.clip(end, *extremes(dtype))
        near = rounded(end, dtype)
        if mode != "rint":
            below, above = (np.nextafter(near.astype(small), np.array(to, small)) for to in (-np.inf, np.inf))
            sides = {"floor": np.where(near > end, below, near), "ceil": np.where(near < end, above, near)}
            sides["trunc"] = np.where(end > 0, sides["floor"], sides["ceil"])
            near = sides.get(mode, sides[outward]).astype(np.float64)
        ends.append(np.asarray(np.clip(near, *extremes(dtype)) if saturate else near))
    is_lost = np.isnan(ends[0]) != np.isnan(ends[1]) if not saturate else np.isnan(x.low)
    return Interval(dtype, ends[0], ends[1], np.asarray(x.undefined | is_lost))


def decided(holds: ArrayLike, fails: ArrayLike, undefined: ArrayLike) -> Interval:
    """A bool. Where it neither surely holds nor surely fails, as with a NaN, it is undefined."""
    return between("bool", holds, holds, np.logical_or(undefined, ~np.logical_or(holds, fails)))


def any_of(masks: Iterable[ArrayLike]) -> Array:
    return np.asarray(reduce(np.logical_or, masks, np.asarray(False)))


def has_subnormal(x: Interval) -> Array:
    """Division, exp, log and sqrt take such an operand for 0."""
    return any_of((end != 0) & (np.abs(end) < _SUBNORMAL) for end in (x.low, x.high))


def mapped(
    function: Callable[..., Any],
    operands: Sequence[Interval],
    *,
    error: float | Callable[..., Array] = 0.0,
    turns: Sequence[float] = (0.0,),
    flushes: bool = False,
    undefined: ArrayLike = False,
) -> Interval:
    """An op on operands of one dtype. It must rise or fall between its `turns`, in each operand.

    `error` is relative, or `error(result, *operands)`. A masked result is undefined.
    """
    dtype = operands[0].dtype
    undefined = any_of([undefined, *(one.undefined for one in operands)])
    lows, highs = [], []
    for point in product(*(_points(one, turns) for one in operands)):
        result = function(*point)
        undefined, y = undefined | np.ma.getmaskarray(result), np.ma.getdata(result)
        if not is_float(dtype) or y.dtype == bool:  # Integers wrap, so their ends say nothing of what lies between.
            undefined = any_of([undefined, *(one.low < one.high for one in operands)])
            return between("bool" if y.dtype == bool else dtype, y, y, undefined)
        width = np.where(np.isfinite(y), error(y, *point) if callable(error) else error * np.abs(y), 0)
        is_tiny = (flushes or bool(error)) & (np.abs(y) < _NEGLIGIBLE) & (y != 0)
        lows.append(np.where(is_tiny, np.minimum(np.copysign(2 * _NEGLIGIBLE, y), 0), y) - width * ~is_tiny)
        highs.append(np.where(is_tiny, np.maximum(np.copysign(2 * _NEGLIGIBLE, y), 0), y) + width * ~is_tiny)
    undefined = any_of([undefined, *(np.isnan(one) != np.isnan(lows[0]) for one in lows)])
    return between(dtype, reduce(np.minimum, lows), reduce(np.maximum, highs), undefined)


def _points(x: Interval, turns: Sequence[float]) -> list[Array]:
    if not (x.low < x.high).any():
        return [x.low]
    return [x.low, x.high, *(np.clip(turn, x.low, x.high) for turn in turns if is_float(x.dtype))]
