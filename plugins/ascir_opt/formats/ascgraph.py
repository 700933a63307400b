"""`AscGraphDef` in protobuf text: the one form in which Autofuse takes a tiled graph back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

from ascir_opt.formats import textproto
from ascir_opt.formats.attrs import decode_attr, encode_attr
from ascir_opt.formats.outputs import group_outputs, output_name
from ascir_opt.formats.textproto import Fields, LineError, Message
from ascir_opt.passes.repacking import SUFFIXES
from toolkit import TkError
from toolkit.ir import AXIS_TYPES, DTYPES, Axis, DType, Expr, Graph, Kind, Node, Schedule, get_dtype

_DTYPE_OF = {dtype.number: dtype for dtype in DTYPES}
_CONDITIONS = {0: "", 1: "cache_block_split_fused_brc_axis"}
_NONE = -1


def parse_ascgraphs(text: str, shown: str) -> list[Graph]:
    """The graph of an `AscGraphDef`, or each one embedded in a serialised fused graph."""
    try:
        top = textproto.parse(text if re.search("asc_?(node|graph)", text) else "")
        if top.has("asc_node") or top.has("asc_graph_attr"):
            return [_read_graph(top)]
        graphs = [_read_embedded(attr) for op in top.children("op") for attr in op.children("attr") if _embeds(attr)]
    except LineError as error:
        raise TkError(f"{shown}:{error}") from None
    if not graphs:
        raise TkError(f"{shown} holds no graph; give tk's JSON, an ascgraph_*.txt dump or an AscGraphDef")
    return graphs


def _embeds(attr: Message) -> bool:
    return attr.text("key") == "ascgraph"


def _read_embedded(attr: Message) -> Graph:
    try:
        return _read_graph(textproto.parse(attr.child("value").text("s")))
    except LineError as error:
        raise attr.error(f"in the attribute ascgraph, line {error}") from None


def _read_graph(top: Message) -> Graph:
    header, ops = top.child("asc_graph_attr"), top.children("asc_node")
    if not top.has("graph_name"):
        raise (ops or [top])[-1].error("no graph_name follows the nodes, so the file is cut short; write it again")
    names = {axis.integer("id"): axis.text("name") for axis in header.children("axis")}
    axes = tuple(_read_axis(axis, names) for axis in header.children("axis"))
    nodes = tuple(node for op in ops for node in _read_op(op, names))
    sizes = tuple(size for size in header.texts("size_var") if size.replace(":", "_").isidentifier())
    try:
        return Graph(top.text("graph_name"), nodes, axes, sizes)
    except TkError as error:
        raise top.error(str(error)) from None


def _read_axis(axis: Message, names: Mapping[int, str]) -> Axis:
    kind = axis.integer("axis_type")
    if kind not in range(len(AXIS_TYPES)):
        raise axis.error(f"unknown axis_type {kind}; expected 0 to {len(AXIS_TYPES) - 1}")
    size = (_expressions(axis, "size") or (Expr(0),))[-1]
    return Axis(axis.text("name"), size, AXIS_TYPES[kind], _axis_names(axis, "from", names))


def _read_op(op: Message, names: Mapping[int, str]) -> Iterator[Node]:
    attr, sources = op.child("attr"), op.children("input_src")
    inputs = tuple(output_name(name, s.integer("src_out_index")) for s in sources if (name := s.text("src_node_name")))
    name, kind = attr.text("name"), op.child("ir_def").text("type") or attr.text("type")
    if kind in SUFFIXES and kind != attr.text("type") and inputs:
        name = inputs[0] + SUFFIXES[kind]  # Autofuse copies `attr`, name and all, from the node that it follows.
    if not (name and kind and op.has("outputs")):
        raise op.error(f"the node {name!r:.80} needs attr.name, attr.type and outputs")

    loops = attr.child("sched")
    condition = loops.integer("exec_condition")
    schedule = Schedule(
        _axis_names(loops, "axis", names),
        names.get(loops.integer("loop_axis"), "") if loops.has("axis") else "",
        _CONDITIONS.get(condition, str(condition)),
    )
    attrs = {item.text("key"): decode_attr(item.child("value")) for item in attr.child("ir_attr_def").children("attr")}
    for index, output in enumerate(op.children("outputs")):
        tensor = output.child("attr")
        yield Node(
            output_name(name, index),
            kind,
            _dtype(tensor),
            inputs,
            axis=_axis_names(tensor, "axis_ids", names),
            repeats=_expressions(tensor, "repeats"),
            strides=_expressions(tensor, "strides"),
            vectorized_axis=_axis_names(tensor, "vectorized_axis", names),
            vectorized_strides=_expressions(tensor, "vectorized_strides"),
            attrs=attrs,
            schedule=schedule,
        )


def _dtype(tensor: Message) -> DType:
    word = tensor.text("dtype")
    try:
        return get_dtype(word) if word[:1].isalpha() else _DTYPE_OF[tensor.integer("dtype")]
    except (KeyError, TkError):
        known = ", ".join(f"{dtype.number} ({dtype})" for dtype in DTYPES)
        raise tensor.error(f"unknown dtype {word!r:.40}; expected one of {known}") from None


def _axis_names(message: Message, key: str, names: Mapping[int, str]) -> tuple[str, ...]:
    return tuple(names.get(number, f"axis{number}") for number in message.integers(key))


def _expressions(message: Message, key: str) -> tuple[Expr, ...]:
    texts = message.texts(key)
    try:
        return tuple(Expr.parse(str(text)) for text in texts)
    except TkError as error:
        raise message.error(f"{key}: {error}") from None


def format_ascgraph(graph: Graph, *, respell: bool = True) -> str:
    """Buffers are left unallocated. Autofuse refuses a size that it would spell otherwise, hence `respell`."""
    return textproto.format_message(_Writer(graph, respell).graph())


class _Writer:
    def __init__(self, graph: Graph, respell: bool) -> None:
        self._graph = graph
        self._respell = respell
        self._ids = {axis.name: index for index, axis in enumerate(graph.axes)}
        self._groups = group_outputs(graph)
        self._sources = {
            node.name: _set(src_node_name=group[0].name, src_out_index=index)
            for group in self._groups
            for index, node in enumerate(group)
        }

    def graph(self) -> Fields:
        graph = self._graph
        header = _set(tiling_key=_NONE, axis=list(map(self._axis, graph.axes)), type=1, size_var=list(graph.sizes))
        return {"asc_graph_attr": header, "asc_node": list(map(self._op, self._groups)), "graph_name": graph.name}

    def _axis(self, axis: Axis) -> Fields:
        split = axis.type.endswith(("_IN", "_OUT"))
        halves = (
            self._ids[other.name]
            for other in self._graph.axes
            if split and other.sources == axis.sources and other.type != axis.type and other.type[:4] == axis.type[:4]
        )
        return _set(
            id=self._ids[axis.name],
            name=axis.name,
            axis_type=AXIS_TYPES.index(axis.type),
            size=self._texts([axis.size]),
            align="1" if axis.sources else "-1",
            **{"from": self._numbers(axis.sources)},
            split_pair_other_id=next(halves, _NONE),
            allow_unaligned_tail=True,
        )

    def _op(self, outputs: list[Node]) -> Fields:
        node = outputs[0]
        loops = node.schedule
        conditions = {word: number for number, word in _CONDITIONS.items()}
        condition = loops.exec_condition
        sched = _set(
            axis=self._numbers(loops.axis or node.axis),
            loop_axis=self._ids.get(loops.loop_axis, _NONE),
            exec_condition=int(condition) if condition.isdecimal() else conditions.get(condition),
        )
        attrs = [{"key": key, "value": encode_attr(value)} for key, value in node.attrs.items()]
        return _set(
            input_src=[self._sources[name] for name in node.inputs],
            outputs=[{"attr": self._tensor(output)} for output in outputs],
            attr=_set(name=node.name, type=node.op, sched=sched, api=_api(node), ir_attr_def=_set(attr=attrs)),
            ir_def=_signature(node, len(outputs)),
        )

    def _tensor(self, node: Node) -> Fields:
        return _set(
            dtype=node.dtype.number,
            axis_ids=self._numbers(node.axis),
            repeats=self._texts(node.repeats),
            strides=self._texts(node.strides),
            vectorized_axis=self._numbers(node.vectorized_axis),
            vectorized_strides=self._texts(node.vectorized_strides),
            mem={"tensor_id": _NONE},
            que=dict.fromkeys(("id", "depth", "buf_num"), _NONE),
            buf={"id": _NONE},
            opt=dict.fromkeys(("reuse_id", "ref_tensor", "merge_scope"), _NONE),
        )

    def _numbers(self, axes: tuple[str, ...]) -> list[int]:
        if missing := [axis for axis in axes if axis not in self._ids]:
            raise TkError(f'an AscGraphDef numbers its axes, but {missing[0]!r:.80} is not declared; add it to "axes"')
        return [self._ids[axis] for axis in axes]

    def _texts(self, sizes: Iterable[Expr]) -> list[str]:
        return [str(size.spelt() if self._respell else size) for size in sizes]


def _api(node: Node) -> Fields:
    """The kind of call, and the unit that runs it: 2 moves data, 5 is the vector unit."""
    if node.kind is Kind.BUFFER:
        return {"compute_type": node.kind.value}
    return _set(type=1, compute_type=node.kind.value, unit=2 if node.kind in (Kind.LOAD, Kind.STORE) else 5)


def _signature(node: Node, outputs: int) -> Fields:
    """The op's ports. A port of type 0 takes one tensor, and one of type 2 any number."""
    count = len(node.inputs)
    ports = ["x"] if count == 1 or node.kind is Kind.CONCAT else [f"x{n + 1}" for n in range(count)]
    return _set(
        input_names=ports,
        output_names="y",
        input_ir_type=[2] if node.kind is Kind.CONCAT else [0] * count,
        output_ir_type=[2 if outputs > 1 else 0],
        type=node.op,
        input_nums=[count] if node.kind is Kind.CONCAT else [1] * count,
        output_nums=outputs,
    )


def _set(**fields: object) -> Fields:
    """Protobuf leaves out a field that is zero or empty."""
    return {key: value for key, value in fields.items() if value}
