import json
import random
import re
from contextlib import suppress

import pytest

from toolkit import TkError
from toolkit.ir import OPS, Kind, find_dtype, find_op, graph_from_json, graph_to_json, parse_graph, read_graph

TEXT = """\
{"version": 1, "name": "copy", "sizes": ["n"],
 "axes": [{"name": "c", "type": "ORIGINAL", "size": "n"},
          {"name": "ct", "type": "TILE_IN", "size": "8", "from": ["c"]}],
 "nodes": [
  {"name": "x", "op": "Data", "dtype": "float16", "attrs": {"index": 0}},
  {"name": "load", "op": "Load", "dtype": "float16", "inputs": ["x"], "axis": ["ct"], "repeats": ["2*4"],
   "schedule": {"axis": ["ct"], "loop_axis": "ct"}}]}
"""


def test_json_is_written_back_as_it_was_read():
    assert graph_to_json(parse_graph(TEXT, "g.json")) == json.loads(TEXT)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"version": 1, ', ""),
        ('"version": 1', '"version": "1.0"'),
        ('"Load"', '" load"'),
        ('"float16"', '"torch.half"'),
        ('"2*4"', "8"),
        ('"2*4"', "8.0"),
        ('"TILE_IN"', '"tile_in"'),
        ('"attrs"', '"inputs": null, "attrs"'),
    ],
)
def test_other_spellings_give_the_same_graph(old, new):
    assert parse_graph(TEXT.replace(old, new), "") == parse_graph(TEXT, "")


def test_a_file_as_windows_saves_it(tmp_path):
    (tmp_path / "图.json").write_bytes(TEXT.replace("\n", "\r\n").encode("utf-16"))
    assert read_graph(tmp_path / "图.json") == parse_graph(TEXT, "")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("}}]}", "}}", "g.json:8: not valid JSON"),
        ('"version": 1', '"version": 2', "g.json: the graph has version 2, but this tk reads up to 1"),
        ('"repeats"', '"repeat"', "g.json: node 'load': unknown key 'repeat'"),
        ('"op": "Load"', '"op": "Load", "op": "Abs"', "g.json: the key 'op' is given twice in 'load'"),
        ('"op": "Data", ', "", "node 'x': the key 'op' is required"),
        ('"2*4"', '"2*"', "node 'load': bad expression '2*'"),
        ('"2*4"', "0.5", "node 'load': a size must be a string"),
        ('["x"]', '"x"', "node 'load': inputs must be a list"),
        ('["x"]', '["xx"]', "g.json: node 'load' reads 'xx', which is no node"),
        ('"attrs"', '"inputs": ["load"], "attrs"', "nodes form a cycle: x <- load <- x"),
        ('"name": "load"', '"name": "x"', "two nodes are named 'x'"),
        ('"name": "ct"', '"name": "c"', "two axes are named 'c'"),
        ('"copy"', '"a\\u001b[2J"', "holds a control character"),
        ('"copy"', '"\\ud800"', "is an unpaired surrogate"),
        ('{"index": 0}', "[" * 100_000, "nests too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_name_the_file_and_the_line_or_node(old, new, message):
    with pytest.raises(TkError, match=re.escape(message)):
        parse_graph(TEXT.replace(old, new), "g.json")


def test_a_long_chain_listed_backwards_is_ordered_without_recursion():
    nodes = [{"name": f"n{i}", "op": "Abs", "dtype": "f32", "inputs": [f"n{i - 1}"] * (i > 0)} for i in range(5000)]
    graph = graph_from_json({"name": "chain", "nodes": nodes[::-1]})
    assert graph.in_dependency_order() == graph.nodes[::-1]


@pytest.mark.parametrize(
    ("op", "kind"),
    [("Max", Kind.REDUCE), ("Maximum", Kind.ELEMENTWISE), ("Conv2DOffsetBias", Kind.CUBE), ("New", Kind.UNKNOWN)],
)
def test_the_kind_comes_from_the_op(op, kind):
    assert parse_graph(TEXT.replace("Load", op), "").nodes[1].kind is kind


@pytest.mark.parametrize("name", ["bf16", "BFloat16", "ge::DT_BF16", "ACL_BF16", "bfloat16_t"])
def test_a_dtype_has_many_names(name):
    assert find_dtype(name).name == "bfloat16"


def test_any_value_in_any_place_raises_only_tk_errors():
    values = ["null", "true", "-1", "1e999", '""', '"x"', "[]", "[[]]", "[null]", "{}", '{"name": 1}']
    places = list(re.finditer(r'(?<=: )("[^"]*"|\[[^][{]*\]|\{[^{}]*\}|\d+)', TEXT))
    rng, accepted = random.Random(0), 0
    for _ in range(500):
        place = rng.choice(places)
        with suppress(TkError):
            accepted += bool(parse_graph(TEXT[: place.start()] + rng.choice(values) + TEXT[place.end() :], ""))
    assert 0 < accepted < 500


@pytest.mark.parametrize(
    ("spelling", "name", "bits"),
    [
        ("torch.float8_e4m3fn", "float8_e4m3fn", 8),
        ("torch_npu.hifloat8", "hifloat8", 8),
        ("torch_npu.float8_e8m0fnu", "float8_e8m0", 8),
        ("torch_npu.float4_e2m1fn_x2", "float4_e2m1", 4),
        ("ACL_FLOAT8_E5M2", "float8_e5m2", 8),
        ("fp4x2_e1m2_t", "float4_e1m2", 4),
        ("\uff46\uff50\uff11\uff16", "float16", 16),
    ],
)
def test_narrow_floats_and_other_spellings_are_known(spelling, name, bits):
    assert find_dtype(spelling)[:2] == (name, bits)


def test_every_op_is_found_in_any_case():
    assert [find_op(f" {op.upper()} ") for op in OPS] == list(OPS)
    assert {OPS[op] for op in ("BitwiseOr", "BitwiseXor", "Xor", "Square", "Fma")} == {Kind.ELEMENTWISE}
    assert find_op("Swish") is None
