"""Division that rounds down, and its remainder, as Python's `//` and `%`."""

from __future__ import annotations

from collections.abc import Iterator

from micro_codegen.cpp.api import FLOATS, NUMBERS, UNSIGNED
from micro_codegen.lowering.builder import Builder, Emitter
from micro_codegen.lowering.program import Value
from micro_codegen.ops.arithmetic import SHORT_FLOATS
from toolkit.ir import Node

# Each round takes 23 bits off the quotient, and float32 has no finite one of more than 128.
_ROUNDS = 6
_SHORT_INTEGERS = {"int8": "int16", "uint8": "uint16", "int16": "int32"}


def _is_against(builder: Builder, rest: Value, b: Value) -> Value:
    """Whether `rest` and `b` have opposite signs, so that the quotient is one too large."""
    differ = builder.op("LogicalXor", builder.op("Lt", rest, 0), builder.op("Lt", b, 0))
    return builder.op("LogicalAnd", differ, builder.op("Ne", rest, 0))


def _floor_divide(builder: Builder, node: Node, a: Value, b: Value) -> Value:
    # The nearest whole number, as Div may give a little less than 2 for 6 / 3. The sign of the rest then decides.
    quotient = builder.op("Round", builder.op("Div", a, b))
    if a.dtype.name in UNSIGNED:
        return quotient
    rest = builder.op("Fma", quotient, builder.op("Neg", b), a)
    if a.dtype.name in FLOATS:  # 0 times an infinite b is NaN.
        rest = builder.op("Where", builder.op("Eq", quotient, 0), a, rest)
    return builder.op("Sub", quotient, _is_against(builder, rest, b))


def _remainder(builder: Builder, node: Node, a: Value, b: Value) -> Value:
    if a.dtype.name in FLOATS:
        rest, minus_b = a, builder.op("Neg", b)
        for _ in range(_ROUNDS):  # Each step is exact, where a - floor(a / b) * b would lose all digits.
            rest = builder.op("Fma", builder.op("Round", builder.op("Div", rest, b)), minus_b, rest)
        rest = builder.op("Where", builder.op("Lt", builder.op("Abs", a), builder.op("Abs", b)), a, rest)
    else:
        rest = builder.op("Sub", a, builder.op("Mul", builder.op("Div", a, b), b))
    if a.dtype.name in UNSIGNED:
        return rest
    return builder.op("Where", _is_against(builder, rest, b), builder.op("Add", rest, b), rest)


def emitters() -> Iterator[Emitter]:
    for op, emit in (("FloorDiv", _floor_divide), ("Remainder", _remainder)):
        yield Emitter(op, 2, emit, dtypes=NUMBERS, promote=SHORT_FLOATS | _SHORT_INTEGERS)
