from dataclasses import replace

import pytest

from ascir_opt import Refusal, align
from tests.ascir_opt.graphs import Sketch, bias_add, concat, optimise, strides

PADDED_N = "(16 * Ceiling((Rational(1 , 16) * n)))"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [((15, 5, 1), ["15", "5", "1"]), ((30, 10, 1), ["48", "16", "1"]), ((30, 10, 2), ["240", "80", "16"])],
    ids=["dense", "padded", "spread"],
)
def test_a_load_is_laid_out_by_its_steps_in_global_memory(steps, expected):
    k = Sketch("t", 3, 5)
    assert strides(align(k.store(k.load("x", strides=steps))))["x"] == expected


def test_padding_reaches_back_to_every_operand():
    padded = [PADDED_N, "1"]
    assert strides(align(bias_add())) == {"bias": ["0", "1"], **dict.fromkeys(["x", "rows", "add", "store"], padded)}


def test_padding_reaches_the_other_consumers_of_an_operand():
    k = Sketch("t", 5)
    k.store(k.op("abs", "Abs", k.load("x")), "first")
    graph = k.store(k.op("add", "Add", "x", k.load("y", strides=(9, 1))))
    assert strides(align(graph))["abs"] == ["16", "1"]


def test_padding_does_not_cross_a_sibling_reduction():
    k = Sketch("t", 3, 5)
    k.store(k.op("sum", "Sum", k.load("x"), shape=("t", 3, 1)), "sums")
    found = strides(align(k.store(k.op("add", "Add", "x", k.load("y", strides=(30, 10, 1))))))
    assert (found["x"], found["sum"]) == (["48", "16", "1"], ["3", "1", "0"])


def test_a_load_with_an_idle_tail_is_padded_only_for_a_reduction():
    def load_strides(op, shape):
        k = Sketch(4, 3, 1)
        return strides(align(k.store(k.op("y", op, k.load("x"), shape=shape))))["x"]

    assert load_strides("Abs", (4, 3, 1)) == ["3", "1", "0"]
    assert load_strides("Sum", (4, 1, 1)) == ["48", "16", "0"]


def test_a_strided_load_is_packed_by_a_remove_pad():
    k = Sketch("t", 5)
    graph = align(k.store(k.op("abs", "Abs", k.load("x", strides=(10, 2)))))
    assert graph.by_name["abs"].inputs == ("x_remove_pad_0",)
    assert strides(graph) == {"x": ["80", "16"], **{name: ["5", "1"] for name in ("x_remove_pad_0", "abs", "store")}}


def test_a_dtype_without_remove_pad_stays_spread():
    k = Sketch("t", 5, dtype="int8")
    assert strides(align(k.store(k.op("abs", "Abs", k.load("x", strides=(10, 2))))))["abs"] == ["160", "32"]


def test_a_symbolic_tail_step_is_not_known_to_be_strided():
    k = Sketch("t", 5)
    assert strides(align(k.store(k.load("x", strides=(1, "t")))))["x"] == ["16", "1"]


def packed_then_padded(columns, dtype="float16"):
    k = Sketch("t", columns, dtype=dtype)
    rows = k.broadcast("rows", k.load("bias", shape=(1, columns)))
    return k.store(k.op("add", "Add", k.load("x", strides=(f"2 * {columns}", 2)), rows))


def test_packed_rows_get_a_pad_when_padding_is_demanded():
    graph = align(packed_then_padded(5))
    assert graph.by_name["add"].inputs == ("x_remove_pad_0_0_pad", "rows")
    assert (strides(graph)["x_remove_pad_0"], strides(graph)["x_remove_pad_0_0_pad"]) == (["5", "1"], ["16", "1"])


@pytest.mark.parametrize(("columns", "pitch"), [(32, "32"), ("n", PADDED_N)])
def test_whole_blocks_and_symbolic_rows_are_relabelled_instead(columns, pitch):
    graph = align(packed_then_padded(columns))
    assert graph.by_name["add"].inputs == ("x_remove_pad_0", "rows")
    assert strides(graph)["x_remove_pad_0"] == [pitch, "1"]


def test_a_dtype_without_pad_discards_the_base_case():
    kernel = optimise(packed_then_padded(5, "bfloat16"))
    assert (kernel.report["reason"], kernel.report["node"], kernel.candidates) == ("pad_dtype", "x_remove_pad_0", ())


def test_a_broadcast_pads_its_input_only_if_it_copies_rows():
    def input_strides(shape):
        k = Sketch(4, 3, 5)
        return strides(align(k.store(k.broadcast("wide", k.load("x", shape=shape)))))["x"]

    assert input_strides((4, 1, 5)) == ["16", "0", "1"]
    assert input_strides((4, 3, 1)) == ["3", "1", "0"]


def test_a_broadcast_of_a_scalar_is_dense():
    k = Sketch("t", 5)
    assert strides(align(k.store(k.broadcast("fill", k.buffer("one", "Scalar")))))["fill"] == ["5", "1"]


@pytest.mark.parametrize(("steps", "expected"), [((9, 1), ["16", "1"]), ((10, 2), ["80", "16"])])
def test_a_store_with_gaps_sets_the_layout_of_its_producers(steps, expected):
    k = Sketch("t", 5)
    assert strides(align(k.store(k.load("x"), strides=steps))) == {"x": expected, "store": expected}


def test_a_float32_transpose_widens_every_block():
    k = Sketch(3, 5, dtype="float32")
    turned = k.op("turn", "Transpose", k.load("x"), shape=(5, 3), axis=("z1", "z0"), vectorized_axis=("z1", "z0"))
    assert strides(align(k.store(turned)))["x"] == ["16", "1"]


@pytest.mark.parametrize(
    ("graph", "marked", "first", "joined"),
    [
        (concat(3, 7), True, "3", "10"),
        (concat(3, 7, store_strides=(24, 1)), True, "3", "16"),
        (concat(33, 62), True, "33", "95"),
        (concat(33, 64), False, "40", "104"),
        (concat(1, 65), False, "8", "72"),
        (concat(66, 124), True, "66", "190"),
        (concat(8, 16), False, "8", "24"),
        (concat(3, 7, dtype="int8"), False, "32", "32"),
        (concat(33, 64, concat_small_tail=True), True, "33", "97"),
    ],
)
def test_a_small_tail_concat_takes_dense_rows(graph, marked, first, joined):
    aligned = align(graph)
    assert aligned.by_name["cat"].concat_small_tail is marked
    assert (strides(aligned)["in0"][0], strides(aligned)["cat"][0]) == (first, joined)


def test_nodes_need_not_be_listed_producers_first():
    graph = bias_add()
    assert strides(align(replace(graph, nodes=graph.nodes[::-1]))) == strides(align(graph))


def test_a_tensor_whose_axes_disagree_is_named():
    k = Sketch("t", 5)
    graph = k.store(k.op("abs", "Abs", k.load("x"), strides=(1,)))
    with pytest.raises(Refusal, match="abs is malformed: axis has length 2 but strides has 1"):
        align(graph)
    assert (optimise(graph).report["reason"], optimise(graph).report["node"]) == ("malformed", "abs")


def test_a_graph_that_has_strides_is_left_alone():
    aligned = align(bias_add())
    kernel = optimise(aligned)
    assert kernel.graph is aligned
    assert kernel.report["aligned"] is False
