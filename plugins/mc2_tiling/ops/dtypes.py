"""The groups of dtypes that the rules speak of, by their names in `toolkit.ir`."""

from __future__ import annotations

from toolkit.ir import DTYPES

HALVES = ("float16", "bfloat16")
QUANTISED = ("int8", "int4")
NARROW_FLOATS = tuple(dtype.name for dtype in DTYPES if "float" in dtype.name and dtype.bits <= 8)

ELEMENT_BYTES = {dtype.name: max(dtype.size, 1) for dtype in DTYPES}
"""Rounded up to a whole byte, as tiling does."""
