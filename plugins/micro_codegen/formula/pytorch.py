"""Operators, methods, and the functions of `torch` and `F`, with PyTorch's signatures, defaults and promotion."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import wraps
from typing import NamedTuple

from micro_codegen.cpp.api import BOOL, FLOAT32, FLOATS, UINT8, UNSIGNED, register_dtype
from micro_codegen.cpp.text import to_number
from micro_codegen.formula import views
from micro_codegen.formula.tensors import (
    INT64,
    ONE,
    Number,
    Operand,
    Tensor,
    apply,
    cast,
    held_as,
    promoted,
    reduction,
    refuse_fp8,
    spread,
)
from toolkit import TkError
from toolkit.ir import DType, Expr

Function = Callable[..., object]
Axes = int | tuple[int, ...] | None

MAX_POWER = 16
_ON_BOOL = {"Add": "LogicalOr", "Maximum": "LogicalOr", "Mul": "LogicalAnd", "Minimum": "LogicalAnd"}
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


class Extremes(NamedTuple):
    """What max() and min() give along an axis. tk computes no indices."""

    values: Tensor
    indices: None = None


def promoting(op: str, *operands: Operand) -> Tensor:
    """An op whose result has the dtype of its operands, unless it compares them or needs floats."""
    dtype = promoted(operands, INT64)
    if dtype.name in UNSIGNED and op == "Neg":
        return apply("Sub", 0, *operands)
    result = apply(_ON_BOOL.get(op, op) if dtype == BOOL else op, *operands, dtype=dtype)
    if dtype == BOOL and result.dtype != BOOL and not result.is_float:
        raise TkError(f"there is no {op} for bool; cast it first, as in x.int(), or use ~ & | ^")
    return result


def _unary(op: str) -> Function:
    def function(input: Tensor) -> Tensor:
        return promoting(op, input)

    return function


def _binary(op: str) -> Function:
    def function(input: Operand, other: Operand) -> Tensor:
        return promoting(op, input, other)

    return function


def _sub(input: Operand, other: Operand) -> Tensor:
    if BOOL in (promoted([input]), promoted([other])):
        raise TkError("PyTorch does not subtract bool; cast it first, as in x.int()")
    return promoting("Sub", input, other)


def operate(op: str, *operands: Operand) -> Tensor:
    """An operator. PyTorch refuses a minus on bool, which here counts as 0 or 1."""
    if op in ("Sub", "Neg") and promoted(operands) == BOOL:
        return apply(op, *operands)
    return power(*operands) if op == "Pow" else promoting(op, *operands)


def power(input: Operand, exponent: Operand) -> Tensor:
    dtype = promoted([input, exponent], INT64)
    if isinstance(input, Tensor) and not isinstance(exponent, Tensor):
        dtype = FLOAT32 if exponent < 0 and dtype.name not in FLOATS else dtype
        base = input if input.dtype == dtype else cast(input, dtype)
        if abs(exponent) == 0.5:
            return apply("Sqrt" if exponent > 0 else "Rsqrt", base)
        if abs(exponent) in range(1, MAX_POWER + 1):
            result = _multiplied(base, int(abs(exponent)))
            return result if exponent > 0 else apply("Reciprocal", result)
    if dtype.name not in FLOATS:
        raise TkError(f"a power of integers must be a whole number from 1 to {MAX_POWER}; cast to a float, or use <<")
    if isinstance(exponent, Tensor) and not isinstance(input, Tensor) and 0 < input < math.inf and input != 1:
        factor = math.log2(to_number(input, FLOAT32) or math.nan)
        return apply("Exp2", exponent if factor == 1 else apply("Mul", exponent, factor), dtype=dtype)
    return apply("Pow", input, exponent, dtype=dtype)


def _multiplied(base: Tensor, times: int) -> Tensor:
    if times == 1:
        return base
    square = promoting("Square", _multiplied(base, times // 2))
    return promoting("Mul", square, base) if times % 2 else square


def _pow(input: Operand, exponent: Operand) -> Tensor:
    if not isinstance(exponent, Tensor) and exponent < 0 and promoted([input, exponent]).name not in FLOATS:
        raise TkError("PyTorch has no negative power of integers; cast to a float first")
    return power(input, exponent)


def _square(input: Tensor) -> Tensor:
    return power(input, 2)


def _div(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode not in (None, "floor", "trunc"):
        raise TkError(f'rounding_mode must be None, "floor" or "trunc", not {rounding_mode!r:.40}')
    if rounding_mode == "trunc":
        return apply("Trunc", promoting("Div", input, other))
    return promoting("FloorDiv" if rounding_mode else "TrueDiv", input, other)


def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    limits = {op: limit for op, limit in (("Maximum", min), ("Minimum", max)) if limit is not None}
    if not limits:
        raise TkError("it has neither min nor max; give one")
    dtype = promoted([input, *limits.values()], INT64)
    if dtype == BOOL:
        raise TkError("PyTorch has no clamp for bool; cast it first, as in x.int()")
    for op, limit in limits.items():
        input = apply(op, input, limit, dtype=dtype)
    return input


def _clamp_min(input: Tensor, min: Operand) -> Tensor:
    return clamp(input, min=min)


def _clamp_max(input: Tensor, max: Operand) -> Tensor:
    return clamp(input, max=max)


def where(condition: Tensor, input: Operand, other: Operand) -> Tensor:
    if condition.dtype != BOOL:
        raise TkError(f"the condition must be bool, not {condition.dtype}; compare it, as in x != 0")
    return apply("Where", condition, input, other, dtype=promoted([input, other], INT64))


def _where_method(input: Tensor, condition: Tensor, other: Operand) -> Tensor:
    return where(condition, input, other)


def _masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    if isinstance(value, Tensor) and value.dims:
        raise TkError("the value must be a number or a scalar; for a tensor, use torch.where(mask, value, input)")
    return where(mask, cast(value, input.dtype), input)


def _lerp(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    if any(isinstance(one, Tensor) and one.dims and one.dtype != input.dtype for one in (end, weight)):
        raise TkError("PyTorch takes its tensors in one dtype; cast them to that")
    start, stop, share = _widened(input), _widened(end), cast(weight, FLOAT32)
    is_near_start = apply("Lt", apply("Abs", share), 0.5)  # It counts from the nearer end, so that both are exact.
    step = apply("Mul", where(is_near_start, share, apply("Add", share, -1)), apply("Sub", stop, start))
    return held_as(apply("Add", where(is_near_start, start, stop), step), promoted([input, end, weight]))


def _to(input: Tensor, dtype: DType | Tensor, *, round_mode: str | None = None, saturate: bool | None = None) -> Tensor:
    attrs = {key: value for key, value in (("round_mode", round_mode), ("saturate", saturate)) if value is not None}
    return cast(input, dtype.dtype if isinstance(dtype, Tensor) else dtype, attrs)


def _type_as(input: Tensor, other: Tensor) -> Tensor:
    return cast(input, other.dtype)


def casting(name: str) -> Function:
    def function(input: Tensor) -> Tensor:
        return cast(input, register_dtype(name))

    return function


def _copy(input: Tensor) -> Tensor:
    return held_as(input, input.dtype)


def _same(input: Tensor) -> Tensor:
    return input


def full_like(input: Tensor, fill_value: Number, *, dtype: DType | None = None) -> Tensor:
    return spread(cast(fill_value, dtype or input.dtype), input.dims)


def _filled_with(number: int) -> Function:
    def function(input: Tensor, *, dtype: DType | None = None) -> Tensor:
        return full_like(input, number, dtype=dtype)

    return function


def axes_of(x: Tensor, dim: Axes) -> list[int]:
    """None means all of them."""
    axes = list(range(len(x.dims))) if dim is None else list(map(x.axis, dim if isinstance(dim, tuple) else [dim]))
    if dim == () or len(set(axes)) < len(axes):
        raise TkError(f"the axes {dim} are empty or hold one twice; name each once, or give None for all")
    return axes


def reduced(op: str, x: Tensor, dim: Axes, keepdim: bool) -> Tensor:
    result = reduction(op, x, axes_of(x, dim))
    return result if keepdim else views.without(result, axes_of(x, dim))


def sum_(input: Tensor, dim: Axes = None, keepdim: bool = False, *, dtype: DType | None = None) -> Tensor:
    if dtype is None and input.is_float:
        return reduced("Sum", input, dim, keepdim)
    total = reduced("Sum", cast(input, dtype or INT64), dim, keepdim)
    return total if dtype in (None, total.dtype) else cast(total, dtype or INT64)


def mean(input: Tensor, dim: Axes = None, keepdim: bool = False, *, dtype: DType | None = None) -> Tensor:
    x = cast(input, dtype) if dtype else input
    return held_as(reduced("Mean", _widened(x), dim, keepdim), x.dtype)


def _extreme(op: str) -> Callable[..., Tensor]:
    def function(input: Tensor, dim: Axes = None, keepdim: bool = False) -> Tensor:
        if input.dtype == BOOL:
            return cast(reduced(op, cast(input, UINT8), dim, keepdim), BOOL)
        return reduced(op, input, dim, keepdim)

    return function


def _extreme_or_pairwise(op: str) -> Function:
    def function(input: Tensor, dim: Tensor | Axes = None, keepdim: bool = False) -> Tensor | Extremes:
        if isinstance(dim, Tensor):
            return promoting(f"{op}imum", input, dim)
        values = _extreme(op)(input, dim, keepdim)
        return values if dim is None else Extremes(values)

    return function


def var(
    input: Tensor,
    dim: Axes = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Number | None = None,
) -> Tensor:
    if isinstance(dim, bool) and unbiased is None:
        dim, unbiased = None, dim
    if unbiased is not None and correction is not None:
        raise TkError("it has both unbiased and correction; remove one")
    x = _widened(input)
    squares = apply("Square", apply("Sub", x, reduced("Mean", x, dim, True)))
    if not (lost := correction if correction is not None else unbiased is not False):
        return held_as(reduced("Mean", squares, dim, keepdim), input.dtype)
    axes = axes_of(x, dim)
    size = math.prod((x.shape[axis] for axis in axes), start=Expr(1)).number
    ones = spread(cast(1, FLOAT32), [one if axis in axes else ONE for axis, one in enumerate(x.dims)])
    count = reduced("Sum", ones, dim, keepdim) if size is None else float(size)
    freedom = apply("Maximum", apply("Sub", count, float(lost)), 0)
    return held_as(apply("TrueDiv", reduced("Sum", squares, dim, keepdim), freedom), input.dtype)


def std(
    input: Tensor,
    dim: Axes = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Number | None = None,
) -> Tensor:
    return apply("Sqrt", var(input, dim, unbiased, keepdim, correction=correction))


def shares(x: Tensor, dim: Axes, *, logarithm: bool = False) -> Tensor:
    """Softmax, or its logarithm."""
    wide = _widened(x)
    shifted = apply("Sub", wide, reduced("Max", wide, dim, True))
    total = reduced("Sum", apply("Exp", shifted), dim, True)
    if logarithm:
        return held_as(apply("Sub", shifted, apply("Ln", total)), x.dtype)
    return held_as(apply("TrueDiv", apply("Exp", shifted), total, attrs={"precise": False}), x.dtype)


def _softmax(input: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    return shares(cast(input, dtype) if dtype else input, dim)


def _log_softmax(input: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    return shares(cast(input, dtype) if dtype else input, dim, logarithm=True)


def _widened(x: Tensor) -> Tensor:
    if not x.is_float:
        raise TkError(f"PyTorch has it only for floats, not {x.dtype}; cast first, as in x.float()")
    refuse_fp8([x])
    return cast(x, FLOAT32)


def _activation(function: Callable[..., Tensor]) -> Function:
    """It takes floats only, and rounds nothing on the way."""

    @wraps(function)
    def widened(input: Tensor, *arguments: object, **keywords: object) -> Tensor:
        return held_as(function(_widened(input), *arguments, **keywords), input.dtype)

    return widened


def _gelu(input: Tensor, *, approximate: str = "none") -> Tensor:
    if approximate not in ("none", "tanh"):
        raise TkError(f'approximate must be "none" or "tanh", not {approximate!r:.40}')
    return apply("Gelu", input, attrs={"approximate": approximate})


def _silu(input: Tensor) -> Tensor:
    return apply("Mul", input, apply("Sigmoid", input))


def _glu(input: Tensor, dim: int = -1) -> Tensor:
    halves = views.chunk(input, 2, dim)
    if halves[0].shape[dim] * 2 != input.shape[dim]:
        raise TkError(f"it halves an axis of {input.shape[dim]} elements; make that even")
    return apply("Mul", halves[0], apply("Sigmoid", halves[1]))


def _leaky_relu(input: Tensor, negative_slope: Number = 0.01) -> Tensor:
    return apply("LeakyRelu", input, attrs={"negative_slope": negative_slope})


def _elu(input: Tensor, alpha: Number = 1.0) -> Tensor:
    below = apply("Expm", input)
    return where(apply("Gt", input, 0), input, below if alpha == 1 else apply("Mul", below, alpha))


def _selu(input: Tensor) -> Tensor:
    return apply("Mul", _elu(input, _SELU_ALPHA), _SELU_SCALE)


def _softplus(input: Tensor, beta: Number = 1.0, threshold: Number = 20.0) -> Tensor:
    scaled = input if beta == 1 else apply("Mul", input, beta)
    curve = apply("Log1p", apply("Exp", scaled))
    return where(apply("Gt", scaled, threshold), input, curve if beta == 1 else apply("TrueDiv", curve, beta))


def _mish(input: Tensor) -> Tensor:
    return apply("Mul", input, apply("Tanh", apply("Log1p", apply("Exp", input))))


def _logsigmoid(input: Tensor) -> Tensor:
    return apply("Sub", apply("Minimum", input, 0), apply("Log1p", apply("Exp", apply("Neg", apply("Abs", input)))))


def _hardsigmoid(input: Tensor) -> Tensor:
    return apply("TrueDiv", clamp(apply("Add", input, 3), 0, 6), 6)


def _hardswish(input: Tensor) -> Tensor:
    return apply("Mul", input, _hardsigmoid(input))


def _hardtanh(input: Tensor, min_val: Number = -1.0, max_val: Number = 1.0) -> Tensor:
    return clamp(input, min_val, max_val)


def _relu6(input: Tensor) -> Tensor:
    return clamp(input, 0, 6)


def _by_name(make: Callable[[str], Function], ops: str = "", **others: str) -> dict[str, Function]:
    return {name: make(op) for name, op in ({op.lower(): op for op in ops.split()} | others).items()}


TORCH: dict[str, Function] = {
    **_by_name(_unary, "Abs Neg Sign Relu Floor Ceil Trunc Round Isnan IsInf IsFinite", negative="Neg"),
    **_by_name(_unary, "Exp Exp2 Log1p Sqrt Rsqrt Reciprocal Sigmoid Tanh Erf", log="Ln", expm1="Expm"),
    **_by_name(_unary, logical_not="LogicalNot", bitwise_not="BitwiseNot"),
    **_by_name(_binary, "Add Mul Remainder Maximum Minimum Eq Ne Lt Le Gt Ge"),
    **_by_name(_binary, multiply="Mul", true_divide="TrueDiv", floor_divide="FloorDiv"),
    **_by_name(_binary, bitwise_left_shift="LShift", bitwise_right_shift="RShift"),
    **_by_name(_binary, logical_and="LogicalAnd", logical_or="LogicalOr", logical_xor="LogicalXor"),
    **_by_name(_binary, bitwise_and="BitwiseAnd", bitwise_or="BitwiseOr", bitwise_xor="BitwiseXor"),
    "sub": _sub, "subtract": _sub, "div": _div, "divide": _div, "pow": _pow, "square": _square, "lerp": _lerp,
    "clamp": clamp, "clip": clamp, "clamp_min": _clamp_min, "clamp_max": _clamp_max,
    "where": where, "masked_fill": _masked_fill,
    "sum": sum_, "mean": mean, "var": var, "std": std, "softmax": _softmax, "log_softmax": _log_softmax,
    "amax": _extreme("Max"), "amin": _extreme("Min"),
    "max": _extreme_or_pairwise("Max"), "min": _extreme_or_pairwise("Min"),
    "chunk": views.chunk, "split": views.split, "cat": views.cat, "concat": views.cat,
    "unsqueeze": views.unsqueeze, "squeeze": views.squeeze, "clone": _copy,
    "zeros_like": _filled_with(0), "ones_like": _filled_with(1), "full_like": full_like,
    "selu": _activation(_selu),
}  # fmt: skip

_ACTIVATIONS = (
    _gelu, _silu, _glu, _leaky_relu, _elu, _selu, _softplus, _mish, _logsigmoid, _hardsigmoid, _hardswish, _hardtanh,
    _relu6,
)  # fmt: skip
FUNCTIONAL: dict[str, Function] = {
    **{name: TORCH[name] for name in ("relu", "sigmoid", "tanh", "softmax", "log_softmax")},
    **{function.__name__.removeprefix("_"): _activation(function) for function in _ACTIVATIONS},
}

METHODS: dict[str, Function] = {
    **FUNCTIONAL,
    **{name: function for name, function in TORCH.items() if "cat" not in name and not name.endswith("_like")},
    **_by_name(casting, "float double half bfloat16 short int long bool", char="int8", byte="uint8"),
    "where": _where_method, "to": _to, "type": _to, "astype": _to, "type_as": _type_as,
    "contiguous": _same, "detach": _same,
}  # fmt: skip
