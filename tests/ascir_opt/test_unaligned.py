from dataclasses import replace

import pytest

from ascir_opt import align, unalign
from ascir_opt.passes.ordering import sort
from tests.ascir_opt.graphs import Sketch, bias_add, concat, optimise, sizes, strides


def decision(graph, **fields):
    report = optimise(graph, **fields).report
    return report["reason"], report.get("node")


def edited(graph, name, **fields):
    return replace(graph, nodes=tuple(replace(n, **fields) if n.name == name else n for n in graph.nodes))


def test_a_remove_pad_follows_the_broadcast_and_the_rest_is_dense():
    report = optimise(bias_add()).report
    assert report["name"] == "k_unaligned"
    assert report["remove_pads"] == [{"name": "rows_remove_pad_0", "after": "rows", "consumers": ["add"]}]
    assert report["order"] == ["bias_gm", "bias", "rows", "rows_remove_pad_0", "x_gm", "x", "add", "store", "store_gm"]
    assert report["vectorized_strides"] == {
        "bias": ["0", "1"],
        "rows": ["(16 * Ceiling((Rational(1 , 16) * n)))", "1"],
        **{name: ["n", "1"] for name in ("rows_remove_pad_0", "x", "add", "store")},
    }


def test_every_edge_moves_to_the_remove_pad_in_its_slot():
    k = Sketch("t", 5)
    k.op("square", "Mul", k.load("x", strides=(9, 1)), "x")
    kernel = optimise(k.store(k.op("sub", "Sub", "square", "x")))
    assert kernel.templates[0].by_name["square"].inputs == ("x_remove_pad_0", "x_remove_pad_0")
    assert kernel.templates[0].by_name["sub"].inputs == ("square", "x_remove_pad_0")
    assert kernel.report["remove_pads"][0]["consumers"] == ["square", "sub"]


def test_a_name_that_is_taken_is_not_reused():
    k = Sketch("t", 5)
    graph = k.store(k.op("x_remove_pad_0", "Abs", k.load("x", strides=(9, 1))))
    assert [pad.name for pad in unalign(align(graph)).remove_pads] == ["x_remove_pad_0_1"]


@pytest.mark.parametrize(("uses", "followed"), [(1, ["x"]), (2, ["fill", "x"])])
def test_a_scalar_broadcast_needs_no_remove_pad_if_it_has_one_edge(uses, followed):
    k = Sketch("t", 5)
    fill = k.broadcast("fill", k.buffer("one", "Scalar"))
    graph = k.store(k.op("mix", "Where", k.load("x", strides=(9, 1)), *[fill] * uses))
    assert [pad["after"] for pad in optimise(graph).report["remove_pads"]] == followed


def test_strides_that_do_not_change_keep_their_spelling():
    for spelling in ("1 + 2", "6 / 2"):
        graph = edited(align(concat(3, 7)), "in0", vectorized_strides=sizes(spelling, "1"))
        assert strides(unalign(graph).graph)["in0"] == [spelling, "1"]


def test_an_axis_of_stride_zero_still_takes_room():
    k = Sketch("t", 3, 5)
    graph = k.store(k.op("add", "Add", k.load("x", strides=(5, 0, 1)), k.load("y", strides=(30, 10, 1))))
    assert optimise(graph).report["vectorized_strides"]["x"] == ["15", "0", "1"]


@pytest.mark.parametrize("op", ["Sum", "Transpose", "Gather", "MatMulBias", "Workspace", "Frobnicate"])
def test_the_gate_stops_at_the_first_op_that_needs_padding(op):
    k = Sketch("t", 5)
    assert decision(k.store(k.op("second", "Max", k.op("first", op, k.load("x"))))) == ("unsupported_op", "first")


def test_the_gate_stops_at_a_store_with_gaps_unless_any_concat_came_first():
    k = Sketch("t", 16)
    assert decision(k.store(k.load("x"), strides=(40, 1))) == ("strided_store", "store")
    k = Sketch("t", 32)
    k.store(k.op("cat", "Concat", k.load("a", shape=("t", 16)), "a", shape=k.shape), "joined")
    assert decision(k.store(k.load("x"), strides=(40, 1))) == (None, None)


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        (concat("8 * m", "16 * n"), None),
        (concat("8 * (m + 1)", 8), None),
        (concat("8 * m + 8", 8), "concat_needs_padding"),
        (concat("m", "n"), "concat_needs_padding"),
        (concat(33, 62), None),
        (concat(33, 64), "concat_needs_padding"),
        (concat(3, 5, store_strides=(24, 1)), None),
        (concat(3, 7, store_strides=(24, 1)), "concat_needs_padding"),
    ],
)
def test_the_gate_passes_concats_that_are_aligned_or_small(graph, reason):
    assert decision(graph)[0] == reason


def test_only_the_origins_mark_opens_the_gate():
    marked = concat(33, 64, concat_small_tail=True)
    assert decision(marked) == ("concat_needs_padding", "cat")
    assert decision(marked, origin=marked) == (None, None)
    assert decision(replace(marked, name="k_force_small_tail")) == (None, None)


def test_the_gate_reads_the_origin():
    k = Sketch("t", 5)
    assert decision(bias_add(), origin=k.store(k.op("sum", "Sum", k.load("x")))) == ("unsupported_op", "sum")


def test_other_reasons_for_no_template():
    k = Sketch("t", 5)
    k.op("abs", "Abs", k.load("x"))
    assert decision(k.graph) == ("no_store", None)
    assert decision(k.store("abs")) == ("all_stores_dense", "store")
    assert decision(bias_add(16)) == ("all_stores_dense", "store")
    assert decision(bias_add(dtype="int8")) == ("remove_pad_dtype", "rows")


@pytest.mark.parametrize(
    "fields", [{"vectorized_axis": ("z0", "z9")}, {"repeats": sizes("t")}, {"vectorized_strides": sizes(1)}]
)
def test_a_malformed_tensor_is_named_and_fails_the_check(fields):
    kernel = optimise(edited(align(bias_add()), "add", **fields))
    assert (kernel.report["reason"], kernel.report["node"]) == ("malformed", "add")
    assert "cannot check add" in kernel.problems[0]


def test_a_buffer_may_have_axes_and_no_repeats():
    kernel = optimise(edited(bias_add(), "x_gm", axis=("z0", "z1"), vectorized_axis=("z1",)))
    assert (kernel.report["generated"], kernel.problems) == (True, ())


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        (bias_add(15), "small_tail"),
        (bias_add(17), None),
        (bias_add(7, dtype="float32"), "small_tail"),
        (bias_add(2**31 + 1), "small_tail"),
        (bias_add("n"), None),
        (concat(33, 62), "concat_without_remove_pad"),
    ],
)
def test_the_rules_for_dropping_the_base(graph, reason):
    kernel = optimise(graph)
    assert (kernel.report["drop_reason"], kernel.report["drop_base"]) == (reason, bool(reason))
    assert [g.name for g in kernel.candidates] == (["k_unaligned"] if reason else ["k", "k_unaligned"])


def order(graph):
    return [node.name for node in sort(graph).nodes if not node.name.endswith("_gm")]


def test_producers_are_sorted_by_width_and_then_by_name():
    k = Sketch("t", 5)
    inputs = [
        k.op(name, "Abs", k.buffer(f"{name}_gm", "Scalar"), dtype=d)
        for name, d in zip("abc", ["f32", "f16", "f16"], strict=True)
    ]
    assert order(k.store(k.op("mix", "Where", *inputs[::-1]))) == ["b", "c", "a", "mix", "store"]


def test_a_load_moves_to_its_first_use_with_the_later_one_in_front():
    k = Sketch("t", 5)
    graph = k.store(k.op("mix", "Where", k.load("a"), k.load("b"), k.op("c", "Abs", k.load("z"))))
    assert order(graph) == ["z", "c", "b", "a", "mix", "store"]


def test_reductions_go_last_if_they_share_an_ancestor():
    k = Sketch("t", 5)
    k.store(k.op("sum", "Sum", k.load("x"), shape=("t", 1)), "sums")
    assert order(k.store(k.op("abs", "Abs", "x"))) == ["x", "abs", "store", "sum", "sums"]


def test_a_long_chain_meets_no_recursion_limit():
    k = Sketch("t", 5)
    last = k.load("x", strides=(9, 1))
    for index in range(3000):
        last = k.op(f"abs{index}", "Abs", last)
    assert optimise(k.store(last)).report["vectorized_strides"]["abs0"] == ["5", "1"]
