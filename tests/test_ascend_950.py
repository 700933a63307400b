"""The passes of ascir_opt and the generator of micro_codegen, together."""

import json
import shutil
from dataclasses import replace

import pytest

from ascir_opt import align
from micro_codegen import generate, verify
from tests.ascir_opt.graphs import A5, Sketch, bias_add, dumps, optimise, random_graph
from tests.checkout import ROOT
from tests.pages import follow


def test_a_950_dump_becomes_a_header(repo):
    repo.write(dumps("k/debug", ("AfterDoTiling", align(bias_add(8, name="k_B0Y0", dtype="float32"), 3510))))
    repo.write({"k/BUILD": 'fused_kernel(sources=["debug/*"], chips=["A5"])'})
    repo.tk("build")
    assert "__simd_vf__" in repo.read("dist/k/k/A5/k_B0Y0.h")
    assert json.loads(repo.read("dist/k/k/A5/k_B0Y0.report.json"))["outside"] == {
        "rows": "tensor_broadcast",
        "add": "alone",
    }
    assert repo.tk("codegen", "vector", "k/debug").json["text"] == repo.read("dist/k/k/A5/k_B0Y0.h")


def test_a_formula_is_laid_out_and_partitioned_as_autofuse_would(repo):
    repo.write({"k.formula": "x: T[m, 10]; b: T[5]; y = sum(exp(x[:, 5:] + b))"})
    (report,) = repo.tk("optimise", "k.formula", "--chip", "A5", "--check", "--verify", "-o", "out").json["graphs"]
    assert report["vector_functions"] == [["y.add1", "y.exp2"]]
    assert report["outside"] == {"y.broadcast0": "tensor_broadcast", "y.sum3": "library_op"}
    assert (report["vectorized_strides"]["x[:, 5:]"], report["verify"][0]["status"]) == (["8", "1"], "ok")
    assert "ub_offset" not in repo.read("out/k.json")


def test_the_passes_leave_the_layout_of_a_formula_to_the_generator(repo):
    copy = repo.tk("codegen", "vector", "--expr", "x: T[m, 2 * n]; y = x[:, :n]")
    assert copy.stderr == ""
    assert "x[:, :n]  float32  strides [(2 * n), 1]" in copy.json["text"]


def test_what_the_passes_make_is_generated_correctly():
    k = Sketch("t", 5, dtype="bfloat16", name="promoted")
    k.op("div", "TrueDiv", k.op("exp", "Exp", k.load("x")), k.buffer("s", "ScalarData"))
    graphs = [k.store(k.op("sum", "Sum", "div", shape=("t", 1)))]
    graphs += [replace(random_graph(seed), name=f"random_{seed}") for seed in range(20)]
    functions = [generate(optimise(graph, A5).graph) for graph in graphs if "cat" not in graph.by_name]
    assert len(functions) > 12
    assert [str(verdict) for verdict in verify(functions) if not verdict.ok] == []


@pytest.mark.slow
@pytest.mark.parametrize("page", ["ascir_opt.md", "micro_codegen.md"])
def test_the_manuals_work_as_written(repo, page):
    (repo.root / "pants.toml").unlink()
    shutil.copytree(ROOT / "examples", repo.root / "examples", ignore=shutil.ignore_patterns(".*", "dist"))
    follow(repo, page)
