"""Which casts exist, their traits, and chains of them that convert as C does."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from micro_codegen.cpp.api import (
    ALL_FLOATS,
    BOOL,
    FLOAT32,
    FLOAT_DIGITS,
    FLOATS,
    FP8,
    INTEGERS,
    MICRO,
    NUMBERS,
    ROUND_MODES,
    integer_range,
)
from toolkit import TkError, did_you_mean
from toolkit.ir import DType, get_dtype

# The vendor's header accepts any other pair too, and then leaves the destination unwritten.
# int16 to uint32 exists, but turns negative numbers into 0.
_DIRECT = {
    "int8": "int16 int32 float16",
    "uint8": "uint16 uint32 float16",
    "int16": "uint8 int32 float16 float32",
    "uint16": "uint8 uint32",
    "int32": "uint8 int16 uint16 int64 float32",
    "uint32": "uint8 int16 uint16",
    "int64": "int32 float32",
    "float16": "int8 uint8 int16 int32 bfloat16 float32",
    "bfloat16": "int32 float16 float32",
    "float32": "int16 int32 int64 float16 bfloat16",
}

# Autofuse names a trait after one of the pairs that use it.
_SHARED_TRAITS = {
    "float_2_int64": ("float_2_int16", "half_2_uint8"),
    "int32_2_int16": ("int64_2_int32",),
    "bf16_2_float": ("half_2_float", "int16_2_float", "int8_2_half", "uint8_2_half", "int8_2_int16"),
}


def is_view(source: DType, target: DType) -> bool:
    """Whether the two differ in signedness alone, so that no instruction is needed."""
    return source.size == target.size and source.name in INTEGERS and target.name in INTEGERS


@cache
def cast_chain(source: DType, target: DType) -> tuple[DType, ...]:
    """The dtypes to go through, `target` last: the narrowest such chain, and then the shortest."""
    if source != target and (source.name in FP8 or target.name in FP8):  # Only float32 has casts from and to them.
        first = (FLOAT32,) if source.name in FP8 else cast_chain(source, FLOAT32)
        return (*first, target) if target.name in FP8 else (*first, *cast_chain(FLOAT32, target))

    def cost(chain: tuple[DType, ...]) -> tuple[int, int, int]:
        return max(dtype.size for dtype in chain), sum(not is_view(*step) for step in pairwise(chain)), len(chain)

    best = min(_chains((source,), target), key=cost, default=None)
    if best is None:
        signed = (target if source.name in FLOATS else source).name.removeprefix("u")
        raise TkError(
            f"no cast, and no chain of casts, turns every {source} into {target}; "
            f"if the values fit {signed}, cast to that first"
        )
    return best[1:]


def _chains(start: tuple[DType, ...], target: DType) -> Iterator[tuple[DType, ...]]:
    last = start[-1]
    if last == target:
        yield start
        return
    for step in map(get_dtype, NUMBERS):
        exists = step.name in _DIRECT.get(last.name, "").split() or is_view(last, step)
        if exists and step not in start and _keeps_result(start[0], last, step, target):
            yield from _chains((*start, step), target)


def _keeps_result(source: DType, last: DType, step: DType, target: DType) -> bool:
    """Whether going from `last` to `step` loses nothing that decides the final value."""
    if target.name in FLOATS:
        # A wide integer reaches a 16-bit float through float32, as in PyTorch.
        return step in (target, FLOAT32) or _holds(step, source)
    if step.name in FLOATS:
        return last.name in FLOATS and _holds(step, source)
    if last.name in FLOATS:
        return _holds(step, target)
    return step.size >= target.size or _holds(step, source)  # Integers wrap, so the low bits are enough.


def _holds(wide: DType, narrow: DType) -> bool:
    if narrow.name in ALL_FLOATS:
        return wide == FLOAT32
    least, most = integer_range(narrow)
    if wide.name in FLOATS:
        return most.bit_length() <= FLOAT_DIGITS[wide.name]
    return integer_range(wide)[0] <= least and most <= integer_range(wide)[1]


def can_saturate(source: DType, target: DType) -> bool:
    """Whether the trait of this direct cast has a saturation field."""
    if target.name in ALL_FLOATS:
        return source.name in FLOATS and (target.size < source.size or target.name == "float16")
    return target.size < source.size or (source.name in FLOATS and (source.name, target.name) != ("float16", "int32"))


def check_round_mode(mode: str, source: DType, target: DType) -> None:
    if mode not in ROUND_MODES:
        raise TkError(f"unknown round_mode {mode!r:.40}; {did_you_mean(mode, ROUND_MODES)}")
    if mode == "odd" and (source.name, target.name) != ("float32", "float16"):
        raise TkError(f"round_mode 'odd' is only for float32 to float16, not {source} to {target}; choose another")
    if target == BOOL:
        raise TkError("a cast to bool does not round; remove round_mode")
    if mode != "rint" and (target.name in FP8 or (source.name not in ALL_FLOATS and target.name in FLOATS)):
        raise TkError(f"{source} to {target} rounds to nearest only; remove round_mode")


def cast_trait(source: DType, target: DType, round_mode: str | None, saturate: bool) -> tuple[str, str]:
    """The name and the definition of the trait of a direct cast. A field that does not apply is UNKNOWN."""
    pair = "_2_".join(dtype.c_name.removesuffix("_t").replace("bfloat16", "bf16") for dtype in (source, target))
    name = next((shared for shared, users in _SHARED_TRAITS.items() if pair in users), pair)

    if target.name in ALL_FLOATS:
        rounding = "UNKNOWN" if _holds(target, source) else "CAST_RINT"
    else:
        rounding = "CAST_TRUNC" if source.name in FLOATS else "CAST_NONE" if name == "int32_2_int16" else "UNKNOWN"
    if round_mode and rounding in ("CAST_RINT", "CAST_TRUNC") and rounding != f"CAST_{round_mode.upper()}":
        name, rounding = f"{name}_{round_mode}", f"CAST_{round_mode.upper()}"
    saturation = "NO_SAT" if can_saturate(source, target) else "UNKNOWN"
    if saturate and saturation == "NO_SAT":
        name, saturation = f"{name}_sat", "SAT"

    layout = "UNKNOWN" if source.size == target.size else "ZERO"
    return f"cast_trait_{name}", (
        f"constexpr {MICRO}CastTrait cast_trait_{name} = {{\n"
        f"    {MICRO}RegLayout::{layout}, {MICRO}SatMode::{saturation},\n"
        f"    {MICRO}MaskMergeMode::ZEROING, AscendC::RoundMode::{rounding}}};"
    )
