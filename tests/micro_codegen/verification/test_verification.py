"""Verification must fail when the function is wrong."""

import re
from dataclasses import replace

import pytest

from micro_codegen import verify
from tests.micro_codegen.graphs import REDUCTIONS, Sketch
from toolkit import TkError

# Each is a pattern in a correct function, what replaces it, and how that must show.
FAULTS = {
    "missing_unpack": (r".*UnPack<.*\n", "", "where numpy has"),
    "no_tail_mask": (r"UpdateMask<int64_t>\(sreg_1\)", "UpdateMask<int64_t>(sreg_1 = 32)", "belong to no output"),
    "saturating": (r"SetCtrlSpr<60, 60>\(0\)", "SetCtrlSpr<60, 60>(1)", "where numpy has"),
    "unrestored": (r".*SetCtrlSpr<60, 60>\(saturation\);", "  (void)saturation;", "does not restore control bit 60"),
    "swapped": (r"Sub\((\w+), (\w+), (\w+),", r"Sub(\1, \3, \2,", "where numpy has"),
    "short_loop": (r"\(element_count \+ \w+ - 1\)", "element_count", "where numpy has"),
    "shifted": (r"local_0 \+ 0", "local_0 + 1", "LoadAlign: misaligned address, 2 bytes past a multiple of 32"),
    "writes_input": (r"(  uint16_t z0_loop_size)", r"  local_0[0] = 77;\n\1", "the first at byte 0 of 'load1'"),
    "crash": (r"(  uint16_t z0_loop_size)", r"  __builtin_trap();\n\1", "it stopped"),
}


def mixed(name):
    sketch = Sketch(name)
    wide = sketch.op("Sub", sketch.cast(sketch.load("int16", "padded"), "int64"), sketch.load("int64", "column"))
    sketch.store(sketch.cast(wide, "int16"), "padded")
    return sketch.generate()


def test_each_fault_is_found_and_described():
    broken = [mixed(name) for name in FAULTS]
    broken = [replace(f, text=re.sub(*FAULTS[f.name][:2], f.text)) for f in broken]
    good, *verdicts = verify([mixed("good"), *broken])
    assert good.ok
    assert (good.runs, good.compared) == (12, 4 * (0 + 1 + 31 + 32 + 33 + 67))
    for verdict in verdicts:
        assert FAULTS[verdict.name][2] in verdict.problem, verdict


def approximate(name, op, dtype="float32", cols="n"):
    sketch = Sketch(name, r="m", c=cols)
    x = sketch.load(dtype)
    sketch.store(sketch.reduce(op, x, "c") if op in REDUCTIONS else sketch.op(op, x))
    return sketch.generate()


LAST_LANE = (r"uint32_t sreg_1 = element_count;", "uint32_t sreg_1 = element_count - 1;")
# The op, its dtype and the length of a row; then a pattern in the correct function, and what replaces it.
SMALL_FAULTS = {
    "gelu_digit": ("Gelu", "float32", "n", r"0\.07135481\d*f", "0.07136f"),
    "gelu_half": ("Gelu", "float16", "n", r"0\.07135481\d*f", "0.0714f"),
    "tanh_digit": ("Tanh", "float32", "n", r"0\.1331529\d*f", "0.1332f"),
    "erf_digit": ("Erf", "float32", "n", r"1393\.806\d*f", "1393.9f"),
    "long_sum": ("Sum", "float32", 20_001, *LAST_LANE),
    "long_max": ("Max", "float16", 4001, *LAST_LANE),
    "long_min": ("Min", "int32", 4001, *LAST_LANE),
    "mean_count": ("Mean", "float32", 4001, r"float>\(4001\)", "float>(4000)"),
    "softmax_sum": ("Softmax", "bfloat16", 1001, r"sreg_2 = element_count;", "sreg_2 = element_count - 1;"),
    "zeroing": ("Sum", "float32", "n", "MERGING", "ZEROING"),
    "max_from_zero": ("Max", "float32", 100, r"-__builtin_inff\(\)", "0"),
}


def test_a_wrong_coefficient_or_a_lost_lane_fails():
    broken = []
    for name, (*case, pattern, fault) in SMALL_FAULTS.items():
        function = approximate(name, *case)
        text, changes = re.subn(pattern, fault, function.text)
        assert changes == 1, name
        broken.append(replace(function, text=text))
    good = [approximate(f"good_{name}", *case[:3]) for name, case in SMALL_FAULTS.items()]
    verdicts = verify([*good, *broken])
    assert [verdict.name for verdict in verdicts if not verdict.ok] == list(SMALL_FAULTS)
    assert all("where numpy" in verdict.problem for verdict in verdicts[len(good) :])

    errors = {verdict.name: verdict.max_error for verdict in verdicts}
    assert 1e-8 < errors["good_gelu_digit"] < 3e-7
    assert 1e-4 < errors["good_gelu_half"] < 2**-11  # Half of the last digit of float16.
    assert errors["good_long_max"] is None


def test_a_compile_error_is_a_failure_with_the_compilers_words():
    function = mixed("k")
    (verdict,) = verify([replace(function, text=function.text.replace("DIST_PACK_B32", "DIST_PACK_B16"))])
    assert "does not compile" in verdict.problem
    assert "this mode is for elements of another size" in verdict.problem


def test_an_output_with_no_defined_element_does_not_pass():
    hopeless, guarded = Sketch("hopeless"), Sketch("guarded")
    hopeless.store(hopeless.op("Sqrt", hopeless.scalar(value=-1)))
    x, zero = guarded.load(), guarded.scalar(value=0)
    root = guarded.op("Sqrt", guarded.op("Neg", guarded.op("Abs", x)))
    guarded.store(guarded.op("Where", guarded.op("Gt", x, zero), root, x))
    first, second = verify([hopeless.generate(), guarded.generate()])
    assert "nothing was compared in 'store2'" in first.problem
    assert second.ok
    assert min(second.compared, second.undefined) > 100


def copying(name, size):
    sketch = Sketch(name, c=size)
    sketch.store(sketch.load())
    return sketch.generate()


def test_a_function_that_cannot_be_run_fails_alone():
    large, small, odd = verify([copying("large", 2_000_000), copying("small", 5), copying("odd", "n / 1000")])
    assert "above the limit of 8 MiB" in large.problem
    assert "choose sizes with --size" in odd.problem
    assert (small.ok, small.compared) == (True, 30)


def test_an_unknown_size_is_refused():
    with pytest.raises(TkError, match="--size names 'm'"):
        verify([copying("k", "n")], sizes={"m": 3})


def test_a_missing_compiler_is_an_error_not_a_pass(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(TkError, match="no-such-compiler is missing; install"):
        verify([mixed("k")])
