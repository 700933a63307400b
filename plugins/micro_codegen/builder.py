"""What an emitter is, and what it writes with."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from micro_codegen.api import BOOL, MICRO, REG, UINT8, register_dtype
from micro_codegen.casts import cast_chain, cast_trait, is_view
from micro_codegen.cpp import literal
from micro_codegen.program import Program, Value, ValueKind
from toolkit import TkError, did_you_mean, plural
from toolkit.ir import DType, Kind, Node

_NOT_ELEMENTWISE = (Kind.REDUCE, Kind.TRANSPOSE, Kind.CONCAT, Kind.GATHER, Kind.SPLIT, Kind.CUBE, Kind.LOAD)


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
    reference: Callable[..., Any] | None = None
    """`reference(node, *arrays)` is the op in numpy, for verification. Floats come as float64."""
    tolerance: float = 0.0
    """The relative and absolute error allowed in outputs that depend on this op."""


class Builder:
    """Adds statements to a function. It chooses their registers, their masks and their loop."""

    def __init__(self, program: Program, emitters: Mapping[str, Emitter]) -> None:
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
        self, name: str, *operands: Value, dtype: DType | None = None, kind: ValueKind = "vector", masked: bool = True
    ) -> Value:
        """Write `name(result, operands..., mask)`. The result has `dtype`, or that of the first operand.

        `name` is in `AscendC::MicroAPI` unless it starts with `AscendC::`, and may have template arguments.
        """
        axes = frozenset[int]().union(*(operand._axes for operand in operands))
        result = self._program.allocate(dtype or operands[0].dtype, kind, axes)
        mask = [self._program.mask_for(axes)] if masked else []
        arguments = ", ".join(map(str, (result, *operands, *mask)))
        text = f"{'' if name.startswith('AscendC::') else MICRO}{name}({arguments});\n"
        self._program.add(self._node, lambda _: text, axes, [*(o._name for o in operands), *mask], result._name)
        return result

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

    def cast(self, value: Value, dtype: DType | str) -> Value:
        """Convert as C does, through as many casts as it takes."""
        dtype = register_dtype(dtype)
        if value.dtype == dtype:
            return value
        if value.kind == "mask" or dtype == BOOL:
            return replace(self.condition(value), dtype=dtype)
        value = self.vector(value)
        if value.dtype == BOOL:
            value = replace(value, dtype=UINT8, _is_view=True)
        for step in cast_chain(value.dtype, dtype):
            if is_view(value.dtype, step):
                value = replace(value, dtype=step, _is_view=True)
            else:
                trait = self.define(*cast_trait(value.dtype, step))
                value = self.call(f"Cast<{step.c_name}, {value.dtype.c_name}, {trait}>", value, dtype=step)
        return value

    def _apply(self, node: Node, operands: list[Value]) -> Value:
        emitter = find_emitter(node, self._emitters)
        if len(operands) != emitter.operands:
            raise TkError(f"{node.op} takes {plural(emitter.operands, 'input')}, not {len(operands)}")
        dtypes = list(dict.fromkeys(operand.dtype for operand in operands))
        if emitter.dtypes and len(dtypes) > 1:
            raise TkError(f"its inputs are {' and '.join(map(str, dtypes))}; cast them to one dtype")
        if emitter.dtypes and dtypes and dtypes[0] not in map(register_dtype, emitter.dtypes):
            raise TkError(f"there is no {node.op} for {dtypes[0]}; cast to one of {', '.join(emitter.dtypes)}")
        return emitter.emit(self, node, *operands)


def find_emitter(node: Node, emitters: Mapping[str, Emitter]) -> Emitter:
    if node.op in emitters:
        return emitters[node.op]
    if node.kind in _NOT_ELEMENTWISE:
        twin = {"Max": "Maximum", "Min": "Minimum"}.get(node.op)
        hint = f", or write {twin} to compare two inputs" if twin else ""
        raise TkError(f"a vector function is elementwise, and {node.op} is not; split the graph at this node{hint}")
    hint = f" ({did_you_mean(node.op, emitters)})" if node.kind is Kind.UNKNOWN else ""
    raise TkError(
        f"there is no emitter for this op{hint}; "
        "write it with those that `tk codegen vector --list-ops` shows, or add one with the hook tk_vector_emitters"
    )


def _exactly(number: int, dtype: DType) -> Value:
    return Value(dtype, "scalar", f"static_cast<{dtype.c_name}>({number})")
