"""A function's body as loops and statements, and the text of one instruction at its place among them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from micro_codegen.cpp.api import MICRO
from micro_codegen.lowering import memory
from micro_codegen.lowering.loops import is_aligned, takes_every_other
from micro_codegen.lowering.memory import ALL_LANES, FIRST_LANE
from micro_codegen.lowering.program import Accumulate, ApiCall, Fold, Instruction, LoadFrom, StoreTo, Value
from micro_codegen.lowering.tile import Buffer
from toolkit.ir import DType, Node


class Statement(NamedTuple):
    text: str
    node: Node
    reads: tuple[str, ...]
    writes: str = ""
    """A register that it is the first to write."""


@dataclass
class Loop:
    axis: int
    index: int
    """Of its axis, among those that the function walks."""
    counter: str
    number: int | None
    """Of a loop along the vector axis, which names its variables; else None."""
    body: list[Statement | Loop] = field(default_factory=list)

    @property
    def mask(self) -> str:
        """The lanes of this round that are in the row."""
        return f"preg_{self.number}"

    @property
    def count(self) -> str:
        """How many those are."""
        return f"count_{self.number}"


def walk(body: Sequence[Statement | Loop]) -> Iterator[Statement | Loop]:
    for item in body:
        yield item
        if isinstance(item, Loop):
            yield from walk(item.body)


@dataclass(frozen=True)
class Spot:
    """A place in the body: the loops around it by axis, and the registers that hold results there."""

    widest: DType
    vector_axis: int
    loops: Mapping[int, Loop]
    registers: dict[Instruction, str]

    def statement(self, instruction: Instruction) -> Statement:
        """Its operands, and its own result, must have their registers."""
        result = self.registers.get(instruction, "")
        if isinstance(instruction, Fold):
            start = f"{MICRO}Duplicate({result}, {self._operand(instruction.operands[1])}, {ALL_LANES});"
            return Statement(start, instruction.node, (ALL_LANES,), result)
        operands = [self._operand(operand) for operand in instruction.operands]
        mask = self.loops[self.vector_axis].mask if self.vector_axis in instruction.axes else ALL_LANES
        match instruction:
            case ApiCall(name=name, masked=masked, in_place=in_place):
                copy = f"{MICRO}Move({result}, {operands.pop(0)});\n" if in_place else ""
                uses = [mask] * masked
                text = f"{copy}{name}({', '.join([result, *operands, *uses])});"
            case Accumulate(name=name, register=total):
                text, uses = f"{name}({total}, {total}, {operands[0]}, {mask});", [total, mask]
            case LoadFrom(buffer=buffer):
                text, uses = self._load(buffer, result, varies=bool(instruction.axes))
            case StoreTo(buffer=buffer):
                text, uses = self._store(buffer, operands, varies=bool(instruction.axes))
        reads = (*(self.registers[source] for source in instruction.sources), *uses)
        return Statement(text, instruction.node, reads, result)

    def _operand(self, value: Value) -> str:
        source = value._source
        if isinstance(source, str):
            return source
        is_view = value.kind == "vector" and value.dtype != source.dtype
        return (
            f"({MICRO}RegTensor<{value.dtype.c_name}>&){self.registers[source]}" if is_view else self.registers[source]
        )

    def _load(self, buffer: Buffer, register: str, varies: bool) -> tuple[str, list[str]]:
        dtype, offset = buffer.node.dtype, self._offset(buffer)
        stride = 2 if takes_every_other(buffer) else 1
        if is_aligned(buffer) and stride == 1:
            text = memory.emit_load(dtype, self.widest, buffer.strides, register, buffer.name, offset)
        else:
            text = memory.emit_unaligned_load(dtype, self.widest, register, f"{buffer.name} + {offset}", stride)
        if not varies:  # The load brings element 0 and whatever lies behind it.
            return f"{text}{MICRO}Duplicate({register}, {register}, {ALL_LANES});", [ALL_LANES]
        return text, [ALL_LANES] if dtype.size == 8 and buffer.strides[-1] == 0 else []

    def _store(self, buffer: Buffer, registers: Sequence[str], varies: bool) -> tuple[str, list[str]]:
        dtype, offset, register = buffer.node.dtype, self._offset(buffer), registers[0]
        if len(registers) == 2 or not is_aligned(buffer):
            address, count = f"{buffer.name} + {offset}", self.loops[self.vector_axis].count if varies else "1"
            if len(registers) == 2:
                return memory.emit_interleaved_store(dtype, self.widest, registers, address, count), [count]
            return memory.emit_unaligned_store(dtype, self.widest, register, address, count), [count]
        mask = self.loops[self.vector_axis].mask if varies and buffer.strides[-1] != 0 else FIRST_LANE
        text = memory.emit_store(dtype, self.widest, buffer.strides, register, buffer.name, offset, mask)
        return text, [] if mask == FIRST_LANE and varies and dtype.size == 8 else [mask]

    def _offset(self, buffer: Buffer) -> str:
        terms = ["0"]
        for axis, loop in sorted(self.loops.items()):
            if (stride := buffer.strides[axis]) == 0:
                continue
            if axis == self.vector_axis:
                terms.append(f"{loop.counter} * ELEMENT_PER_VECTOR_LENGTH" + ("" if stride == 1 else f" * {stride}"))
            else:
                terms.append(loop.counter if stride == 1 else f"{loop.counter} * {buffer.name}_stride_{loop.index}")
        return " + ".join(terms)
