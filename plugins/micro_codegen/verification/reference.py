"""What a graph computes, in numpy. It knows nothing of registers, lanes or loops.

An op returns a masked array where the API's documentation promises no value.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from micro_codegen.api import BOOL, FLOATS, integer_range
from micro_codegen.builder import Emitter
from micro_codegen.cpp import to_number
from micro_codegen.emitters import slope_of
from micro_codegen.selection import at
from micro_codegen.verification.arrays import Array, from_bits, rounded, to_bits
from toolkit import TkError
from toolkit.ir import Node

Reference = Callable[..., Any]


class Expected(NamedTuple):
    values: Array
    undefined: Array
    tolerance: float = 0.0


def evaluate(nodes: Sequence[Node], given: Mapping[str, Array], emitters: Mapping[str, Emitter]) -> dict[str, Expected]:
    """The value of every node, from those `given` for loads and run-time scalars."""
    results: dict[str, Expected] = {}
    for node in nodes:
        if node.name in given:
            results[node.name] = Expected(given[node.name], np.asarray(False))
        elif node.op == "Scalar":
            results[node.name] = Expected(_constant(node.attrs["value"], node), np.asarray(False))
        elif node.op == "Store":
            results[node.name] = results[node.inputs[0]]
        else:
            with at(node):
                results[node.name] = _apply(node, emitters[node.op], [results[name] for name in node.inputs])
    return results


def _apply(node: Node, emitter: Emitter, operands: list[Expected]) -> Expected:
    reference = emitter.reference or _REFERENCES.get(node.op)
    if reference is None:
        raise TkError("its emitter has no reference to compare with; give the Emitter one")
    arrays = [o.values.astype(np.float64) if o.values.dtype.kind == "f" else o.values for o in operands]
    result = reference(node, *arrays)
    inherited = [operand.undefined for operand in operands]
    if node.op in ("Where", "Select"):  # What is not chosen does no harm.
        inherited[1:] = [np.where(arrays[0], *inherited[1:])]
    undefined = np.ma.getmaskarray(result)
    for mask in inherited:
        undefined = undefined | mask
    tolerance = emitter.tolerance + max((operand.tolerance for operand in operands), default=0.0)
    return Expected(rounded(np.ma.getdata(result), node.dtype), undefined, tolerance)


def _constant(value: object, node: Node) -> Array:
    return rounded(to_number(value, node.dtype), node.dtype)


def _unless(undefined: Any, values: Any) -> Any:
    return np.ma.masked_array(values, np.broadcast_to(undefined, np.shape(values)))


def _total(function: Callable[..., Any]) -> Reference:
    return lambda node, *operands: function(*operands)


def _ordered(function: Callable[..., Any]) -> Reference:
    """For ops that compare, which are not documented for NaN."""
    return lambda node, *operands: _unless(sum(map(np.isnan, operands)), function(*operands))


def _flushing(function: Callable[..., Any]) -> Reference:
    """For ops that take subnormal operands and results for zero."""

    def reference(node: Node, *operands: Array) -> Array:
        def flushed(x: Array) -> Array:
            return np.where(np.abs(x) < np.finfo(node.dtype.name).smallest_normal, np.copysign(0, x), x)

        return flushed(rounded(function(*map(flushed, operands)), node.dtype))

    return reference


def _maximum(a: Array, b: Array) -> Array:
    return np.where((a > b) | ((a == b) & np.signbit(b)), a, b)  # numpy leaves max(-0, +0) open.


def _minimum(a: Array, b: Array) -> Array:
    return np.where((a < b) | ((a == b) & np.signbit(a)), a, b)


def _divide(node: Node, a: Array, b: Array) -> Any:
    if node.dtype.name in FLOATS:
        return _flushing(np.divide)(node, a, b)
    return _unless(b == 0, (a - np.fmod(a, b)) // b)


def _sqrt(node: Node, x: Array) -> Any:
    return _unless(~(x >= np.finfo(node.dtype.name).smallest_normal), _flushing(np.sqrt)(node, x))


def _invert(node: Node, x: Array) -> Any:
    if node.dtype.name not in FLOATS:
        return ~x
    return _unless(np.isnan(x), from_bits(np.asarray(~to_bits(rounded(x, node.dtype), node.dtype)), node.dtype))


def _cast(node: Node, x: Array) -> Any:
    if node.dtype.name in FLOATS:
        return x.astype(np.float32)
    if node.dtype == BOOL or x.dtype.kind != "f":
        return _unless(np.isnan(x), x)
    least, most = integer_range(node.dtype)
    return _unless(~((np.trunc(x) >= float(least)) & (x < float(most + 1))), x)


def _where(node: Node, condition: Array, x: Array, y: Array) -> Any:
    return _unless(np.isnan(condition), np.where(condition, x, y))


_REFERENCES: dict[str, Reference] = {
    "Abs": _total(np.abs),
    "Neg": _total(np.negative),
    "Exp": _flushing(np.exp),
    "Ln": _flushing(np.log),
    "Sqrt": _sqrt,
    "Relu": _ordered(lambda x: np.where(x > 0, x, 0)),
    "LeakyRelu": lambda node, x: np.where(x > 0, x, x * _constant(slope_of(node), node).astype(np.float64)),
    "Add": _total(np.add),
    "Sub": _total(np.subtract),
    "Mul": _total(np.multiply),
    "Div": _divide,
    "TrueDiv": _divide,
    "Maximum": _ordered(_maximum),
    "Minimum": _ordered(_minimum),
    "BitwiseAnd": _total(np.bitwise_and),
    "BitwiseOr": _total(np.bitwise_or),
    "BitwiseXor": _total(np.bitwise_xor),
    "BitwiseNot": _invert,
    "LogicalAnd": _ordered(np.logical_and),
    "LogicalOr": _ordered(np.logical_or),
    "LogicalNot": _ordered(np.logical_not),
    "Eq": _ordered(np.equal),
    "Ne": _ordered(np.not_equal),
    "Lt": _ordered(np.less),
    "Le": _ordered(np.less_equal),
    "Gt": _ordered(np.greater),
    "Ge": _ordered(np.greater_equal),
    "Where": _where,
    "Select": _where,
    "Cast": _cast,
    **dict.fromkeys(("Broadcast", "Pad", "RemovePad", "Nop"), _total(np.asarray)),
}
