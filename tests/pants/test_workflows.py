"""The workflows of docs/ci.md."""

import os
import shutil
from xml.etree import ElementTree

import pytest

from tests import pages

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
    repo.run("actionlint", ".github/workflows/tk.yml", ".github/workflows/pants.yml")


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
