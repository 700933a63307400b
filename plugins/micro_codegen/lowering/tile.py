"""Where a function's inputs and outputs lie in the unified buffer."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from micro_codegen.lowering.nodes import LOADS, at
from micro_codegen.lowering.reduced_axes import reduced_axes
from toolkit import TkError, did_you_mean
from toolkit.ir import Axis, Expr, Graph, Node

_ZERO = Expr(0)
_MAX_SIZE = 2**32 - 1
_MAX_AXES = 16


@dataclass(frozen=True)
class Buffer:
    """The tensor of a Load or a Store."""

    name: str
    node: Node
    strides: tuple[Expr, ...]
    """In elements, one for each axis of the tile. 0 where the tensor does not vary."""
    tensor: str
    """The parameter of `Call` that holds it: its own name, unless it is a part of a tensor."""
    offset: Expr
    """From the start of that tensor, in elements."""


@dataclass(frozen=True)
class Tile:
    """The axes on which some tensor varies or is reduced, outermost first, and the tensors."""

    axes: tuple[Axis, ...]
    outputs: tuple[Buffer, ...]
    inputs: tuple[Buffer, ...]
    symbols: tuple[str, ...]
    """Those in its sizes and strides, in the order of the graph's `sizes`."""
    reductions: Mapping[str, tuple[int, ...]]
    """For each node that reduces, the positions of the axes that it reduces."""
    partial: Mapping[str, Sequence[str]]
    """The nodes that also reduce along axes outside the tile, with those axes."""

    @property
    def buffers(self) -> tuple[Buffer, ...]:
        return self.outputs + self.inputs

    @property
    def tensors(self) -> list[Buffer]:
        """The first buffer of each parameter."""
        return [buffer for buffer in self.buffers if buffer.tensor == buffer.name]

    def known_steps(self, buffer: Buffer) -> list[tuple[int, int]]:
        """The stride and the extent of each axis for which both are numbers."""
        steps = ((stride.number, axis.size.number) for stride, axis in zip(buffer.strides, self.axes, strict=True))
        return [(int(stride), int(extent)) for stride, extent in steps if stride and extent]


def span(steps: Sequence[tuple[int, int]]) -> int:
    """Elements from the first to the last, padding included, for these strides and extents."""
    return 1 + sum(stride * (extent - 1) for stride, extent in steps) if all(extent for _, extent in steps) else 0


def rows_overlap(steps: Sequence[tuple[int, int]]) -> bool:
    steps = sorted(steps)
    return any(extent > 1 and stride < span(steps[:inner]) for inner, (stride, extent) in enumerate(steps))


class _Step(NamedTuple):
    extent: Expr
    stride: Expr


def tile_of(graph: Graph, nodes: Sequence[Node], reducing: Collection[str]) -> Tile:
    """The tile of `nodes`, of which those named in `reducing` reduce.

    Only the strides of loads and stores count, as all else stays in registers.
    """
    needed = {node.name for node in nodes}
    loads, stores = ([n for n in graph.nodes if n.op in ops and n.name in needed] for ops in (LOADS, ("Store",)))
    tensors = stores + loads
    if graph.axes and not any(node.axis for node in tensors):
        raise TkError(f'no Load or Store has an axis; give each its own, as in "axis": ["{graph.axes[0].name}"]')
    vectorized = {name for node in tensors for name in node.vectorized_axis}
    declared = {axis.name: axis.size for axis in graph.axes}

    steps: dict[str, dict[str, _Step]] = {}
    for node in tensors:
        with at(node):
            steps[node.name] = _steps(node, declared, vectorized)
    reductions = reduced_axes(graph, nodes, reducing, vectorized) if reducing else {}
    shapes = {name: {axis: step.extent for axis, step in own.items()} for name, own in steps.items()}
    extents = _common_extents(graph, shapes | {name: one.reduced for name, one in reductions.items()})
    orders = [*shapes.values(), *([axis for axis in one.order if axis in extents] for one in reductions.values())]
    order = _axis_order([list(own) for own in orders])
    if len(order) > _MAX_AXES:
        raise TkError(f"the graph has {len(order)} axes, above the limit of {_MAX_AXES}; merge some")

    parts = {node.name: _part(graph, node) for node in tensors}
    holders: dict[tuple[str, str], str] = {}

    def buffer(number: int, node: Node) -> Buffer:
        own = steps[node.name]
        strides = tuple(own[axis].stride if axis in own else _ZERO for axis in order)
        memory, offset = parts[node.name]
        return Buffer(f"local_{number}", node, strides, holders.setdefault(memory, f"local_{number}"), offset)

    used = {symbol for own in steps.values() for step in own.values() for size in step for symbol in size.symbols}
    used.update(*(size.symbols for size in [*extents.values(), *(offset for _, offset in parts.values())]))
    return Tile(
        symbols=tuple(symbol for symbol in dict.fromkeys([*graph.sizes, *sorted(used)]) if symbol in used),
        axes=tuple(Axis(name, extents[name]) for name in order),
        outputs=tuple(buffer(*entry) for entry in enumerate(stores, len(loads))),
        inputs=tuple(buffer(*entry) for entry in enumerate(loads)),
        reductions={name: tuple(sorted(map(order.index, one.reduced))) for name, one in reductions.items()},
        partial={name: one.outside for name, one in reductions.items() if one.outside},
    )


def _part(graph: Graph, node: Node) -> tuple[tuple[str, str], Expr]:
    """What memory it lies in, and where. With `ub_offset`, it shares that of its Data or Output."""
    if "ub_offset" not in node.attrs:
        return (node.op, node.name), _ZERO
    with at(node):
        offset = Expr.parse(str(node.attrs["ub_offset"]))
        owners = [one.name for one in graph.consumers[node.name]] if node.op == "Store" else node.inputs
        if len(owners) != 1:
            raise TkError("with ub_offset it is a part of a tensor, so it needs one Data or Output for that tensor")
        if any(graph.by_name[name].dtype != node.dtype for name in graph.by_name[owners[0]].inputs):
            raise TkError(f"the parts of {owners[0]!r} have different dtypes; cast them to one")
        return ("part", owners[0]), offset if offset == 0 else _checked(offset)


def _common_extents(graph: Graph, shapes: Mapping[str, Mapping[str, Expr]]) -> dict[str, Expr]:
    extents: dict[str, Expr] = {}
    first: dict[str, str] = {}
    for name, shape in shapes.items():
        with at(graph.by_name[name]):
            for axis, extent in shape.items():
                first.setdefault(axis, name)
                if extents.setdefault(axis, _checked(extent)) != extent:
                    raise TkError(
                        f"it has {extent} elements along {axis}, but {first[axis]!r} has {extents[axis]}; "
                        "make the repeats equal, or 1 to broadcast"
                    )
    return extents


def _steps(node: Node, declared: Mapping[str, Expr], vectorized: Collection[str]) -> dict[str, _Step]:
    """The vector axes on which `node` varies, in its own order."""
    names = node.vectorized_axis or tuple(name for name in node.axis if not vectorized or name in vectorized)
    axes = node.axis or names
    for key, values, wanted in (
        ("repeats", node.repeats, axes),
        ("strides", node.strides, axes),
        ("vectorized_strides", node.vectorized_strides, names),
    ):
        if values and len(values) != len(wanted):
            raise TkError(f"it has {len(values)} {key} for the axes [{', '.join(wanted)}]; give one for each")
    if len(set(axes)) < len(axes) or len(set(names)) < len(names):
        raise TkError("it names an axis twice; remove one")
    extents = dict(zip(axes, node.repeats, strict=False)) or {n: declared[n] for n in axes if n in declared}
    for name in names:
        if name not in extents:
            raise TkError(f"unknown axis {name!r:.80}; {did_you_mean(name, extents if name not in axes else declared)}")

    given = dict(zip(names, node.vectorized_strides, strict=False))
    idle = {name for name, stride in (given.items() or zip(axes, node.strides, strict=False)) if stride == 0}
    steps: dict[str, _Step] = {}
    dense = Expr(1)
    for name in reversed(names):
        if name not in idle and extents[name] != 1:
            steps[name] = _Step(_checked(extents[name]), _checked(given.get(name, dense)))
            dense *= extents[name]
    return dict(reversed(steps.items()))


def is_padded(node: Node) -> bool:
    """Whether a Load or a Store in full form leaves gaps between its elements."""
    extents, dense = dict(zip(node.axis, node.repeats, strict=False)), Expr(1)
    for name, stride in reversed(list(zip(node.vectorized_axis, node.vectorized_strides, strict=False))):
        if stride != 0 and extents.get(name, 1) != 1:
            if stride != dense:
                return True
            dense *= extents[name]
    return False


def _checked(size: Expr) -> Expr:
    if size.number is not None and (size.number.denominator != 1 or not 1 <= size.number <= _MAX_SIZE):
        raise TkError(f"{size!s:.40} cannot be a size or a stride; give a whole number from 1 to {_MAX_SIZE}")
    return size


def _axis_order(orders: Sequence[list[str]]) -> list[str]:
    """The order of the tensor with most axes. An axis that it lacks goes before its inner neighbour."""
    merged: list[str] = []
    for order in sorted(orders, key=len, reverse=True):
        place = len(merged)
        for name in reversed(order):
            if name not in merged:
                merged.insert(place, name)
            place = merged.index(name)
    return merged
