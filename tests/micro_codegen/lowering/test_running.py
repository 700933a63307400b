"""Generated functions, compiled against the host model and compared with numpy."""

import itertools

import pytest

from micro_codegen import generate, parse_formula, verify
from tests.micro_codegen.graphs import (
    ALL_DTYPES,
    STRIDES,
    WIDEST,
    Sketch,
    failures,
    random_sketch,
)
from toolkit.ir import get_dtype


@pytest.mark.slow
def test_every_dtype_in_every_slot_width_with_every_kind_of_stride():
    sketches = []
    for dtype, (width, widest) in itertools.product(ALL_DTYPES, WIDEST.items()):
        if get_dtype(dtype).size <= width:
            sketch = Sketch(f"{dtype}_in_{width}")
            for kind in STRIDES:
                value = sketch.load(dtype, kind)
                sketch.store(value, kind)
                sketch.store(value, "padded")
            if get_dtype(dtype).size < width:
                sketch.store(sketch.load(widest, "row"), "row")
            sketches.append(sketch)
    assert len(sketches) == 32
    assert failures(*sketches) == []


@pytest.mark.slow
def test_random_mixed_width_graphs():
    assert failures(*(random_sketch(seed, reductions=seed % 2) for seed in range(100))) == []


def test_shapes_of_loops():
    def difference(name, axes, left, right, result):
        sketch = Sketch(name, **axes)
        sketch.store(sketch.op("Sub", sketch.load("float16", left), sketch.load("float16", right)), result)
        return sketch

    six = {f"a{i}": f"s{i}" for i in range(5)} | {"c": 16}
    deep, caller_only = Sketch("deep", **six), Sketch("caller_only", **six)
    for sketch, repeats in ((deep, ["s0", 1, "s2", 1, "s4", 1]), (caller_only, ["s0", 1, 1, 1, 1, 1])):
        x = sketch.op("Add", sketch.load("float16", repeats=[1, "s1", 1, "s3", 1, 16]), sketch.load("float16"))
        x = sketch.op("Mul", x, sketch.load("float16", repeats=[1, 1, "s2", 1, "s4", 16]))
        sketch.store(sketch.op("Sub", x, sketch.load("float16", repeats=repeats)))
    assert "outer_1" in deep.generate().text

    lone = Sketch("lone")
    lone.axes = {}
    lone.store(lone.cast(lone.op("Add", lone.load("int64"), lone.scalar("int64")), "int8"))

    odd_size = {"r": "Max(m, 2) + Mod(m, 2)", "c": "Floor(n / 3) + Ceiling((n - 2) / m) + Abs(n - 9) + Min(m, n)"}
    assert not failures(
        deep,
        caller_only,
        lone,
        difference("static", {"r": 3, "c": 130}, [144, 1], [0, 1], [160, 1]),
        difference("dense_rows", {"r": "m", "c": "n"}, None, [0, 1], None),
        difference("odd_rows", {"r": 3, "c": 5}, None, [0, 1], [7, 1]),
        difference("odd_pitch", {"r": "m", "c": "n"}, ["2 * n + 1", 1], "row", "padded"),
        difference("every_other", {"r": "m", "c": "n"}, ["2 * n", 2], "row", ["3 * n", 3]),
        difference("transposed", {"r": "m", "c": "n"}, [1, "m"], "column", None),
        difference("free_pitches", {"b": "k", "r": "m", "c": "n"}, ["p", "q", 1], [1, 0, 0], ["u", "v", 1]),
        difference("outer_transposed", {"b": 2, "r": 3, "c": 20}, [32, 64, 1], [0, 1, 0], [96, 32, 1]),
        difference("square", {"r": "n", "c": "n"}, "padded", "column", "padded"),
        difference("odd_size", odd_size, ["p", 1], "column", ["p", 1]),
    )


def test_parts_of_tensors():
    def function(name, text, **dtypes):
        return generate(parse_formula(f"x: T[m, 2 * n]; y: T[m, 2 * n]; {text}", name, dtypes=dtypes))

    swap = "y[:, 1::2] = x[:, ::2]; y[:, ::2] = x[:, 1::2]"
    wide = f"k: int64[m, n]; {swap}; z = k + sum(x[:, ::2] > 0)"
    functions = [
        *(function(f"swap_{dtype}", swap, T=dtype) for dtype in ("bool", "int8", "bfloat16", "float32")),
        *(function(f"wide_{dtype}", wide, T=dtype) for dtype in ("uint8", "float16")),
        function("same_value", "y[:, ::2] = x[:, n:]; y[:, 1::2] = x[:, n:]"),
        function("halves", "y[:, n:] = x[:, :n] - x[:, :1]; y[:, :n] = x[:, n:] + x[:1, 1:2]", T="int64"),
        generate(parse_formula("x: int64[8]; y: int64[8]; y[3:4] = x[5:6]", "one_element")),
    ]
    assert [one.name for one in functions if one.warnings] == []
    slow = [function("no_partner", "y[:, ::2] = x[:, :n]"), function("too_wide", swap, T="int64")]
    assert all("one element at a time" in one.warnings[0] for one in slow)
    assert [str(verdict) for verdict in verify([*functions, *slow]) if not verdict.ok] == []


def test_constants_keep_their_value():
    reals = [1e-7, 0.1, -0.0, 65504, "-inf", "nan", 1e-45, 1 / 3]
    numbers = {"int64": [-(2**63), 2**63 - 1, "-7"], "uint64": [2**64 - 1, 3.0], "bool": [True, "false"]}
    sketch = Sketch()
    for dtype, values in (numbers | dict.fromkeys(("float32", "float16", "bfloat16"), reals)).items():
        for value in values:
            sketch.store(sketch.scalar(dtype, value))
    assert failures(sketch) == []
