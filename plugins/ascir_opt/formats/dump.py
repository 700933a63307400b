"""Autofuse's text dump, `ascgraph_*.txt`. Its VIEW 2 holds the whole graph, so only that is read and written."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ascir_opt.formats import textproto
from ascir_opt.formats.attrs import decode_attr, encode_attr
from ascir_opt.formats.outputs import group_outputs, output_name
from toolkit import TkError, did_you_mean, located
from toolkit.ir import AXIS_TYPES, Axis, Expr, Graph, Node, Schedule, get_dtype

_HEADING = "VIEW 2: Graph Structure"
_END = "End of Dump"

_SIZE = re.compile(r"(.+?): (.+)")
_AXIS = re.compile(r"(.+?)\(-?\d+\) +: (\w+), size:(.+?)(?:, from: (\{.*\}))?")
_NODE = re.compile(r"\[ *\d+\] +(.*\S) +: ascir\.ops\.(\w+)")
_OUTPUT = re.compile(r"\.y(?:\[\d+\])?: (\S+)")
_FIELD = re.compile(r"\.([\w.]+) = ?(.*)")
_INPUT = re.compile(r"(.+)\.y(?:\[(\d{1,6})\])?")
_MAX_LINE = 1 << 20


def is_dump(text: str) -> bool:
    return bool(re.search(rf"^[ \t]*(Graph: |{_HEADING})", text, re.MULTILINE))


def graph_name(text: str) -> str:
    """The name of a dump's graph, found without parsing it; empty if there is none."""
    found = re.search(r"^[ \t]*Graph: (.*)", text, re.MULTILINE)
    return found[1].strip() if found else ""


def parse_dump(text: str, shown: str) -> Graph:
    lines = text.rstrip().split("\n")
    bare = [line.strip() for line in lines]
    if _HEADING not in bare:
        raise TkError(
            f"{shown}:{len(lines)}: the dump has no {_HEADING!r}, so it is cut short or in the older layout"
            " of debug_str; give a whole ascgraph_*.txt file"
        )
    start = bare.index(_HEADING) + 1
    if _END not in bare[start:]:
        raise TkError(f"{shown}:{len(lines)}: the dump stops before {_END!r}, so it is cut short; dump it again")
    if _HEADING in bare[start:]:
        raise TkError(f"{shown}:{bare.index(_HEADING, start) + 1}: a second dump starts here; give each its own file")

    reader = _DumpReader()
    for number, line in enumerate(lines[start:], start + 1):
        if line.lstrip().startswith(("VIEW ", _END)):
            break
        with located(f"{shown}:{number}"):
            reader.read(line)
    with located(shown):
        return reader.graph()


@dataclass
class _Op:
    name: str
    op: str
    inputs: tuple[str, ...] = ()
    attrs: dict[str, object] = field(default_factory=dict)
    schedule: Schedule = field(default_factory=Schedule)
    outputs: list[dict[str, Any]] = field(default_factory=list)
    """The tensor fields of each output."""


class _DumpReader:
    def __init__(self) -> None:
        self._name = ""
        self._section = ""
        self._sizes: list[str] = []
        self._axes: list[Axis] = []
        self._ops: list[_Op] = []
        self._output_indent = 0

    def read(self, line: str) -> None:
        text = line.strip()
        if len(text) > _MAX_LINE:
            raise TkError(f"the line is longer than the limit of {_MAX_LINE} characters")
        if not text.strip("-="):
            return
        if text in ("Sizes:", "Axis:", "Nodes:"):
            self._section = text
        elif not self._section and text.startswith("Graph: "):
            self._name = text.removeprefix("Graph: ").strip()
        elif self._section == "Sizes:":
            size = _match(_SIZE, text, "a size such as 's0: VAR'")
            if size[2] == "VAR":
                self._sizes.append(size[1])
        elif self._section == "Axis:":
            name, kind, extent, sources = _match(_AXIS, text, "an axis such as 'z0(0) : ORIGINAL, size:s0'").groups()
            if kind not in AXIS_TYPES:
                raise TkError(f"unknown axis type {kind!r:.80}; {did_you_mean(kind, AXIS_TYPES)}")
            self._axes.append(Axis(name, Expr.parse(extent), kind, _items(sources or "{}")))
        elif self._ops and text.startswith("."):
            self._read_field(self._ops[-1], text, len(line.expandtabs()) - len(line.expandtabs().lstrip()))
        elif self._section == "Nodes:":
            name, op = _match(_NODE, text, "a node such as '[0] x : ascir.ops.Data'").groups()
            self._ops.append(_Op(name, op))

    def graph(self) -> Graph:
        if self._section != "Nodes:" or not self._name:
            raise TkError("VIEW 2 lacks its line 'Graph: NAME' or 'Nodes:'; dump it again")
        if bare := next((op for op in self._ops if not op.outputs), None):
            raise TkError(f"node {bare.name!r} has no line '.y: DTYPE'; dump it again")
        nodes = tuple(
            Node(output_name(op.name, index), op.op, inputs=op.inputs, attrs=op.attrs, schedule=op.schedule, **tensor)
            for op in self._ops
            for index, tensor in enumerate(op.outputs)
        )
        return Graph(self._name, nodes, tuple(self._axes), tuple(self._sizes))

    def _read_field(self, op: _Op, text: str, indent: int) -> None:
        """Lines that we do not know are passed over: the layout has changed before."""
        if output := _OUTPUT.fullmatch(text):
            op.outputs.append({"dtype": get_dtype(output[1])})
            self._output_indent = indent
            return
        key, value = found.groups() if (found := _FIELD.fullmatch(text)) else ("", "")
        tensor = op.outputs[-1] if op.outputs else None
        if tensor and key == "axis" and (indent > self._output_indent or not indent):
            tensor[key] = _items(value)
        elif tensor and key in ("repeats", "strides"):
            tensor[key] = tuple(map(Expr.parse, _items(value)))
        elif tensor and key == "vectorized":
            pairs = [item.partition(":") for item in _items(value)]
            tensor["vectorized_axis"] = tuple(axis for axis, _, _ in pairs)
            tensor["vectorized_strides"] = tuple(Expr.parse(stride) for _, _, stride in pairs if stride)
        elif key == "x":
            sources = (_match(_INPUT, item, "an input such as 'load0.y'") for item in _items(value))
            op.inputs = tuple(output_name(source[1], int(source[2] or 0)) for source in sources)
        elif key == "axis":
            op.schedule = replace(op.schedule, axis=_items(value))
        elif key == "loop_axis":
            op.schedule = replace(op.schedule, loop_axis=value)
        elif key == "exec_condition":
            op.schedule = replace(op.schedule, exec_condition=value)
        elif key.startswith("ir_attr."):
            op.attrs[key.removeprefix("ir_attr.")] = _attr(value)


def _attr(text: str) -> object:
    try:
        return decode_attr(textproto.parse(text))
    except TkError:
        return text  # No pass reads attributes, so an odd one is no reason to refuse the graph.


def _match(pattern: re.Pattern[str], text: str, wanted: str) -> re.Match[str]:
    found = pattern.fullmatch(text)
    if not found:
        raise TkError(f"expected {wanted}, found {text!r:.80}")
    return found


def _items(text: str) -> tuple[str, ...]:
    """The items of a bracketed list, less empty ones. A comma within further brackets is part of its item."""
    if text[:1] + text[-1:] not in ("{}", "()"):
        raise TkError(f"expected a list in brackets, found {text!r:.80}")
    items: list[list[str]] = []
    depth = 0
    for piece in text[1:-1].split(","):
        if depth <= 0:
            items.append([])
        items[-1].append(piece)
        depth += piece.count("(") - piece.count(")")
    return tuple(item for pieces in items if (item := ",".join(pieces).strip()))


def format_dump(graph: Graph) -> str:
    """VIEW 2 in a dump's frame, so that it can be compared with one and read back."""
    axes = {axis for node in graph.nodes for axis in node.axis} | {axis.name for axis in graph.axes}
    for name in (*graph.by_name, *sorted(axes)):
        if re.search(r"[,\n]|^\s|\s$", name) or name.count("(") != name.count(")") or (name in axes and ":" in name):
            raise TkError(f"a text dump cannot hold the name {name!r:.80} in its lists; rename it, or write JSON")
    double, single, title = "=" * 80, "-" * 80, f"Graph: {graph.name}"
    head = [double, title, double, "", single, _HEADING, single, title]
    return "\n".join([*head, *_structure(graph), "", double, _END, double, ""])


def _structure(graph: Graph) -> Iterator[str]:
    yield "Sizes:"
    yield from (f"  {size}: VAR" for size in graph.sizes)
    yield from ("", "Axis:")
    for index, axis in enumerate(graph.axes):
        sources = f", from: {_braced(axis.sources)}" if axis.sources else ""
        yield f"  {axis.name}({index}) : {axis.type}, size:{axis.size}{sources}"
    yield from ("", "Nodes:")
    groups = group_outputs(graph)
    ports = {node.name: f".y[{k}]" if len(group) > 1 else ".y" for group in groups for k, node in enumerate(group)}
    sources_of = {node.name: group[0].name + ports[node.name] for group in groups for node in group}
    for index, group in enumerate(groups):
        op = group[0]
        yield f"  [{index}] {op.name} : ascir.ops.{op.op}"
        yield from _fields(
            8,
            axis=_braced(op.schedule.axis),
            loop_axis=op.schedule.loop_axis,
            exec_condition=op.schedule.exec_condition,
            **{f"ir_attr.{json.dumps(k)[1:-1]}": textproto.format_line(encode_attr(v)) for k, v in op.attrs.items()},
            x=_braced(sources_of[name] for name in op.inputs),
        )
        for node in group:
            strides = [*node.vectorized_strides, *[""] * len(node.vectorized_axis)]
            yield f"        {ports[node.name]}: {node.dtype.dump_name}"
            yield from _fields(
                12,
                axis=_braced(node.axis),
                repeats=_braced(node.repeats, "()"),
                strides=_braced(node.strides, "()"),
                vectorized=_braced(f"{a}:{s}" for a, s in zip(node.vectorized_axis, strides, strict=False)),
            )


def _fields(indent: int, **values: str) -> list[str]:
    return [f"{' ' * indent}.{key} = {value}" for key, value in values.items() if value]


def _braced(items: Iterable[object], brackets: str = "{}") -> str:
    inner = ", ".join(map(str, items))
    return inner and f"{brackets[0]}{inner}{brackets[1]}"
