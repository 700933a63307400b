"""The workflows of docs/ci.md."""

import os
import shutil
from xml.etree import ElementTree

import pytest

from tests import pages
from tests.ci_ut.ops_repo import OpsRepo
from tests.cmake_gen.packages.trees import GELU, Checkout, install_cann

OPS = ".github/workflows/ops.yml"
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


def test_the_package_gate_builds_only_the_changed_op(tmp_path):
    install_cann(tmp_path / "cann")
    repo = Checkout(tmp_path / "repo", tmp_path / "cache", tmp_path / "cann")
    repo.add_repository()
    repo.commit()
    repo.env |= {"BASE": "HEAD", "CHIP": "A2"}
    repo.run("bash", "-e", "-c", pages.script_of(OPS, "tk build"))
    assert repo.calls() == (0, 0)
    repo.append(GELU)
    repo.run("bash", "-e", "-c", pages.script_of(OPS, "tk build"))
    assert repo.calls() == (1, 2)
    assert list(repo.root.glob("dist/packages/A2/*.run"))


def test_the_shards_of_an_operator_repository_run_and_report_the_affected_uts(tmp_path):
    repo, summary = OpsRepo(tmp_path / "repo", tmp_path / "cache"), tmp_path / "summary"
    for name in "abc":
        repo.op(f"norm/{name}")
    repo.write({".gitignore": "calls.log\njunit.xml"})
    repo.commit()
    repo.append("norm/a/op_kernel/a.h")
    repo.append("norm/b/op_kernel/b.h")
    for index in (1, 2):
        repo.env |= {"BASE": "HEAD", "SHARD": f"{index}/2", "GITHUB_STEP_SUMMARY": str(summary)}
        repo.run("bash", "-e", "-c", pages.script_of(OPS, "tk test"))
        assert len(list(ElementTree.parse(repo.root / "junit.xml").iter("testcase"))) == 1
    assert sorted(word for call in repo.calls() for word in call.split() if "--ops" in word) == ["--ops=a", "--ops=b"]
    assert summary.read_text().count("1 test: 1 passed") == 2
