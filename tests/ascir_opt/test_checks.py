"""The layout check and --verify, each as a witness for the other."""

import sys
from collections import Counter
from dataclasses import replace

import pytest

from ascir_opt import align, find_conflicts
from ascir_opt.analysis.execution import PlainRun
from ascir_opt.analysis.footprint import footprint
from ascir_opt.analysis.sizes import TileSizes
from ascir_opt.analysis.verify import verify
from tests.ascir_opt.graphs import (
    Sketch,
    bias_add,
    concat,
    optimise,
    random_graph,
    shared_load,
    sizes,
    statuses,
    verdicts,
)
from toolkit import ChipTable, TkError


def shared_broadcast_input():
    k = Sketch("t", 3, 5)
    k.store(k.op("abs", "Abs", k.load("x", shape=("t", 1, 5))), "small")
    return k.store(k.broadcast("wide", "abs"))


def dense_load_into_concat():
    k = Sketch(4, "t", 10, dtype="float32", outer=1)
    gappy = k.load("a", shape=(4, "t", 7), strides=("14 * t", 7, 1))
    return k.store(k.op("cat", "Concat", gappy, k.load("b", shape=(4, "t", 3)), shape=k.shape))


def relabelled_remove_pad():
    k = Sketch("t", "n")
    rows = k.broadcast("rows", k.load("bias", shape=(1, "n")))
    return k.store(k.op("add", "Add", k.load("x", strides=("2 * n", 2)), rows))


@pytest.mark.parametrize(
    ("graph", "edge"),
    [
        (shared_load(), ["x", "mul"]),
        (shared_broadcast_input(), ["abs", "wide"]),
        (dense_load_into_concat(), ["a", "a_remove_pad_0"]),
        (relabelled_remove_pad(), ["x_remove_pad_0", "add"]),
    ],
    ids=["shared-producer", "broadcast-input", "dense-load", "relabelled-remove-pad"],
)
def test_each_defect_is_a_conflict_and_gives_wrong_values(graph, edge):
    kernel = optimise(graph)
    assert (kernel.report["layout_conflicts"], kernel.report["base_conflicts"]) == ([edge], [])
    assert statuses(kernel) == ["ok", "wrong"]

    strict = optimise(graph, strict=True)
    assert (strict.candidates, strict.refused, strict.problems) == ((kernel.graph,), kernel.templates, ())
    assert [strict.report[key] for key in ("generated", "reason", "drop_base")] == [False, "layout_conflict", False]


def test_a_conflict_names_the_edge_and_both_pitches():
    (conflict,) = find_conflicts(optimise(shared_load()).templates[0])
    assert str(conflict) == "x -> mul: x writes a row pitch of 8, mul reads a row pitch of 16"


def test_a_conflict_in_the_base_case_fails_it_only_while_it_is_a_candidate():
    def packed_rows_with_two_readers(columns):
        k = Sketch("t", columns)
        x = k.load("x", strides=(2 * columns, 2))
        k.op("abs", "Abs", x)
        k.store(k.op("add", "Add", x, k.broadcast("rows", k.load("bias", shape=(1, columns)))), "sums")
        return optimise(k.store("abs"))

    kept, dropped = packed_rows_with_two_readers(17), packed_rows_with_two_readers(5)
    assert kept.report["base_conflicts"] == dropped.report["base_conflicts"] == [["x_remove_pad_0_0_pad", "abs"]]
    assert (statuses(kept), len(kept.problems)) == (["wrong", "ok"], 1)
    assert dropped.problems == ()
    assert dropped.notes[-1].startswith("the dropped base case has a conflict")


def test_only_the_first_row_of_the_skipped_store_is_right():
    assert verdicts(optimise(shared_load()), t=4)[1].detail.startswith("wide gets 24 of 32 values wrong; [1, 0] is")


def test_a_symbolic_conflict_is_harmless_at_sizes_that_fill_blocks():
    assert statuses(optimise(relabelled_remove_pad()), n=16) == ["ok", "ok"]


def test_every_template_that_strict_keeps_computes_what_its_base_does():
    seen = Counter()
    for seed in range(300):
        kernel = optimise(random_graph(seed), strict=True)
        found = statuses(kernel)
        if kernel.templates:
            assert found[1] == "ok", seed
        if not kernel.report["base_conflicts"]:
            assert found[0] == "ok", seed
        seen.update(kept=len(kernel.templates), caught=bool(kernel.refused) and found[1] == "wrong")
    assert seen["kept"] > 80
    assert seen["caught"] > 10


def test_the_plain_result_is_numpys():
    k = Sketch(3, 5)
    k.store(k.load("x"), "x_copy")
    k.store(k.load("bias", shape=(1, 5)), "bias_copy")
    graph = align(k.store(k.op("sum", "Sum", k.op("sub", "Sub", "x", k.broadcast("rows", "bias")), shape=(3, 1))))
    stored = PlainRun(graph, TileSizes([graph], {})).results()
    assert len(set(stored["x_copy"].flat)) == 15
    assert stored["store"][:, 0] == pytest.approx((stored["x_copy"] - stored["bias_copy"]).sum(axis=1))


def test_transposes_concats_and_ops_without_a_formula_run():
    k = Sketch(3, 5)
    turned = {"axis": ("z1", "z0"), "vectorized_axis": ("z1", "z0")}
    k.op("turn", "Transpose", k.op("gelu", "Gelu", k.load("x")), shape=(5, 3), **turned)
    assert statuses(optimise(k.store("turn", **turned))) == ["ok"]
    assert statuses(optimise(concat(3, 7))) == ["ok", "ok"]


def test_rows_that_overlap_are_caught_though_no_edge_conflicts():
    graph = align(concat(3, 7))
    nodes = [replace(n, vectorized_strides=sizes(2, 1)) if n.name == "in0" else n for n in graph.nodes]
    kernel = optimise(replace(graph, nodes=tuple(nodes)))
    assert (kernel.report["base_conflicts"], statuses(kernel)[0]) == ([], "wrong")


def test_what_cannot_be_run_is_skipped_with_the_reason():
    k = Sketch("t", 5)
    (gather,) = verdicts(optimise(k.store(k.op("pick", "Gather", k.load("x")))))
    assert (gather.status, gather.detail) == ("skipped", "tk cannot run pick, whose op is Gather")
    assert statuses(replace(optimise(bias_add()), chip=ChipTable().get("310P"))) == ["skipped", "skipped"]


def test_without_numpy_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", None)
    with pytest.raises(TkError, match="pip install numpy"):
        verdicts(optimise(bias_add()))


def test_a_huge_tile_is_skipped_before_it_is_allocated():
    kernel = optimise(bias_add())
    results = verify(kernel, TileSizes(kernel.candidates, {"t": 2**31, "n": 2**31}))
    assert [(one.status, "give smaller sizes" in one.detail) for one in results] == [("skipped", True)] * 2


def test_rows_of_five_float16_take_sixteen_slots():
    kernel = optimise(bias_add())
    tile = TileSizes(kernel.candidates, {"t": 100, "n": 5})
    assert footprint(kernel.graph, tile) == {"bias": (10, 0), **dict.fromkeys(["x", "rows", "add"], (3200, 2200))}
    assert footprint(kernel.templates[0], tile)["add"] == (1000, 0)
