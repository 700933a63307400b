"""Tensors in numpy. It has no bfloat16, so that is float32 in values and uint16 in memory."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from micro_codegen.api import BOOL, FLOATS, integer_range
from toolkit.ir import DType

Array = NDArray[Any]


def rounded(values: ArrayLike, dtype: DType) -> Array:
    if dtype.name != "bfloat16":
        return np.asarray(values).astype(dtype.name)
    single = np.asarray(values).astype(np.float32)
    bits = single.view(np.uint32)
    nearest_even = (bits + np.uint32(0x7FFF) + (bits >> np.uint32(16) & np.uint32(1))) & np.uint32(0xFFFF0000)
    return np.where(np.isnan(single), np.float32("nan"), np.asarray(nearest_even).view(np.float32))


def to_bits(values: Array, dtype: DType) -> Array:
    if dtype.name == "bfloat16":
        return np.asarray(values.view(np.uint32) >> np.uint32(16)).astype(np.uint16)
    return values.view(f"u{dtype.size}")


def from_bits(bits: Array, dtype: DType) -> Array:
    if dtype.name == "bfloat16":
        return np.asarray(bits.astype(np.uint32) << np.uint32(16)).view(np.float32)
    return bits.view(dtype.name)


def sample(random: np.random.Generator, shape: tuple[int, ...], dtype: DType) -> Array:
    """Mostly modest numbers, with ties for comparisons, extremes, and any bit pattern."""
    if dtype == BOOL:
        return np.asarray(random.random(shape) < 0.5)
    anything = from_bits(np.asarray(random.integers(0, 1 << dtype.bits, shape, dtype=f"u{dtype.size}")), dtype)
    if dtype.name in FLOATS:
        modest = rounded(random.uniform(-4, 6, shape), dtype)
        ties = rounded(random.integers(-4, 7, shape) / 2, dtype)
        extremes = rounded([-0.0, np.inf, -np.inf], dtype)
    else:
        least, most = integer_range(dtype)
        modest = rounded(random.integers(max(least, -100), 100, shape), dtype)
        ties = rounded(random.integers(max(least, -2), 4, shape), dtype)
        extremes = np.array([least, most], dtype.name)
    kinds = random.choice(4, shape, p=[0.55, 0.25, 0.17, 0.03])
    return np.asarray(np.choose(kinds, [modest, ties, anything, random.choice(extremes, shape)]))
