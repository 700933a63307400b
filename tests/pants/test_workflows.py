"""The workflows of docs/ci.md."""

import os
import shutil
from xml.etree import ElementTree

import pytest

from tests import pages
from tests.ci_ut.ops_repo import OpsRepo
from tests.cmake_gen.packages.trees import REDUCE, Checkout, install_cann

VARIABLES = {
    ".github/workflows/tk.yml": lambda base, index: {"BASE": base, "SHARD": f"{index}/2"},
    ".gitlab-ci.yml": lambda base, index: {
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": base,
        "CI_NODE_INDEX": str(index),
        "CI_NODE_TOTAL": "2",
    },
}


def test_actionlint_accepts_them(repo):
    if not shutil.which("actionlint"):
        (pytest.fail if os.environ.get("REQUIRE_ACTIONLINT") else pytest.skip)("actionlint is not installed")
    for _, block in pages.blocks("ci.md"):
        pages.save(repo, block)
    repo.run("actionlint", *repo.root.glob(".github/workflows/*.yml"))


@pytest.mark.slow
@pytest.mark.parametrize("workflow", VARIABLES)
@pytest.mark.parametrize(("base", "expected"), [("HEAD~1", ["a:a", "b:b"]), ("", ["a:a", "b:b", "c:c"])])
def test_the_shards_run_each_wanted_test_once(repo, workflow, base, expected):
    repo.write({f"{name}/BUILD": 'test_step(command="true")' for name in "abc"})
    repo.commit()
    repo.append("a/BUILD", "\n")
    repo.append("b/BUILD", "\n")
    repo.commit()
    ran = []
    for index in (1, 2):
        repo.env |= VARIABLES[workflow](base, index)
        repo.run("bash", "-e", "-c", pages.script_of(workflow, "tk"))
        ran += [case.get("classname") for case in ElementTree.parse(repo.root / "junit.xml").iter("testcase")]
    assert sorted(ran) == expected


def add_gate(repo):
    for _, block in pages.blocks("ci.md"):
        pages.save(repo, block)


def gate(repo, job):
    return repo.run("bash", "gate.sh", *job.split())


@pytest.mark.slow
def test_the_gate_splits_the_kernels_over_three_machines_and_then_packs(tmp_path):
    install_cann(tmp_path / "cann")
    repo = Checkout(tmp_path / "work/repo", tmp_path / "cache", tmp_path / "cann")
    repo.add_repository()
    add_gate(repo)
    repo.append(REDUCE, "int edit;\n")
    repo.write({"pr_filelist.txt": f"{REDUCE}\nnorm/layer_norm/op_kernel/layer_norm.cpp\n"})

    def machine(name):
        checkout = repo.clone(name, tmp_path / f"cache-{name}")
        checkout.env["CHANGED_FILES"] = "pr_filelist.txt"
        return checkout

    assert "may compile up to 5 kernels" in gate(machine("plan"), "count A2").stderr
    shards, shares = [machine(f"shard{number}") for number in (1, 2, 3)], []
    for number, shard in enumerate(shards, 1):
        gate(shard, f"kernels A2 {number}/3")
        shares.append(shard.calls()[1])
        assert not list(shard.root.rglob("*.run"))
    assert sum(shares) == 5
    assert max(shares) < 5

    # On the second machine, the largest share has been lost.
    lost = shares.index(max(shares))
    whole = repo.plain("--ops=group_norm,layer_norm")
    for name, arrived, compiles in (("last", shards, 0), ("unlucky", shards[:lost] + shards[lost + 1 :], max(shares))):
        last = machine(name)
        for shard in arrived:
            last.run("cp", "-r", f"{shard.cache}/.", last.cache)
        gate(last, "package A2 custom")
        assert (last.calls(), last.staged()) == ((1, compiles), whole)

    for job, runs in (("package A2 each-op", 2), ("package A2 jit", 1), ("package A5 custom -- --jit", 1)):
        gate(last, job)
        assert last.calls() == (runs, 0), job
    assert len(list(last.root.glob("dist/**/packages/**/*.run"))) == 5
    last.write({"pr_filelist.txt": "gate.md\n", "gate.md": ""})
    assert "nothing to build" in gate(last, "package A5 jit").stdout


def test_a_shard_fails_if_one_of_its_kernels_does(tmp_path):
    install_cann(tmp_path / "cann")
    repo = Checkout(tmp_path / "repo", tmp_path / "cache", tmp_path / "cann")
    repo.add_repository()
    repo.append(REDUCE, "#error not today\n")
    assert "did not compile" in repo.build("--shard", "1/1", status=1)["error"]
    repo.replace("build.sh", "source scripts", "exit 3\nsource scripts")
    assert "exited with status 3" in repo.build("--shard", "1/2", status=1)["error"]


def test_the_shards_of_an_operator_repository_run_and_report_the_affected_uts(tmp_path):
    repo, summary = OpsRepo(tmp_path / "repo", tmp_path / "cache"), tmp_path / "summary"
    for name in "abc":
        repo.op(f"norm/{name}")
    add_gate(repo)
    repo.write({".gitignore": "calls.log\njunit.xml"})
    repo.commit()
    repo.append("norm/a/op_kernel/a.h")
    repo.append("norm/b/op_kernel/b.h")
    repo.env |= {"BASE": "HEAD", "GITHUB_STEP_SUMMARY": str(summary)}
    for index in (1, 2):
        gate(repo, f"ut {index}/2")
        assert len(list(ElementTree.parse(repo.root / "junit.xml").iter("testcase"))) == 1
    assert sorted(word for call in repo.calls() for word in call.split() if "--ops" in word) == ["--ops=a", "--ops=b"]
    assert summary.read_text().count("1 test: 1 passed") == 2
