"""The functions that a formula can call: every op that has an emitter, and a few that are made of those."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

from micro_codegen.formula.tensors import GraphWriter, Operand, Tensor
from micro_codegen.lowering.builder import Reduction
from toolkit import TkError, did_you_mean, plural
from toolkit.ir import find_op

CONSTANTS = {"inf": math.inf, "nan": math.nan, "pi": math.pi, "true": True, "false": False}
MODULES = ("torch", "F", "np", "numpy", "math")
"""`torch.exp(x)` is `exp(x)`."""

CASTS = ("cast", "to", "astype")
MAX_POWER = 16

_OTHER_NAMES = {
    "log": "Ln",
    "expm1": "Expm",
    "clip": "ClipByValue",
    "clamp": "ClipByValue",
    "amax": "Max",
    "amin": "Min",
    "div": "TrueDiv",
}
_ATTR_BY_POSITION = {"LeakyRelu": "negative_slope", "Axpy": "alpha"}


def call(writer: GraphWriter, name: str, operands: Sequence[Operand], keywords: Mapping[str, object]) -> Operand:
    key = name.lower().replace("_", "")
    ops = {op.lower().replace("_", ""): op for op in writer.emitters} | _OTHER_NAMES
    if key in _COMPOSED and key not in ops:
        count, function = _COMPOSED[key]
        if len(operands) != count or keywords:
            raise TkError(f"{name} takes {plural(count, 'input')}, and nothing else")
        return function(writer, *operands)
    if (op := ops.get(key) or find_op(key)) is None:
        hint = did_you_mean(name, [*ops, *_COMPOSED])
        raise TkError(f"unknown function {name!r:.80}; {hint} (`tk codegen vector --list-ops` lists the ops)")

    attrs = dict(keywords)
    if op in ("Max", "Min") and len(operands) == 2 and key in ("max", "min") and not attrs:
        if operands[1] == -1:
            raise TkError(f"{name}(x, -1) can mean two things; write {key}(x, axis=-1) or {key}imum(x, -1)")
        op = f"{op}imum"
    emitter = writer.emitters.get(op)
    extra = "axis" if isinstance(emitter, Reduction) else _ATTR_BY_POSITION.get(op)
    if emitter and extra and len(operands) == emitter.operands + 1 and not isinstance(operands[-1], Tensor):
        *operands, attrs[extra] = operands
    if op == "LeakyRelu" and not attrs:
        attrs["negative_slope"] = 0.01  # As in PyTorch.
    if op == "ClipByValue" and len(operands) == 1 and attrs.keys() in ({"min"}, {"max"}, {"min", "max"}):
        return _clip(writer, operands[0], attrs)
    if isinstance(emitter, Reduction) and len(operands) == 1:
        return _reduce(writer, op, operands[0], attrs)
    return writer.op(op, *operands, attrs=attrs)


def power(writer: GraphWriter, base: Operand, exponent: Operand) -> Operand:
    if isinstance(exponent, Tensor) or not (abs(exponent) == 0.5 or abs(exponent) in range(1, MAX_POWER + 1)):
        raise TkError(f"a power must be 0.5 or a whole number up to {MAX_POWER}, or minus that; use exp and log")
    if abs(exponent) == 0.5:
        return writer.op("Sqrt" if exponent > 0 else "Rsqrt", base)
    if exponent < 0:
        return writer.op("Reciprocal", power(writer, base, -exponent))
    if exponent == 1:
        return base
    square = writer.op("Square", power(writer, base, exponent // 2))
    return writer.op("Mul", square, base) if exponent % 2 else square


def _clip(writer: GraphWriter, x: Operand, limits: Mapping[str, object]) -> Operand:
    for key, op in (("min", "Maximum"), ("max", "Minimum")):
        if key in limits:
            if not isinstance(limit := limits[key], (Tensor, int, float)):
                raise TkError(f"{key} must be a number or a tensor, not {limit!r:.40}")
            x = writer.op(op, x, limit)
    return x


def _reduce(writer: GraphWriter, op: str, x: Operand, attrs: dict[str, object]) -> Tensor:
    """Along the last axis by default. The reduced axes are always kept, with one element."""
    if not attrs.pop("keepdim", attrs.pop("keepdims", True)):
        raise TkError("a reduction always keeps its axes, with a size of 1; remove keepdim")
    given = attrs.pop("axis") if "axis" in attrs else attrs.pop("dim", -1)
    rank = x.rank if isinstance(x, Tensor) else 0
    axes = []
    for axis in range(rank) if given is None else given if isinstance(given, tuple) else (given,):
        if type(axis) is not int or not -rank <= axis < rank:
            raise TkError(f"{op.lower()} cannot take axis={axis!r:.40} of a tensor with {rank} axes; choose one it has")
        axes.append(writer.rank - rank + axis % rank)
    if op != "Softmax" or axes == [writer.rank - 1]:
        return writer.op(op, x, axes=axes, attrs=attrs)
    e = writer.op("Exp", writer.op("Sub", x, writer.op("Max", x, axes=axes, attrs=attrs)))
    return writer.op("TrueDiv", e, writer.op("Sum", e, axes=axes))


_COMPOSED: dict[str, tuple[int, Callable[..., Operand]]] = {
    "silu": (1, lambda writer, x: writer.op("Mul", x, writer.op("Sigmoid", x))),
    "pow": (2, power),
}
