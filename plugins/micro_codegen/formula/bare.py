"""Functions with no library before their name: every op that has an emitter, and then those of PyTorch.

They keep the defaults of a graph: a reduction takes the last axis and keeps it, and gelu is the tanh form.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from micro_codegen.cpp.api import FLOAT32
from micro_codegen.formula import activations, elementwise, libraries, pytorch, reductions
from micro_codegen.formula.elementwise import Function
from micro_codegen.formula.reductions import Axes
from micro_codegen.formula.tensors import Number, Operand, Tensor, apply, cast, checked
from micro_codegen.lowering.builder import Emitter
from micro_codegen.ops import BUILTIN
from toolkit import TkError, located
from toolkit.ir import find_op

_OTHER_NAMES = {"log": "Ln", "expm1": "Expm", "clip": "ClipByValue", "clamp": "ClipByValue", "div": "TrueDiv"}
_ATTR_BY_POSITION = {"LeakyRelu": "negative_slope", "Axpy": "alpha"}


def call(
    name: str, arguments: Sequence[object], keywords: Mapping[str, object], emitters: Mapping[str, Emitter]
) -> object:
    key = _key(name)
    ops = {_key(op): op for op in emitters} | _OTHER_NAMES
    op = ops.get(key)
    if key in ("max", "min") and len(arguments) == 2 and not keywords:
        if arguments[1] == -1:
            raise TkError(f"{name}(x, -1) can mean two things; write {key}(x, axis=-1) or {key}imum(x, -1)")
        key, op = f"{key}imum", f"{op}imum"
    is_offered = op is not None and emitters[op] is not BUILTIN.get(op)
    function = _OWN.get(key) if op else _OWN.get(key) or _OF_PYTORCH.get(key)
    if op == "ClipByValue" and (keywords or len(arguments) != 3 or None in arguments):
        function, is_offered = _clamp, False
    if function and not is_offered:
        with located(f"{name}()"):
            return libraries.bound_call(function, arguments, keywords)
    if op is None:
        checked(find_op(key) or _unknown(name, ops), len(arguments), {})

    attrs, emitter = dict(keywords), emitters[str(op)]
    if emitter.op in _ATTR_BY_POSITION and len(arguments) == emitter.operands + 1:
        *arguments, attrs[_ATTR_BY_POSITION[emitter.op]] = arguments
    if op == "LeakyRelu" and not attrs:
        attrs["negative_slope"] = 0.01  # As in PyTorch.
    operands = [one for one in arguments if isinstance(one, Operand)]
    if wrong := [one for one in arguments if not isinstance(one, Operand)]:
        raise TkError(f"{name}() takes tensors and numbers, not {libraries.described(wrong[0])}")
    return apply(emitter, *operands, attrs=attrs)


def _key(name: str) -> str:
    return name.lower().replace("_", "")


def _unknown(name: str, ops: Mapping[str, str]) -> str:
    raise TkError(f"unknown function {name!r:.80}; {libraries.unknown(name, [*ops, *_OWN, *_OF_PYTORCH])}")


def _reducing(op: str) -> Function:
    def function(x: Tensor, dim: Axes = -1, keepdim: bool = True) -> Tensor:
        return reductions.reduced(op, x, dim, keepdim)

    return function


def _shares(logarithm: bool) -> Function:
    def function(x: Tensor, dim: Axes = -1) -> Tensor:
        return reductions.shares(x if x.is_float else cast(x, FLOAT32), dim, logarithm=logarithm)

    return function


def _spread(name: str) -> Function:
    def function(
        x: Tensor,
        dim: Axes = -1,
        *,
        unbiased: bool | None = None,
        correction: Number | None = None,
        keepdim: bool = True,
    ) -> object:
        if unbiased is None and correction is None:
            raise TkError("libraries differ on it; add correction=0 to divide by n, or correction=1 for n - 1")
        return pytorch.TORCH[name](x, dim, unbiased, keepdim, correction=correction)

    return function


def _clamp(x: Operand, min: Operand | None = None, max: Operand | None = None) -> Operand:
    if min is None and max is None:
        raise TkError("it has neither min nor max; give one")
    x = x if min is None else apply("Maximum", x, min)
    return x if max is None else apply("Minimum", x, max)


_OWN: dict[str, Function] = {
    **{op.lower(): _reducing(op) for op in ("Sum", "Mean", "Max", "Min")},
    "amax": _reducing("Max"),
    "amin": _reducing("Min"),
    "softmax": _shares(False),
    "logsoftmax": _shares(True),
    "var": _spread("var"),
    "std": _spread("std"),
    "silu": activations.silu,
    "pow": elementwise.power,
}
_OF_PYTORCH = {_key(name): function for name, function in (pytorch.METHODS | pytorch.TORCH).items()}
