"""Write the nodes of a formula's graph, with numpy's broadcasting and PyTorch's promotion.

16-bit floats are widened to float32 by the first op that reads them, and are rounded once, when they are stored.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from micro_codegen.cpp.api import BLOCK_BYTES, BOOL, FLOAT32, FLOATS, integer_range
from micro_codegen.cpp.text import to_number
from micro_codegen.lowering.builder import Emitter, Reduction, find_emitter
from micro_codegen.ops.logic import PREDICATES
from toolkit import TkError, located
from toolkit.ir import Axis, DType, Expr, Graph, Node, get_dtype

Shape = tuple[Expr, ...]

_ONE = Expr(1)
_NO_ATTRS: Mapping[str, object] = {}
_INT32 = get_dtype("int32")
_CONDITION = {"Where": 0, "Select": 0, "MaskedFill": 1}
"""The operand that keeps its own dtype."""


@dataclass(frozen=True)
class Tensor:
    node: Node
    dtype: DType
    """What it is stored as, unless the formula says otherwise. Its node may be wider."""
    shape: Shape
    """Empty for a scalar; else with an extent on every axis of the graph."""
    rank: int
    """How many of those, from the last, the formula gives it. `axis=0` is the first of them."""


Operand = Tensor | int | float


class Part(NamedTuple):
    """A slice of a tensor: where it starts on each axis, its steps and its extents."""

    starts: Shape
    steps: tuple[int, ...]
    shape: Shape


class GraphWriter:
    def __init__(self, rank: int, pad_rows: bool, emitters: Mapping[str, Emitter]) -> None:
        self.rank = rank
        self.emitters = emitters
        self.prefix = ""
        """Of the names of new nodes."""
        self._pad_rows = pad_rows
        self._axes = tuple(f"axis{index}" for index in range(rank))
        self._nodes: dict[str, Node] = {}
        self._known: dict[object, Node] = {}
        self._parameters: dict[str, list[str]] = {}
        self._shape: Shape = (_ONE,) * rank

    def full(self, shape: Shape) -> Shape:
        return (_ONE,) * (self.rank - len(shape)) + shape

    def load(self, name: str, label: str, dtype: DType, shape: Shape, part: Part | None) -> Tensor:
        """The input `name`, or a part of it. The Load is called `label`."""
        if not shape:
            self._parameters[name] = [name]
            return Tensor(self._add(Node(name, "ScalarData", dtype)), dtype, (), 0)
        data = self._add(Node(f"{name}.gm", "Data", dtype))
        load = self._add(self._placed(Node(label, "Load", dtype, (data.name,)), shape, part))
        self._parameters.setdefault(name, [data.name]).append(label)
        return Tensor(load, dtype, load.repeats, len(shape))

    def store(self, name: str, label: str, value: Operand, dtype: DType, shape: Shape, part: Part | None) -> None:
        wanted = part.shape if part else self.full(shape)
        tensor = self.cast(value, dtype)
        if broadcast([tensor.shape, wanted]) != wanted:
            raise TkError(f"{label} has the shape {bracketed(wanted)}, and its value has {bracketed(tensor.shape)}")
        if name in self._parameters:
            raise TkError(f"{name} is an input too; give the output a name of its own")
        source = self._broadcast(tensor, wanted, scalars_too=True)
        self._add(self._placed(Node(label, "Store", dtype, (source.name,)), shape, part))
        output = self._nodes.pop(f"{name}.gm", Node(f"{name}.gm", "Output", dtype))
        self._add(replace(output, inputs=(*output.inputs, label)))

    def op(
        self, op: str, *operands: Operand, axes: Sequence[int] = (), attrs: Mapping[str, object] = _NO_ATTRS
    ) -> Tensor:
        """Apply an op of the graph. A reduction needs `axes`."""
        emitter = self._emitter(op, len(operands), attrs)
        own = [op.startswith("Logical") or index == _CONDITION.get(op) for index in range(len(operands))]
        dtype = _suited(promoted([one for one, keeps in zip(operands, own, strict=True) if not keeps]), emitter)
        wide = FLOAT32 if dtype.name in FLOATS and "float32" in (emitter.dtypes or FLOATS) else dtype
        tensors = [
            one
            if keeps and isinstance(one, Tensor)
            else self.cast(bool(one) if keeps else one, BOOL if keeps else wide)
            for one, keeps in zip(operands, own, strict=True)
        ]
        shape = broadcast([tensor.shape for tensor in tensors])
        inputs = [self._broadcast(tensor, shape) for tensor in tensors]
        if isinstance(emitter, Reduction) and op != "Softmax":
            if all(self.full(shape)[axis] == 1 for axis in axes):
                return replace(tensors[0], dtype=dtype)
            shape = tuple(_ONE if axis in axes else extent for axis, extent in enumerate(shape))
        if op in PREDICATES:
            dtype = wide = BOOL
        elif op.endswith(("ToInt", "2Int")):
            dtype = wide = _INT32
        return Tensor(
            self._compute(op, wide, inputs, shape, attrs), dtype, shape, max([0, *(one.rank for one in tensors)])
        )

    def cast(self, value: Operand, dtype: DType, attrs: Mapping[str, object] = _NO_ATTRS) -> Tensor:
        if not isinstance(value, Tensor):
            number = to_number(value, dtype)
            constant = {"value": value if math.isfinite(number) else str(number)}  # JSON has no inf.
            return Tensor(self._compute("Scalar", dtype, (), (), constant), dtype, (), 0)
        if value.node.dtype == dtype and not attrs:
            return replace(value, dtype=dtype)
        self._emitter("Cast", 1, attrs)
        return replace(value, node=self._compute("Cast", dtype, [value.node], value.shape, attrs), dtype=dtype)

    def graph(self, name: str, order: Sequence[str]) -> Graph:
        """Inputs come first and in `order`, which is then that of the function's parameters."""
        first = [node for parameter in order for node in self._parameters.get(parameter, ())]
        nodes = {node: self._nodes[node] for node in [*first, *self._nodes]}
        for _, *loads in self._parameters.values():
            if len(loads) > 1:  # If one of them is the whole input, it too must say that it shares the tensor.
                nodes |= {load: replace(nodes[load], attrs={"ub_offset": "0", **nodes[load].attrs}) for load in loads}
        sizes = [size for node in nodes.values() for size in (*node.repeats, *node.strides)]
        symbols = dict.fromkeys(symbol for size in (*self._shape, *sizes) for symbol in sorted(size.symbols))
        return Graph(name, tuple(nodes.values()), tuple(map(Axis, self._axes, self._shape)), tuple(symbols))

    def _emitter(self, op: str, operands: int, attrs: Mapping[str, object]) -> Emitter:
        with located(f"{op.lower()}()"):
            for key, value in attrs.items():
                if not isinstance(value, (int, float, str)):
                    raise TkError(f"{key} must be a number or a word; to pass a tensor, leave out `{key}=`")
            return find_emitter(Node(op, op, FLOAT32, attrs=attrs), self.emitters, operands)

    def _add(self, node: Node) -> Node:
        return self._nodes.setdefault(node.name, node)

    def _compute(
        self, op: str, dtype: DType, inputs: Sequence[Node], shape: Shape, attrs: Mapping[str, object]
    ) -> Node:
        """What is written twice is computed once."""
        names = tuple(node.name for node in inputs)
        key = (op, dtype, names, shape, repr(attrs))
        if key not in self._known:
            node = Node(f"{self.prefix}.{op.lower()}{len(self._known)}", op, dtype, names, attrs=attrs)
            self._known[key] = self._add(node if op == "Scalar" else self._shaped(node, self.full(shape)))
        return self._known[key]

    def _broadcast(self, tensor: Tensor, shape: Shape, scalars_too: bool = False) -> Node:
        if tensor.shape == shape or not (tensor.shape or scalars_too):
            return tensor.node
        return self._compute("Broadcast", tensor.node.dtype, [tensor.node], shape, {})

    def _shaped(self, node: Node, shape: Shape) -> Node:
        return replace(node, axis=self._axes, repeats=shape, strides=_strides(shape, 1), vectorized_axis=self._axes)

    def _placed(self, node: Node, shape: Shape, part: Part | None) -> Node:
        """A Load or a Store, with its place in global memory and in the unified buffer."""
        shape = self.full(shape)
        dense, padded = _strides(shape, 1), _strides(shape, BLOCK_BYTES // node.dtype.size if self._pad_rows else 1)
        self._shape = broadcast([self._shape, part.shape if part else shape])
        if part is None:
            return replace(self._shaped(node, shape), vectorized_strides=padded)

        def walk(strides: Shape) -> tuple[str, Shape]:
            offset = sum((start * stride for start, stride in zip(part.starts, strides, strict=True)), Expr(0))
            steps = zip(strides, part.steps, part.shape, strict=True)
            return str(offset), tuple(stride * (step if extent != 1 else 0) for stride, step, extent in steps)

        (offset, strides), (ub_offset, ub_strides) = walk(dense), walk(padded)
        attrs = {"offset": offset, "ub_offset": ub_offset}
        return replace(self._shaped(node, part.shape), strides=strides, vectorized_strides=ub_strides, attrs=attrs)


def bracketed(shape: Shape) -> str:
    return f"[{', '.join(map(str, shape))}]"


def broadcast(shapes: Sequence[Shape]) -> Shape:
    """The shape that holds all of `shapes`, which are of one rank or empty."""
    result: Shape = ()
    for shape in filter(None, shapes):
        pairs = list(zip(result or shape, shape, strict=True))
        if any(a != b and 1 not in (a, b) for a, b in pairs):
            both = f"{bracketed(result)} and {bracketed(shape)}"
            fix = "on each axis, counted from the last, make the sizes the same, or one of them 1"
            if "Floor(" in both or "Ceiling(" in both:
                fix = "to split an axis evenly, declare its size as a product, such as 2 * half"
            raise TkError(f"the shapes {both} do not broadcast; {fix}")
        result = tuple(b if a == 1 else a for a, b in pairs)
    return result


def promoted(operands: Sequence[Operand]) -> DType:
    """bool, then integers, then floats. Within one of these, a tensor decides before a scalar or a number does."""

    def priority(operand: Operand) -> tuple[int, int]:
        if isinstance(operand, Tensor):
            return (operand.dtype != BOOL) + (operand.dtype.name in FLOATS), 1 + bool(operand.shape)
        return (not isinstance(operand, bool)) + isinstance(operand, float), 0

    highest = max(map(priority, operands), default=(0, 0))
    dtypes = {one.dtype for one in operands if isinstance(one, Tensor) and priority(one) == highest}
    if len(dtypes) == 1:
        return dtypes.pop()
    if not dtypes or highest[0] == 2:
        return (BOOL, _INT32, FLOAT32)[highest[0]]
    least, most = min(integer_range(one)[0] for one in dtypes), max(integer_range(one)[1] for one in dtypes)
    for dtype in (*sorted(dtypes), *map(get_dtype, ("int16", "int32", "int64"))):
        if integer_range(dtype)[0] <= least and most <= integer_range(dtype)[1]:
            return dtype
    raise TkError(f"no dtype holds both {' and '.join(sorted(map(str, dtypes)))}; cast one, as in int64(x)")


def _suited(dtype: DType, emitter: Emitter) -> DType:
    """A count or a sum needs room, and a function such as exp needs a float."""
    if emitter.op == "Sum" and dtype.name not in FLOATS and dtype.size < 4:
        return _INT32
    taken = list(map(get_dtype, emitter.dtypes))
    if dtype.name in FLOATS and emitter.op.startswith(("Bitwise", "Xor")):
        raise TkError(f"{emitter.op} is for integers and bool, not {dtype}; a power is written x ** 2")
    if not taken or dtype in taken:
        return dtype
    return _INT32 if _INT32 in taken and dtype == BOOL else FLOAT32 if FLOAT32 in taken else dtype


def _strides(shape: Shape, block: int) -> Shape:
    """Row by row, with each row padded to a multiple of `block` elements."""
    strides, stride = [], _ONE
    for index, extent in enumerate(reversed(shape)):
        strides.append(Expr(0) if extent == 1 else stride)
        stride *= extent.align(block) if index == 0 and block > 1 and extent != 1 else extent
    return tuple(reversed(strides))
