"""Slices of inputs and outputs, such as `x[..., half:]`."""

from __future__ import annotations

import ast

from micro_codegen.formula.syntax import items, shown, size
from micro_codegen.formula.tensors import Part, Shape
from toolkit import TkError, located
from toolkit.ir import Expr


def part_of(node: ast.Subscript, shape: Shape, rank: int) -> Part:
    """The part that `node` takes of a tensor of `shape`, with axes of one element put before it up to `rank`."""
    with located(shown(node)):
        if not shape:
            raise TkError("it slices a scalar; declare a shape for it")
        given = list(items(node.slice))
        if any(isinstance(item, ast.Constant) and item.value is None for item in given):
            raise TkError("None cannot add an axis; declare it with a size of 1, as in `b: T[rows, 1]`")
        dots = next((i for i, item in enumerate(given) if isinstance(item, ast.Constant) and item.value is ...), None)
        before, after = (given, []) if dots is None else (given[:dots], given[dots + 1 :])
        if len(before) + len(after) > len(shape):
            raise TkError(f"it slices more axes than the {len(shape)} that there are")
        whole = [ast.Slice()] * (len(shape) - len(before) - len(after))
        ranges = [_range(item, extent) for item, extent in zip([*before, *whole, *after], shape, strict=True)]
    starts, steps, extents = zip(*[(Expr(0), 1, Expr(1))] * (rank - len(shape)), *ranges, strict=True)
    return Part(starts, steps, extents)


def overlap(one: Part, other: Part) -> bool:
    """Whether the two surely share an element. What rests on the value of a symbol is not known."""

    def meets(axis: int) -> bool:
        shift, extents = (other.starts[axis] - one.starts[axis]).number, (one.shape[axis], other.shape[axis])
        if shift is None or one.steps[axis] != other.steps[axis] or shift % one.steps[axis]:
            return False
        earlier = extents[shift < 0].number
        return shift == 0 or (earlier is not None and abs(shift) < earlier * one.steps[axis])

    return all(map(meets, range(len(one.shape))))


def _range(item: ast.expr, extent: Expr) -> tuple[Expr, int, Expr]:
    """The start, the step and the number of elements."""
    if not isinstance(item, ast.Slice):
        raise TkError("only slices can index, such as `0:1` or `half:`")
    start, stop = _place(item.lower, Expr(0), extent), _place(item.upper, extent, extent)
    step = size(item.step).number if item.step else 1
    if step is None or step < 1 or step % 1:
        raise TkError("a step must be a whole number above 0")
    length = stop - start
    if any(one.number is not None and (one.number < 0 or one.number % 1) for one in (start, length - 1, extent - stop)):
        raise TkError(f"it is empty, or goes outside the {extent} elements of its axis")
    # Whole multiples of the step come out of the Ceiling, so that 0::2 and 1::2 of 2 * n both have n elements.
    rest = length.terms.get((), 0)
    steps = (length - Expr(rest)) / int(step)
    if all(factor.denominator == 1 for factor in steps.terms.values()) or step == 1:
        return start, int(step), steps + -(-rest // step)
    return start, int(step), Expr.call("Ceiling", length / int(step))


def _place(node: ast.expr | None, default: Expr, extent: Expr) -> Expr:
    if node is None:
        return default
    place = size(node)
    return extent + place if place != 0 and all(factor < 0 for factor in place.terms.values()) else place
