"""The built-in emitters. They use no more of the Builder than a plugin can."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from micro_codegen.api import BOOL, FLOAT32, INTEGERS, MICRO, NUMBERS, REGISTER_DTYPES, SIGNED, UINT8
from micro_codegen.builder import Builder, Emitter
from micro_codegen.program import Value
from toolkit import TkError
from toolkit.ir import Node

_REALS = ("float16", "float32")
_DIVISIBLE = (*(name for name in INTEGERS if not name.endswith("8")), *_REALS)
_BITS = ("bool", *INTEGERS)
_MIRRORED = {"Eq": "Eq", "Ne": "Ne", "Lt": "Gt", "Le": "Ge", "Gt": "Lt", "Ge": "Le"}


def _plain(call: str, builder: Builder, node: Node, *operands: Value) -> Value:
    return builder.call(call, *map(builder.vector, operands))


def _commutative(call: str, builder: Builder, node: Node, a: Value, b: Value) -> Value:
    if a.kind == "scalar":
        a, b = b, a
    if b.kind == "scalar" and (call, b.dtype.name) != ("Mul", "bfloat16"):
        return builder.call(f"{call}s", builder.vector(a), b)
    return _plain(call, builder, node, a, b)


def _divide(builder: Builder, node: Node, a: Value, b: Value) -> Value:
    if a.dtype != FLOAT32:
        return _plain("Div", builder, node, a, b)
    mode = "high_precision_div_mode"
    builder.define(mode, f"constexpr {MICRO}DivSpecificMode {mode} = {{\n    {MICRO}MaskMergeMode::ZEROING, true}};")
    return _plain(f"Div<float, &{mode}>", builder, node, a, b)


def slope_of(node: Node) -> object:
    slope = node.attrs.get("negative_slope", node.attrs.get("slope"))
    if slope is None:
        raise TkError('it has no slope; add one, as in "attrs": {"negative_slope": 0.01}')
    return slope


def _leaky_relu(builder: Builder, node: Node, x: Value) -> Value:
    return builder.call("LeakyRelu", builder.vector(x), builder.constant(slope_of(node), x.dtype))


def _compare(op: str, builder: Builder, node: Node, a: Value, b: Value) -> Value:
    if a.dtype == BOOL:
        a, b = builder.cast(a, UINT8), builder.cast(b, UINT8)
    if a.kind == "scalar":
        op, a, b = _MIRRORED[op], b, a
    call = "Compares" if b.kind == "scalar" else "Compare"
    a, b = builder.vector(a), b if b.kind == "scalar" else builder.vector(b)
    return builder.call(f"{call}<{a.dtype.c_name}, CMPMODE::{op.upper()}>", a, b, dtype=node.dtype, kind="mask")


def _logical(call: str, builder: Builder, node: Node, *operands: Value) -> Value:
    # The API's And and Or are bitwise, which is logical only for bool.
    if call != "Not" and node.dtype == BOOL and all(o.dtype == BOOL and o.kind == "vector" for o in operands):
        return builder.call(call, *operands)
    return builder.call(call, *map(builder.condition, operands), dtype=node.dtype, kind="mask")


def _bitwise_not(builder: Builder, node: Node, x: Value) -> Value:
    return builder.op("LogicalNot", x) if x.dtype == BOOL else _plain("Not", builder, node, x)


def _select(builder: Builder, node: Node, condition: Value, x: Value, y: Value) -> Value:
    if x.dtype != y.dtype:
        raise TkError(f"it chooses between {x.dtype} and {y.dtype}; cast them to one dtype")
    return builder.call("Select", builder.vector(x), builder.vector(y), builder.condition(condition), masked=False)


def _builtin() -> Iterator[Emitter]:
    for op in ("Abs", "Neg"):
        yield Emitter(op, 1, partial(_plain, op), dtypes=(*SIGNED, *_REALS))
    for op in ("Exp", "Ln", "Sqrt"):
        yield Emitter(op, 1, partial(_plain, op), dtypes=_REALS)
    yield Emitter("Relu", 1, partial(_plain, "Relu"), dtypes=("int32", "int64", *_REALS))
    yield Emitter("LeakyRelu", 1, _leaky_relu, dtypes=_REALS)

    for op, call in (("Add", "Add"), ("Maximum", "Max"), ("Minimum", "Min")):
        yield Emitter(op, 2, partial(_commutative, call), dtypes=NUMBERS)
    yield Emitter("Sub", 2, partial(_plain, "Sub"), dtypes=NUMBERS)
    yield Emitter("Mul", 2, partial(_commutative, "Mul"), dtypes=(*_DIVISIBLE, "bfloat16"))
    yield Emitter("Div", 2, _divide, dtypes=_DIVISIBLE)
    yield Emitter("TrueDiv", 2, _divide, dtypes=_REALS)

    for call in ("And", "Or", "Xor"):
        yield Emitter(f"Bitwise{call}", 2, partial(_plain, call), dtypes=_BITS)
    yield Emitter("BitwiseNot", 1, _bitwise_not, dtypes=(*_BITS, *_REALS))
    for call, operands in (("And", 2), ("Or", 2), ("Not", 1)):
        yield Emitter(f"Logical{call}", operands, partial(_logical, call))

    for op in _MIRRORED:
        yield Emitter(op, 2, partial(_compare, op), dtypes=REGISTER_DTYPES)
    for op in ("Where", "Select"):
        yield Emitter(op, 3, _select)

    yield Emitter("Cast", 1, lambda builder, node, x: builder.cast(x, node.dtype))
    # Loads fill every lane and scalars are duplicated on demand; a register has no padding.
    for op in ("Broadcast", "Pad", "RemovePad", "Nop"):
        yield Emitter(op, 1, lambda builder, node, x: x)


BUILTIN = {emitter.op: emitter for emitter in _builtin()}
