"""Functions of each element, by their definitions in float64. None knows how a vector function approximates it."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from micro_codegen.reference.values import (
    ROUNDOFF,
    Array,
    Interval,
    Operand,
    any_of,
    between,
    cast,
    converted,
    decided,
    has_subnormal,
    is_float,
    mapped,
    promoted,
)

Function = Callable[..., Interval]
OfArrays = Callable[..., Any]

NEAR = 1.5e-6
"""The relative error that an approximation may have."""


def common(*operands: Operand) -> list[Interval]:
    dtype = promoted(operands)
    return [converted(one, dtype) for one in operands]


def floats(*operands: Operand) -> list[Interval]:
    dtype = promoted(operands)
    return [converted(one, dtype if is_float(dtype) else "float32") for one in operands]


def _exact(function: OfArrays) -> Function:
    return lambda input, *others, **named: mapped(function, common(input, *others, *named.values()))


def _ordering(function: OfArrays) -> Function:
    """It compares its operands, which the API does not define for NaN."""

    def ordered(*operands: Operand, **named: Operand) -> Interval:
        values = common(*operands, *named.values())
        ends = (function(*(one.low for one in values)), function(*(one.high for one in values)))
        return between(values[0].dtype, *ends, any_of(one.undefined | np.isnan(one.low) for one in values))

    return ordered


def _near(function: OfArrays, *turns: float, flushes_operand: bool = False) -> Function:
    def near(input: Operand) -> Interval:
        (x,) = floats(input)
        return mapped(function, [x], error=NEAR, turns=(0, *turns), undefined=flushes_operand & has_subnormal(x))

    return near


def _whole(function: OfArrays) -> Function:
    return lambda input: mapped(function, [x]) if is_float((x := common(input)[0]).dtype) else x


add, sub, mul, neg = map(_exact, (np.add, np.subtract, np.multiply, np.negative))
maximum, minimum = _ordering(np.maximum), _ordering(np.minimum)
exp, log = _near(np.exp), _near(np.log, flushes_operand=True)
trunc = _whole(np.trunc)


def _is_no_divisor(x: Interval) -> Array:
    """Which zero it is decides the result, and no op promises that."""
    return ((x.low <= 0) & (x.high >= 0)) | has_subnormal(x)


def divide(input: Operand, other: Operand) -> Interval:
    a, b = floats(input, other)
    return mapped(np.divide, [a, b], flushes=True, undefined=_is_no_divisor(b) | has_subnormal(a))


def _dividing_down(function: OfArrays) -> Function:
    def down(input: Operand, other: Operand) -> Interval:
        a, b = common(input, other)
        undefined = _is_no_divisor(b)
        if is_float(a.dtype):
            undefined = undefined | ~(np.abs(a.low / b.low) < 2.0**127) | ~(np.abs(a.high / b.high) < 2.0**127)
        if function is np.remainder:  # It jumps, so it is known only within one step.
            steps = [np.floor_divide(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
            return mapped(function, [a, b], undefined=any_of([undefined, *(one != steps[0] for one in steps)]))
        error = lambda y, a, b: np.where(np.abs(y) < 2**22, 0, NEAR * np.abs(y))  # noqa: E731
        return mapped(function, [a, b], error=error, undefined=undefined)

    return down


floor_divide = _dividing_down(np.floor_divide)


def _div(input: Operand, other: Operand, rounding_mode: str | None = None) -> Interval:
    if rounding_mode == "trunc" and not is_float(promoted([input, other])):
        a, b = common(input, other)
        return mapped(lambda a, b: (a - np.fmod(a, b)) // b, [a, b], undefined=_is_no_divisor(b))
    if rounding_mode == "floor":
        return floor_divide(input, other)
    return trunc(divide(input, other)) if rounding_mode else divide(input, other)


sqrt = _near(np.sqrt, flushes_operand=True)


def rsqrt(input: Operand) -> Interval:
    return divide(1, sqrt(input))


def power(input: Operand, exponent: Operand) -> Interval:
    x, p = (floats if not isinstance(exponent, Interval) and exponent < 0 else common)(input, exponent)
    if not isinstance(exponent, Interval) and abs(exponent) == 0.5:
        return sqrt(x) if exponent > 0 else rsqrt(x)
    if not isinstance(exponent, Interval) and exponent in range(-16, 0):
        return divide(1, power(x, -exponent))
    if not isinstance(exponent, Interval) and exponent in range(1, 17):
        return mapped(lambda x: x ** int(exponent), [x], error=NEAR * (exponent > 2))

    def error(y: Array, x: Array, p: Array) -> Array:
        return np.asarray(np.abs(y) * (NEAR + 4 * ROUNDOFF * np.abs(np.log(np.abs(y) + 1e-300))))

    is_unsure = ((x.low < 0) & (p.low < p.high)) | (_is_no_divisor(x) & (p.low < 0))
    undefined = is_unsure | has_subnormal(x) | np.isnan(x.low) | np.isnan(p.low)
    return mapped(np.power, [x, p], error=error, undefined=undefined)


def _compared(a: Operand, b: Operand) -> list[Interval]:
    """Rounded to their common dtype, as PyTorch holds them."""
    return [cast(one, one.dtype) for one in common(a, b)]


def less(input: Operand, other: Operand) -> Interval:
    a, b = _compared(input, other)
    return decided(a.high < b.low, a.low >= b.high, a.undefined | b.undefined)


def _equal(input: Operand, other: Operand) -> Interval:
    a, b = _compared(input, other)
    holds = (a.low == b.high) & (a.high == b.low)
    return decided(holds, (a.high < b.low) | (a.low > b.high), a.undefined | b.undefined)


def _logical(function: OfArrays) -> Function:
    def logical(*operands: Operand, **named: Operand) -> Interval:
        given = (*operands, *named.values())
        return mapped(function, [cast(one if isinstance(one, Interval) else bool(one), "bool") for one in given])

    return logical


logical_not, logical_and = _logical(np.logical_not), _logical(np.logical_and)


def _testing(function: OfArrays) -> Function:
    def test(input: Operand) -> Interval:
        x, _ = _compared(input, input)
        return decided(function(x.low) & function(x.high), ~function(x.low) & ~function(x.high), x.undefined)

    return test


def where(condition: Operand, input: Operand, other: Operand) -> Interval:
    test = cast(condition if isinstance(condition, Interval) else bool(condition), "bool")
    a, b = common(input, other)
    low, high, undefined = (
        np.where(test.low, *pair) for pair in ((a.low, b.low), (a.high, b.high), (a.undefined, b.undefined))
    )
    return between(a.dtype, low, high, undefined | test.undefined)


def clamp(input: Operand, min: Operand | None = None, max: Operand | None = None) -> Interval:
    x = converted(input, promoted(one for one in (input, min, max) if one is not None))
    x = x if min is None else maximum(x, converted(min, x.dtype))
    return x if max is None else minimum(x, converted(max, x.dtype))


def _lerp(input: Interval, end: Interval, weight: Operand) -> Interval:
    def error(y: Array, a: Array, b: Array, w: Array) -> Array:
        return np.asarray(NEAR * (np.abs(y) + np.minimum(np.abs(w), np.abs(1 - w)) * np.abs(b - a)))

    def line(a: Array, b: Array, w: Array) -> Any:
        y = np.where(np.abs(w) < 0.5, a + w * (b - a), b - (1 - w) * (b - a))
        return np.ma.masked_where(~(np.abs(b - a) * (1 + np.abs(w)) < 2.0**127), y)

    return mapped(line, common(input, end, weight), error=error, turns=())


def _sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def _of_each(function: Callable[[float], float]) -> OfArrays:
    return np.vectorize(function, otypes=[np.float64])


def gelu(input: Operand, approximate: str = "none") -> Interval:
    def curve(x: Array) -> Any:
        if approximate.strip().lower() == "tanh":
            return x * _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))
        return x * _of_each(math.erfc)(-x / math.sqrt(2)) / 2

    def error(y: Array, x: Array) -> Array:  # Below 0 the factor of x is a small difference, in PyTorch too.
        return np.asarray(NEAR * np.abs(y) + 3e-7 * np.minimum(np.abs(x), 6) * (x < 0))

    return mapped(curve, floats(input), error=error, turns=(-0.752,))


def _elu(input: Interval, alpha: float = 1.0, scale: float = 1.0) -> Interval:
    return _near(lambda x: scale * np.where(x > 0, x, alpha * np.expm1(x)))(input)


def _softplus(input: Interval, beta: float = 1.0, threshold: float = 20.0) -> Interval:
    scaled = mul(converted(input, "float32"), beta)
    curve = divide(_near(lambda x: np.where(x > 88.7, np.nan, np.logaddexp(0, x)))(scaled), beta)
    curve = between("float32", curve.low, curve.high, curve.undefined | np.isnan(curve.low))
    return converted(where(less(threshold, scaled), input, curve), input.dtype)


def _leaky_relu(input: Operand, negative_slope: object = 0.01, slope: object = None) -> Interval:
    (x,) = floats(input)
    factor = np.float32(str(negative_slope if slope is None else slope))
    return mapped(lambda x: np.where(x > 0, x, x * float(factor)), [x])


def _fma(a: Operand, b: Operand, c: Operand) -> Interval:
    return mapped(lambda a, b, c: a * b + c, common(a, b, c), error=ROUNDOFF / 2**20)


def _hard(x: Array) -> Array:
    return np.asarray(np.clip(x + 3, 0, 6) / 6)


FUNCTIONS: dict[str, Function] = {
    "add": add,
    "sub": sub,
    "mul": mul,
    "neg": neg,
    "div": _div,
    "floordivide": floor_divide,
    "remainder": _dividing_down(np.remainder),
    "reciprocal": partial(divide, 1),
    "pow": power,
    "square": lambda input: power(input, 2),
    "fma": _fma,
    "axpy": lambda a, b, alpha: add(a, mul(common(a, b)[1], converted(float(alpha), promoted([a, b])))),
    "lerp": _lerp,
    "abs": _exact(np.abs),
    "sign": _ordering(np.sign),
    "floor": _whole(np.floor),
    "ceil": _whole(np.ceil),
    "round": _whole(np.rint),
    "trunc": trunc,
    "maximum": maximum,
    "minimum": minimum,
    "clamp": clamp,
    "clampmin": clamp,
    "clampmax": lambda input, max: clamp(input, None, max),
    "where": where,
    "maskedfill": lambda input, mask, value: where(mask, cast(value, input.dtype), input),
    "lt": less,
    "gt": lambda input, other: less(other, input),
    "le": lambda input, other: logical_not(less(other, input)),
    "ge": lambda input, other: logical_not(less(input, other)),
    "eq": _equal,
    "ne": lambda input, other: logical_not(_equal(input, other)),
    "isnan": _testing(np.isnan),
    "isinf": _testing(np.isinf),
    "isfinite": _testing(np.isfinite),
    "logicalnot": logical_not,
    "logicaland": logical_and,
    "logicalor": _logical(np.logical_or),
    "logicalxor": _logical(np.logical_xor),
    "bitwisenot": _exact(np.invert),
    "bitwiseand": _exact(np.bitwise_and),
    "bitwiseor": _exact(np.bitwise_or),
    "bitwisexor": _exact(np.bitwise_xor),
    "bitwiseleftshift": _exact(np.left_shift),
    "bitwiserightshift": _exact(np.right_shift),
    "exp": exp,
    "exp2": _near(np.exp2),
    "expm1": _near(np.expm1),
    "log": log,
    "log1p": _near(np.log1p),
    "sqrt": sqrt,
    "rsqrt": rsqrt,
    "tanh": _near(np.tanh),
    "erf": _near(_of_each(math.erf)),
    "sigmoid": _near(_sigmoid),
    "relu": lambda input: maximum(input, False),
    "relu6": lambda input: clamp(input, 0, 6),
    "hardtanh": lambda input, min_val=-1.0, max_val=1.0: clamp(input, min_val, max_val),
    "leakyrelu": _leaky_relu,
    "gelu": gelu,
    "silu": _near(lambda x: x * _sigmoid(x), -1.2785),
    "mish": _near(lambda x: x * np.tanh(np.logaddexp(0, x)), -1.1924),
    "elu": _elu,
    "selu": partial(_elu, alpha=1.6732632423543772848170429916717, scale=1.0507009873554804934193349852946),
    "softplus": _softplus,
    "logsigmoid": _near(lambda x: -np.logaddexp(0, -x)),
    "hardsigmoid": _near(_hard),
    "hardswish": _near(lambda x: x * _hard(x), -1.5),
}
"""By PyTorch's names, without their underscores."""
