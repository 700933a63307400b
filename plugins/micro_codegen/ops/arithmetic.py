"""Ops that are one instruction or a few, with one right result: arithmetic, rounding and casts."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from micro_codegen.cpp.api import FLOAT32, FLOATS, MICRO, NUMBERS, PRECISE_DIVISION, SIGNED, UNSIGNED
from micro_codegen.lowering.builder import Builder, Emitter
from micro_codegen.lowering.nodes import COPIES
from micro_codegen.lowering.program import Value
from micro_codegen.ops import attrs
from toolkit import TkError
from toolkit.ir import Node

# The dtypes that most instructions lack.
BFLOAT16 = {"bfloat16": "float32"}
BYTES = {"int8": "int16", "uint8": "uint16"}
SHORT_FLOATS = {"float16": "float32"} | BFLOAT16

DIVISIONS = ("Div", "TrueDiv", "Reciprocal")


def plain(call: str, builder: Builder, node: Node, *operands: Value) -> Value:
    return builder.call(call, *map(builder.vector, operands))


def _commutative(call: str, builder: Builder, node: Node, a: Value, b: Value) -> Value:
    if a.kind == "scalar":
        a, b = b, a
    if b.kind == "scalar" and (call, b.dtype.name) != ("Mul", "bfloat16"):
        return builder.call(f"{call}s", builder.vector(a), b)
    return plain(call, builder, node, a, b)


def _abs(builder: Builder, node: Node, x: Value) -> Value:
    return x if x.dtype.name in UNSIGNED else plain("Abs", builder, node, x)


def _relu(builder: Builder, node: Node, x: Value) -> Value:
    if x.dtype.name in ("int32", "int64", "float16", "float32"):
        return plain("Relu", builder, node, x)
    return x if x.dtype.name in UNSIGNED else builder.op("Maximum", x, 0)


def _leaky_relu(builder: Builder, node: Node, x: Value) -> Value:
    return builder.call("LeakyRelu", builder.vector(x), builder.constant(attrs.slope(node), x.dtype))


def _divide(builder: Builder, node: Node, a: Value, b: Value) -> Value:
    if not attrs.flag(node, "precise") or a.dtype.name not in FLOATS:  # Integers always divide exactly.
        return plain("Div", builder, node, a, b)
    fields = f"{MICRO}MaskMergeMode::ZEROING, true"
    builder.define(PRECISE_DIVISION, f"constexpr {MICRO}DivSpecificMode {PRECISE_DIVISION} = {{\n    {fields}}};")
    operands = (builder.cast(a, FLOAT32), builder.cast(b, FLOAT32))  # The mode is for float32 only.
    return builder.cast(plain(f"Div<float, &{PRECISE_DIVISION}>", builder, node, *operands), a.dtype)


def _reciprocal(builder: Builder, node: Node, x: Value) -> Value:
    return builder.op("Div", 1, x, **node.attrs)


def _fma(builder: Builder, node: Node, a: Value, b: Value, c: Value) -> Value:
    if a.dtype.name not in FLOATS:
        return builder.op("Add", builder.op("Mul", a, b), c)
    return builder.call("MulAddDst", builder.vector(a), builder.vector(b), initial=c)


def _axpy(builder: Builder, node: Node, a: Value, b: Value) -> Value:
    return builder.op("Add", a, builder.op("Mul", b, builder.constant(attrs.number(node, "alpha"), b.dtype)))


def _clip(builder: Builder, node: Node, x: Value, low: Value, high: Value) -> Value:
    return builder.op("Minimum", builder.op("Maximum", x, low), high)


def _whole(builder: Builder, node: Node, x: Value) -> Value:
    if x.dtype.name not in FLOATS:
        return x
    mode = f"AscendC::RoundMode::CAST_{str(attrs.round_mode(node)).upper()}"
    return plain(f"Truncate<{x.dtype.c_name}, {mode}>", builder, node, x)


def _cast(builder: Builder, node: Node, x: Value) -> Value:
    return builder.cast(x, node.dtype, round_mode=attrs.round_mode(node), saturate=attrs.flag(node, "saturate"))


def _to_integer(builder: Builder, node: Node, x: Value) -> Value:
    if node.dtype.name not in (*SIGNED, *UNSIGNED):
        raise TkError(f"it gives an integer, not {node.dtype}; change its dtype")
    return _cast(builder, node, x)


def emitters() -> Iterator[Emitter]:
    yield Emitter("Abs", 1, _abs, dtypes=NUMBERS, promote=BFLOAT16)
    yield Emitter("Neg", 1, partial(plain, "Neg"), dtypes=(*SIGNED, *FLOATS), promote=BFLOAT16)
    for op in ("Exp", "Ln", "Sqrt"):
        yield Emitter(op, 1, partial(plain, op), dtypes=FLOATS, promote=BFLOAT16)
    yield Emitter("Relu", 1, _relu, dtypes=NUMBERS)
    yield Emitter("LeakyRelu", 1, _leaky_relu, dtypes=FLOATS, promote=BFLOAT16, attrs=("negative_slope", "slope"))

    for op, call in (("Add", "Add"), ("Maximum", "Max"), ("Minimum", "Min")):
        yield Emitter(op, 2, partial(_commutative, call), dtypes=NUMBERS)
    yield Emitter("Sub", 2, partial(plain, "Sub"), dtypes=NUMBERS)
    yield Emitter("Mul", 2, partial(_commutative, "Mul"), dtypes=NUMBERS, promote=BYTES)
    yield Emitter("Square", 1, lambda builder, node, x: builder.op("Mul", x, x), dtypes=NUMBERS, promote=BYTES)
    yield Emitter("Div", 2, _divide, dtypes=NUMBERS, promote=BYTES | BFLOAT16, attrs=("precise",))
    yield Emitter("TrueDiv", 2, _divide, dtypes=FLOATS, promote=BFLOAT16, attrs=("precise",))
    yield Emitter("Reciprocal", 1, _reciprocal, dtypes=FLOATS, promote=BFLOAT16, attrs=("precise",))
    yield Emitter("Fma", 3, _fma, dtypes=NUMBERS, promote=BYTES | BFLOAT16)
    yield Emitter("Axpy", 2, _axpy, dtypes=NUMBERS, promote=BYTES | SHORT_FLOATS, attrs=("alpha",))
    yield Emitter("ClipByValue", 3, _clip, dtypes=NUMBERS)

    for op in ("Floor", "Ceil", "Trunc", "Round"):
        yield Emitter(op, 1, _whole, dtypes=NUMBERS)
    for op in ("FloorToInt", "Ceil2Int", "TruncToInt", "RoundToInt"):
        yield Emitter(op, 1, _to_integer, dtypes=FLOATS, attrs=("saturate",))
    yield Emitter("Cast", 1, _cast, attrs=("round_mode", "saturate"))
    for op in COPIES:
        yield Emitter(op, 1, lambda builder, node, x: x)
