"""The tensors of a formula, with their own shapes and dtypes. They become nodes only when an output needs them."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from micro_codegen.cpp.api import ALL_FLOATS, BOOL, FLOAT32, FLOATS, FP8, finite_range, integer_range
from micro_codegen.cpp.text import to_number
from micro_codegen.lowering.builder import Emitter, find_emitter
from micro_codegen.ops import BUILTIN
from micro_codegen.ops.logic import PREDICATES
from toolkit import TkError, located
from toolkit.ir import DType, Expr, Node, get_dtype

Shape = tuple[Expr, ...]
Attrs = Mapping[str, object]

INT32, INT64 = get_dtype("int32"), get_dtype("int64")
MAX_RANK = 32
NO_ATTRS: Attrs = {}
_CONDITION = {"Where": 0, "Select": 0, "MaskedFill": 1}


class Dim(NamedTuple):
    size: Expr
    pieces: Shape = ()
    """The sizes that cat() joined along it."""
    home: tuple[int, int] = (0, 0)
    """The rank of the tensor with most axes that it comes from, and its place there."""


class AxisView(NamedTuple):
    """How a view walks one axis of its operand."""

    axis: int | None
    """The view's own axis, or None if it stays on one element."""
    start: Expr = Expr(0)
    step: int = 1


ONE = Dim(Expr(1))


@dataclass(frozen=True, eq=False, repr=False)
class Tensor:
    op: str
    """An op of the graph, or Input, View or Cat."""
    dtype: DType
    """A 16-bit float may be held in float32 until it is compared, cast or stored."""
    dims: tuple[Dim, ...]
    operands: tuple[Operand, ...] = ()
    attrs: Attrs = field(default_factory=dict)
    common: DType = BOOL
    """What the operands of an elementwise op are promoted to."""
    axes: tuple[int, ...] = ()
    """Those that it reduces or joins."""
    axis_views: tuple[AxisView, ...] = ()
    base: Tensor | None = None
    """The tensor whose memory it would share in PyTorch."""

    def __post_init__(self) -> None:
        if (rank := len(self.dims)) > MAX_RANK:
            raise TkError(f"a tensor has {rank} axes, above the limit of {MAX_RANK}; merge some")
        dims = (dim if dim.home[0] >= rank else dim._replace(home=(rank, axis)) for axis, dim in enumerate(self.dims))
        object.__setattr__(self, "dims", tuple(dims))

    @property
    def shape(self) -> Shape:
        return tuple(dim.size for dim in self.dims)

    @property
    def is_float(self) -> bool:
        return self.dtype.name in ALL_FLOATS

    def axis(self, given: object, rank: int | None = None) -> int:
        """Counted from the first. It must be one of `rank` axes, by default its own."""
        rank = len(self.dims) if rank is None else rank
        if type(given) is not int or not -rank <= given < rank:
            raise TkError(f"cannot take axis={given!r:.40} of a tensor with {len(self.dims)} axes; choose one it has")
        return given % rank


Number = int | float
Operand = Tensor | int | float


def apply(op: str | Emitter, *operands: Operand, dtype: DType | None = None, attrs: Attrs = NO_ATTRS) -> Tensor:
    """An elementwise op. Its operands are promoted to `dtype`, by default as `promoted` says."""
    emitter = checked(op, len(operands), attrs)
    op = emitter.op
    conditions = [is_condition(op, index) for index in range(len(operands))]
    numbers = [one for one, is_one in zip(operands, conditions, strict=True) if not is_one]
    refuse_fp8(operands)
    common = result = suited(dtype or promoted(numbers), emitter)
    if op in PREDICATES:
        result = BOOL
        if numbers and common.name in FLOATS:  # Round both, or x == 0.1 would never hold in float16.
            operands = tuple(cast(one, common) for one in operands)
    elif op.endswith(("ToInt", "2Int")):
        result = INT32
    for number in numbers:
        if not isinstance(number, Tensor):
            to_number(number, FLOAT32 if common.name in FLOATS else common)
    return Tensor(op, result, broadcast(operands), operands, attrs, common)


def reduction(op: str, x: Tensor, axes: Collection[int]) -> Tensor:
    """The reduced axes stay, with one element."""
    refuse_fp8([x])
    dtype = INT32 if op == "Sum" and not x.is_float and x.dtype.size < 4 else suited(x.dtype, BUILTIN[op])
    if not (axes := tuple(axis for axis in sorted(axes) if x.shape[axis] != 1)):
        return x if dtype == x.dtype else cast(x, dtype)
    dims = tuple(ONE if axis in axes else dim for axis, dim in enumerate(x.dims))
    return Tensor(op, dtype, dims, (x,), common=dtype, axes=axes)


def cast(x: Operand, dtype: DType, attrs: Attrs = NO_ATTRS) -> Tensor:
    checked("Cast", 1, attrs)
    if not isinstance(x, Tensor):
        if dtype.name not in ALL_FLOATS:
            return Tensor("Scalar", dtype, (), (to_number(x, dtype),))
        if dtype.name in FLOATS and not attrs and not finite_range(dtype)[1] < abs(to_number(x, FLOAT32)) < math.inf:
            return Tensor("Scalar", dtype, (), (x,))
        x = Tensor("Scalar", FLOAT32, (), (x,))
    if dtype.name == "float8_e4m3fn" and x.dtype != dtype and "saturate" not in attrs:
        # PyTorch saturates and keeps NaN. The instruction does one or the other.
        x = apply("ClipByValue", cast(x, FLOAT32), *finite_range(dtype))
    return Tensor("Cast", dtype, x.dims, (x,), attrs, base=(x.base or x) if dtype == x.dtype else None)


def held_as(x: Tensor, dtype: DType) -> Tensor:
    """A float that was computed in float32, as one of `dtype` that is not rounded yet."""
    return Tensor("Nop", dtype, x.dims, (x,))


def spread(x: Tensor, dims: Sequence[Dim]) -> Tensor:
    """Broadcast to `dims`, which the caller has checked."""
    return Tensor("Broadcast", x.dtype, tuple(dims), (x,))


def checked(op: str | Emitter, operands: int, attrs: Attrs) -> Emitter:
    name = op if isinstance(op, str) else op.op
    with located(f"{name.lower()}()"):
        for key, value in attrs.items():
            if not isinstance(value, (int, float, str)):
                raise TkError(f"{key} must be a number or a word; to pass a tensor, leave out `{key}=`")
        emitters = BUILTIN if isinstance(op, str) else {name: op}
        return find_emitter(Node(name, name, FLOAT32, attrs=attrs), emitters, operands)


def is_condition(op: str, index: int) -> bool:
    """Whether this operand only counts as zero or not, and so keeps its dtype."""
    return op.startswith("Logical") or index == _CONDITION.get(op)


def refuse_fp8(operands: Sequence[Operand]) -> None:
    for one in operands:
        if isinstance(one, Tensor) and one.dtype.name in FP8:
            raise TkError(f"there is no arithmetic on {one.dtype}; cast it first, as in x.float()")


def bracketed(shape: Shape) -> str:
    return f"[{', '.join(map(str, shape))}]"


def broadcast(operands: Sequence[Operand]) -> tuple[Dim, ...]:
    tensors = [one for one in operands if isinstance(one, Tensor)]
    rank = max((len(tensor.dims) for tensor in tensors), default=0)
    dims = [ONE] * rank
    for tensor in tensors:
        for axis, dim in enumerate(tensor.dims, rank - len(tensor.dims)):
            if dims[axis].size == 1:
                dims[axis] = dim
            elif dim.size == dims[axis].size:
                home = max(dims[axis].home, dim.home, key=lambda home: home[0])
                dims[axis] = Dim(dim.size, max(dims[axis].pieces, dim.pieces, key=len), home)
            elif dim.size != 1:
                raise TkError(_why_they_do_not_broadcast(tensors))
    return tuple(dims)


def _why_they_do_not_broadcast(tensors: Sequence[Tensor]) -> str:
    shapes = " and ".join(dict.fromkeys(bracketed(tensor.shape) for tensor in tensors if tensor.dims))
    fix = "on each axis, counted from the last, make the sizes the same, or one of them 1"
    if "Floor(" in shapes or "Ceiling(" in shapes:
        fix = "to split an axis evenly, declare its size as a product, such as 2 * half"
    elif len({len(tensor.dims) for tensor in tensors if tensor.dims}) > 1:
        fix += "; keepdim=True keeps a reduced axis, and [:, None] adds one"
    return f"the shapes {shapes} do not broadcast; {fix}"


def promoted(operands: Sequence[Operand], whole: DType = INT32) -> DType:
    """bool, then integers, then floats. Within one of these, a tensor decides before a scalar or a number does.

    Where a whole number decides, it counts as `whole`.
    """

    def priority(operand: Operand) -> tuple[int, int]:
        if isinstance(operand, Tensor):
            return (operand.dtype != BOOL) + operand.is_float, 1 + bool(operand.dims)
        return (not isinstance(operand, bool)) + isinstance(operand, float), 0

    highest = max(map(priority, operands), default=(0, 0))
    dtypes = {one.dtype for one in operands if isinstance(one, Tensor) and priority(one) == highest}
    if len(dtypes) == 1:
        return dtypes.pop()
    if not dtypes or highest[0] == 2:
        return (BOOL, whole, FLOAT32)[highest[0]]
    least, most = min(integer_range(one)[0] for one in dtypes), max(integer_range(one)[1] for one in dtypes)
    for dtype in (*sorted(dtypes), *map(get_dtype, ("int16", "int32", "int64"))):
        if integer_range(dtype)[0] <= least and most <= integer_range(dtype)[1]:
            return dtype
    raise TkError(f"no dtype holds both {' and '.join(sorted(map(str, dtypes)))}; cast one, as in int64(x)")


def suited(dtype: DType, emitter: Emitter) -> DType:
    """A function such as exp needs a float, and arithmetic needs a number."""
    taken = list(map(get_dtype, emitter.dtypes))
    if dtype.name in FLOATS and emitter.op.startswith(("Bitwise", "Xor", "LShift", "RShift")):
        hint = "; a power is written x ** 2" if emitter.op.endswith("Xor") else "; cast it first"
        raise TkError(f"{emitter.op} is for integers and bool, not {dtype}{hint}")
    if not taken or dtype in taken:
        return dtype
    return INT32 if INT32 in taken and dtype == BOOL else FLOAT32 if FLOAT32 in taken else dtype
