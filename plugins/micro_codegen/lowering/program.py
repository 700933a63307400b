"""A function's body before it has loops or registers: values, and the instructions that make them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from micro_codegen.lowering.tile import Buffer, Tile
from toolkit.ir import DType, Node

ValueKind = Literal["vector", "mask", "scalar"]
Axes = frozenset[int]


@dataclass(frozen=True)
class Value:
    """An operand. A mask stands for the numbers 1 and 0 of its `dtype`."""

    dtype: DType
    kind: ValueKind
    _source: Instruction | str
    """What makes it, or the text of a scalar."""

    @property
    def _axes(self) -> Axes:
        return Axes() if isinstance(self._source, str) else self._source.axes


@dataclass(eq=False)
class Instruction:
    node: Node
    dtype: DType
    axes: Axes
    """Those along which its result varies."""
    operands: tuple[Value, ...]
    kind: ValueKind = field(default="vector", kw_only=True)
    position: int = field(default=0, init=False)
    """In the program. It is greater than those of its operands."""
    sources: list[Instruction] = field(init=False)

    def __post_init__(self) -> None:
        self.sources = [operand._source for operand in self.operands if not isinstance(operand._source, str)]

    @property
    def result(self) -> Value:
        return Value(self.dtype, self.kind, self)


@dataclass(eq=False)
class ApiCall(Instruction):
    name: str
    masked: bool
    in_place: bool
    """Whether the first operand is the value that the result starts with."""


@dataclass(eq=False)
class LoadFrom(Instruction):
    buffer: Buffer


@dataclass(eq=False)
class StoreTo(Instruction):
    """A second operand holds the elements that lie between those of `buffer`."""

    buffer: Buffer


@dataclass(eq=False)
class Fold(Instruction):
    """Combines its first operand lane by lane, over loops of its own. It starts from the second."""

    name: str
    reduced: Axes


@dataclass(eq=False)
class Accumulate(Instruction):
    """One step of a Fold, inside its loops."""

    name: str
    register: str


class Scalar(NamedTuple):
    name: str
    node: Node
    literal: str | None
    """None for an argument of the call."""


_I = TypeVar("_I", bound=Instruction)


@dataclass
class Dataflow:
    tile: Tile
    instructions: list[Instruction] = field(default_factory=list)
    scalars: list[Scalar] = field(default_factory=list)
    counts: dict[str, Axes] = field(default_factory=dict)
    """Parameters that hold 1 over the number of elements along some axes."""
    definitions: dict[str, str] = field(default_factory=dict)
    """The constants at namespace scope, by name."""

    @property
    def vector_axis(self) -> int:
        return len(self.tile.axes) - 1

    def add(self, instruction: _I) -> _I:
        instruction.position = len(self.instructions)
        self.instructions.append(instruction)
        return instruction
