"""The passes in `tk build`."""

import json
import re
import shutil
from pathlib import Path

import pytest

from ascir_opt import align, unalign
from tests.ascir_opt.graphs import Sketch, as_json, bias_add, dumps, shared_load

EXAMPLE = Path(__file__).parents[2] / "examples/fused"


def outputs(repo, folder):
    return sorted(path.name for path in (repo.root / "dist" / folder).glob("*.json"))


def test_the_example_builds_and_is_cached(repo):
    shutil.copytree(EXAMPLE, repo.root / "fused")
    first = repo.tk("build")
    assert (len(first.built), "warning" in first.stderr) == (3, False)
    assert outputs(repo, "fused/bias_add/A3") == ["bias_add.json", "bias_add.report.json", "bias_add_unaligned.json"]
    assert outputs(repo, "fused/two_outputs/A2") == ["two_outputs.json", "two_outputs.report.json"]
    assert repo.tk("build").built == []
    shutil.rmtree(repo.root / "dist")
    assert len(repo.tk("build").actions("cached")) == 3


def test_a_template_with_a_conflict_is_built_only_on_request(repo):
    repo.write({"k/BUILD": 'fused_kernel(sources=["*.json"], chips=["A2"], strict=False)'})
    repo.write({"k/k.json": as_json(shared_load())})
    assert "k/k.json (A2): layout conflict in k_unaligned: x -> mul" in repo.tk("build").stderr
    assert outputs(repo, "k/k/A2") == ["k.report.json", "k_unaligned.json"]

    repo.write({"k/BUILD": 'fused_kernel(sources=["*.json"], chips=["A2"])'})
    assert repo.tk("build").built == ["k:k (A2)"]
    assert outputs(repo, "k/k/A2") == ["k.json", "k.report.json"]

    repo.write({"k/k.json": as_json(bias_add())})
    repo.tk("build")
    assert json.loads(repo.read("dist/k/k/A2/k.report.json"))["candidates"] == ["k", "k_unaligned"]


def test_a_conflict_in_the_base_case_fails_the_build(repo):
    wrong = unalign(align(shared_load())).graph
    repo.write({"k/BUILD": 'fused_kernel(sources=["k.json"], chips=["A2"])', "k/k.json": as_json(wrong)})
    failed = repo.tk("build", status=1, text=True)
    assert re.search("k.json: layout conflict in k_unaligned: x -> mul.*strict=False", failed.stdout + failed.stderr)
    assert outputs(repo, "k/k/A2") == []


def test_a_graph_that_is_discarded_fails_the_build(repo):
    k = Sketch("t", 5, dtype="bfloat16")
    graph = k.store(k.load("x", strides=(10, 2)), strides=(9, 1))
    repo.write({"k/BUILD": 'fused_kernel(sources=["k.json"], chips=["A2"])', "k/k.json": as_json(graph)})
    failed = repo.tk("build", status=1, text=True)
    assert "needs a Pad, which does not take bfloat16" in failed.stdout + failed.stderr


def test_a_folder_of_dumps_builds_its_base_cases_only(repo):
    stages = [("BeforeAutoSchedule", bias_add()), ("AfterDoTiling", align(bias_add(name="k_B0Y0")))]
    repo.write(dumps("k/debug", *stages) | {"k/debug/py_code_k.py": "ascir.HintGraph('k')"})
    repo.write({"k/BUILD": 'fused_kernel(sources=["debug/*"], chips=["A2"])'})
    repo.tk("build")
    assert outputs(repo, "k/k/A2") == ["k_B0Y0.json", "k_B0Y0.report.json", "k_B0Y0_unaligned.json"]


@pytest.mark.parametrize("chip", ["A2", "A5"])
@pytest.mark.parametrize(("good", "bad"), [('"z1"]', '"z9"]'), ('["t", "n"], "strides"', '["t"], "strides"')])
def test_a_malformed_graph_fails_the_build(repo, chip, good, bad):
    for graph in (bias_add(), align(bias_add())):
        text = as_json(graph).replace(good, bad, 1)
        repo.write({"k/BUILD": f'fused_kernel(sources=["k.json"], chips=["{chip}"])', "k/k.json": text})
        failed = repo.tk("build", status=1, text=True)
        assert re.search("k.json: .*(is not declared|is malformed)", failed.stdout + failed.stderr)
