"""Every elementwise op, compiled against the host model and compared with numpy."""

import re

import pytest

from micro_codegen.ops import BUILTIN
from tests.micro_codegen.graphs import (
    ALL_DTYPES,
    ARITHMETIC,
    BITWISE,
    COMPARISONS,
    LONGER,
    RECIPES,
    TERNARY,
    UNARY,
    Sketch,
    accepts,
    failures,
)
from toolkit.ir import OPS, find_op


@pytest.mark.slow
def test_every_op_on_every_dtype_that_it_takes():
    sketches = []
    for dtype in ALL_DTYPES:
        sketch = Sketch(dtype)
        operands = [sketch.load(dtype) for _ in range(3)]
        for op in [*UNARY, *ARITHMETIC, *BITWISE, *COMPARISONS, *TERNARY, *LONGER]:
            if accepts(op, dtype):
                sketch.store(sketch.op(op, *operands[: BUILTIN[op].operands]))
        if "float" in dtype:
            sketch.store(sketch.op("Gelu", operands[0], attrs={"approximate": "none"}))
            sketch.store(sketch.op("TrueDiv", *operands[:2], attrs={"precise": True}))
        sketches.append(sketch)
    assert failures(*sketches) == []


def test_approximations_keep_their_bounds_on_many_values():
    sketch = Sketch(c=20_000)
    x, z = sketch.load(), sketch.load()
    for op in [*RECIPES, "Log1p", "Exp2", "Pow", "FloorDiv", "Remainder"]:
        sketch.store(sketch.op(op, *(x, z)[: BUILTIN[op].operands]))
    sketch.store(sketch.op("Gelu", x, attrs={"approximate": "none"}))
    assert failures(sketch) == []


def test_what_autofuse_promotes_is_accepted():
    assert all(accepts(op, "bfloat16") for op in ["Abs", "Neg", "Exp", "Ln", "Sqrt", "TrueDiv", "Fma", *RECIPES])
    assert all(accepts(op, "uint8") for op in ["Mul", "Abs", "Relu", "Sign", "Square", "Xor"])
    assert all(accepts(op, "int8") for op in ["Mul", "Neg", "Fma"])


def test_every_emitter_is_for_an_op_that_the_core_knows():
    assert BUILTIN.keys() <= OPS.keys()
    assert find_op("bitwiseor") in BUILTIN


def test_division_is_plain_unless_precision_is_asked_for():
    def divisions(attrs, **options):
        sketch = Sketch()
        x = sketch.load()
        sketch.store(sketch.op("Sigmoid", sketch.op("Reciprocal", sketch.op("TrueDiv", x, x, attrs=attrs))))
        return ["high_precision" in call for call in re.findall(r"::Div[<(].*", sketch.generate(**options).text)]

    assert divisions({}) == [False, False, False]
    assert divisions({"precise": True}) == [True, False, False]
    assert divisions({}, precise_division=True) == [True, True, False]
    assert divisions({"precise": "false"}, precise_division=True) == [False, True, False]
