"""The host model, used as the manual tells users to."""

import json
import os
import shlex
from pathlib import Path

from micro_codegen import include_dir
from tests.micro_codegen.graphs import Sketch

MISUSES = {
    "Cast<float, int8_t, widen>(f, i8, m)": "there is no Cast between these dtypes",
    "Cast<half, float, widen>(h, f, m)": "saturation does not suit this pair",
    "LoadAlign<int64_t, LoadDist::DIST_BRC_B32>(i64, i64.lanes)": "mode is for elements of another size",
    "LoadAlign<half, LoadDist::DIST_NORM>(f, f.lanes)": "the dtype named is not the register",
    "LoadAlign<half, LoadDist::DIST_DINTLV_B16>(h, h.lanes)": "another number of registers",
    "Mul(i8, i8, i8, m)": "Mul does not take this dtype",
    "Sub<float, MaskMergeMode::MERGING>(f, f, f, m)": "MERGING is only for",
    "Compare(m, b, b, m)": "view a bool register as uint8_t",
}


def build(repo, source, include=None, status=0):
    flags = ("-std=c++17", "-fno-strict-aliasing", "-I", include or include_dir())
    return repo.run(*shlex.split(os.environ["CXX"]), *flags, source, "-o", "test", status=status)


def test_it_behaves_as_the_api_is_documented(repo):
    build(repo, Path(__file__).with_name("host_model_test.cpp"))
    assert repo.run("./test").stderr == ""


def test_misuse_does_not_compile(repo):
    source = """
        #include "kernel_operator.h"
        using namespace AscendC::Reg;
        constexpr CastTrait widen = {RegLayout::ZERO, SatMode::UNKNOWN, MaskMergeMode::ZEROING};
        RegTensor<float> f; RegTensor<half> h; RegTensor<int8_t> i8; RegTensor<int64_t> i64; RegTensor<bool> b;
        MaskReg m;
    """
    repo.write({"misuse.cpp": f"{source}int main() {{ {'; '.join(MISUSES)}; }}"})
    errors = [line for line in build(repo, "misuse.cpp", status=1).stderr.splitlines() if "error" in line]
    assert [message for message in MISUSES.values() if not any(message in line for line in errors)] == []


def test_a_users_own_program_calls_a_generated_header(repo, monkeypatch):
    sketch = Sketch("scale", r="rows", c=8)
    sketch.store(sketch.op("Mul", sketch.cast(sketch.load("int8", [32, 1]), "int32"), sketch.load("int32", [1, 0])))
    repo.tk("codegen", "vector", "-", "-o", "scale.h", stdin=json.dumps(sketch.json))
    source = """
        #include "scale.h"
        #include "scale.h"
        using AscendC::LocalTensor;
        alignas(32) int8_t x[512] = {1, -2};
        alignas(32) int32_t factors[2] = {10, 100}, y[17];
        int main() {
          x[32] = 3, x[39] = -4, x[40] = 5;
          vf_scale::Call(LocalTensor(y), LocalTensor(x), LocalTensor(factors), 2);
          for (int value : y) std::printf("%d ", value);
        }
    """
    repo.write({"main.cpp": source})
    monkeypatch.setenv("CXX", f"{os.environ['CXX']} -O2")
    build(repo, "main.cpp", repo.tk("codegen", "vector", "--include-dir", text=True).stdout.strip())
    assert repo.run("./test").stdout == "10 -20 0 0 0 0 0 0 300 0 0 0 0 0 0 -400 0 "
