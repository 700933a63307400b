"""Reductions: their results on the host model, and the loops that they get."""

import itertools
import re

import pytest

from tests.micro_codegen.graphs import ALL_DTYPES, REDUCTIONS, Sketch, failures
from toolkit import TkError

KEPT = {"c": "column", "r": "row", "rc": "single"}


def outline(sketch):
    """The loops, with the axis of each: `r(c() c())` is two passes over every row."""
    body = sketch.generate().text.partition("__aicore__")[0]
    marks = re.findall(r"for \(uint16_t .*// (.*)|^  +(\})$", body, re.MULTILINE)
    return re.sub(r"\)(?=\w)", ") ", "".join(f"{axis}(" if axis else ")" for axis, _ in marks))


def test_every_reduction_of_every_dtype_along_every_axis():
    sketches = []
    for dtype in ALL_DTYPES[1:]:
        sketch = Sketch(dtype)
        x = sketch.load(dtype)
        for op, along in itertools.product(REDUCTIONS[: 4 if "float" in dtype else 3], KEPT):
            sketch.store(sketch.reduce(op, x, *along), KEPT[along])
        if "float" in dtype:
            sketch.store(sketch.op("Softmax", x))
        sketches.append(sketch)
    assert failures(*sketches) == []


def centred(along, name="k"):
    sketch = Sketch(name)
    x = sketch.load()
    for axis in along:
        x = sketch.op("Sub", x, sketch.reduce("Mean", x, axis))
    sketch.store(x)
    return sketch


def test_shapes_of_reductions():
    wide = Sketch("in_wide_slots")
    total = wide.reduce("Sum", wide.load("float16"), "c")
    wide.store(wide.op("Add", wide.cast(wide.reduce("Max", total, "r"), "int64"), wide.load("int64")))

    repeated = Sketch("of_a_broadcast")
    row = repeated.op("Broadcast", repeated.load(axis=["c"]), axis=["r", "c"])
    repeated.store(repeated.op("Sum", row, axis=["c"]), axis=["c"])

    deep = Sketch("deep", a="s0", b="s1", c="s2", d="s3", e="s4", f="n")
    x = deep.op("Add", deep.load(), deep.load(repeats=["s0", 1, "s2", 1, "s4", 1]))
    deep.store(deep.op("Sub", x, deep.reduce("Max", x, "a", "f")))
    assert "outer_1" in deep.generate().text

    strided = Sketch("strided")
    strided.store(strided.op("Softmax", strided.load(strides=["3 * n", 3])))

    lone = Sketch("one_column", r="m", c=1)
    lone.store(lone.op("Softmax", lone.load()))

    both = [centred(along, along) for along in ("rc", "cr", "crc")]
    assert failures(wide, repeated, deep, strided, lone, *both) == []


def test_a_reduction_is_outside_the_loops_that_do_not_change_it():
    assert outline(centred("c")) == "r(c() c())"
    assert outline(centred("r")) == "c(r() r())"
    assert centred("r").generate().warnings == ()
    assert outline(centred("cr")) == "c(r(c()) r(c()))"
    (warning,) = centred("cr").generate().warnings
    assert "is reduced again at each step along" in warning


def test_independent_reductions_share_a_pass():
    sketch = Sketch()
    x = sketch.load()
    spread = sketch.op("Sub", sketch.reduce("Max", x, "c"), sketch.reduce("Min", x, "c"))
    sketch.store(sketch.op("Div", x, spread))
    assert outline(sketch) == "r(c() c())"


def test_reduced_axes_merge_only_with_each_other():
    sketch = Sketch(a=2, b=3, c=4, d=5)
    x = sketch.load()
    sketch.store(sketch.op("Sub", x, sketch.reduce("Sum", x, "c", "d")))
    assert outline(sketch) == "a, b(c, d() c, d())"


def tiled(op):
    sketch = Sketch(r="m", tile="t", c="n")
    x = sketch.load(vectorized_axis=["r", "c"])
    sketch.store(sketch.reduce(op, x, "tile", "c"), repeats=["m", 1, 1], vectorized_axis=["r", "c"])
    return sketch


def test_a_reduction_beyond_the_tile_is_partial_or_refused():
    function = tiled("Sum").generate()
    assert function.warnings == ("'sum2' reduces one tile; the kernel must combine the results along tile",)
    assert "combine the results along tile" in function.text
    with pytest.raises(TkError, match=r"'mean2'.*along tile, which is outside the tile"):
        tiled("Mean").generate()


def test_too_many_nested_reductions_are_refused():
    with pytest.raises(TkError, match="more than 4 nested loops"):
        centred("rc" * 20).generate()
    with pytest.raises(TkError, match="more than 50000 statements again"):
        centred("c" * 400).generate()
