"""Casts between all dtypes, with every rounding and with saturation."""

import itertools

import numpy as np
import pytest

from micro_codegen.cpp.api import FP8
from micro_codegen.verification.references import REFERENCES
from tests.micro_codegen.graphs import ALL_DTYPES, Sketch, castable, failures
from toolkit import TkError
from toolkit.ir import Node, get_dtype

FLOATS = ("float16", "bfloat16", "float32")


@pytest.mark.slow
def test_every_cast_converts_as_numpy_does_or_is_refused():
    pairs = list(itertools.permutations(ALL_DTYPES, 2))
    refused = {pair for pair in pairs if not castable(*pair)}
    assert refused == {
        *itertools.product(("uint32", "uint64"), FLOATS),
        *itertools.product(FLOATS, ["uint64"]),
        *itertools.product(["uint32"], ("int64", "uint64")),
    }
    sketches = {dtype: Sketch(dtype) for dtype in ALL_DTYPES}
    for source, target in pairs:
        if (source, target) not in refused:
            sketch = sketches[source]
            x = sketch.load(source)
            sketch.store(sketch.cast(x, target))
            sketch.store(sketch.cast(x, target, saturate=True))
    assert failures(*sketches.values()) == []


def test_fp8_is_cast_to_and_from_every_other_dtype_in_every_layout():
    sketches = []
    for small in FP8:
        sketches += [casts := Sketch(f"{small}_casts"), layouts := Sketch(f"{small}_layouts")]
        for other in ["bool", "int8", "int32", "int64", *FLOATS, *FP8]:
            for source, target in ((small, other), (other, small)):
                x = casts.load(source)
                casts.store(casts.cast(x, target))
                casts.store(casts.cast(x, target, saturate=True))
        for strides in ("padded", "dense", "column", "single"):
            doubled = layouts.op("Mul", layouts.cast(layouts.load(small, strides), "float32"), layouts.scalar(value=2))
            layouts.store(layouts.cast(doubled, small), strides)
    assert failures(*sketches) == []


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda k, x: k.op("Add", x, x), "there is no Add for float8_e5m2; cast to float32"),
        (lambda k, x: k.op("Where", k.load("bool"), x, x), "there is no Where for float8_e5m2"),
        (lambda k, x: k.cast(k.load(), "float8_e5m2", round_mode="floor"), "rounds to nearest only"),
        (lambda k, x: k.scalar("float8_e5m2", 1), "no constant of float8_e5m2"),
    ],
)
def test_fp8_is_only_for_casts(make, message):
    sketch = Sketch()
    sketch.store(make(sketch, sketch.load("float8_e5m2")))
    with pytest.raises(TkError, match=message):
        sketch.generate()


def test_every_rounding():
    sketches = {source: Sketch(source) for source in FLOATS}
    for source, sketch in sketches.items():
        x = sketch.load(source)
        targets = [*FLOATS, "int8", "uint8", "int16", "int32", "int64"]
        for target, mode in itertools.product(targets, ("rint", "round", "floor", "ceil", "CAST_TRUNC")):
            sketch.store(sketch.cast(x, target, round_mode=mode, saturate=mode in ("rint", "ceil")))
        for op in ("RoundToInt", "FloorToInt", "Ceil2Int", "TruncToInt"):
            sketch.store(sketch.op(op, x, dtype="int32"))
    sketch.store(sketch.cast(x, "float16", round_mode="odd"))
    assert failures(*sketches.values()) == []


def test_what_the_casts_are_compared_with():
    def cast(values, dtype, **attrs):
        with np.errstate(all="ignore"):
            return REFERENCES["Cast"](Node("it", "Cast", get_dtype(dtype), attrs=attrs), np.array(values)).tolist()

    assert cast([0.9, -1.7, 200, 2.5, np.nan], "int8", round_mode="rint", saturate=True) == [1, -2, 127, 2, 0]
    assert cast([2.5, -2.5, 0.49999997], "int8", round_mode="round") == [3, -3, 0]
    assert cast([-1, 300], "uint8", saturate=True) == [0, 255]
    assert cast([2049.0, -2049.0, 1e9], "float16", round_mode="floor") == [2048, -2050, 65504]
