"""Generated ops on the host model."""

import random
import re

import pytest

from micro_codegen.op.program import Executable, Machine
from micro_codegen.op.trials import TrialCall, Trials
from micro_codegen.op.verification import verify_op, verify_variant
from tests.checkout import ROOT
from toolkit.ir import get_dtype

HALF, FLOAT = get_dtype("float16"), get_dtype("float32")
CHIP = Machine(72, 248 << 10)
NORM = "T = float16\nx: T[rows, cols]\nw: T[cols]\nm = mean(x)\ny = (x - m) * w\nreturn y, m"

KINDS = {
    "elementwise": "T = float16, float32\nx: T[n]\ns: float32[1]\nk: int32\nnegate: bool\n"
    "y = where(negate, -x, x) * s\nz = x > k",
    "values_of_rows": "x: float16[b, s, cols]\nr: float32[b, s, 1]\ny = x * r\ntotal = y.sum(-1)\nreturn y, total",
    "outer_product": "a: T[rows, 1]\nb: T[1, cols]\ny = a * b",
    "fixed_rows": "T = bfloat16, float16\nx: T[rows, 24]\nw: float16[24]\ny = x.float().amax(-1, keepdim=True) * x\n"
    "z = x * w",
    "halves": "x: int16[rows, 2 * n]\ny: int16[rows, 2 * n]\ny[:, ::2] = x[:, n:]\ny[:, 1::2] = x[:, :n]",
    "quantise": "x: bfloat16[rows, cols]\nscale = x.abs().amax(dim=-1, keepdim=True).float() / 448\n"
    "y = (x / scale).to(torch.float8_e4m3fn)\nreturn y, scale",
    "long_rows": "x: int32[rows, 2048 * n]\ny = x.amax(-1)",
    "single_buffers": "y = a * b + c * d + e",
}

KERNEL, VECTOR = "op_kernel/demo.h", "op_kernel/demo_vector.h"
TILING, INFERENCE = "op_host/demo_tiling.h", "op_host/demo_infershape.cpp"
WHOLE_TILES = "first == begin ? first < end : first + tiling_.rowsPerTile <= end"
# In a file, an expression and what stands for it while $FAULT names the fault; then how that must show.
FAULTS = {
    "wrong stride in GM": (KERNEL, "xGm_[first * cols]", "xGm_[first * (cols - 1)]", "y holds"),
    "wrong stride in UB": (VECTOR, "16 * CeilDiv(cols, 16)", "16 * CeilDiv(cols, 8)", "past the end|Sanitizer"),
    "dropped last core": (TILING, "DivideUp(rows, tiling.rowsPerCore)", "rows / tiling.rowsPerCore", "37].* y holds"),
    "dropped last tile": (KERNEL, "first < end", WHOLE_TILES, r"\[23, 131\].* y holds"),
    "copy past the tensor": (KERNEL, r"tiling_.rows(?=\))", "INT64_MAX", "outside its tensor"),
    "small buffer": (KERNEL, "(?<=yQueue_, BUFFER_NUM, )tiling_.rowsPerTile", "1", "past the end"),
    "row that does not fit": (TILING, "fixedBytes += PaddedBytes(cols * sizeOfT)", "0", "more bytes than UB has"),
    "load far outside": (VECTOR, "w + z1 * LANES", "w + z1 * LANES + 96", "AddressSanitizer: heap-buffer-overflow"),
    "buffer not freed": (KERNEL, "xQueue_.FreeTensor(x)", "void()", "no free buffer"),
    "wrong inferred shape": (INFERENCE, "RowsOf(xShape, {1})", "RowsOf(xShape, {})", r"m must have .* \[\.\.\., 1\]"),
    "wrong inferred dtype": (INFERENCE, "context->GetInputDataType(0)", "ge::DT_FLOAT", "it infers float32"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bias_gelu", "rms_norm", "softmax", "swiglu"])
def test_an_example_verifies_in_three_dtypes(write_op, name):
    op, folder = write_op((ROOT / f"examples/vector/{name}.formula").read_text(), name)
    verdicts = {verdict.dtype: verdict for verdict in verify_op(op, folder)}
    assert sorted(verdicts) == ["bfloat16", "float16", "float32"]
    for verdict in verdicts.values():
        assert verdict.ok and verdict.sanitized, verdict
        assert verdict.compared > verdict.most_cols > 10_000
    assert max(len(line) for path in folder.rglob("*.*") for line in path.read_text().splitlines()) <= 120


@pytest.mark.slow
@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_formula(write_op, name):
    op, folder = write_op(KINDS[name], name)
    assert (op.flat, op.buffers) == (name in ("elementwise", "single_buffers"), 1 if name == "single_buffers" else 2)
    assert [str(verdict) for verdict in verify_op(op, folder) if not verdict.ok] == []


def test_each_fault_is_found(write_op, tmp_path, monkeypatch):
    op, folder = write_op(NORM)
    for fault, (path, right, wrong, _) in FAULTS.items():
        switch = rf'(std::strcmp(std::getenv("FAULT"), "{fault}") ? (\g<0>) : ({wrong}))'
        text, changes = re.subn(right if "(?" in right else re.escape(right), switch, (folder / path).read_text())
        assert changes, fault
        (folder / path).write_text(text)
    executable = Executable(op, folder, tmp_path)
    for fault, (*_, symptom) in {"none": ["^$"], **FAULTS}.items():
        monkeypatch.setenv("FAULT", fault)
        assert re.search(symptom, verify_variant(op, 0, executable).problem), fault


def test_a_fault_is_found_where_most_data_gives_no_defined_value(write_op):
    op, folder = write_op("x: float16[rows, cols]\ny = sum(sqrt(x))")
    (folder / KERNEL).write_text((folder / KERNEL).read_text().replace("first < end", WHOLE_TILES))
    (verdict,) = verify_op(op, folder)
    assert "y holds" in verdict.problem


def test_without_the_sanitizer_it_still_runs_and_says_so(write_op, repo, monkeypatch):
    repo.write({"c++": '#!/bin/bash\n[[ $* != *-fsanitize* ]] && exec g++ "$@"\n'})
    monkeypatch.setenv("CXX", str(repo.root / "c++"))
    (verdict,) = verify_op(*write_op(NORM))
    assert verdict.ok and "without AddressSanitizer" in str(verdict)


def test_shapes_that_are_refused_unknown_or_random(write_op, tmp_path):
    op, folder = write_op(
        "T = float16\nx: T[rows, 2 * cols]\nw: T[cols]\ny = x[:, :cols] * w + x[:, cols:]\ns = sum(x[:, cols:])"
    )
    with Executable(op, folder, tmp_path).started() as program:

        def plan(x, w, dtype=HALF):
            return program.plan(CHIP, [(dtype, x), (dtype, w)], [])

        assert plan((4, 7), (3,)).refusal == "x must have the shape [..., 2 * cols]"
        assert plan((), (1,)).refusal == "x must have the shape [..., 2 * cols]"
        assert plan((4, 6), (4,)).refusal == "w must have the shape [cols]"
        assert plan((4, 0), (0,)).refusal == "the rows of x are too short"
        assert plan((4, 6), (3,), FLOAT).refusal == "x must have one of the dtypes float16"
        assert plan((4, 40_000), (20_000,)).refusal == "one row does not fit in 253952 bytes of UB"
        assert plan((1 << 33, 6), (3,)).blocks == 72
        assert [shape for _, shape in plan((4, -1), (-1,)).outputs] == [(4, -1), (4, 1)]
        assert [shape for _, shape in plan((-2,), (-2,)).outputs] == [(-2,), (-2,)]

        trials, choose = Trials(op, 0, program), random.Random(0).randint
        for _ in range(40):
            machine = Machine(choose(1, 9), choose(3000, 9000))
            trials.check(TrialCall((choose(1, 4), choose(1, 9)), choose(1, 140), machine))
        trials.check(TrialCall((4100,), 1, Machine(1, 1 << 20)))  # More rows than one copy may move.
