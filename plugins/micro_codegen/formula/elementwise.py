"""PyTorch's operators, casts and functions of each element, with its signatures and promotion."""

from __future__ import annotations

import math
from collections.abc import Callable

from micro_codegen.cpp.api import BOOL, FLOAT32, FLOATS, UNSIGNED, register_dtype
from micro_codegen.cpp.text import to_number
from micro_codegen.formula.tensors import (
    INT64,
    NO_ATTRS,
    Attrs,
    Number,
    Operand,
    Tensor,
    apply,
    cast,
    held_as,
    promoted,
    refuse_fp8,
    spread,
)
from toolkit import TkError
from toolkit.ir import DType

Function = Callable[..., object]

MAX_POWER = 16
_ON_BOOL = {"Add": "LogicalOr", "Maximum": "LogicalOr", "Mul": "LogicalAnd", "Minimum": "LogicalAnd"}


def promoting(op: str, *operands: Operand, attrs: Attrs = NO_ATTRS) -> Tensor:
    """An op whose result has the dtype of its operands, unless it compares them or needs floats."""
    dtype = promoted(operands, INT64)
    if dtype.name in UNSIGNED and op == "Neg":
        return apply("Sub", 0, *operands)
    result = apply(_ON_BOOL.get(op, op) if dtype == BOOL else op, *operands, dtype=dtype, attrs=attrs)
    if dtype == BOOL and result.dtype != BOOL and not result.is_float:
        raise TkError(f"there is no {op} for bool; cast it first, as in x.int(), or use ~ & | ^")
    return result


def unary(op: str) -> Function:
    def function(input: Tensor) -> Tensor:
        return promoting(op, input)

    return function


def binary(op: str) -> Function:
    def function(input: Operand, other: Operand) -> Tensor:
        return promoting(op, input, other)

    return function


def sub(input: Operand, other: Operand) -> Tensor:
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
    if not isinstance(exponent, Tensor):
        dtype = FLOAT32 if exponent < 0 and dtype.name not in FLOATS else dtype
        base = input if isinstance(input, Tensor) and input.dtype == dtype else cast(input, dtype)
        if abs(exponent) == 0.5:
            return apply("Sqrt" if exponent > 0 else "Rsqrt", base)
        if abs(exponent) in range(1, MAX_POWER + 1):
            result = _multiplied(base, int(abs(exponent)))
            return result if exponent > 0 else apply("Reciprocal", result)
    if dtype.name not in FLOATS:
        raise TkError(f"a power of integers must be a whole number from 1 to {MAX_POWER}; cast to a float, or use <<")
    number = math.nan if isinstance(input, Tensor) else to_number(input, FLOAT32)
    if isinstance(exponent, Tensor) and 0 < number < math.inf and number != 1:
        factor = math.log2(number)
        return apply("Exp2", exponent if factor == 1 else apply("Mul", exponent, factor), dtype=dtype)
    return apply("Pow", input, exponent, dtype=dtype)


def _multiplied(base: Tensor, times: int) -> Tensor:
    if times == 1:
        return base
    square = promoting("Square", _multiplied(base, times // 2))
    return promoting("Mul", square, base) if times % 2 else square


def pow_(input: Operand, exponent: Operand) -> Tensor:
    if not isinstance(exponent, Tensor) and exponent < 0 and promoted([input, exponent]).name not in FLOATS:
        raise TkError("PyTorch has no negative power of integers; cast to a float first")
    return power(input, exponent)


def square(input: Tensor) -> Tensor:
    return power(input, 2)


def div(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode not in (None, "floor", "trunc"):
        raise TkError(f'rounding_mode must be None, "floor" or "trunc", not {rounding_mode!r:.40}')
    if rounding_mode == "trunc":
        # A quotient that is one bit too small would lose a whole unit.
        return apply("Trunc", promoting("Div", input, other, attrs={"precise": True}))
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


def clamp_min(input: Tensor, min: Operand) -> Tensor:
    return clamp(input, min=min)


def clamp_max(input: Tensor, max: Operand) -> Tensor:
    return clamp(input, max=max)


def where(condition: Tensor, input: Operand, other: Operand) -> Tensor:
    if condition.dtype != BOOL:
        raise TkError(f"the condition must be bool, not {condition.dtype}; compare it, as in x != 0")
    return apply("Where", condition, input, other, dtype=promoted([input, other], INT64))


def where_method(input: Tensor, condition: Tensor, other: Operand) -> Tensor:
    return where(condition, input, other)


def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    if isinstance(value, Tensor) and value.dims:
        raise TkError("the value must be a number or a scalar; for a tensor, use torch.where(mask, value, input)")
    return where(mask, cast(value, input.dtype), input)


def lerp(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    if any(isinstance(one, Tensor) and one.dims and one.dtype != input.dtype for one in (end, weight)):
        raise TkError("PyTorch takes its tensors in one dtype; cast them to that")
    start, stop, share = widened(input), widened(end), cast(weight, FLOAT32)
    is_near_start = apply("Lt", apply("Abs", share), 0.5)  # It counts from the nearer end, so that both are exact.
    step = apply("Mul", where(is_near_start, share, apply("Add", share, -1)), apply("Sub", stop, start))
    return held_as(apply("Add", where(is_near_start, start, stop), step), promoted([input, end, weight]))


def to(input: Tensor, dtype: DType | Tensor, *, round_mode: str | None = None, saturate: bool | None = None) -> Tensor:
    attrs = {key: value for key, value in (("round_mode", round_mode), ("saturate", saturate)) if value is not None}
    return cast(input, dtype.dtype if isinstance(dtype, Tensor) else dtype, attrs)


def type_as(input: Tensor, other: Tensor) -> Tensor:
    return cast(input, other.dtype)


def casting(name: str) -> Function:
    def function(input: Tensor) -> Tensor:
        return cast(input, register_dtype(name))

    return function


def copy(input: Tensor) -> Tensor:
    return held_as(input, input.dtype)


def same(input: Tensor) -> Tensor:
    return input


def full_like(input: Tensor, fill_value: Number, *, dtype: DType | None = None) -> Tensor:
    return spread(cast(fill_value, dtype or input.dtype), input.dims)


def filled_with(number: int) -> Function:
    def function(input: Tensor, *, dtype: DType | None = None) -> Tensor:
        return full_like(input, number, dtype=dtype)

    return function


def widened(x: Tensor) -> Tensor:
    if not x.is_float:
        raise TkError(f"PyTorch has it only for floats, not {x.dtype}; cast first, as in x.float()")
    refuse_fp8([x])
    return cast(x, FLOAT32)
