"""Dtype promotion and alignment on Ascend 950."""

from dataclasses import replace

import pytest

from ascir_opt import align, promote
from tests.ascir_opt.graphs import A5, Sketch, bias_add, concat, optimise, strides


def aligned(graph):
    return {name: ", ".join(found) for name, found in strides(align(graph, 3510)).items()}


def wiring(graph):
    return {n.name: (n.dtype.name, *n.inputs) for n in graph.nodes if n.op not in ("Data", "Output", "Load")}


def test_a_broadcast_and_a_concat_keep_rows_dense():
    assert aligned(bias_add(5)) == {"x": "5, 1", "bias": "0, 1", "rows": "5, 1", "add": "5, 1", "store": "5, 1"}
    assert aligned(concat(33, 64)) == {"in0": "33, 1", "in1": "64, 1", "cat": "97, 1", "store": "97, 1"}


@pytest.mark.parametrize(
    ("op", "steps", "expected"),
    [
        ("Load", (400, 100, 20, 1), "192, 48, 16, 1"),
        ("Load", (400, 15, 5, 1), "60, 15, 5, 1"),
        ("Load", (400, 100, 20, 2), "60, 15, 5, 1"),
        ("Nddma", (400, 100, 20, 1), "60, 15, 5, 1"),
    ],
    ids=["two-gaps", "one-gap", "strided-tail", "nddma"],
)
def test_a_load_pads_only_for_several_gaps_between_rows(op, steps, expected):
    k = Sketch(2, 4, 3, 5)
    assert aligned(k.store(k.op("x", op, k.buffer("gm"), strides=steps)))["x"] == expected


@pytest.mark.parametrize(
    ("steps", "tiled", "expected"),
    [((9, 1), 1, "5, 1"), ((9, 1), 2, "16, 1"), ((5, 1), 2, "5, 1"), ((10, 2), 0, "80, 16")],
)
def test_a_store_pads_for_gaps_with_two_tiled_axes_and_spreads_for_a_strided_tail(steps, tiled, expected):
    k = Sketch("t", 5)
    graph = k.store(k.load("x"), strides=steps)
    axes = tuple(replace(axis, type="TILE_IN") if index < tiled else axis for index, axis in enumerate(graph.axes))
    assert aligned(replace(graph, axes=axes)) == {"x": expected, "store": expected}


def test_a_reduction_pads_back_to_a_broadcast_of_columns_but_no_further():
    k = Sketch("t", 5, dtype="float32")
    k.op("mul", "Mul", k.load("x"), k.broadcast("columns", k.load("scale", shape=("t", 1))))
    found = aligned(k.store(k.op("sum", "Sum", "mul", shape=("t", 1))))
    assert found == {
        **dict.fromkeys(["x", "columns", "mul"], "8, 1"),
        **dict.fromkeys(["scale", "sum", "store"], "1, 0"),
    }


def test_a_concat_gets_a_pad_in_place_and_the_order_stays():
    k = Sketch("t", 5, dtype="float32")
    k.op("cat", "Concat", k.load("b", shape=("t", 2)), k.load("a", shape=("t", 3)), shape=k.shape)
    graph = align(k.store(k.op("softmax", "Softmax", "cat")), 3510)
    assert [node.name for node in graph.nodes][:6] == ["b_gm", "b", "a_gm", "a", "cat", "cat_0_pad"]
    assert [strides(graph)[name] for name in ("cat", "cat_0_pad", "softmax")] == [["5", "1"], ["8", "1"], ["8", "1"]]


def test_around_a_transpose_contiguous_axes_are_padded_as_one_row():
    k = Sketch(2, 3, 5)
    turned = {"axis": ("z0", "z2", "z1"), "vectorized_axis": ("z0", "z2", "z1")}
    k.op("turn", "Transpose", k.load("x", strides=(100, 5, 1)), shape=(2, 5, 3), **turned)
    assert aligned(k.store("turn", **turned)) == {"x": "16, 5, 1", "turn": "15, 3, 1", "store": "15, 3, 1"}


def test_a_store_that_broadcasts_keeps_all_its_rows():
    k = Sketch("t", 5)
    assert aligned(k.store(k.load("x", shape=(1, 5)), shape=k.shape)) == {"x": "0, 1", "store": "5, 1"}


def test_a_chain_of_promoted_ops_rounds_once_and_shares_its_casts():
    k = Sketch("t", 5, dtype="bfloat16")
    k.op("div", "TrueDiv", k.op("exp", "Exp", k.load("x"), attrs={"a": 1}), "x")
    graph = promote(k.store(k.op("add", "Add", "div", "x")))
    assert wiring(graph) == {
        "x_cast_to_exp": ("float32", "x"),
        "exp": ("float32", "x_cast_to_exp"),
        "div": ("float32", "exp", "x_cast_to_exp"),
        "div_cast_to_add": ("bfloat16", "div"),
        "add": ("bfloat16", "div_cast_to_add", "x"),
        "store": ("bfloat16", "add"),
    }
    assert (graph.by_name["exp"].attrs, graph.by_name["div_cast_to_add"].attrs) == ({"a": 1}, {})
    assert promote(graph) == graph


def test_only_the_operands_of_a_test_are_promoted_and_scalars_are_cast_too():
    k = Sketch("t", 5, dtype="bfloat16")
    k.op("div", "TrueDiv", k.load("x"), k.buffer("s", "ScalarData"))
    kernel = optimise(k.store(k.op("nan", "Isnan", "div", dtype="uint8")), A5)
    assert kernel.report["promoted"] == {"div": "float32"}
    assert [wiring(kernel.graph)[name] for name in ("s_cast_to_div", "nan")] == [("float32", "s"), ("uint8", "div")]
    assert (kernel.report["vectorized_strides"]["s_cast_to_div"], kernel.problems) == (["0", "0"], ())


def test_strides_that_are_given_stay_and_so_does_a_graph_in_short_form():
    k = Sketch("t", 5, dtype="bfloat16")
    given = align(k.store(k.op("exp", "Exp", k.load("x", strides=(9, 1)))))
    assert optimise(given, A5).candidates == (given,)

    short = bias_add()
    short = replace(short, nodes=tuple(replace(node, repeats=(), strides=()) for node in short.nodes))
    kernel = optimise(short, A5)
    assert (kernel.candidates, kernel.problems) == ((short,), ())
