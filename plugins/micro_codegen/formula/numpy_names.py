"""The functions of `np`. NumPy often promotes to float64, so a call is refused unless its dtype is also PyTorch's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps

from micro_codegen.cpp.api import BOOL, NUMBERS, UNSIGNED
from micro_codegen.formula import elementwise, reductions, views
from micro_codegen.formula.elementwise import Function
from micro_codegen.formula.pytorch import TORCH
from micro_codegen.formula.reductions import Axes
from micro_codegen.formula.tensors import Number, Operand, Tensor, promoted
from toolkit import TkError


def _check(operands: Sequence[object], integers: bool) -> None:
    numbers = [one for one in operands if isinstance(one, Operand)]
    tensors = [one for one in numbers if isinstance(one, Tensor)]
    dtype = promoted(numbers)
    if tensors and all(one.is_float and (one.dtype == dtype or one.dtype.size < dtype.size) for one in tensors):
        return
    if not (integers and tensors and dtype != BOOL and all(one.dtype == dtype for one in tensors)):
        given = " and ".join(
            dict.fromkeys(str(one.dtype) if isinstance(one, Tensor) else "a number" for one in numbers)
        )
        raise TkError(f"NumPy promotes {given} in a way of its own; cast to one float dtype first, or use torch")


def _checked(function: Callable[..., object], integers: bool = True) -> Function:
    @wraps(function)
    def checked(*arguments: object, **keywords: object) -> object:
        _check(arguments, integers)
        return function(*arguments, **keywords)

    return checked


def _sum(a: Tensor, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    if a.dtype.name in UNSIGNED:
        raise TkError(f"NumPy sums {a.dtype} as uint64; cast to int64 first")
    return reductions.sum_(a, axis, keepdims)


def _reducing(name: str) -> Function:
    def function(a: Tensor, axis: Axes = None, *, keepdims: bool = False) -> object:
        _check([a], integers=name != "mean")
        return TORCH[name](a, axis, keepdims)

    return function


def _spread(name: str) -> Function:
    def function(a: Tensor, axis: Axes = None, *, ddof: Number = 0, keepdims: bool = False) -> object:
        _check([a], integers=False)
        return TORCH[name](a, axis, keepdim=keepdims, correction=ddof)

    return function


def _where(condition: Tensor, x: Operand, y: Operand, /) -> Tensor:
    _check([x, y], integers=True)
    return elementwise.where(condition if condition.dtype == BOOL else elementwise.promoting("Ne", condition, 0), x, y)


def _clip(a: Tensor, a_min: Operand | None, a_max: Operand | None) -> Tensor:
    _check([a, a_min, a_max], integers=True)
    return elementwise.clamp(a, a_min, a_max)


def _concatenate(arrays: tuple[Tensor, ...], /, axis: int = 0) -> Tensor:
    _check(arrays, integers=True)
    return views.cat(arrays, axis)


def _expand_dims(a: Tensor, axis: int) -> Tensor:
    return views.unsqueeze(a, axis)


_OF_FLOATS = "exp exp2 expm1 log log1p sqrt tanh reciprocal floor ceil trunc rint divide true_divide"
_OF_NUMBERS = """
    abs absolute negative sign square round isnan isinf isfinite add subtract multiply floor_divide remainder mod power
    maximum minimum bitwise_and bitwise_or bitwise_xor invert left_shift right_shift
    equal not_equal less less_equal greater greater_equal"""
_IN_TORCH = {
    "rint": "round", "divide": "true_divide", "absolute": "abs", "power": "pow", "mod": "remainder",
    "invert": "bitwise_not", "left_shift": "bitwise_left_shift", "right_shift": "bitwise_right_shift",
    "equal": "eq", "not_equal": "ne", "less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge",
}  # fmt: skip

UFUNCS: dict[str, Function] = {
    **{name: _checked(TORCH[_IN_TORCH.get(name, name)], integers=False) for name in _OF_FLOATS.split()},
    **{name: _checked(TORCH[_IN_TORCH.get(name, name)]) for name in _OF_NUMBERS.split()},
    **{name: function for name, function in TORCH.items() if name.startswith("logical_")},
    **{name: elementwise.casting(name) for name in NUMBERS if name != "bfloat16"},
}
"""They take no keywords."""

NUMPY: dict[str, Function] = {
    **UFUNCS,
    **{name: _reducing(twin) for name, twin in (("max", "amax"), ("min", "amin"), ("amax", "amax"), ("amin", "amin"))},
    "sum": _sum, "mean": _reducing("mean"), "var": _spread("var"), "std": _spread("std"),
    "where": _where, "clip": _clip, "concatenate": _concatenate, "expand_dims": _expand_dims,
}  # fmt: skip
