"""Functions that the hardware lacks, approximated in float32.

The coefficients of Tanh and Erf are those of the vendor's library (asc-devkit, impl/adv_api).
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from micro_codegen.cpp.api import FLOAT32, FLOATS
from micro_codegen.lowering.builder import Builder, Emitter
from micro_codegen.lowering.program import Value
from micro_codegen.ops import attrs
from micro_codegen.ops.arithmetic import SHORT_FLOATS
from toolkit.ir import Node, get_dtype

# Polynomials in x * x, highest power first.
_TANH = (0.0157296831, -0.0523029624, 0.133152977, -0.333327681)
_ERF_ABOVE = (0.053443748819, 7.5517016694, 101.62808918, 1393.8061484, 5063.791506, 29639.384698)
_ERF_BELOW = (1, 31.212858877, 398.56963806, 3023.124815, 13243.365831, 26267.224157)
_GELU = (-math.sqrt(8 / math.pi) * 0.044715, -math.sqrt(8 / math.pi))
# The Taylor series of expm1(x) / x, in x.
_EXPM = tuple(1 / math.factorial(n) for n in range(8, 0, -1))


def _polynomial(builder: Builder, x: Value, coefficients: Sequence[float]) -> Value:
    first, second, *rest = coefficients
    total = builder.op("Add", x if first == 1 else builder.op("Mul", x, first), second)
    for coefficient in rest:
        total = builder.op("Add", builder.op("Mul", total, x), coefficient)
    return total


def _over_one_plus_exp(builder: Builder, above: Value | float, power: Value) -> Value:
    return builder.op("Div", above, builder.op("Add", builder.op("Exp", power), 1))


def _sigmoid(builder: Builder, node: Node, x: Value) -> Value:
    return _over_one_plus_exp(builder, 1, builder.op("Neg", x))


def _gelu(builder: Builder, node: Node, x: Value) -> Value:
    if attrs.is_tanh_form(node):  # (1 + tanh(u)) / 2 is sigmoid(2 u).
        power = builder.op("Mul", x, _polynomial(builder, builder.op("Square", x), _GELU))
        return _over_one_plus_exp(builder, x, power)
    erf = builder.op("Erf", builder.op("Mul", x, math.sqrt(0.5)))
    return builder.op("Mul", builder.op("Mul", x, 0.5), builder.op("Add", erf, 1))


def _tanh(builder: Builder, node: Node, x: Value) -> Value:
    # Near 0, e - 1 would lose its digits.
    square = builder.op("Square", x)
    near = builder.op("Add", builder.op("Mul", builder.op("Mul", _polynomial(builder, square, _TANH), square), x), x)
    e = builder.op("Exp", builder.op("Mul", builder.op("Minimum", x, 20), 2))
    far = builder.op("Div", builder.op("Add", e, -1), builder.op("Add", e, 1))
    return builder.op("Where", builder.op("Lt", builder.op("Abs", x), 0.55), near, far)


def _erf(builder: Builder, node: Node, x: Value) -> Value:
    x = builder.op("ClipByValue", x, -3.92, 3.92)
    square = builder.op("Square", x)
    above = builder.op("Mul", _polynomial(builder, square, _ERF_ABOVE), x)
    return builder.op("Div", above, _polynomial(builder, square, _ERF_BELOW))


def _rsqrt(builder: Builder, node: Node, x: Value) -> Value:
    return builder.op("Div", 1, builder.op("Sqrt", x))


def _expm(builder: Builder, node: Node, x: Value) -> Value:
    near = builder.op("Mul", _polynomial(builder, x, _EXPM), x)
    far = builder.op("Add", builder.op("Exp", x), -1)
    return builder.op("Where", builder.op("Lt", builder.op("Abs", x), 0.5), near, far)


def _log1p(builder: Builder, node: Node, x: Value) -> Value:
    # The sum loses digits of a small x. The ratio of x to what is left of it puts them back.
    total = builder.op("Add", x, 1)
    left, log = builder.op("Add", total, -1), builder.op("Ln", total)
    scaled = builder.op("Where", builder.op("Eq", left, x), log, builder.op("Mul", log, builder.op("Div", x, left)))
    return builder.op("Where", builder.op("Eq", left, 0), x, scaled)


def _exp2(builder: Builder, node: Node, x: Value) -> Value:
    # The whole part goes straight into the exponent bits, so a power of two is exact. The ends give 0 and inf.
    whole = builder.op("Floor", builder.op("ClipByValue", x, -127, 128))
    bits = builder.cast(builder.op("Mul", builder.op("Add", whole, 127), 2**23), "int32")
    rest = builder.op("Exp", builder.op("Mul", builder.op("Sub", x, whole), math.log(2)))
    return builder.op("Mul", rest, replace(bits, dtype=FLOAT32))


def _pow(builder: Builder, node: Node, x: Value, power: Value) -> Value:
    op, size = builder.op, builder.op("Abs", x)
    is_one = op("LogicalOr", op("Eq", size, 1), op("Eq", power, 0))
    result = op("Where", is_one, 1, op("Exp", op("Mul", op("Ln", size), power)))

    has_sign = op("Lt", replace(builder.vector(x), dtype=get_dtype("int32")), 0)  # -0 has one too.
    is_whole = op("Eq", op("Floor", power), power)
    half = op("Mul", power, 0.5)
    is_odd = op("LogicalAnd", is_whole, op("Ne", op("Floor", half), half))
    result = op("Where", op("LogicalAnd", has_sign, is_odd), op("Neg", result), result)

    is_negative = op("LogicalAnd", op("Lt", x, 0), op("Gt", x, -math.inf))
    return op("Where", op("LogicalAnd", is_negative, op("LogicalNot", is_whole)), math.nan, result)


def emitters() -> Iterator[Emitter]:
    unary = {"Sigmoid": _sigmoid, "Tanh": _tanh, "Erf": _erf, "Rsqrt": _rsqrt}
    for op, emit in (unary | {"Expm": _expm, "Log1p": _log1p, "Exp2": _exp2}).items():
        yield Emitter(op, 1, emit, dtypes=FLOATS, promote=SHORT_FLOATS)
    yield Emitter("Pow", 2, _pow, dtypes=FLOATS, promote=SHORT_FLOATS)
    yield Emitter("Gelu", 1, _gelu, dtypes=FLOATS, promote=SHORT_FLOATS, attrs=("approximate",))
