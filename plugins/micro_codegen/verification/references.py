"""Each elementwise op in numpy. It knows nothing of registers, lanes or loops, nor of the recipes' coefficients.

An op returns a masked array where the API's documentation promises no value.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from micro_codegen.cpp.api import ALL_FLOATS, BOOL, FLOAT32, FLOAT_DIGITS, FLOATS, FP8, finite_range, integer_range
from micro_codegen.cpp.text import to_number
from micro_codegen.lowering.nodes import COPIES
from micro_codegen.ops import attrs
from micro_codegen.verification.arrays import Array, from_bits, maximum, minimum, rounded, to_bits
from toolkit.ir import DType, Node

Reference = Callable[..., Any]

TINY = float(np.finfo(np.float32).smallest_normal)

_TO_WHOLE: dict[str | None, Callable[[Array], Array]] = {
    "rint": np.rint,
    "round": lambda x: np.trunc(x) + np.trunc(2 * np.nan_to_num(np.fmod(x, 1))),
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "odd": lambda x: np.where(np.floor(x) % 2 == 1, np.floor(x), np.ceil(x)),
}


def constant(value: object, dtype: DType) -> Array:
    return rounded(to_number(value, FLOAT32 if dtype.name == "float64" else dtype), dtype)


def _is_float(x: Array) -> bool:
    return x.dtype.kind == "f"


def _unless(undefined: Any, values: Any) -> Any:
    values, undefined = np.broadcast_arrays(values, undefined)
    return np.ma.masked_array(values, undefined)


def _total(function: Callable[..., Any]) -> Reference:
    return lambda node, *operands: function(*operands)


def _ordered(function: Callable[..., Any]) -> Reference:
    """For ops that compare, which are not documented for NaN."""
    return lambda node, *operands: _unless(sum(map(np.isnan, operands)), function(*operands))


def _working(node: Node) -> DType:
    """The dtype of the instruction: most have no bfloat16, and precise division has only float32."""
    is_widened = node.dtype.name == "bfloat16" or (node.dtype.name == "float16" and attrs.flag(node, "precise"))
    return FLOAT32 if is_widened else node.dtype


def _flushing(function: Callable[..., Any]) -> Reference:
    """For ops that take subnormal operands and results for zero."""

    def reference(node: Node, *operands: Array) -> Array:
        def flushed(x: Array) -> Array:
            return np.where(np.abs(x) < np.finfo(_working(node).name).smallest_normal, np.copysign(0, x), x)

        return flushed(rounded(function(*map(flushed, operands)), _working(node)))

    return reference


def _divide(node: Node, a: Array, b: Array) -> Any:
    return _flushing(np.divide)(node, a, b) if _is_float(a) else _unless(b == 0, (a - np.fmod(a, b)) // b)


def _dividing_down(function: Callable[..., Any]) -> Reference:
    def reference(node: Node, a: Array, b: Array) -> Any:
        undefined = ~((np.abs(b) >= TINY) & np.isfinite(rounded(a / b, FLOAT32))) if _is_float(a) else b == 0
        return _unless(undefined, function(a, b))

    return reference


def _pow(node: Node, x: Array, power: Array) -> Any:
    return _unless(np.isnan(x) | np.isnan(power) | ((x != 0) & (np.abs(x) < TINY)), np.power(x, power))


def _sqrt(node: Node, x: Array) -> Any:
    return _unless(~(x >= np.finfo(_working(node).name).smallest_normal), _flushing(np.sqrt)(node, x))


def _fma(node: Node, a: Array, b: Array, c: Array) -> Array:
    product = a * b
    total = np.asarray(product + c)
    if not _is_float(total):
        return total
    # The product is exact, but the sum may not be. Rounding it to odd keeps the next rounding right.
    lost = (product - (total - (total - product))) + (c - (total - product))
    is_even = total.view(np.uint64) % np.uint64(2) == 0
    return np.where(is_even & (np.abs(lost) > 0), np.nextafter(total, np.copysign(np.inf, lost)), total)


def _axpy(node: Node, a: Array, b: Array) -> Array:
    dtype = FLOAT32 if node.dtype.name in FLOATS else node.dtype
    return rounded(a + rounded(b * constant(attrs.number(node, "alpha"), dtype), dtype), dtype)


def _leaky_relu(node: Node, x: Array) -> Array:
    return np.where(x > 0, x, x * constant(attrs.slope(node), _working(node)))


def _invert(node: Node, x: Array) -> Any:
    return _unless(np.isnan(x), from_bits(np.asarray(~to_bits(x, node.dtype)), node.dtype)) if _is_float(x) else ~x


def _whole(node: Node, x: Array) -> Array:
    return _TO_WHOLE[attrs.round_mode(node)](x) if _is_float(x) else x


def _cast(node: Node, x: Array) -> Any:
    mode, saturate = attrs.round_mode(node), attrs.flag(node, "saturate")
    if node.dtype == BOOL:
        return _unless(np.isnan(x), x)
    if node.dtype.name == "float64":
        return x
    if node.dtype.name in ALL_FLOATS:
        x = x if node.dtype.name in FP8 else _to_float(rounded(x, FLOAT32), node.dtype, mode or "rint")
        return _unless(np.isnan(x), np.clip(x, *finite_range(node.dtype))) if saturate else x
    least, most = integer_range(node.dtype)
    whole = _TO_WHOLE[mode or "trunc"](x) if _is_float(x) else x
    # As Python's numbers, since no dtype of numpy compares all of them exactly.
    below, above = (np.asarray(test, bool) for test in (whole.astype(object) < least, whole.astype(object) > most))
    if not saturate:
        return _unless(_is_float(x) & (below | above | np.isnan(x)), whole)
    inside = rounded(np.nan_to_num(whole), node.dtype)
    return np.where(below, rounded(least, node.dtype), np.where(above, rounded(most, node.dtype), inside))


def _to_float(x: Array, dtype: DType, mode: str) -> Array:
    least_exponent = -13 if dtype.name == "float16" else -125
    last_digit = 2.0 ** (np.maximum(np.frexp(x)[1], least_exponent) - FLOAT_DIGITS[dtype.name])
    near = np.copysign(_TO_WHOLE[mode](x / last_digit) * last_digit, x)
    # A mode that rounds towards zero does not overflow.
    inward = np.isfinite(x) & ((mode in ("trunc", "odd")) | np.where(x > 0, mode == "floor", mode == "ceil"))
    return np.asarray(np.where(inward, np.clip(near, *finite_range(dtype)), near))


def _where(node: Node, condition: Array, x: Array, y: Array) -> Any:
    return _unless(np.isnan(condition), np.where(condition, x, y))


def _erf(x: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(x), np.float64)


def _gelu(node: Node, x: Array) -> Any:
    if attrs.is_tanh_form(node):
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return _unless(np.isnan(x), x / 2 * (1 + _erf(x / math.sqrt(2))))


REFERENCES: dict[str, Reference] = {
    "Abs": _total(np.abs),
    "Neg": _total(np.negative),
    "Exp": _flushing(np.exp),
    "Ln": _flushing(np.log),
    "Sqrt": _sqrt,
    "Relu": _ordered(lambda x: np.where(x > 0, x, np.zeros_like(x))),
    "LeakyRelu": _leaky_relu,
    "Add": _total(np.add),
    "Sub": _total(np.subtract),
    "Mul": _total(np.multiply),
    "Square": _total(np.square),
    "Div": _divide,
    "TrueDiv": _divide,
    "Reciprocal": lambda node, x: _divide(node, np.ones_like(x), x),
    "FloorDiv": _dividing_down(np.floor_divide),
    "Remainder": _dividing_down(np.remainder),
    "Fma": _fma,
    "Axpy": _axpy,
    "Maximum": _ordered(maximum),
    "Minimum": _ordered(minimum),
    "ClipByValue": _ordered(lambda x, low, high: minimum(maximum(x, low), high)),
    "Sign": _ordered(lambda x: np.where(x == 0, np.zeros_like(x), np.sign(x))),
    **dict.fromkeys(("Floor", "Ceil", "Trunc", "Round"), _whole),
    **dict.fromkeys(("Cast", "FloorToInt", "Ceil2Int", "TruncToInt", "RoundToInt"), _cast),
    "BitwiseAnd": _total(np.bitwise_and),
    "BitwiseOr": _total(np.bitwise_or),
    **dict.fromkeys(("BitwiseXor", "Xor"), _total(np.bitwise_xor)),
    "LShift": _total(np.left_shift),
    "RShift": _total(np.right_shift),
    "BitwiseNot": _invert,
    "LogicalAnd": _ordered(np.logical_and),
    "LogicalOr": _ordered(np.logical_or),
    "LogicalXor": _ordered(np.logical_xor),
    "LogicalNot": _ordered(np.logical_not),
    "Eq": _ordered(np.equal),
    "Ne": _ordered(np.not_equal),
    "Lt": _ordered(np.less),
    "Le": _ordered(np.less_equal),
    "Gt": _ordered(np.greater),
    "Ge": _ordered(np.greater_equal),
    "Isnan": _total(np.isnan),
    "IsInf": _total(np.isinf),
    "IsFinite": _total(np.isfinite),
    **dict.fromkeys(("Where", "Select"), _where),
    "MaskedFill": lambda node, x, mask, fill: _where(node, mask, fill, x),
    **dict.fromkeys(COPIES, _total(np.asarray)),
    # The true functions, which the recipes come near to.
    "Sigmoid": _total(lambda x: 1 / (1 + np.exp(-x))),
    "Tanh": _ordered(np.tanh),
    "Erf": _ordered(_erf),
    "Gelu": _gelu,
    "Rsqrt": lambda node, x: _unless(~(x >= TINY), 1 / np.sqrt(x)),
    "Expm": _total(np.expm1),
    "Log1p": _total(np.log1p),
    "Exp2": _ordered(np.exp2),
    "Pow": _pow,
}


def _relative(bound: float) -> Callable[..., Array]:
    return lambda node, y, *operands: bound * np.abs(y)


def _gelu_error(node: Node, y: Array, x: Array) -> Array:
    """Below 0 the factor of x is a small difference, so its error is not small beside it."""
    return np.asarray(2.5e-7 * np.abs(y) + (5e-8 if attrs.is_tanh_form(node) else 2.5e-7) * np.minimum(np.abs(x), 6))


ERROR_BOUNDS: dict[str, Callable[..., Array]] = {
    **dict.fromkeys(("Sigmoid", "Rsqrt", "Expm", "Exp2"), _relative(2.5e-7)),
    **dict.fromkeys(("Tanh", "Log1p"), _relative(3e-7)),
    "Erf": _relative(6e-7),
    "Gelu": _gelu_error,
    # It is exp(power * ln x), and the error of exp grows with its operand, which is ln y.
    "Pow": lambda node, y, x, power: 1.5e-7 * np.abs(y) * (1 + np.abs(np.log(np.abs(y) + TINY))),
    "FloorDiv": lambda node, y, a, b: np.where(np.abs(y) < 2**24, 0, 2.5e-7 * np.abs(y)),
    "Remainder": _relative(0),  # It is exact, but for the sign of a zero.
}
"""How far an op on floats may be from the true value `y`, before it is rounded to the node's dtype."""
