"""Rounding, as tiling code does it."""

from __future__ import annotations

from array import array

MIB = 1 << 20
INT32_MAX = (1 << 31) - 1


def ceil_div(value: int, divisor: int) -> int:
    return -(-value // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


def round_down(value: int, multiple: int) -> int:
    return value // multiple * multiple


def as_float32(value: float) -> float:
    return array("f", [value])[0]
