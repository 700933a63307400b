"""Which nodes share a vector function on Ascend 950, and the rule that keeps each other one out."""

import random
from collections import Counter
from dataclasses import replace
from graphlib import TopologicalSorter

import pytest

from ascir_opt import align, partition
from tests.ascir_opt.graphs import Sketch
from toolkit.ir import Schedule


def parts(graph):
    """The functions, and the rule for each node outside them and for each cut edge."""
    found = partition(align(graph, 3510))
    rules = {key: reason.rule for key, reason in (*found.outside.items(), *found.cuts.items())}
    return [" ".join(names) for names in found.functions], rules


def chain(*steps, dtype="float32", **store):
    """Each step is an op, or the dtype of a Cast. Nodes are named a, b, c and so on."""
    k = Sketch("t", 5, dtype=dtype)
    last = k.load("x")
    for name, step in zip("abcdefgh", steps, strict=False):
        last = k.op(name, step, last) if step[0].isupper() else k.op(name, "Cast", last, dtype=step)
    return k.store(last, **store)


@pytest.mark.parametrize(
    ("graph", "functions", "rules"),
    [
        (chain("Abs", "Exp", "Tanh", "Neg"), ["a b"], {"c": "library_op", "d": "alone"}),
        (chain("float32", "Exp", "float16", dtype="float16"), ["a b c"], {}),
        (chain("Abs", "float16", "Exp", "Neg"), ["a b", "c d"], {("b", "c"): "narrowing_cast"}),
        (chain("Abs", "float32", "Exp", dtype="float16"), ["b c"], {"a": "widening_cast", ("a", "b"): "widening_cast"}),
        (chain("Abs", "int8"), [], {"a": "alone", "b": "cast_pair"}),
        (chain("Abs", "Exp", strides=(10, 2)), [], {"a": "strided", "b": "strided"}),
    ],
)
def test_chains(graph, functions, rules):
    assert parts(graph) == (functions, rules)


def test_a_long_chain_is_one_function():
    k = Sketch("t", 5)
    last = k.load("x")
    for index in range(3000):
        last = k.op(f"abs{index}", "Abs", last)
    assert [len(names) for names in partition(align(k.store(last), 3510)).functions] == [3000]


def test_casts_may_span_only_a_factor_of_two():
    k = Sketch("t", 5, dtype="float16")
    k.op("wide", "Cast", k.load("x"), dtype="float32")
    k.op("long", "Cast", k.load("y", dtype="float32"), dtype="int64")
    graph = k.store(k.op("mix", "Add", "wide", "long"))
    assert parts(graph)[1]["long", "mix"] == "cast_widths"


def test_a_function_has_at_most_eight_tensors_and_constants_are_free():
    k = Sketch("t", 5)
    last = k.op("add0", "Add", k.load("x0"), k.buffer("one", "Scalar"))
    for index in range(1, 9):
        last = k.op(f"add{index}", "Add", last, k.load(f"x{index}"))
    functions, rules = parts(k.store(last))
    assert functions == [" ".join(f"add{index}" for index in range(7)), "add7 add8"]
    assert rules == {("add6", "add7"): "too_many_tensors"}


def test_no_function_waits_for_its_own_result():
    k = Sketch("t", 5)
    k.op("add", "Add", k.op("exp", "Exp", k.op("abs", "Abs", k.load("x"))), k.op("tanh", "Tanh", "abs"))
    assert parts(k.store(k.op("neg", "Neg", "add"))) == (
        ["abs exp", "add neg"],
        {"tanh": "library_op", ("exp", "add"): "detour"},
    )


def test_scalars_and_broadcasts():
    k = Sketch("t", 5)
    scalar = k.buffer("s", "ScalarData")
    k.op("mul", "Mul", k.op("max", "Maximum", k.load("x"), scalar), k.broadcast("all", scalar))
    k.op("sub", "Sub", k.op("add", "Add", "mul", k.broadcast("rows", k.load("bias", shape=(1, 5)))), scalar)
    k.store(k.broadcast("filled", scalar), "other")
    assert parts(k.store("sub")) == (
        ["all max mul add"],
        {"rows": "tensor_broadcast", "sub": "scalar_operand", "filled": "broadcast_unused"},
    )


def test_broadcasts_to_different_extents_do_not_share_a_function():
    k = Sketch("t", 8)
    scalar = k.buffer("s", "Scalar")
    k.op("add", "Add", k.broadcast("all", scalar), k.op("abs", "Abs", k.broadcast("row", scalar, (1, 8))))
    assert "broadcast_extents" in parts(k.store("add"))[1].values()


@pytest.mark.parametrize(("columns", "functions"), [(8, ["gt where"]), (5, [])])
def test_comparing_and_choosing_need_contiguous_operands(columns, functions):
    k = Sketch("t", columns, dtype="float32")
    k.op("where", "Where", k.op("gt", "Gt", k.load("x"), k.load("y")), "x", "y")
    found, rules = parts(k.store(k.op("softmax", "Softmax", "where")))
    assert (found, rules.get("gt", "not_contiguous")) == (functions, "not_contiguous")


def test_a_lone_op_is_a_function_only_if_it_broadcasts_an_operand():
    k = Sketch("t", 16)
    assert parts(k.store(k.op("add", "Add", k.load("x"), k.load("bias", shape=(1, 16))))) == (["add"], {})


def test_nodes_of_different_loops_stay_apart():
    graph = chain("Abs", "Exp")
    nodes = tuple(replace(n, schedule=Schedule(loop_axis="z0")) if n.name == "a" else n for n in graph.nodes)
    assert parts(replace(graph, nodes=nodes))[1]["a", "b"] == "loop_axis"


def test_any_partition_can_be_scheduled_and_accounts_for_every_node():
    seen = Counter()
    for seed in range(150):
        rng, k = random.Random(seed), Sketch("t", 5)
        values = [k.load(f"x{index}") for index in range(rng.randint(1, 9))]
        for index in range(25):
            op = rng.choice(["Add", "Add", "Mul", "Abs", "Tanh"])
            values.append(k.op(f"op{index}", op, *rng.choices(values, k=2 if op in ("Add", "Mul") else 1)))
        for name in [name for name, users in k.graph.consumers.items() if not users]:
            k.store(name, f"store_{name}")
        graph = align(k.graph, 3510)
        found = partition(graph)

        assert sorted([*found.function_of, *found.outside]) == sorted(f"op{index}" for index in range(25)), seed
        unit = {node.name: found.function_of.get(node.name, node.name) for node in graph.nodes}
        edges = [(name, node.name) for node in graph.nodes for name in node.inputs if unit[name] != unit[node.name]]
        order = TopologicalSorter()
        for producer, consumer in edges:
            order.add(unit[consumer], unit[producer])
        order.prepare()
        for index in range(len(found.functions)):
            assert len({a for a, b in edges if index in (unit[a], unit[b])}) <= 8, seed
        seen.update(reason.rule for reason in found.cuts.values())
    assert min(seen["detour"], seen["too_many_tensors"]) > 30
