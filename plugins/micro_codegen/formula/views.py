"""Tensors that take their elements from others as they are: slices, new axes, chunks and cat()."""

from __future__ import annotations

import ast
from collections.abc import Collection, Sequence
from itertools import accumulate

from micro_codegen.formula.syntax import size
from micro_codegen.formula.tensors import INT64, ONE, AxisView, Dim, Tensor, bracketed, cast, promoted
from toolkit import TkError
from toolkit.ir import Expr

MAX_PIECES = 64


def index(x: Tensor, subscript: ast.expr, limits: list[Expr]) -> Tensor:
    """`x[subscript]`. Adds to `limits` what must not be negative, for it to stay inside `x`."""
    given = list(subscript.elts) if isinstance(subscript, ast.Tuple) else [subscript]
    dots = [place for place, item in enumerate(given) if _is(item, ...)]
    taken = sum(not _is(item, None) for item in given) - len(dots)
    if taken > len(x.dims) or len(dots) > 1:
        if not x.dims:
            raise TkError("it slices a scalar; declare a shape for it")
        raise TkError(f"it slices more axes than the {len(x.dims)} that there are")
    place = dots[0] if dots else len(given)
    given[place : place + 1] = [ast.Slice()] * (len(x.dims) - taken)

    dims: list[Dim] = []
    axis_views: list[AxisView] = []
    for item in given:
        if _is(item, None):
            dims.append(ONE)
            continue
        dim = x.dims[len(axis_views)]
        if isinstance(item, ast.Slice):
            start, stop = _place(item.lower, Expr(0), dim.size), _place(item.upper, dim.size, dim.size)
            step = size(item.step).number if item.step else 1
            if step is None or step < 1 or step % 1:
                raise TkError("a step must be a whole number above 0")
            axis_views.append(AxisView(len(dims), start, int(step)))
            length = _length(stop - start, int(step))
            dims.append(dim if length == dim.size else Dim(length, (), dim.home))
        elif ast.unparse(item).removeprefix("-").isdecimal():
            start = _place(item, Expr(0), dim.size)
            stop = start + 1
            axis_views.append(AxisView(None, start))
        else:
            raise TkError("only slices, whole numbers, None and ... can index; for a mask, use where()")
        room = (start, stop - start - 1, dim.size - stop)
        if any(one.number is not None and (one.number < 0 or one.number % 1) for one in room):
            raise TkError(f"it is empty, or goes outside the {dim.size} elements of its axis")
        limits += [start, dim.size - stop] + [stop - start] * (stop - start != dim.size)
    return _view(x, dims, axis_views)


def unsqueeze(input: Tensor, dim: int) -> Tensor:
    new = input.axis(dim, len(input.dims) + 1)
    axis_views = [AxisView(axis + (axis >= new)) for axis in range(len(input.dims))]
    return _view(input, [*input.dims[:new], ONE, *input.dims[new:]], axis_views)


def without(x: Tensor, axes: Collection[int]) -> Tensor:
    """With these axes of one element left out."""
    kept = [axis for axis in range(len(x.dims)) if axis not in axes]
    axis_views = [AxisView(kept.index(axis) if axis in kept else None) for axis in range(len(x.dims))]
    return _view(x, [x.dims[axis] for axis in kept], axis_views)


def squeeze(input: Tensor, dim: int) -> Tensor:
    if (extent := input.shape[input.axis(dim)]).number is None:
        raise TkError(f"the axis would go only where {extent} is 1; squeeze one whose size is a number")
    return without(input, [input.axis(dim)] if extent == 1 else [])


def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    if not 0 < chunks <= MAX_PIECES:
        raise TkError(f"chunks must be from 1 to {MAX_PIECES}, not {chunks}")
    whole = input.shape[input.axis(dim)]
    if whole.number is None and any(factor % chunks for factor in whole.terms.values()):
        raise TkError(f"{whole} may not divide by {chunks}; declare that size as a product, such as {chunks} * part")
    return split(input, _length(whole, chunks), dim)


def split(tensor: Tensor, split_size_or_sections: Expr | tuple[Expr, ...], dim: int = 0) -> tuple[Tensor, ...]:
    axis, sizes = tensor.axis(dim), split_size_or_sections
    whole = tensor.dims[axis]
    if isinstance(sizes, Expr):
        count = None if sizes == 0 else (whole.size / sizes).number
        if count is None or not 0 < count <= MAX_PIECES or (count % 1 and whole.size.number is None):
            raise TkError(f"{whole.size} does not split into 1 to {MAX_PIECES} parts of {sizes}; list their sizes")
        sizes = (sizes,) * int(count) + ((whole.size - sizes * int(count),) if count % 1 else ())
    *starts, end = accumulate(sizes, initial=Expr(0))
    if end != whole.size or any(one.number is not None and (one.number < 1 or one.number % 1) for one in sizes):
        raise TkError(f"the parts {bracketed(sizes)} must be whole numbers above 0 that add up to {whole.size}")

    def part(start: Expr, length: Expr) -> Tensor:
        dims = [Dim(length, (), whole.home) if place == axis else one for place, one in enumerate(tensor.dims)]
        return _view(tensor, dims, [AxisView(place, start if place == axis else Expr(0)) for place in range(len(dims))])

    return tuple(map(part, starts, sizes))


def cat(tensors: tuple[Tensor, ...], dim: int = 0) -> Tensor:
    if not tensors:
        raise TkError("it has no tensor to join; write it as in torch.cat((a, b), dim=-1)")
    first, axis = tensors[0], tensors[0].axis(dim)
    if len({(len(one.dims), one.shape[:axis], one.shape[axis + 1 :]) for one in tensors}) > 1:
        shapes = " and ".join(bracketed(one.shape) for one in tensors)
        raise TkError(f"cannot join {shapes} along axis {axis}; their other sizes must be the same")
    dims = [max(column, key=lambda dim: len(dim.pieces)) for column in zip(*(one.dims for one in tensors), strict=True)]
    pieces = tuple(piece for one in tensors for piece in one.dims[axis].pieces or [one.shape[axis]])
    if len(pieces) > MAX_PIECES:
        raise TkError(f"it joins {len(pieces)} parts, above the limit of {MAX_PIECES}")
    dims[axis] = Dim(sum(pieces, Expr(0)), pieces, first.dims[axis].home)
    dtype = promoted(tensors, INT64)
    parts = tuple(one if one.dtype == dtype else cast(one, dtype) for one in tensors)
    return Tensor("Cat", dtype, tuple(dims), parts, axes=(axis,))


def _view(x: Tensor, dims: Sequence[Dim], axis_views: Sequence[AxisView]) -> Tensor:
    return Tensor("View", x.dtype, tuple(dims), (x,), axis_views=tuple(axis_views), base=x.base or x)


def _is(node: ast.expr, value: object) -> bool:
    return isinstance(node, ast.Constant) and node.value is value


def _length(span: Expr, step: int) -> Expr:
    # Whole multiples of the step come out of the Ceiling, so that 0::2 and 1::2 of 2 * n both have n elements.
    rest = span.terms.get((), 0)
    steps = (span - Expr(rest)) / step
    if all(factor.denominator == 1 for factor in steps.terms.values()) or step == 1:
        return steps + -(-rest // step)
    return Expr.call("Ceiling", span / step)


def _place(node: ast.expr | None, default: Expr, extent: Expr) -> Expr:
    if node is None or _is(node, None):
        return default
    place = size(node)
    return extent + place if place != 0 and all(factor < 0 for factor in place.terms.values()) else place
