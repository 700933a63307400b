import json
import shutil
from pathlib import Path

import pytest

from tests.mc2_tiling.calls import short, split_of

PLAN = "dist/model/calls/calls.json.plan"


@pytest.fixture
def model(repo):
    repo.write(
        {
            ".gitignore": "dist/\n",
            "model/BUILD": 'mc2_call(name="calls", sources=["*.json"])',
            "model/calls.json": json.dumps(short()),
            "other/BUILD": 'mc2_call(name="calls", sources=["calls.json"])',
            "other/calls.json": json.dumps(short(m=64)),
        }
    )
    return repo


def planned(repo):
    return json.loads(repo.read(f"{PLAN}.json"))["calls"][0]


def test_build_writes_plans_once(model):
    assert model.tk("build").built == ["model:calls", "other:calls"]
    assert (planned(model)["where"], split_of(planned(model))) == ("model/calls.json", (512, 1, 896, 4))
    assert "512 + 4 × 896" in model.read(f"{PLAN}.txt") and "512 + 4 × 896" in model.read(f"{PLAN}.svg")
    assert model.tk("build").built == []


def test_a_plan_follows_all_that_it_depends_on(model):
    model.tk("build", "model:calls")
    model.env["HCCL_BUFFSIZE"] = "1"
    model.tk("build", "model:calls")
    assert planned(model)["buffer"] == "output"
    model.env["HCCL_DETERMINISTIC"] = "true"
    model.tk("build", "model:calls")
    assert "HCCL_DETERMINISTIC" in planned(model)["notes"][-1]
    model.append("pants.toml", "[tk.chips.A2.socs.Ascend910B2]\ncube_cores = 12\n")
    model.tk("build", "model:calls")
    assert planned(model)["block_dim"] == 12


def test_an_invalid_call_fails_the_build_and_leaves_no_old_plan(model):
    model.tk("build")
    model.write({"model/calls.json": json.dumps(short(ranks=3))})
    assert model.tk("build", status=1).actions("failed") == ["model:calls"]
    assert not (model.root / f"{PLAN}.json").exists()


def test_changed_checks_only_the_changed_calls_and_tells_every_fault(model):
    model.commit()
    model.write({"model/calls.json": json.dumps([short(ranks=3), short(), short(reduce="x")]), "model/new.json": "{"})
    outcome = model.tk("test", "--changed", status=1)
    assert [(test["target"], test["status"]) for test in outcome.json["tests"]] == [("model:calls", "failed")]
    for words in (
        "call 1: G4: the group has 3 ranks",
        "call 3: the call has the unknown key",
        "new.json:1: not valid JSON",
    ):
        assert words in outcome.stderr


def test_a_target_needs_sources(repo):
    repo.write({"BUILD": 'mc2_call(name="calls")'})
    assert "needs files of calls" in repo.tk("build", status=2).stderr


def test_the_example_passes(repo):
    shutil.copytree(Path(__file__).parents[2] / "examples/mc2", repo.root / "mc2")
    assert [test["target"] for test in repo.tk("test").json["tests"]] == ["mc2:calls"]
