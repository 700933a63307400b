"""The text dump and protobuf text."""

import random
import re
from contextlib import suppress
from dataclasses import replace

import pytest
from google.protobuf import descriptor_pb2, text_format

from ascir_opt import align, read_graphs
from ascir_opt.formats import textproto
from ascir_opt.formats.ascgraph import format_ascgraph, parse_ascgraphs
from ascir_opt.formats.attrs import decode_attr
from ascir_opt.formats.dump import format_dump, parse_dump
from tests.ascir_opt.graphs import Sketch, as_json, bias_add, optimise, random_graph, sizes, strides
from toolkit import TkError
from toolkit.ir import Schedule, parse_graph

DUMP = """\
Graph: relu_0_B0Y0
VIEW 1: Loop Execution
for %row in row_size { → }
--------
VIEW 2: Graph Structure
--------
Graph: relu_0_B0Y0
Sizes:
  n: VAR
  rows: 64

Axis:
  r(0)  : ORIGINAL, size:64
  c(1)  : ORIGINAL, size:Max(n, 2)
  rt(2) : TILE_IN, size:8, from: {r}

Nodes:
  [0] net/in.y : ascir.ops.Data
        .ir_attr.index = i: 3
        .ir_attr.value = s: "a, \\"b\\""
        .y: bf16
  [1] halves : ascir.ops.Split
        .axis = {r, c}
        .loop_axis = r
        .tmp_buf = {{id=0, size=64, life_cycle=-1}}
        .novelty = {?}
        .x = {, net/in.y.y}
        .y[0]: i1
            .axis = {rt, c}
            .repeats = (8, Max(n, 2))
            .strides = ((Rational(1 , 2) * n), 1)
            .vectorized = {rt:, c:}
            .mem = UB[tensor_id=1]
        .y[1]: DT_INT4
  [2] out : ascir.ops.Output
        .x = {halves.y[1]}
        .y: f32

--------
VIEW 3: Memory Layout
  [1] halves.y
========
End of Dump
"""

PROTO = """\
# Zero is left out: the first axis has id 0, and the dtype is float32.
asc_graph_attr { axis { name: "r" size: "8" align: 1 } axis { id: 7, name: 'c' size: "n" } size_var: "n" }
asc_node { outputs { attr {} } attr { name: "\\350\\276\\223" "in" type: "Data" } }
asc_node {
  input_src { src_node_name: "输in" }
  outputs { attr { dtype: 27 axis_ids: [0, 7] repeats: "8" repeats: "n" vectorized_axis: 7 } }
  attr { name: "load" type: "Load" sched { axis: 0 axis: 7 } api { compute_type: 8 } }
}
asc_node {
  input_src < src_node_name: "load" >
  outputs: { attr { dtype: 27 } }
  attr { name: "load" type: "Load" }
  ir_def { type: "RemovePad" }
}
graph_name: "g"
"""


def test_view_2_is_read():
    graph = parse_dump(DUMP, "d.txt")
    data, first, second, out = graph.nodes
    assert (graph.name, graph.sizes, graph.axes[2].sources) == ("relu_0_B0Y0", ("n",), ("r",))
    assert (data.name, data.dtype.name, data.attrs) == ("net/in.y", "bfloat16", {"index": 3, "value": 'a, "b"'})
    assert (first.inputs, first.axis, first.schedule) == (("net/in.y",), ("rt", "c"), Schedule(("r", "c"), "r"))
    assert (first.repeats, first.strides) == (sizes(8, "Max(n, 2)"), sizes("n / 2", 1))
    assert (first.vectorized_axis, first.vectorized_strides) == (("rt", "c"), ())
    assert (second.name, second.dtype.name, out.inputs) == ("halves:1", "int4", ("halves:1",))
    assert parse_dump(format_dump(graph), "again") == graph
    assert ".x = {halves.y[1]}" in format_dump(graph)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DUMP[: DUMP.index("  [2] out")], "d.txt:34: the dump stops before 'End of Dump'"),
        (DUMP[:40], "d.txt:2: the dump has no 'VIEW 2"),
        (DUMP + DUMP, "d.txt:48: a second dump"),
        (DUMP.replace("(8, Max", "(8 +, Max"), "d.txt:30: bad expression '8 +'"),
        (DUMP.replace("bf16", "f17"), "d.txt:21: unknown dtype 'f17'"),
        (DUMP.replace("{rt, c}", "{rt, c"), "d.txt:29: expected a list in brackets"),
        (DUMP.replace("TILE_IN", "TILE"), "d.txt:15: unknown axis type"),
        (DUMP.replace("halves.y[1]}", "halves.y[2]}"), "d.txt: node 'out' reads 'halves:2', which is no node"),
        (DUMP.replace("{, net/in.y.y}", "{out.y}"), "d.txt: nodes form a cycle"),
        (DUMP.replace("        .y: f32\n", ""), "d.txt: node 'out' has no line '.y: DTYPE'"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_dump_names_its_line_or_node(text, message):
    with pytest.raises(TkError, match=re.escape(message)):
        parse_dump(text, "d.txt")


def test_protobuf_text_is_read():
    (graph,) = parse_ascgraphs(PROTO, "g.textproto")
    data, load, remove_pad = graph.nodes
    assert (data.name, data.dtype.name) == ("输in", "float32")
    assert (load.axis, load.vectorized_axis, load.schedule.loop_axis) == (("r", "c"), ("c",), "r")
    assert (remove_pad.name, remove_pad.op) == ("load_remove_pad_0", "RemovePad")


def test_graphs_embedded_in_a_fused_graph_are_found():
    ops = [{"attr": [{"key": "other"}, {"key": "ascgraph", "value": {"s": PROTO}}]}, {"type": "Data"}]
    assert parse_ascgraphs(textproto.format_message({"op": ops * 2}), "f") == parse_ascgraphs(PROTO, "g") * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PROTO[: PROTO.index("graph_name")], "g:9: no graph_name follows the nodes"),
        (PROTO[: PROTO.index("  ir_def")], "g:13: expected 'name: value' or 'name {' or '}', found the end"),
        (PROTO.replace("dtype: 27 axis", "dtype: 99 axis"), "g:6: unknown dtype '99'"),
        (PROTO.replace('"n" vec', '"n n" vec'), "g:6: repeats: bad expression"),
        (PROTO.replace("id: 7", "id: seven"), "g:2: id must be a whole number"),
        (PROTO.replace('"g"', '"g'), "g:15: expected 'name: value' or 'name {', found 'graph_name: \"g'"),
        ("asc_node {" * 10_000, "g:1: messages nest deeper than the limit of 64"),
        ("Dear reader", "g holds no graph"),
    ],
    ids=lambda value: value[:30],
)
def test_broken_protobuf_text_names_its_line(text, message):
    with pytest.raises(TkError, match=re.escape(message)):
        parse_ascgraphs(text, "g")


def test_protobuf_text_has_autofuses_spelling_and_no_zeros():
    text = format_ascgraph(bias_add("2*n", dtype="float32"))
    assert 'repeats: "(2 * n)"' in text
    assert "dtype" not in text
    assert 'repeats: "2*n"' in format_ascgraph(bias_add("2*n"), respell=False)


@pytest.mark.parametrize("seed", range(20))
def test_every_format_reads_back_what_it_wrote(seed):
    for graph in optimise(random_graph(seed)).candidates:
        attrs = {"index": 0, "scale": 0.5, "on": False, "value": '引号"\\\n', "perm": [1, 0]}
        loops = Schedule(("z0",), "z0", "cache_block_split_fused_brc_axis")
        nodes = (replace(node, attrs=attrs, schedule=loops, concat_small_tail=False) for node in graph.nodes)
        graph = replace(graph, nodes=tuple(nodes))
        assert parse_dump(format_dump(graph), "") == graph
        assert parse_ascgraphs(format_ascgraph(graph), "") == [graph]
        assert parse_graph(as_json(graph), "") == graph


def test_what_a_format_cannot_hold_is_refused():
    k = Sketch("t", 5)
    with pytest.raises(TkError, match="cannot hold the name 'a,b"):
        format_dump(k.store(k.load("a,b")))
    with pytest.raises(TkError, match="'z0' is not declared"):
        format_ascgraph(replace(bias_add(), axes=()))


@pytest.mark.parametrize("write", [as_json, format_dump, format_ascgraph])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, write, encoding):
    graph = align(bias_add(name="偏置 add"))
    (tmp_path / "图").write_bytes(write(graph).replace("\n", "\r\n").encode(encoding))
    (read,) = read_graphs(tmp_path / "图")
    assert (read.name, strides(read)) == (graph.name, strides(graph))


def test_a_python_dump_is_never_run(tmp_path):
    (tmp_path / "py_code_k.py").write_text('graph = ascir.HintGraph("k")\n')
    with pytest.raises(TkError, match="is a Python dump"):
        read_graphs(tmp_path / "py_code_k.py")


def mutate(text, rng):
    pieces = re.findall(r"\w+|\s+|.", text)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(pieces))
        odd = rng.choice(["", "0", "-1", "9" * 30, "{", "}", "(", '"', "\\", "\n", ",", ":", "²", "\0", "null", "[]"])
        pieces[at : at + rng.choice([1, 1, 1, 8])] = [rng.choice([odd, rng.choice(pieces)])]
    return "".join(pieces)


@pytest.mark.parametrize("parse", [parse_dump, parse_ascgraphs])
def test_mutated_files_raise_only_tk_errors(parse):
    rng, accepted = random.Random(0), 0
    for _ in range(600):
        with suppress(TkError):
            accepted += bool(parse(mutate(DUMP if parse is parse_dump else PROTO, rng), "f"))
    assert 0 < accepted < 600


@pytest.mark.parametrize(
    "text",
    [
        "negative_int_value: -010 identifier_value: '\\U0001F600 \\u52a0 \\x41\\101'",
        "negative_int_value # why\n : # 'quoted'\n 0x1F; identifier_value: 'a' # 'b'\n \"#c\"",
        "negative_int_value: 0, name # its name\n < name_part: 'mem' is_extension: false >",
    ],
)
def test_hand_written_text_reads_as_protobuf_reads_it(text):
    theirs, ours = text_format.Parse(text, descriptor_pb2.UninterpretedOption()), textproto.parse(text)
    assert ours.integer("negative_int_value") == theirs.negative_int_value
    assert ours.text("identifier_value") == theirs.identifier_value
    assert [name.text("name_part") for name in ours.children("name")] == [name.name_part for name in theirs.name]


def test_no_field_is_dropped_and_floats_may_have_a_suffix():
    assert textproto.parse("mem { id: 1 }").child("mem").integer("id") == 1
    assert decode_attr(textproto.parse("list { f: [1.5f, -inf] }")) == [1.5, float("-inf")]
