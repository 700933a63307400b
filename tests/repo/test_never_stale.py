"""After any edits, whatever their times and wherever they lie, each result is that of a clean run in a fresh copy."""

import random
import shutil

import pytest

from tests.cmake_gen.packages.trees import NOT_SOURCES
from tests.repo.made_by_cmake import MadeByCMake

NEARER = ("common/first", "common/inc")
"""A header here hides those of third_party, CANN and the folder beside it."""


def edit(tree, chance):
    """There are few values, so that earlier states come back and hit the cache."""
    name, value, old = chance.choice(list(tree.headers)), chance.randrange(3), chance.random() < 0.5
    header = tree.headers[name]
    hiding = tree.root / chance.choice(NEARER) / header.name
    away = header.with_name("renamed.h")
    match chance.choice(["edit", "edit", "hide", "rename", "definition"]):
        case "hide" if name != "UTIL" and hiding != header:
            hiding.unlink() if hiding.exists() else tree.define(name, value, path=hiding, old=old)
        case "rename" if header.exists():
            header.rename(away)
            return lambda: away.exists() and away.rename(header)
        case "definition":
            tree.append("activation/gelu/op_host/gelu_def.cpp", "\n")
        case _:
            tree.define(name, value, old=old)
    return lambda: None


def clean_run(tree, *arguments):
    """The package's files; or, for a UT, True. None if it fails."""
    copy = tree.root.with_name("clean")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(tree.root, copy, ignore=NOT_SOURCES)
    script = ("env", f"GTEST_OUTPUT=xml:{copy}/cases/", "bash", "build.sh", *arguments)
    if tree.run(*script, cwd=copy, status=None).status:
        return None
    return "-u" in arguments or tree.packed(copy)


@pytest.mark.slow
def test_packages(tmp_path, seed):
    tree, chance = MadeByCMake(tmp_path), random.Random(seed)
    tree.build("gelu")
    for step in range(4):
        undo = edit(tree, chance)
        built = tree.build("gelu", status=None)["status"] != "failed"
        assert (tree.staged() if built else None) == clean_run(tree, "--pkg", "--ops=gelu"), f"step {step}"
        undo()


@pytest.mark.slow
def test_unit_tests(tmp_path, seed):
    tree, chance = MadeByCMake(tmp_path), random.Random(100 + seed)
    flags = ("--workers", 1 + seed % 2)
    tree.tk("test", *flags)
    for step in range(6):
        undo = edit(tree, chance)
        passed = tree.tk("test", *flags, status=None).status == 0
        assert passed == bool(clean_run(tree, "-u", "--opkernel")), f"step {step}"
        undo()


@pytest.mark.slow
def test_what_changes_no_result_costs_nothing(tmp_path):
    tree = MadeByCMake(tmp_path)
    shutil.rmtree(tree.headers["ELSEWHERE"].parent)  # A private folder would keep the results in this checkout.
    tree.define("ELSEWHERE", 0, path=tree.cann / "include/elsewhere.h")
    tree.build("gelu")
    tree.tk("test")
    tree.write({"README.md": "new", "activation/gelu/README.md": "new"})
    for checkout in (tree, tree.clone("second")):
        assert checkout.build("gelu")["calls"] == (0, 0)
        assert [test["status"] for test in checkout.tk("test").json["tests"]] == ["cached"]
    tree.append("activation/gelu/op_host/gelu_tiling.cpp", "int logic;\n")
    assert tree.build("gelu")["calls"] == (1, 0)
