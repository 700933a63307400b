"""`--check`, `--verify` and the reports on Ascend 950."""

import json
import random
import re
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from ascir_opt import align
from tests.ascir_opt.graphs import A5, Sketch, as_json, bias_add, optimise, random_graph, sizes, statuses


def with_strides(graph, **given):
    graph = align(graph, 3510)
    nodes = (replace(n, vectorized_strides=sizes(*given[n.name])) if n.name in given else n for n in graph.nodes)
    return replace(graph, nodes=tuple(nodes))


def row_sums():
    k = Sketch("t", 5, dtype="float32")
    return k.store(k.op("sum", "Sum", k.load("x"), shape=("t", 1)))


def scaled_rows():
    k = Sketch("t", 5)
    return k.store(k.op("mul", "Mul", k.load("x"), k.broadcast("columns", k.load("scale", shape=("t", 1)))))


def two_ops(columns=5, bias=("t", 5)):
    k = Sketch("t", columns)
    return k.store(k.op("exp", "Exp", k.op("add", "Add", k.load("x"), k.load("bias", shape=bias))))


@pytest.mark.parametrize(
    ("graph", "edges"),
    [
        (with_strides(bias_add(5), x=(16, 1)), ["x add"]),
        (with_strides(row_sums(), x=(5, 1)), ["x sum"]),
        (with_strides(scaled_rows(), scale=(16, 0)), ["scale columns"]),
        (with_strides(two_ops(), x=(16, 1)), ["bias add", "exp store"]),
        (with_strides(two_ops(bias=(1, 5))), ["x add", "exp store"]),
    ],
    ids=["library-call", "reduction", "broadcast", "function-with-two-pitches", "function-that-broadcasts"],
)
def test_each_kind_of_conflict_is_found_and_gives_wrong_values(graph, edges):
    kernel = optimise(graph, A5)
    assert ([" ".join(edge) for edge in kernel.report["base_conflicts"]], statuses(kernel)) == (edges, ["wrong"])


@pytest.mark.parametrize(
    "graph",
    [row_sums(), scaled_rows(), two_ops(), two_ops(16, (1, 16)), with_strides(two_ops(16, ("t", 16)), x=(48, 1))],
)
def test_a_sound_layout_passes_both(graph):
    kernel = optimise(graph, A5)
    assert (kernel.problems, statuses(kernel)) == ((), ["ok"])


def test_the_check_and_the_run_agree_on_random_graphs_with_one_wrong_pitch():
    seen = Counter()
    for seed in range(150):
        kernel = optimise(random_graph(seed), A5)
        assert (kernel.problems, statuses(kernel)) == ((), ["ok"]), seed

        graph = kernel.graph
        node = random.Random(seed).choice([node for node in graph.nodes if node.op == "Load"])
        wider = (*(stride * 3 for stride in node.vectorized_strides[:-1]), node.vectorized_strides[-1])
        kernel = optimise(
            with_strides(graph, **{n.name: n.vectorized_strides for n in graph.nodes} | {node.name: wider}), A5
        )
        outcome = bool(kernel.problems), statuses(kernel)[0]
        assert outcome != (False, "wrong"), seed
        seen[outcome] += 1
    assert min(seen[True, "wrong"], seen[False, "ok"]) > 25
    assert seen[True, "ok"] < 10  # A symbolic conflict can be harmless at the sizes that were run.


def test_the_functions_are_explained_and_drawn(repo):
    k = Sketch("t", "n", dtype="bfloat16")
    k.op("sum", "Add", k.load("x"), k.broadcast("rows", k.load("bias", shape=(1, "n"))))
    repo.write({"k.json": as_json(k.store(k.op("exp", "Exp", "sum")))})
    arguments = "optimise", "k.json", "--chip", "ascend950", "--check", "--verify"
    text = repo.tk(*arguments, "--html", "r.html", "--dot", "r.dot", text=True).stdout
    for line in (
        "promoted from bfloat16 to float32: exp",
        "vector function 0: sum_cast_to_exp, exp, exp_cast_to_store",
        "library call (tensor_broadcast): rows: ",
        "cut (widening_cast): sum -> sum_cast_to_exp: ",
        "layout check: no conflict",
        "verify base: all 35 values match",
        "1 base case for A5: 1 vector function",
    ):
        assert line in text
    assert "does not apply" not in text

    drawing = ElementTree.fromstring(re.findall(r"<svg.*?</svg>", repo.read("r.html"), re.DOTALL)[0])
    coloured = [g.findtext("text") for g in drawing.iter("g") if "function0" in g.get("class")]
    assert coloured == ["sum_cast_to_exp", "exp", "exp_cast_to_store"]
    assert drawing.findtext("g[@class='edge cut']/title").startswith("widening_cast")
    assert re.search(r'label="vector function 0";.*; g0_\d+ g0_\d+ g0_\d+ }', repo.read("r.dot"))


def test_a_graph_that_is_not_tiled_is_taken_as_one_tile(repo):
    def node(name, op, *inputs, **fields):
        return {"name": name, "op": op, "dtype": "float32", "inputs": inputs, **fields}

    nodes = [
        node("x", "Load", axis=["r", "c"]),
        node("bias", "Load", axis=["c"]),
        node("add", "Add", "x", "bias"),
        node("exp", "Exp", "add"),
        node("sum", "Sum", "exp", axis=["r", "c"], repeats=["m", 1]),
        node("y", "Store", "sum", axis=["r"]),
    ]
    graph = {"name": "k", "axes": [{"name": "r", "size": "m"}, {"name": "c", "size": 5}], "nodes": nodes}
    (report,) = repo.tk("optimise", "-", "--chip", "A5", "--check", "--verify", stdin=json.dumps(graph)).json["graphs"]
    assert report["vector_functions"] == [["add", "exp"]]
    assert report["outside"] == {"bias_broadcast": "tensor_broadcast", "sum": "library_op"}
    assert [report["vectorized_strides"][name] for name in ("x", "bias", "y")] == [["8", "1"], ["0", "1"], ["1", "0"]]


def test_a_graph_that_is_laid_out_in_part_does_not_pass_the_check(repo):
    repo.write({"k.json": as_json(with_strides(two_ops(), exp=()))})
    outcome = repo.tk("optimise", "k.json", "--chip", "A5", "--check", status=1, text=True)
    assert "no conflict" not in outcome.stdout
    assert "were not checked" in outcome.stderr


def test_a_graph_that_is_too_large_to_verify_does_not_end_the_run(repo):
    for name, shape in (("large", (8192, 4096)), ("small", (4, 5))):
        k = Sketch(*shape)
        repo.write({f"{name}.json": as_json(k.store(k.op("abs", "Abs", k.load("x"))))})
    large, small = repo.tk("optimise", "large.json", "small.json", "--chip", "A5", "--verify").json["graphs"]
    assert [(one["status"], one["detail"]) for one in (*large["verify"], *small["verify"])] == [
        ("skipped", "the tile is above --verify's limit of 16777216 elements"),
        ("ok", "all 20 values match the plain result"),
    ]
