"""What an emitter is, and what it writes with."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from micro_codegen.cpp.api import ALL_FLOATS, BOOL, FLOAT32, FP8, MICRO, REG, UINT8, finite_range, register_dtype
from micro_codegen.cpp.text import literal
from micro_codegen.lowering.casts import can_saturate, cast_chain, cast_trait, check_round_mode, is_view
from micro_codegen.lowering.nodes import COPIES, check_attrs
from micro_codegen.lowering.program import ApiCall, Axes, Dataflow, Fold, Value, ValueKind
from toolkit import TkError, did_you_mean, plural
from toolkit.ir import DType, Kind, Node


@dataclass(frozen=True)
class Emitter:
    """How one op becomes calls of the register API."""

    op: str
    operands: int
    emit: Callable[..., Value]
    """`emit(builder, node, *operands)` returns the result."""
    _: KW_ONLY
    dtypes: tuple[str, ...] = ()
    """All operands must have the same one of these. If empty, `emit` does the checking."""
    promote: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Some of `dtypes`, each with a wider one. `emit` gets operands of that, and its result is cast back."""
    attrs: tuple[str, ...] | None = None
    """The attributes that a node may have. If None, `emit` does the checking."""
    reference: Callable[..., Any] | None = None
    """`reference(node, *arrays)` is the op in numpy, for verification. Floats come as float64."""
    tolerance: float = 0.0
    """The relative and absolute error allowed in outputs that depend on this op."""


class Reduction(Emitter):
    """The emitter of an op that reduces along the axes that its node's shape tells."""


class Builder:
    """Adds instructions to a function. Their registers, their masks and their loops are chosen later."""

    def __init__(self, program: Dataflow, emitters: Mapping[str, Emitter]) -> None:
        self._program = program
        self._emitters = emitters
        self._vectors: dict[Value, Value] = {}
        self._conditions: dict[Value, Value] = {}
        self._node: Node

    def op(self, op: str, *operands: Value | float, **attrs: object) -> Value:
        """Apply another op. Its result, and any plain number, has the dtype of the last value."""
        dtype = next((o.dtype for o in reversed(operands) if isinstance(o, Value)), self._node.dtype)
        values = [o if isinstance(o, Value) else self.constant(o, dtype) for o in operands]
        return self._apply(Node(self._node.name, op, dtype, attrs=attrs), values)

    def call(
        self,
        name: str,
        *operands: Value,
        dtype: DType | None = None,
        kind: ValueKind = "vector",
        masked: bool = True,
        initial: Value | None = None,
    ) -> Value:
        """Write `name(result, operands..., mask)`. The result has `dtype`, or that of the first operand.

        `name` is in `AscendC::MicroAPI` unless it starts with `AscendC::`, and may have template arguments.
        For a call that also reads its result, that starts as a copy of `initial`.
        """
        dtype = dtype or operands[0].dtype
        operands = (self.vector(initial), *operands) if initial else operands
        axes = Axes().union(*(operand._axes for operand in operands))
        name = name if name.startswith("AscendC::") else MICRO + name
        return self._program.add(
            ApiCall(self._node, dtype, axes, operands, name, masked, bool(initial), kind=kind)
        ).result

    def define(self, name: str, definition: str) -> str:
        """Put a constant before the function, once. Returns `name`."""
        if self._program.definitions.setdefault(name, definition) != definition:
            raise TkError(f"two emitters define {name} differently; rename one")
        return name

    def constant(self, number: object, dtype: DType | str) -> Value:
        dtype = register_dtype(dtype)
        return Value(dtype, "scalar", literal(number, dtype))

    def vector(self, value: Value) -> Value:
        """`value` in a data register."""
        if value.kind == "vector":
            return value
        if value not in self._vectors:
            self._vectors[value] = (
                self.call(f"{REG}Duplicate", _exactly(1, value.dtype), value, masked=False)
                if value.kind == "mask"
                else self.call("Duplicate", value)
            )
        return self._vectors[value]

    def condition(self, value: Value) -> Value:
        """A mask of the lanes in which `value` is not zero."""
        if value.kind == "mask":
            return value
        if value not in self._conditions:
            number = self.cast(self.vector(value), UINT8 if value.dtype == BOOL else value.dtype)
            name = f"{REG}CompareScalar<{number.dtype.c_name}, AscendC::CMPMODE::NE>"
            self._conditions[value] = self.call(name, number, _exactly(0, number.dtype), kind="mask")
        return self._conditions[value]

    def cast(self, value: Value, dtype: DType | str, *, round_mode: str | None = None, saturate: bool = False) -> Value:
        """Convert through as many casts as it takes; by default, as C does."""
        dtype = register_dtype(dtype)
        if round_mode is not None:
            check_round_mode(round_mode, value.dtype, dtype)
        is_from_fp8 = value.dtype.name in FP8 and (dtype == BOOL or (saturate and dtype == value.dtype))
        if is_from_fp8 or (value.kind == "mask" and dtype.name in FP8):  # These have no instruction for fp8.
            value = self.vector(self.cast(value, FLOAT32))
        if value.kind == "mask" or dtype == BOOL:
            return value if value.dtype == dtype else replace(self.condition(value), dtype=dtype)
        if value.dtype == BOOL:
            return self.cast(replace(self.vector(value), dtype=UINT8), dtype)
        for step in cast_chain(value.dtype, dtype):
            if saturate and value.dtype.name not in ALL_FLOATS and dtype.name not in ALL_FLOATS:
                return self.cast(self._clamp(value, dtype), dtype)  # The chains between integers wrap.
            if is_view(value.dtype, step):
                value = replace(self.vector(value), dtype=step)
                continue
            trait = self.define(*cast_trait(value.dtype, step, round_mode, saturate))
            saturate &= step != dtype or not can_saturate(value.dtype, step)
            value = self.call(f"Cast<{step.c_name}, {value.dtype.c_name}, {trait}>", self.vector(value), dtype=step)
        return self._clamp(value, dtype) if saturate else value

    def _clamp(self, value: Value, dtype: DType) -> Value:
        least, most = finite_range(dtype)
        lowest, highest = (-math.inf, math.inf) if value.dtype.name in ALL_FLOATS else finite_range(value.dtype)
        if lowest < least:
            value = self.op("Maximum", value, least)
        return self.op("Minimum", value, most) if highest > most else value

    def _reduce(self, call: str, reduce_type: str, identity: float, value: Value) -> Value:
        """Combine `value` along the axes that the node reduces, and give the result in every lane."""
        reduced = self._reduced_axes()
        if not reduced:
            return value
        operands = (self.vector(value), self.constant(identity, value.dtype))
        name = f"{MICRO}{call}<{value.dtype.c_name}, {MICRO}MaskMergeMode::MERGING>"  # ZEROING would wipe the tail.
        result = self._program.add(Fold(self._node, value.dtype, value._axes - reduced, operands, name, reduced)).result
        if self._program.vector_axis not in reduced:
            return result
        return self.call("Duplicate", self.call(f"Reduce<{MICRO}ReduceType::{reduce_type}>", result))

    def _inverse_count(self) -> Value:
        """1 over the number of elements that the node reduces."""
        reduced = self._reduced_axes()
        name = "inverse_count" + "".join(f"_{axis}" for axis in sorted(reduced))
        self._program.counts[name] = reduced
        return Value(FLOAT32, "scalar", name)

    def _reduced_axes(self) -> Axes:
        if self._node.name not in self._program.tile.reductions:
            raise TkError("an emitter cannot reduce, as its node names no axes; put the reduction in the graph")
        return Axes(self._program.tile.reductions[self._node.name])

    def _apply(self, node: Node, operands: list[Value]) -> Value:
        emitter = find_emitter(node, self._emitters, len(operands))
        dtypes = list(dict.fromkeys(operand.dtype for operand in operands))
        if node.op not in ("Cast", *COPIES) and (small := [one for one in (*dtypes, node.dtype) if one.name in FP8]):
            raise TkError(f"there is no {node.op} for {small[0]}; cast to float32 first")
        if emitter.dtypes and len(dtypes) > 1:
            raise TkError(f"its inputs are {' and '.join(map(str, dtypes))}; cast them to one dtype")
        if emitter.dtypes and dtypes and dtypes[0] not in map(register_dtype, emitter.dtypes):
            raise TkError(f"there is no {node.op} for {dtypes[0]}; cast to one of {', '.join(emitter.dtypes)}")
        if not (wide := dtypes and emitter.promote.get(dtypes[0].name)):
            return emitter.emit(self, node, *operands)
        result = emitter.emit(self, node, *(self.cast(operand, wide) for operand in operands))
        return (
            self.cast(result, dtypes[0]) if result.dtype == register_dtype(wide) and result.kind != "mask" else result
        )


def find_emitter(node: Node, emitters: Mapping[str, Emitter], operands: int) -> Emitter:
    """The emitter for `node`, which must suit its attributes and this many operands."""
    emitter = emitters.get(node.op)
    if emitter is None and node.kind in (Kind.ELEMENTWISE, Kind.UNKNOWN):
        hint = f" ({did_you_mean(node.op, emitters)})" if node.kind is Kind.UNKNOWN else ""
        raise TkError(
            f"there is no emitter for this op{hint}; "
            "write it with those that `tk codegen vector --list-ops` shows, or add one with the hook tk_vector_emitters"
        )
    if emitter is None:
        raise TkError(f"{node.op} cannot be in a vector function; split the graph at this node")
    if operands != emitter.operands:
        twin = {"Max": "Maximum", "Min": "Minimum"}.get(node.op) if operands == 2 else None
        hint = f"; write {twin} to compare two inputs" if twin else ""
        raise TkError(f"{node.op} takes {plural(emitter.operands, 'input')}, not {operands}{hint}")
    if emitter.attrs is not None:
        check_attrs(node, emitter.attrs)
    return emitter


def _exactly(number: int, dtype: DType) -> Value:
    return Value(dtype, "scalar", f"static_cast<{dtype.c_name}>({number})")
