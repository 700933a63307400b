"""The faults that graph-autofusion has fixed, each by its commit, and the traps that it still has."""

import random
import re

from tests.micro_codegen.graphs import ARITHMETIC, BITWISE, COMPARISONS, Sketch, accepts, failures


def test_40006e34_an_intermediate_that_is_stored_is_not_damaged():
    sketch = Sketch()
    half = sketch.load("float16")
    sketch.store(half)
    sketch.store(half)
    sketch.store(sketch.op("Add", sketch.cast(half, "int64"), sketch.load("int64")))
    assert sketch.generate().text.count("RegTensor<half> vreg_0_pack_tmp;") == 2
    assert failures(sketch) == []


def test_2deb99c4_the_body_is_a_simd_function_not_a_vec_scope():
    sketch = Sketch("relu")
    sketch.store(sketch.op("Relu", sketch.load()))
    text = sketch.generate().text
    assert "inline __simd_vf__ void VFCallrelu(" in text
    assert "__VEC_SCOPE__" not in text


def test_51a6f2f3_the_call_compiles_with_both_kinds_of_scalar():
    sketch = Sketch()
    sketch.store(sketch.op("Mul", sketch.op("Add", sketch.load(), sketch.scalar(value=2.5)), sketch.scalar()))
    call = sketch.generate().text.partition("void Call(")[2]
    assert re.findall(r"\(float\)2\.5f|(?:float )?scalar_\d", call) == ["float scalar_1", "(float)2.5f", "scalar_1"]
    assert failures(sketch) == []


def test_32fe021c_a_scalar_may_be_on_either_side():
    sketches = []
    for dtype in ("float16", "int32"):
        sketch = Sketch(dtype)
        x = sketch.load(dtype)
        scalars = [sketch.scalar(dtype, 2), sketch.scalar(dtype), sketch.load(dtype, axis=[])]
        for op in filter(lambda op: accepts(op, dtype), [*ARITHMETIC, *BITWISE, *COMPARISONS]):
            for y in scalars:
                sketch.store(sketch.op(op, x, y))
                sketch.store(sketch.op(op, y, x))
            sketch.store(sketch.op(op, scalars[1], scalars[0]))
        sketches.append(sketch)
    assert failures(*sketches) == []


def test_7ffc0171_hoisting_keeps_dependencies_in_any_node_order():
    sketches = []
    for seed in range(5):
        sketch = Sketch(f"order_{seed}")
        ratio = sketch.op("Div", sketch.scalar(value=1), sketch.load(strides="single"))
        per_row = sketch.op("Div", sketch.load(strides="column"), ratio)
        sketch.store(sketch.op("Div", sketch.load(strides="padded"), per_row), "padded")
        random.Random(seed).shuffle(sketch.nodes)
        loops = sketch.generate().text.split("for (")
        assert [re.findall(r"::Div\(.*, (preg_\w+)\)", part) for part in loops] == [["preg_main"]] * 2 + [["preg_1"]]
        sketches.append(sketch)
    assert failures(*sketches) == []


def test_a10723d3_a_bool_tensor_is_a_condition():
    mixed, all_bool = Sketch("mixed"), Sketch("all_bool")
    for sketch, dtype in ((mixed, "float32"), (all_bool, "bool")):
        sketch.store(sketch.op("Where", sketch.load("bool"), sketch.load(dtype), sketch.load(dtype)))
    assert "CompareScalar<uint8_t, AscendC::CMPMODE::NE>" in mixed.generate().text
    assert "PACK" not in all_bool.generate().text
    assert failures(mixed, all_bool) == []


def test_a_small_slope_is_not_printed_as_zero():
    sketch = Sketch()
    sketch.store(sketch.op("LeakyRelu", sketch.load(), attrs={"negative_slope": 1e-7}))
    assert "LeakyRelu(vreg_1, vreg_0, (float)1e-07f, preg_0);" in sketch.generate().text
