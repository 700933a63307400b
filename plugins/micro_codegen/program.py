"""A function's body before it is text: values, and the statements that make and use them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from micro_codegen.api import MICRO
from micro_codegen.loops import caller_loops
from micro_codegen.memory import ALL_LANES
from micro_codegen.tile import Tile
from toolkit.ir import DType, Node

ValueKind = Literal["vector", "mask", "scalar"]


@dataclass(frozen=True)
class Value:
    """An operand. A mask stands for the numbers 1 and 0 of its `dtype`."""

    dtype: DType
    kind: ValueKind
    _name: str
    _axes: frozenset[int] = frozenset()
    """Those on which it varies."""
    _is_view: bool = False

    def __str__(self) -> str:
        return f"({MICRO}RegTensor<{self.dtype.c_name}>&){self._name}" if self._is_view else self._name


class Statement(NamedTuple):
    text: Callable[[DType], str]
    """Given the widest dtype of the function, which is known only at the end."""
    depth: int
    """How many loops surround it."""
    reads: tuple[str, ...]
    writes: str
    node: Node


class Scalar(NamedTuple):
    name: str
    node: Node
    literal: str | None
    """None for an argument of the call."""


@dataclass
class Program:
    tile: Tile
    statements: list[Statement] = field(default_factory=list)
    registers: list[Value] = field(default_factory=list)
    masks: list[Value] = field(default_factory=list)
    scalars: list[Scalar] = field(default_factory=list)
    definitions: dict[str, str] = field(default_factory=dict)
    """The constants at namespace scope, by name."""

    @property
    def widest(self) -> DType:
        return max((register.dtype for register in self.registers), key=lambda dtype: dtype.size)

    @property
    def depth(self) -> int:
        return len(self.tile.axes) - caller_loops(self.tile)

    @property
    def tail_mask(self) -> str:
        return f"preg_{self.depth - 1}"

    def allocate(self, dtype: DType, kind: ValueKind, axes: frozenset[int]) -> Value:
        pool, prefix = (self.masks, "mask_reg") if kind == "mask" else (self.registers, "vreg")
        pool.append(Value(dtype, kind, f"{prefix}_{len(pool)}", axes))
        return pool[-1]

    def add(
        self, node: Node, text: Callable[[DType], str], axes: frozenset[int], reads: Iterable[str], writes: str = ""
    ) -> None:
        """Place a statement in the outermost loop that it can be in. What it reads is never deeper."""
        depth = max(0, max(axes, default=-1) + 1 - caller_loops(self.tile))
        self.statements.append(Statement(text, depth, tuple(reads), writes, node))

    def mask_for(self, axes: frozenset[int]) -> str:
        return self.tail_mask if len(self.tile.axes) - 1 in axes else ALL_LANES

    def in_order(self) -> list[Statement]:
        return sorted(self.statements, key=lambda statement: statement.depth)
