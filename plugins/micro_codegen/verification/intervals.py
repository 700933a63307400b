"""What a graph may compute: for each element, the least and the greatest value that is right.

The two are equal where the arithmetic is exact. An approximation or a sum widens them by its bound, and every
later op maps both ends, so that no tolerance has to be guessed for the graph as a whole.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from micro_codegen.cpp.api import ALL_FLOATS
from micro_codegen.lowering.builder import Emitter
from micro_codegen.lowering.nodes import at
from micro_codegen.ops.reductions import extremes
from micro_codegen.verification.arrays import Array, maximum, minimum, rounded
from micro_codegen.verification.references import ERROR_BOUNDS, REFERENCES, TINY, constant
from toolkit import TkError
from toolkit.ir import Node, get_dtype

_FLOAT64 = get_dtype("float64")
_ROUNDOFF = 2.0**-24
_LARGEST = float(np.finfo(np.float32).max)


class Bounds(NamedTuple):
    low: Array
    high: Array
    undefined: Array
    true: Array | None = None
    """After an approximation or a sum: the value in float64, with no rounding from there on."""
    tolerance: float = 0.0
    """What the emitters of plugins allow."""


class Reduced(NamedTuple):
    axes: tuple[int, ...]
    shape: tuple[int, ...]
    """That of the tile, with 1 on the other axes."""
    additions: int
    """The most that any element passes through on its way to a sum."""


def evaluate(
    nodes: Sequence[Node], given: Mapping[str, Array], emitters: Mapping[str, Emitter], reduced: Mapping[str, Reduced]
) -> dict[str, Bounds]:
    """The value of every node, from those `given` for loads and run-time scalars."""
    results: dict[str, Bounds] = {}
    for node in nodes:
        with at(node):
            if node.name in given or node.op == "Scalar":
                values = given[node.name] if node.name in given else constant(node.attrs["value"], node.dtype)
                results[node.name] = Bounds(values, values, np.asarray(False))
                continue
            operands = [results[name] for name in node.inputs]
            if node.op == "Store":
                results[node.name] = operands[0]
            elif node.name in reduced:
                results[node.name] = _reduction(node, operands[0], reduced[node.name])
            else:
                results[node.name] = _elementwise(node, emitters[node.op], operands)
    return results


def is_approximate(emitter: Emitter) -> bool:
    return bool(emitter.tolerance) or (emitter.op in ERROR_BOUNDS and not emitter.reference)


def _elementwise(node: Node, emitter: Emitter, operands: list[Bounds]) -> Bounds:
    reference = emitter.reference or REFERENCES.get(node.op)
    if reference is None:
        raise TkError("its emitter has no reference to compare with; give the Emitter one")
    bound = None if emitter.reference or node.dtype.name not in ALL_FLOATS else ERROR_BOUNDS.get(node.op)

    ends, undefined = [], _inherited(node, operands)
    undefined = undefined | _jumps(node, operands)
    for point in product(*(_points(node, operand, operands) for operand in operands)):
        result = reference(node, *point)
        undefined = undefined | np.ma.getmaskarray(result)
        values = np.ma.getdata(result)
        error = np.where(np.isfinite(values), bound(node, values, *point) + 2 * TINY, 0) if bound else None
        ends += [rounded(end, node.dtype) for end in ([values] if error is None else [values - error, values + error])]
    low, high = reduce(minimum, ends), reduce(maximum, ends)
    if len(ends) > 1:
        # Across a pole, a NaN or a step of an integer, what lies between the ends says nothing.
        differ = reduce(np.logical_or, ((end != ends[0]) & ~(np.isnan(end) & np.isnan(ends[0])) for end in ends))
        smooth = reduce(np.logical_and, map(np.isfinite, ends)) & (node.dtype.name in ALL_FLOATS)
        undefined = undefined | (differ & ~smooth)

    true = None
    if bound or emitter.tolerance or any(operand.true is not None for operand in operands):
        wide = replace(node, dtype=_FLOAT64) if node.dtype.name in ALL_FLOATS else node
        true = np.ma.getdata(reference(wide, *map(_true, operands))).astype(low.dtype)
    return Bounds(low, high, undefined, true, emitter.tolerance + max((o.tolerance for o in operands), default=0.0))


def _jumps(node: Node, operands: Sequence[Bounds]) -> Array:
    """Where an op's values at the ends of its operands say nothing of those between."""
    if node.op not in ("Remainder", "Pow"):
        return np.asarray(False)
    a, b = operands
    return np.asarray((a.low < a.high) | (b.low < b.high) if node.op == "Remainder" else (a.low < 0) & (b.low < b.high))


def _points(node: Node, operand: Bounds, operands: Sequence[Bounds]) -> list[Array]:
    """Where an op takes its extremes: at the ends, or where it turns. That is at zero, or for Eq at the other side."""
    if operand.low is operand.high or operand.low.dtype.kind != "f":
        return [operand.low]
    turn = np.maximum(*(other.low for other in operands)) if node.op in ("Eq", "Ne") else 0.0
    return [operand.low, operand.high, np.where((operand.low < turn) & (turn < operand.high), turn, operand.low)]


def _inherited(node: Node, operands: Sequence[Bounds]) -> Array:
    if node.op == "MaskedFill":
        operands = (operands[1], operands[2], operands[0])
    elif node.op not in ("Where", "Select"):
        return reduce(np.logical_or, (operand.undefined for operand in operands), np.asarray(False))
    condition, then, otherwise = operands  # What is not chosen does no harm.
    may_hold = (condition.low != 0) | (condition.high != 0)
    may_fail = (condition.low <= 0) & (condition.high >= 0)
    return np.asarray(condition.undefined | (may_hold & then.undefined) | (may_fail & otherwise.undefined))


def _true(expected: Bounds) -> Array:
    return expected.low if expected.true is None else expected.true


def _reduction(node: Node, x: Bounds, reduced: Reduced) -> Bounds:
    axes, shape, additions = reduced
    low, high, undefined, true, _ = np.broadcast_arrays(x.low, x.high, x.undefined, _true(x), np.empty(shape))
    if node.op not in ("Sum", "Mean"):
        undefined = undefined | np.isnan(low)
    undefined = np.asarray(undefined.any(axes, keepdims=True))

    if node.op in ("Max", "Min"):
        function, empty = (np.max, extremes(node.dtype)[0]) if node.op == "Max" else (np.min, extremes(node.dtype)[1])
        low, high, true = (function(one, axes, keepdims=True, initial=empty) for one in (low, high, true))
        if node.dtype.name in ALL_FLOATS:  # Which zero wins is not documented.
            low, high = np.where(low == 0, -0.0, low), np.where(high == 0, 0.0, high)
        return Bounds(low, high, undefined, None if x.true is None else true, x.tolerance)
    if node.dtype.name not in ALL_FLOATS:
        total = low.sum(axes, low.dtype, keepdims=True)
        return Bounds(total, total, undefined, None, x.tolerance)

    if node.op == "Softmax":
        low, high, true = _softmax(low, high, true, axes, additions)
    else:
        count = math.prod(shape) if node.op == "Mean" else None
        low, high, true, overflows = _sum(low, high, true, axes, additions, count)
        undefined = undefined | overflows
    undefined = undefined | (np.isnan(low) != np.isnan(high))
    return Bounds(rounded(low, node.dtype), rounded(high, node.dtype), undefined, true, x.tolerance)


def _sum(
    low: Array, high: Array, true: Array, axes: tuple[int, ...], additions: int, count: int | None
) -> tuple[Array, Array, Array, Array]:
    """The last is where a partial sum may overflow. With a `count`, it is the mean."""
    size = np.nan_to_num(np.maximum(np.abs(low), np.abs(high)), posinf=0).sum(axes, keepdims=True)
    # Quarters and their squares add up exactly in any order, while they fit the digits of float32.
    is_exact = ((low == high) & (low % (1 / 16) == 0)).all(axes, keepdims=True) & (size < 2**20)
    error = np.where(is_exact, 0, additions * _ROUNDOFF * size)
    low, high, true = (one.sum(axes, keepdims=True) for one in (low, high, true))
    low, high = np.where(low == error, -0.0, low - error), high + error
    if count is not None:
        low, high, true = low / count, high / count, true / count
        low, high = _widened(low, -3 * _ROUNDOFF), _widened(high, 3 * _ROUNDOFF)
    return low, high, true, size + error > _LARGEST


def _softmax(low: Array, high: Array, true: Array, axes: tuple[int, ...], additions: int) -> tuple[Array, Array, Array]:
    def share(own: Array, all_of_them: Array) -> Array:
        return np.asarray(np.exp(own - top) / np.exp(all_of_them - top).sum(axes, keepdims=True))

    top = high.max(axes, keepdims=True, initial=-np.inf)
    # Exp multiplies the rounding error of x - max by its size.
    roundings = additions + 10 + np.minimum(top - low, 100)
    least, most = _widened(share(low, high), -roundings * _ROUNDOFF), _widened(share(high, low), roundings * _ROUNDOFF)
    return least, np.minimum(most, 1), share(true, true)


def _widened(x: Array, relative: Array | float) -> Array:
    """Further up, or down if `relative` is negative. Subnormal results may be taken for zero."""
    return np.where(np.isfinite(x), x + relative * np.abs(x) + np.sign(relative) * 2 * TINY, x)
