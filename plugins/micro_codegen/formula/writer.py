"""Write the graph of a formula. A function has one set of loops, so each axis of a tensor is laid on one of them.

It works back from the outputs. Slices and new axes only change which elements are asked for, and end up in the Loads.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, product
from typing import NamedTuple

from micro_codegen.cpp.api import BLOCK_BYTES, BOOL, FLOAT32, FLOATS
from micro_codegen.formula.tensors import Dim, Operand, Shape, Tensor, is_condition
from micro_codegen.formula.views import MAX_PIECES
from micro_codegen.lowering.builder import Emitter
from micro_codegen.ops.logic import PREDICATES
from toolkit import TkError
from toolkit.ir import Axis, DType, Expr, Graph, Node, get_dtype

MAX_NODES = 50_000
MAX_PARTS = 256
"""How many different parts of one tensor may be asked for."""
_ZERO, _ONE = Expr(0), Expr(1)


class Walk(NamedTuple):
    """The elements that are asked for along one axis of a tensor."""

    axis: int | None
    """The graph's axis along which they follow each other. None for one element."""
    start: Expr = _ZERO
    step: int = 1
    length: Expr = _ONE


Walks = tuple[Walk, ...]


class GraphWriter:
    def __init__(
        self, outputs: Sequence[Tensor], names: Mapping[Tensor, str], pad_rows: bool, emitters: Mapping[str, Emitter]
    ) -> None:
        """`outputs` are all the values that will be stored. A node is named after the nearest tensor in `names`."""
        self._names = names
        self._pad_rows = pad_rows
        self._emitters = emitters
        dims = {dim for tensor in _all_behind(outputs) for dim in tensor.dims}
        self._rank = max([1, *(dim.home[0] for dim in dims)])
        self._homes = {(dim.home[1], dim.size) for dim in dims if dim.home[0] == self._rank}
        self._axes = tuple(f"axis{index}" for index in range(self._rank))
        self._sizes = [_ONE] * self._rank
        self._nodes: dict[str, Node] = {}
        self._placed: dict[tuple[Tensor, Walks], Node] = {}
        self._parts: Counter[Tensor] = Counter()
        self._known: dict[object, Node] = {}
        self._stored: dict[str, dict[str, Walks]] = {}
        self._scalars: set[str] = set()
        """The nodes that come from scalars alone, and so need no Broadcast."""
        self._prefix = ""
        self.inputs: dict[str, list[str]] = {}
        """For each input that is read, its nodes."""
        self.limits: list[Expr] = []
        """What must not be negative, for the parts of an output to stay apart."""

    def store(self, name: str, output: Tensor, target: Tensor, value: Tensor) -> None:
        """Put `value` in `target`, which is `output` or a view of it, and has the same shape."""
        if math.prod(len(dim.pieces) or 1 for dim in value.dims) > MAX_PIECES:
            raise TkError(f"it is joined from more than {MAX_PIECES} parts; split the formula")
        ranges = (list(zip(accumulate(dim.pieces, initial=_ZERO), dim.pieces, strict=False)) for dim in value.dims)
        for part in product(*(own or [(_ZERO, size)] for own, size in zip(ranges, value.shape, strict=True))):
            walks = self._laid(value.dims, [Walk(None, start, 1, count) for start, count in part])
            source = self._place(value, walks, name)
            self._prefix = name
            source = self._broadcast(self._cast(source, output.dtype), self._shape(walks), scalars_too=True)
            walks = walks if target is output else _through(target, walks)
            label = _label(name, output.shape, walks)
            for other, its_walks in self._stored.setdefault(name, {}).items():
                gaps = [gap for pair in zip(its_walks, walks, strict=True) for gap in _gaps(*pair)]
                if not any(map(_is_never_negative, gaps)):
                    # A gap that grows with a size is there unless that size is too small.
                    growing = [gap for gap in gaps if any(f > 0 for term, f in gap.terms.items() if term)]
                    if not growing:
                        raise TkError(f"{other} and {label} overlap; assign each element once")
                    self.limits.append(growing[0])
            self._stored[name][label] = walks
            self._add(self._in_memory(Node(label, "Store", output.dtype, (source.name,)), output.shape, walks))
            self._nodes.pop(f"{name}.gm", None)  # It must follow all its Stores.
            self._add(Node(f"{name}.gm", "Output", output.dtype, tuple(self._stored[name])))

    def graph(self, name: str, order: Sequence[str]) -> Graph:
        """Inputs come first and in `order`, which is then that of the function's parameters."""
        first = [node for parameter in order for node in self.inputs.get(parameter, ())]
        nodes = {node: self._nodes[node] for node in [*first, *self._nodes]}
        for _, *loads in self.inputs.values():
            if len(loads) > 1:  # If one of them is the whole input, it too must say that it shares the tensor.
                nodes |= {load: replace(nodes[load], attrs={"ub_offset": "0", **nodes[load].attrs}) for load in loads}
        sizes = [size for node in nodes.values() for size in (*node.repeats, *node.strides)]
        symbols = dict.fromkeys(symbol for size in (*self._sizes, *sizes) for symbol in sorted(size.symbols))
        return Graph(name, tuple(nodes.values()), tuple(map(Axis, self._axes, self._sizes)), tuple(symbols))

    def _laid(self, dims: Sequence[Dim], walks: Sequence[Walk]) -> Walks:
        """Give an axis to each walk that needs one: where its elements came from, or else one of its size."""
        laid = list(walks)
        for place, (dim, walk) in reversed(list(enumerate(zip(dims, walks, strict=True)))):
            if walk.axis is not None or walk.length == 1:
                continue
            free = set(range(self._rank)) - {one.axis for one in laid}
            fits, *_, axis = max(self._merits(axis, dim, walk.length) for axis in free)
            if not fits:
                raise TkError(
                    f"it needs loops of both {self._sizes[axis]} and {walk.length} elements along one axis, "
                    "and a function has one; make the sizes the same, or split the formula"
                )
            self._sizes[axis], laid[place] = walk.length, walk._replace(axis=axis)
        return tuple(laid)

    def _merits(self, axis: int, dim: Dim, length: Expr) -> tuple[bool, bool, bool, int]:
        return self._sizes[axis] in (1, length), dim.home == (self._rank, axis), (axis, dim.size) in self._homes, axis

    def _place(self, tensor: Tensor, walks: Walks, prefix: str) -> Node:
        """The node that holds these elements. It keeps its own stack, as a formula may have thousands of lines."""
        pending = [(tensor, walks, self._names.get(tensor, prefix), self._asked(tensor, walks))]
        while pending:
            current, own, self._prefix, operands = pending[-1]
            for operand, its in operands:
                if isinstance(operand, Tensor) and (operand, its) not in self._placed:
                    pending.append((operand, its, self._names.get(operand, self._prefix), self._asked(operand, its)))
                    break
            else:
                nodes = [self._placed[one, its] if isinstance(one, Tensor) else one for one, its in operands]
                self._placed[current, own] = self._write(current, own, nodes)
                self._parts[current] += 1
                pending.pop()
            if len(self._placed) > MAX_NODES or self._parts[current] > MAX_PARTS:
                raise TkError(f"it needs more than {MAX_NODES} nodes, or {MAX_PARTS} slices of one value; split it")
        return self._placed[tensor, walks]

    def _asked(self, tensor: Tensor, walks: Walks) -> list[tuple[Operand, Walks]]:
        """The elements of its operands that these come from."""
        if tensor.op == "View":
            return [(tensor.operands[0], _through(tensor, walks))]
        if tensor.op == "Cat":
            return [_piece(tensor, walks)]
        asked: list[tuple[Operand, Walks]] = []
        for operand in tensor.operands:
            dims = operand.dims if isinstance(operand, Tensor) else ()
            own = [
                Walk(None, length=dim.size) if dim.size == 1 or place in tensor.axes else walk
                for place, (dim, walk) in enumerate(zip(dims, walks[len(walks) - len(dims) :], strict=True))
            ]
            asked.append((operand, self._laid(dims, own) if tensor.axes else tuple(own)))
        return asked

    def _write(self, tensor: Tensor, walks: Walks, operands: Sequence[Node | int | float]) -> Node:
        op, shape = tensor.op, self._shape(walks)
        if op == "Input":
            return self._load(tensor, walks)
        if op == "Scalar":
            return self._cast(operands[0], tensor.dtype)
        first = operands[0]
        if isinstance(first, Node) and op in ("View", "Cat", "Nop"):
            return first
        if isinstance(first, Node) and op == "Broadcast":
            return self._broadcast(first, shape, scalars_too=True)
        if op == "Cast":
            return self._cast(first, tensor.dtype, tensor.attrs)

        emitter, wide = self._emitters[op], tensor.common
        if wide.name in FLOATS:
            wide = FLOAT32 if "float32" in (emitter.dtypes or FLOATS) and op not in PREDICATES else wide
        else:  # A pass would widen it too, but would let it reach the next op without wrapping.
            wide = get_dtype(emitter.promote.get(wide.name, wide.name))
        inputs = [
            self._cast(one if isinstance(one, Node) else bool(one), one.dtype if isinstance(one, Node) else BOOL)
            if is_condition(op, index)
            else self._cast(one if wide.name in FLOATS else self._cast(one, tensor.common), wide)
            for index, one in enumerate(operands)
        ]
        if not tensor.axes:
            inputs = [self._broadcast(node, shape) for node in inputs]
        node = self._compute(op, wide if tensor.dtype == tensor.common else tensor.dtype, inputs, shape, tensor.attrs)
        return node if tensor.is_float else self._cast(node, tensor.dtype)

    def _load(self, tensor: Tensor, walks: Walks) -> Node:
        name = self._names[tensor]
        if not tensor.dims:
            self.inputs[name] = [name]
            return self._add(Node(name, "ScalarData", tensor.dtype))
        nodes = self.inputs.setdefault(name, [self._add(Node(f"{name}.gm", "Data", tensor.dtype)).name])
        label = _label(name, tensor.shape, walks)
        nodes.append(f"{label}.{len(nodes)}" if label in nodes else label)  # The same elements, along other axes.
        return self._add(self._in_memory(Node(nodes[-1], "Load", tensor.dtype, (nodes[0],)), tensor.shape, walks))

    def _cast(self, value: Node | int | float, dtype: DType, attrs: Mapping[str, object] | None = None) -> Node:
        if not isinstance(value, Node):
            number = value if math.isfinite(value) else str(value)  # JSON has no inf.
            return self._compute("Scalar", dtype, (), (), {"value": number})
        if value.dtype == dtype and not attrs:
            return value
        return self._compute("Cast", dtype, [value], value.repeats or self._shape(()), attrs or {})

    def _broadcast(self, node: Node, shape: Shape, scalars_too: bool = False) -> Node:
        if node.repeats == shape or (node.name in self._scalars and not scalars_too):
            return node
        return self._compute("Broadcast", node.dtype, [node], shape, {})

    def _compute(
        self, op: str, dtype: DType, inputs: Sequence[Node], shape: Shape, attrs: Mapping[str, object]
    ) -> Node:
        """What is written twice is computed once."""
        names = tuple(node.name for node in inputs)
        key = (op, dtype, names, shape, repr(attrs))
        if key not in self._known:
            node = Node(f"{self._prefix}.{op.lower()}{len(self._known)}", op, dtype, names, attrs=attrs)
            self._known[key] = self._add(node if op == "Scalar" else self._shaped(node, shape))
        return self._known[key]

    def _add(self, node: Node) -> Node:
        if node.op not in ("Data", "Broadcast") and self._scalars.issuperset(node.inputs):
            self._scalars.add(node.name)
        return self._nodes.setdefault(node.name, node)

    def _shape(self, walks: Walks) -> Shape:
        counts = {walk.axis: walk.length for walk in walks}
        return tuple(counts.get(axis, _ONE) for axis in range(self._rank))

    def _shaped(self, node: Node, shape: Shape) -> Node:
        return replace(node, axis=self._axes, repeats=shape, strides=_row_strides(shape), vectorized_axis=self._axes)

    def _in_memory(self, node: Node, shape: Shape, walks: Walks) -> Node:
        """A Load or a Store, with its place in global memory and in the unified buffer."""

        def place(strides: Shape) -> tuple[str, Shape]:
            pairs = list(zip(walks, strides, strict=True))
            steps = {walk.axis: stride * walk.step for walk, stride in pairs}
            offset = sum((walk.start * stride for walk, stride in pairs), _ZERO)
            return str(offset), tuple(steps.get(axis, _ZERO) for axis in range(self._rank))

        offset, strides = place(_row_strides(shape))
        ub_offset, ub_strides = place(_row_strides(shape, node.dtype if self._pad_rows else None))
        attrs = {} if _is_whole(shape, walks) else {"offset": offset, "ub_offset": ub_offset}
        node = self._shaped(node, self._shape(walks))
        return replace(node, strides=strides, vectorized_strides=ub_strides, attrs=attrs)


@lru_cache(maxsize=256)  # Most nodes have the same few shapes.
def _row_strides(shape: Shape, padded_for: DType | None = None) -> Shape:
    """Row by row. With a dtype, each row is padded to 32 bytes."""
    strides, stride = [], _ONE
    for index, extent in enumerate(reversed(shape)):
        strides.append(_ZERO if extent == 1 else stride)
        stride *= extent.align(BLOCK_BYTES // padded_for.size) if padded_for and index == 0 and extent != 1 else extent
    return tuple(reversed(strides))


def _all_behind(tensors: Sequence[Tensor]) -> Iterator[Tensor]:
    seen, pending = set(tensors), list(tensors)
    while pending:
        yield (tensor := pending.pop())
        new = {one for one in tensor.operands if isinstance(one, Tensor)} - seen
        seen |= new
        pending += new


def _through(view: Tensor, walks: Walks) -> Walks:
    asked = []
    for axis, start, step in view.axis_views:
        walk = Walk(None) if axis is None else walks[axis]
        asked.append(walk._replace(start=start + walk.start * step, step=1 if walk.axis is None else walk.step * step))
    return tuple(asked)


def _piece(joined: Tensor, walks: Walks) -> tuple[Tensor, Walks]:
    (axis,) = joined.axes
    walk = walks[axis]
    for piece in joined.operands:
        assert isinstance(piece, Tensor)
        after = piece.shape[axis] - walk.start - (walk.length - 1) * walk.step - 1
        if _is_never_negative(walk.start) and _is_never_negative(after):
            return piece, (*walks[:axis], walk, *walks[axis + 1 :])
        walk = walk._replace(start=walk.start - piece.shape[axis])
    raise TkError("a reduction, a slice or another cat() runs across the parts of a cat(); apply it to each part")


def _is_whole(shape: Shape, walks: Walks) -> bool:
    return all(walk.start == 0 and walk.length == size for walk, size in zip(walks, shape, strict=True))


def _label(name: str, shape: Shape, walks: Walks) -> str:
    def part(size: Expr, walk: Walk) -> str:
        stop = walk.start + walk.length * walk.step
        bounds = f"{'' if walk.start == 0 else walk.start}:{'' if stop == size or stop - walk.start == size else stop}"
        return bounds if walk.step == 1 else f"{bounds}:{walk.step}"

    return name if _is_whole(shape, walks) else f"{name}[{', '.join(map(part, shape, walks))}]"


def _gaps(one: Walk, other: Walk) -> Iterator[Expr]:
    """The two share no element if one of these is not negative."""
    period = math.gcd(*(walk.step for walk in (one, other) if walk.length != 1))
    shift = dict((other.start - one.start).terms)
    if period and shift.pop((), 0) % period and not any(factor % period for factor in shift.values()):
        yield _ZERO  # Their elements alternate, as those of 0::2 and 1::2 do.
    for first, second in ((one, other), (other, one)):
        yield second.start - first.start - (first.length - 1) * first.step - 1


def _is_never_negative(size: Expr) -> bool:
    return all(factor >= 0 for factor in size.terms.values())
