"""The shipped formulas, on the host model."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from micro_codegen import generate, include_dir, parse_formula, verify

EXAMPLES = {path.stem: path.read_text() for path in (Path(__file__).parents[3] / "examples/vector").glob("*.formula")}
HALF_A_DIGIT = {"float16": 2**-11, "bfloat16": 2**-8, "float32": 2**-24}

KERNEL = """
#include <cassert>
#include "rope.h"
#include "quantise.h"
template <typename T> AscendC::LocalTensor<T> Tensor(T* address) { return AscendC::LocalTensor<T>(address); }

int main() {
  alignas(32) float x[80] = {1, 2, 3, 4, 5, 6}, cos[80] = {0, 1, 2}, sin[80] = {1, 0, 1}, y[80] = {};
  const float turned[] = {-4, 2, 0, 1, 5, 15, 0};
  for (int bit : {0, 1}) {
    AscendC::SetCtrlSpr<60, 60>(bit);
    vf_rope::Call(Tensor(y), Tensor(x), Tensor(cos), Tensor(sin), 1, 1, 3);
    assert((AscendC::GetCtrlSpr<60, 60>() == bit));
  }
  for (int i = 0; i < 7; ++i) assert(y[i] == turned[i]);

  alignas(32) float real[64] = {0.9f, -1.7f, 200};
  alignas(32) int8_t whole[32] = {};
  vf_quantise::Call(Tensor(whole), Tensor(real));
  assert(whole[0] == 1 && whole[1] == -2 && whole[2] == 127);
}
"""


@pytest.mark.slow
def test_each_verifies_in_every_float_dtype():
    assert sorted(EXAMPLES) == ["bias_gelu", "rms_norm", "rope", "softmax", "swiglu"]
    cases = [
        (name, dtype, padded) for name in EXAMPLES for dtype in HALF_A_DIGIT for padded in {False, dtype == "float16"}
    ]
    functions = [
        generate(parse_formula(EXAMPLES[name], f"{name}_{dtype}_{padded}", dtypes={"T": dtype}, pad_rows=padded))
        for name, dtype, padded in cases
    ]
    assert [function.warnings for function in functions if function.warnings] == []
    for (name, dtype, _), verdict in zip(cases, verify(functions), strict=True):
        assert verdict.ok, verdict
        assert verdict.undefined < verdict.compared / 5
        assert verdict.max_error is None if name == "rope" else verdict.max_error < HALF_A_DIGIT[dtype] + 3e-7


def test_a_kernel_calls_them_with_dense_tensors_and_keeps_its_control_bit(tmp_path):
    formulas = {"rope": EXAMPLES["rope"], "quantise": "x: T[3]; y = int8(x, round_mode='rint', saturate=True)"}
    for name, text in formulas.items():
        (tmp_path / f"{name}.h").write_text(generate(parse_formula(text, name, dtypes={"T": "float32"})).text)
    (tmp_path / "kernel.cpp").write_text(KERNEL)
    compiler = [*shlex.split(os.environ["CXX"]), "-std=c++17", "-fno-strict-aliasing", f"-I{include_dir()}"]
    subprocess.run([*compiler, "kernel.cpp", "-o", "kernel"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "kernel"]).returncode == 0
