"""Comparisons, logic, bits, and choosing by a condition."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from micro_codegen.cpp.api import BOOL, FLOATS, INTEGERS, NUMBERS, UINT8, UNSIGNED
from micro_codegen.lowering.builder import Builder, Emitter
from micro_codegen.lowering.program import Value
from micro_codegen.ops.arithmetic import BFLOAT16, plain
from toolkit import TkError
from toolkit.ir import Node

_BITS = ("bool", *INTEGERS)
_MIRRORED = {"Eq": "Eq", "Ne": "Ne", "Lt": "Gt", "Le": "Ge", "Gt": "Lt", "Ge": "Le"}

PREDICATES = (*_MIRRORED, "LogicalAnd", "LogicalOr", "LogicalXor", "LogicalNot", "Isnan", "IsInf", "IsFinite")
"""The ops that give 1 or 0, in whatever dtype their node has."""


def _compare(op: str, builder: Builder, node: Node, a: Value, b: Value) -> Value:
    if a.dtype == BOOL:
        a, b = builder.cast(a, UINT8), builder.cast(b, UINT8)
    if a.kind == "scalar":
        op, a, b = _MIRRORED[op], b, a
    call = "Compares" if b.kind == "scalar" else "Compare"
    a, b = builder.vector(a), b if b.kind == "scalar" else builder.vector(b)
    return builder.call(f"{call}<{a.dtype.c_name}, CMPMODE::{op.upper()}>", a, b, dtype=node.dtype, kind="mask")


def _is_nan(builder: Builder, node: Node, x: Value) -> Value:
    x = builder.vector(x)
    return _compare("Ne", builder, node, x, x)


def _against_infinity(op: str, builder: Builder, node: Node, x: Value) -> Value:
    return _compare(op, builder, node, builder.op("Abs", x), builder.constant(math.inf, x.dtype))


def _logical(call: str, builder: Builder, node: Node, *operands: Value) -> Value:
    # The API's And, Or and Xor are bitwise, which is logical only for bool.
    if call != "Not" and node.dtype == BOOL and all(o.dtype == BOOL and o.kind == "vector" for o in operands):
        return builder.call(call, *operands)
    return builder.call(call, *map(builder.condition, operands), dtype=node.dtype, kind="mask")


def _bitwise(call: str, builder: Builder, node: Node, *operands: Value) -> Value:
    if operands[0].dtype == BOOL:
        return _logical(call, builder, replace(node, dtype=BOOL), *operands)
    return plain(call, builder, node, *operands)


def _shift(call: str, builder: Builder, node: Node, x: Value, count: Value) -> Value:
    signed, unsigned = (f"{prefix}int{x.dtype.bits}" for prefix in ("", "u"))
    # The API does not define a negative count. PyTorch takes it for a large one.
    count = builder.cast(builder.op("Minimum", builder.cast(count, unsigned), x.dtype.bits), signed)
    bits = builder.cast(x, unsigned) if call == "ShiftLeft" else x  # A signed one would keep its sign bit.
    return builder.cast(plain(call, builder, node, bits, count), x.dtype)


def _select(builder: Builder, node: Node, condition: Value, x: Value, y: Value) -> Value:
    if x.dtype != y.dtype:
        raise TkError(f"it chooses between {x.dtype} and {y.dtype}; cast them to one dtype")
    return builder.call("Select", builder.vector(x), builder.vector(y), builder.condition(condition), masked=False)


def _masked_fill(builder: Builder, node: Node, x: Value, mask: Value, fill: Value) -> Value:
    return _select(builder, node, mask, fill, x)


def _sign(builder: Builder, node: Node, x: Value) -> Value:
    positive = builder.op("Gt", x, 0)
    return positive if x.dtype.name in UNSIGNED else builder.op("Where", builder.op("Lt", x, 0), -1, positive)


def emitters() -> Iterator[Emitter]:
    for op in _MIRRORED:
        yield Emitter(op, 2, partial(_compare, op), dtypes=("bool", *NUMBERS))
    yield Emitter("Isnan", 1, _is_nan, dtypes=FLOATS)
    yield Emitter("IsInf", 1, partial(_against_infinity, "Eq"), dtypes=FLOATS, promote=BFLOAT16)
    yield Emitter("IsFinite", 1, partial(_against_infinity, "Lt"), dtypes=FLOATS, promote=BFLOAT16)

    for call in ("And", "Or", "Xor"):
        yield Emitter(f"Bitwise{call}", 2, partial(_bitwise, call), dtypes=_BITS)
        yield Emitter(f"Logical{call}", 2, partial(_logical, call))
    yield Emitter("Xor", 2, partial(_bitwise, "Xor"), dtypes=_BITS)
    for op, call in (("LShift", "ShiftLeft"), ("RShift", "ShiftRight")):
        yield Emitter(op, 2, partial(_shift, call), dtypes=INTEGERS)
    yield Emitter("BitwiseNot", 1, partial(_bitwise, "Not"), dtypes=(*_BITS, "float16", "float32"))
    yield Emitter("LogicalNot", 1, partial(_logical, "Not"))

    for op in ("Where", "Select"):
        yield Emitter(op, 3, _select)
    yield Emitter("MaskedFill", 3, _masked_fill)
    yield Emitter("Sign", 1, _sign, dtypes=NUMBERS)
