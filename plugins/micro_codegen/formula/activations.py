"""The activations of torch.nn.functional."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps

from micro_codegen.formula import views
from micro_codegen.formula.elementwise import Function, clamp, where, widened
from micro_codegen.formula.tensors import Number, Operand, Tensor, apply, held_as
from toolkit import TkError

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _activation(function: Callable[..., Tensor]) -> Function:
    """It takes floats only, and rounds nothing on the way."""

    @wraps(function)
    def in_float32(input: Tensor, *arguments: object, **keywords: object) -> Tensor:
        return held_as(function(widened(input), *arguments, **keywords), input.dtype)

    return in_float32


def _gelu(input: Tensor, *, approximate: str = "none") -> Tensor:
    if approximate not in ("none", "tanh"):
        raise TkError(f'approximate must be "none" or "tanh", not {approximate!r:.40}')
    return apply("Gelu", input, attrs={"approximate": approximate})


def silu(input: Operand) -> Tensor:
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


_ALL = (
    _gelu, silu, _glu, _leaky_relu, _elu, _selu, _softplus, _mish, _logsigmoid, _hardsigmoid, _hardswish, _hardtanh,
    _relu6,
)  # fmt: skip
ACTIVATIONS = {function.__name__.removeprefix("_"): _activation(function) for function in _ALL}
