"""A fused kernel's graph, after Autofuse's ASCIR. All counts are in elements."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from toolkit.errors import TkError, did_you_mean
from toolkit.ir.dtypes import DType
from toolkit.ir.expr import Expr
from toolkit.ir.ops import OPS, Kind

MAX_NODES = 200_000

AXIS_TYPES = ("ORIGINAL", "BLOCK_OUT", "BLOCK_IN", "TILE_OUT", "TILE_IN", "MERGED")
"""In the order of their serialised numbers."""

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Axis:
    name: str
    size: Expr
    type: str = "ORIGINAL"
    sources: tuple[str, ...] = ()
    """The axes that it was split or merged from; `from` in JSON."""


@dataclass(frozen=True, slots=True)
class Schedule:
    """Where a node stands in the loop nest. Autofuse needs it back; tk only carries it."""

    axis: tuple[str, ...] = ()
    loop_axis: str = ""
    exec_condition: str = ""


@dataclass(frozen=True, slots=True)
class Node:
    """An op and its one output tensor. The tensor's fields may disagree in length; passes must check."""

    name: str
    op: str
    dtype: DType
    inputs: tuple[str, ...] = ()
    """Producers, in operand order."""
    axis: tuple[str, ...] = ()
    repeats: tuple[Expr, ...] = ()
    strides: tuple[Expr, ...] = ()
    vectorized_axis: tuple[str, ...] = ()
    vectorized_strides: tuple[Expr, ...] = ()
    concat_small_tail: bool = False
    attrs: Mapping[str, object] = field(default_factory=dict)
    """JSON values that belong to the op, such as a Scalar's `value`."""
    schedule: Schedule = Schedule()

    @property
    def kind(self) -> Kind:
        return OPS.get(self.op, Kind.UNKNOWN)


@dataclass(frozen=True)
class Graph:
    """Names are unique, every input exists and there is no cycle. Node order matters to passes."""

    name: str
    nodes: tuple[Node, ...]
    axes: tuple[Axis, ...] = ()
    sizes: tuple[str, ...] = ()
    source: object = field(default=None, compare=False, repr=False, kw_only=True)
    """What a reader made it from, for that reader's own checks. No file format holds it."""

    def __post_init__(self) -> None:
        if len(self.nodes) > MAX_NODES:
            raise TkError(f"the graph has {len(self.nodes)} nodes, above the limit of {MAX_NODES}")
        for name in (self.name, *self.by_name):
            if not name or _CONTROL_CHARACTER.search(name):
                raise TkError(f"the name {name!r:.80} is empty or holds a control character; choose another")
        for noun, names in (("nodes", [n.name for n in self.nodes]), ("axes", [a.name for a in self.axes])):
            if len(set(names)) < len(names):
                raise TkError(f"two {noun} are named {Counter(names).most_common(1)[0][0]!r}; rename one")
        for node in self.nodes:
            for name in node.inputs:
                if name not in self.by_name:
                    hint = did_you_mean(name, list(self.by_name)[:1000])
                    raise TkError(f"node {node.name!r} reads {name!r}, which is no node; {hint}")
        self.in_dependency_order()

    @cached_property
    def by_name(self) -> Mapping[str, Node]:
        return {node.name: node for node in self.nodes}

    @cached_property
    def consumers(self) -> Mapping[str, list[Node]]:
        """For each node, one entry an outgoing edge, in node order."""
        consumers: dict[str, list[Node]] = {node.name: [] for node in self.nodes}
        for node in self.nodes:
            for name in node.inputs:
                consumers[name].append(node)
        return consumers

    def in_dependency_order(self) -> tuple[Node, ...]:
        """The nodes with producers first; the same order, if it already is so."""
        return self._dependency_order

    @cached_property
    def _dependency_order(self) -> tuple[Node, ...]:
        done: dict[str, Node] = {}
        for start in self.nodes:
            if all(name in done for name in start.inputs):
                done[start.name] = start
                continue
            path = {start.name: iter(start.inputs)}
            while path:
                name, inputs = next(reversed(path.items()))
                producer = next((other for other in inputs if other not in done), None)
                if producer is None:
                    done[path.popitem()[0]] = self.by_name[name]
                elif producer in path:
                    cycle = list(path)[list(path).index(producer) :]
                    raise TkError(f"nodes form a cycle: {' <- '.join([*cycle[:20], producer])}; remove an input")
                else:
                    path[producer] = iter(self.by_name[producer].inputs)
        return tuple(done.values())
