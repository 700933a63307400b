"""Tensors in numpy, and the data that verification runs on. Floats of every width are held as float64."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from micro_codegen.cpp.api import ALL_FLOATS, BOOL, FP8, integer_range
from micro_codegen.reference import numpy_dtype
from toolkit.ir import DType

Array = NDArray[Any]
Data = Literal["any", "modest", "small", "rising", "falling"]


def _stored(values: ArrayLike, dtype: DType) -> Array:
    if dtype.name in ("bfloat16", *FP8):  # Through float32, as on the device.
        values = np.asarray(values).astype(np.float32)
    return np.asarray(values).astype(numpy_dtype(dtype.name))


def rounded(values: ArrayLike, dtype: DType) -> Array:
    """The nearest values of `dtype`."""
    return from_bits(to_bits(values, dtype), dtype)


def to_bits(values: ArrayLike, dtype: DType) -> Array:
    return _stored(values, dtype).view(f"u{dtype.size}")


def from_bits(bits: Array, dtype: DType) -> Array:
    values = bits.view(numpy_dtype(dtype.name))
    return values.astype(np.float64) if dtype.name in ALL_FLOATS else values


def maximum(a: Array, b: Array) -> Array:
    """With -0 below +0, which numpy leaves open."""
    return np.where((a > b) | ((a == b) & np.signbit(b)), a, b)


def minimum(a: Array, b: Array) -> Array:
    return np.where((a < b) | ((a == b) & np.signbit(a)), a, b)


def sample(random: np.random.Generator, shape: tuple[int, ...], dtype: DType, data: Data) -> Array:
    """The bits of a tensor.

    `any` is mostly modest numbers, with ties for comparisons, extremes, and any bit pattern. `rising` is negative
    and greatest at the end of each axis, so that a reduction shows a lost last lane, or a zero that is not in the
    row; it holds quarters, whose sums are exact. `falling` is its negative. `small` floats lie between
    1e-12 and 1, where a formula such as exp(x) - 1 loses its digits.
    """
    if dtype == BOOL:
        return to_bits(random.random(shape) < 0.5, dtype)
    is_float = dtype.name in ALL_FLOATS
    if data in ("rising", "falling"):
        before_end = sum(
            index < extent - 1 for index, extent in zip(np.indices(shape, sparse=True), shape, strict=True)
        )
        quarters = (random.integers(1, 4, shape) + 4 * before_end) * (-1 if data == "rising" else 1)
        return to_bits(quarters / 4 if is_float else quarters, dtype)

    least, most = (-np.inf, np.inf) if is_float else integer_range(dtype)
    modest = random.uniform(-4, 6, shape) if is_float else random.integers(int(max(least, -100)), 100, shape)
    if data == "small" and is_float:
        return to_bits(np.copysign(10 ** random.uniform(-12, 0, shape), modest), dtype)
    if data != "any":
        return to_bits(modest, dtype)
    ties = random.integers(-4, 7, shape) / 2 if is_float else random.integers(int(max(least, -2)), 4, shape)
    extremes = to_bits([-0.0, least, most] if is_float else np.array([least, most], dtype.name), dtype)
    anything = random.integers(0, 1 << dtype.bits, shape, dtype=extremes.dtype)
    kinds = random.choice(4, shape, p=[0.55, 0.25, 0.17, 0.03])
    choices = [to_bits(modest, dtype), to_bits(ties, dtype), anything, random.choice(extremes, shape)]
    return np.asarray(np.choose(kinds, choices))
