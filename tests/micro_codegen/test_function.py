"""What the generator decides, warns of and refuses."""

import copy
import random
import re
import struct
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from micro_codegen import generate
from tests.micro_codegen.graphs import REDUCTIONS, Sketch, random_sketch
from toolkit import TkError
from toolkit.ir import graph_from_json


def sum_of(axes, left, right, result=None, dtype="float32"):
    sketch = Sketch(**axes)
    sketch.store(sketch.op("Add", sketch.load(dtype, left), sketch.load(dtype, right)), result)
    return sketch


def loops(sketch):
    return re.findall(r"for \(uint16_t .*// (.*)", sketch.generate().text)


def test_axes_merge_only_where_every_tensor_is_contiguous():
    axes = {"a": 2, "b": 3, "c": 8}
    assert loops(sum_of(axes, None, None)) == ["a, b, c"]
    assert loops(sum_of(axes, None, [0, 0, 0])) == ["a, b, c"]
    assert loops(sum_of(axes, None, [0, 0, 1])) == ["a, b", "c"]
    assert loops(sum_of(axes, None, [1, 0, 0])) == ["a", "b, c"]
    assert loops(sum_of(axes, [48, 16, 1], [48, 16, 1], [48, 16, 1])) == ["a, b", "c"]
    assert loops(sum_of({"a": 1, "b": 5, "c": 1}, [7, 1, 1], None)) == ["b"]


def test_only_the_vectorized_axes_are_loops():
    sketch = Sketch(block="blocks", row="t", c=8)
    tensor = {"vectorized_axis": ["row", "c"]}
    sketch.store(sketch.op("Abs", sketch.load(**tensor)), **tensor)
    assert loops(sketch) == ["row, c"]


def test_a_dense_layout_takes_broadcasts_from_repeats_or_strides():
    sketch = Sketch(r=4, c=16)
    x = sketch.op("Add", sketch.load(repeats=[1, 16]), sketch.load(repeats=[4, 16]))
    sketch.nodes[3]["strides"] = [100, 0]
    sketch.store(x)
    assert re.findall(r"strides (\[.*\])", sketch.generate().text) == ["[16, 1]", "[0, 1]", "[1, 0]"]


def test_sizes_are_arguments_in_the_order_that_the_graph_declares():
    graph = graph_from_json(sum_of({"r": "z", "c": "a"}, None, None).json | {"sizes": ["z", "unused", "a"]})
    assert re.findall(r"int64_t (size_\w+)", generate(graph).text) == ["size_z", "size_a"]


def test_ops_may_be_written_in_any_case():
    sketch = sum_of({"c": 8}, None, None)
    text = sketch.generate().text
    for node in sketch.nodes:
        node["op"] = node["op"].lower()
    assert sketch.generate().text == text


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_a_float_constant_reads_back_exactly(number):
    sketch = Sketch()
    sketch.store(sketch.scalar(value=number))
    (printed,) = re.findall(r"\(float\)(\S+)f,", sketch.generate().text)
    assert struct.pack("f", float(printed)) == struct.pack("f", number)


@pytest.mark.parametrize(
    ("source", "target", "traits"),
    [
        ("float32", "bfloat16", ["float_2_bf16 ZERO NO_SAT CAST_RINT"]),
        ("float16", "uint8", ["float_2_int64 ZERO NO_SAT CAST_TRUNC"]),
        ("float32", "int32", ["float_2_int32 UNKNOWN NO_SAT CAST_TRUNC"]),
        ("int64", "float32", ["int64_2_float ZERO UNKNOWN CAST_RINT"]),
        ("int64", "int32", ["int32_2_int16 ZERO NO_SAT CAST_NONE"]),
        ("int8", "float32", ["bf16_2_float ZERO UNKNOWN UNKNOWN"]),
        ("int32", "float16", ["float_2_half ZERO NO_SAT CAST_RINT", "int32_2_float UNKNOWN UNKNOWN CAST_RINT"]),
        ("int32", "uint32", []),
    ],
)
def test_cast_traits_have_autofuses_names_and_fields(source, target, traits):
    sketch = Sketch()
    sketch.store(sketch.cast(sketch.load(source), target))
    pattern = r"CastTrait cast_trait_(\w+).*?RegLayout::(\w+).*?SatMode::(\w+).*?RoundMode::(\w+)"
    assert [" ".join(found) for found in re.findall(pattern, sketch.generate().text, re.DOTALL)] == traits


def chain(count, make):
    """`count` values that are all live at once, as each is read on the way there and on the way back."""
    sketch = Sketch()
    x = total = sketch.load()
    values = [make(sketch) for _ in range(count)]
    for value in [*values, *values]:
        total = (
            sketch.op("Where", value, x, total) if sketch.dtypes[value] == "bool" else sketch.op("Add", total, value)
        )
    sketch.store(total)
    return sketch.generate().warnings


def test_a_spill_is_warned_of_from_the_first_register_too_many():
    assert chain(31, Sketch.load) == ()
    assert "33 data registers are live at node" in chain(32, Sketch.load)[0]
    assert chain(7, lambda sketch: sketch.load("bool")) == ()
    assert "9 mask registers" in chain(8, lambda sketch: sketch.load("bool"))[0]


def test_the_operand_that_needs_most_registers_is_computed_first():
    sketch = Sketch()
    total = sketch.load()
    for _ in range(40):
        total = sketch.op("Sub", sketch.op("Exp", sketch.load()), total)
    sketch.store(total)
    assert sketch.generate().warnings == ()


def test_the_temporaries_of_precise_division_count():
    def quotient(precise):
        return lambda sketch: sketch.op("Div", *[sketch.load()] * 2, attrs={"precise": precise})

    assert chain(26, quotient(False)) == ()
    assert "data registers are live at node 'div" in chain(26, quotient(True))[0]


@pytest.mark.parametrize(("strides", "spills"), [("padded", False), ("column", True)])
def test_hoisted_values_stay_live_through_the_loop(strides, spills):
    sketch = Sketch()
    total = sketch.load(strides="padded")
    for _ in range(40):
        total = sketch.op("Add", total, sketch.load(strides=strides))
    sketch.store(total, "padded")
    assert bool(sketch.generate().warnings) == spills


def test_what_may_surprise_is_warned_of():
    sketch = sum_of({"r": "m", "c": "n"}, None, "row")
    sketch.op("Sin", "load1", name="forgotten")
    sketch.store(sketch.op("Scalar", dtype="float32", name="blank"))
    function = sketch.generate()
    assert [re.search(r"'\w+'", warning)[0] for warning in function.warnings] == ["'forgotten'", "'blank'"]
    (warning,) = sum_of({"c": 8}, [3], None).generate().warnings
    assert "'load1' has a stride of 3 along the innermost axis, c, so the function takes one element at a" in warning


def test_an_outputs_dtype_is_ignored_and_nddma_is_a_load():
    plain = one("Abs", "bfloat16")
    text = plain.generate().text
    plain.nodes[1]["op"], plain.nodes[4]["dtype"] = "Nddma", "float32"
    assert plain.generate().text == text


def one(op, *dtypes, **fields):
    sketch = Sketch()
    sketch.store(sketch.op(op, *map(sketch.load, dtypes), name="it", **fields))
    return sketch


def edited(index, **fields):
    sketch = one("Abs", "float32")
    sketch.nodes[index] |= fields
    return sketch


@pytest.mark.parametrize(
    ("sketch", "message"),
    [
        (one("Sin", "float32"), r"'it' \(Sin\): there is no emitter.*tk_vector_emitters"),
        (one("Maximun", "float32"), "did you mean 'Maximum'"),
        (one("Max", "float32", "float32"), "'it'.*takes 1 input, not 2; write Maximum"),
        (one("Max", "float32"), r"""'it'.*what it reduces.*"axis": \["r", "c"\], "repeats": \["m", "1"\]"""),
        (one("Sum", "float32", axis=["r", "c"]), "'it'.*reduces nothing"),
        (one("Concat", "float32"), "'it'.*split the graph"),
        (edited(1, op="Gather"), "'load1'.*Gather cannot be in a vector function"),
        (one("Exp", "int8"), "'it'.*no Exp for int8; cast to one of float16"),
        (one("Abs", "float32", attrs={"alpha": 2}), "'it'.*unknown attribute 'alpha'; Abs has none"),
        (one("Cast", "float32", dtype="int8", attrs={"rounding": "rint"}), "'it'.*'rounding'.*round_mode"),
        (one("Cast", "float32", dtype="int8", attrs={"round_mode": "up"}), "'it'.*unknown round_mode 'up'.*ceil"),
        (one("Cast", "float32", dtype="int8", attrs={"round_mode": "odd"}), "'it'.*only for float32 to float16"),
        (one("Cast", "int32", dtype="float32", attrs={"round_mode": "ceil"}), "'it'.*to nearest only"),
        (one("Cast", "float32", dtype="int8", attrs={"saturate": "maybe"}), "'it'.*true or false, not 'maybe'"),
        (one("Gelu", "float32", attrs={"approximate": "erf"}), "'it'.*not 'erf'"),
        (one("RoundToInt", "float32"), "'it'.*gives an integer, not float32"),
        (edited(1, attrs={"scale": 2}), "'load1'.*unknown attribute 'scale'"),
        (one("TrueDiv", "int32", "int32"), "'it'.*no TrueDiv for int32"),
        (one("Abs", "float64"), "'load1'.*cannot hold float64"),
        (one("Add", "float16", "float32"), "'it'.*float16 and float32; cast"),
        (one("Add", "float32"), "'it'.*takes 2 inputs, not 1"),
        (one("Where", "bool", "int8", "uint8"), "'it'.*between int8 and uint8"),
        (one("Abs", "float32", dtype="float16"), "'it'.*gives float32, not float16"),
        (one("Cast", "uint32", dtype="float32"), "'it'.*uint32 into float32; if the values fit int32"),
        (one("LeakyRelu", "float32", attrs={}), "'it'.*negative_slope"),
        (one("Scalar", dtype="int8", attrs={"value": 128}), "'it'.*from -128 to 127"),
        (one("Scalar", dtype="int8", attrs={"value": 0.5}), "'it'.*whole number"),
        (one("Scalar", dtype="float16", attrs={"value": -1e9}), "'it'.*too large for float16"),
        (one("Scalar", dtype="float32", attrs={"value": "1); evil("}), "'it'.*not a number"),
        (sum_of({"r": 2, "c": 24}, None, None, [8, 1]), "'store5'.*overlap"),
        (sum_of({"c": 8}, [-1], None), "'load1'.*-1 cannot be"),
        (sum_of({"r": 2, "c": 8}, None, "row", "row"), "'store5'.*varies along r"),
        (sum_of({"r": 70_000, "c": 8}, None, "row"), "loop over r.*65535"),
        (sum_of({"c": "Log(n)"}, None, None), r"Log\(n\) is not integer arithmetic"),
        (edited(1, repeats=["m", "2 * n"]), r"'load1'.*2 \* n elements along c, but 'store3' has n"),
        (edited(1, repeats=["m"]), "'load1'.*1 repeats for the axes"),
        (edited(1, axis=["r", "cc"]), "'load1'.*unknown axis 'cc'"),
        (edited(2, inputs=["data0"]), "'it'.*put a Load between"),
        (edited(4, inputs=["it"]), "'output4'.*put a Store between"),
        (edited(3, dtype="float16"), "'store3'.*only a Cast converts"),
        (Sketch(), "no Store"),
    ],
)
def test_refusals_name_the_node_and_a_way_out(sketch, message):
    with pytest.raises(TkError, match=message):
        sketch.generate()


ODD_VALUES = {
    "op": ["Load", "Store", "Data", "Output", "Scalar", "Cast", "Where", "Workspace", "Concat", "Eq", *REDUCTIONS],
    "dtype": ["bool", "int4", "uint64", "float64", "bfloat16"],
    "inputs": [[]],
    "axis": [[], ["c"], ["c", "r"], ["r", "r"], ["x"]],
    "vectorized_axis": [[], ["r"], ["c", "r"], ["x", "c"]],
    "repeats": [[0, 0], [1, 1], ["m"], ["1 / m", "n"], [2**40, "n"]],
    "strides": [[0, 0], [1]],
    "vectorized_strides": [[], [1], ["1 / (m + n)", 1], ["Pow(2, n)", 1], ["n / 2", 0], [f"{2**70} * n", 1]],
    "attrs": [{}, {"value": None}, {"value": [1]}, {"value": 10**400}, {"value": "nan"}, {"slope": True}],
}


def damaged(graph, dice):
    graph = copy.deepcopy(graph)
    for node in dice.sample(graph["nodes"], dice.randint(1, 2)):
        key = dice.choice(list(ODD_VALUES))
        node[key] = dice.choice([*ODD_VALUES[key], *([[dice.choice(graph["nodes"])["name"]]] * (key == "inputs"))])
    return graph


def test_a_damaged_graph_gives_a_function_or_a_tk_error():
    dice = random.Random(0)
    generated = 0
    for graph in (random_sketch(seed, reductions=True).json for seed in range(10)):
        for _ in range(60):
            with suppress(TkError):
                generated += "void Call(" in generate(graph_from_json(damaged(graph, dice))).text
    assert 50 < generated < 550
