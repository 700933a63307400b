"""The host model, used as the manual tells users to."""

import json
import os
import shlex
import signal
from pathlib import Path

import pytest

from micro_codegen import include_dir
from tests.micro_codegen.graphs import Sketch
from tests.pages import blocks

PRELUDE = """
    #include "kernel_operator.h"
    using namespace AscendC;
    using namespace AscendC::Reg;
    constexpr CastTrait widen = {RegLayout::ZERO, SatMode::UNKNOWN, MaskMergeMode::ZEROING};
    constexpr CastTrait narrow = {RegLayout::ZERO, SatMode::UNKNOWN, MaskMergeMode::ZEROING, RoundMode::CAST_RINT};
    constexpr DivSpecificMode precise = {MaskMergeMode::ZEROING, true};
    RegTensor<float> f; RegTensor<half> h; RegTensor<int8_t> i8; RegTensor<int64_t> i64; RegTensor<bool> b;
    MaskReg m = CreateMask<uint8_t>();
    UnalignReg u;
    alignas(32) float memory[256];
    float* p = memory;
"""
VENDOR_REJECTS = {
    "LoadAlign(f, (const float*)p)": "the dtype named is not the register",
    "LoadAlign<half, LoadDist::DIST_DINTLV_B16>(h, h.lanes)": "another number of registers",
    "Mul(i8, i8, i8, m)": "Mul does not take this dtype",
    "Adds(f, f, 1.0, m)": "Adds does not take this dtype",
    "ShiftLefts(i8, i8, 1, m)": "ShiftLefts does not take this dtype",
    "Sub<float, MaskMergeMode::MERGING>(f, f, f, m)": "MERGING is only for",
    "Compare(m, b, b, m)": "view a bool register as uint8_t",
    "Duplicate<float, MaskMergeMode::MERGING>(f, f, m)": "this form of Duplicate takes a scalar",
    "Div<half, &precise>(h, h, h, m)": "for float only",
    "Squeeze(i64, i64, m)": "Squeeze does not take this dtype",
    "ReduceSum(f, h, m)": "gives the dtype of its source",
    "Gather(f, p, i8, m)": "indexes are uint16_t",
    "LocalMemBar<MemType::VEC_LOAD, MemType::VEC_LOAD>()": "no barrier between",
    "Add(f, f, f, CreateMask<float>())": "MaskReg",
}
ONLY_THE_MODEL_REJECTS = {
    "Cast<float, int8_t, widen>(f, i8, m)": ("CASTS", "there is no Cast between these dtypes"),
    "Cast<half, float, widen>(h, f, m)": ("CASTS", "needs a rounding"),
    "LoadAlign<int64_t, LoadDist::DIST_BRC_B32>(i64, i64.lanes)": ("MODE_SIZE", "mode is for elements of another size"),
}
STOPS_THE_PROGRAM = {
    "LoadAlign(f, p + 1)": "misaligned address, 4 bytes past a multiple of 32",
    "LoadUnAlignPre(u, p); LoadUnAlign(f, u, p + 9)": "call LoadUnAlignPre",
    "StoreUnAlign(p, f, u, 3); p += 8; StoreUnAlign(p, f, u, 3)": "call StoreUnAlignPost",
    "StoreUnAlign(p, f, u)": "call Squeeze with STORE_REG first",
    "for (int i = 2; i--;) Squeeze<float, GatherMaskMode::STORE_REG>(f, f, m)": "StoreUnAlign must follow each",
    "SetCtrlSpr<60, 60>(0); Duplicate(f, 1e9); Cast<half, float, narrow>(h, f, m)": "choose SAT or NO_SAT",
}


def build(repo, source, *flags, include=None, status=0):
    flags = ("-std=c++17", "-fno-strict-aliasing", "-I", include or include_dir(), *flags)
    return repo.run(*shlex.split(os.environ["CXX"]), *flags, source, "-o", "test", status=status)


def errors(repo, statements, *flags, status=1):
    repo.write({"misuse.cpp": f"{PRELUDE}int main() {{ {'; '.join(statements)}; }}"})
    lines = build(repo, "misuse.cpp", "-fsyntax-only", *flags, status=status).stderr.splitlines()
    return "\n".join(line for line in lines if "error" in line or "not viable" in line)


def test_it_behaves_as_the_api_is_documented(repo):
    build(repo, Path(__file__).with_name("host_model_test.cpp"))
    assert repo.run("./test").stderr == ""


def test_the_manuals_example_runs(repo):
    (_, source), (_, command) = blocks("host_model.md")
    repo.write({"twice.cpp": source})
    assert repo.run("bash", "-c", command).stderr == ""


def test_what_the_vendor_rejects_never_compiles(repo):
    found = errors(repo, VENDOR_REJECTS, "-DHOST_MODEL_STRICT=0")
    assert [message for message in VENDOR_REJECTS.values() if message not in found] == []


@pytest.mark.parametrize("switch", ["CASTS", "MODE_SIZE"])
def test_each_stricter_rule_has_its_own_switch(repo, switch):
    found = errors(repo, ONLY_THE_MODEL_REJECTS, f"-DHOST_MODEL_CHECK_{switch}=0")
    rules = ONLY_THE_MODEL_REJECTS.values()
    assert [message in found for _, message in rules] == [name != switch for name, _ in rules]


def test_unused_fields_of_a_trait_are_refused_on_request(repo):
    cast = ["Cast<float, half, narrow>(f, h, m)"]
    assert errors(repo, cast, status=0) == ""
    assert "a field that this Cast ignores" in errors(repo, cast, "-DHOST_MODEL_CHECK_UNUSED_FIELDS=1")


@pytest.mark.parametrize("strict", [1, 0])
def test_a_bad_access_stops_the_program_unless_checks_are_off(repo, strict):
    cases = "".join(f"case {i}: {statement}; break;" for i, statement in enumerate(STOPS_THE_PROGRAM))
    repo.write({"main.cpp": f"{PRELUDE}int main(int, char** argv) {{ switch (std::atoi(argv[1])) {{ {cases} }} }}"})
    build(repo, "main.cpp", f"-DHOST_MODEL_STRICT={strict}")
    for i, message in enumerate(STOPS_THE_PROGRAM.values()):
        assert (message in repo.run("./test", str(i), status=-signal.SIGABRT * strict).stderr) == bool(strict)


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
    build(repo, "main.cpp", include=repo.tk("codegen", "vector", "--include-dir", text=True).stdout.strip())
    assert repo.run("./test").stdout == "10 -20 0 0 0 0 0 0 300 0 0 0 0 0 0 -400 0 "
