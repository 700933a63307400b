"""A generated op among the other plugins."""

from pathlib import Path

import pytest

import micro_codegen.op
from tests.cmake_gen.packages.trees import Checkout, install_cann
from tests.pages import follow

FORMULA = "x: float16[rows, cols]\ny = x - amax(x)\n"


@pytest.mark.slow
def test_the_manual(repo):
    (repo.root / "pants.toml").unlink()
    follow(repo, "ops.md")


@pytest.mark.slow
def test_tk_test_runs_the_files_as_they_are_and_caches_a_pass(repo):
    repo.write({"f.formula": FORMULA, "by_hand/by_hand.formula": FORMULA, "by_hand/op_kernel/by_hand.cpp": ""})
    repo.write({"norm/BUILD": "files(sources=[])", ".gitignore": "/copies/"})
    for folder in ("norm", "copies"):
        repo.tk("codegen", "op", "f.formula", "-o", f"{folder}/shift_rows")
    (op,) = (op for op in repo.tk("list").json["ops"] if op["directory"])
    assert (op["op"], op["aliases"], op["chips"]) == ("shift_rows", ["ShiftRows"], ["A5"])

    def verdicts(*arguments, **options):
        return [(test["op"], test["verdict"]) for test in repo.tk("test", *arguments, **options).json["tests"]]

    assert verdicts() == [("shift_rows", "passed")]
    repo.write({"norm/shift_rows/README.md": ""})
    assert verdicts("ShiftRows") == [("shift_rows", "cached")]
    assert verdicts("--changed-files", "-", stdin="f.formula") == []

    vector = "norm/shift_rows/op_kernel/shift_rows_vector.h"
    repo.write({vector: repo.read(vector).replace("Reg::Sub(", "Reg::Add(")})
    failed = repo.tk("test", "--changed-files", "-", stdin=vector, status=1, text=True)
    assert "shift_rows (float16) failed verification: with x of shape [1]" in failed.stdout + failed.stderr

    repo.env["CXX"] = "absent++"
    assert "absent++ is missing" in repo.tk("doctor", status=1, text=True).stdout


def test_a_repository_packages_it_with_its_own_script(tmp_path):
    install_cann(tmp_path / "cann")
    checkout = Checkout(tmp_path / "repo", tmp_path / "cache", tmp_path / "cann")
    checkout.add_repository()
    checkout.env["CPATH"] = str(Path(micro_codegen.op.__file__).parent / "host")  # In place of CANN's host headers.
    checkout.tk("codegen", "op", "-", "-o", "norm/shift_rows", stdin=FORMULA)

    (action,) = checkout.tk("build", "shift_rows", "--chip", "A5").json["actions"]
    assert (action["ops"], action["status"]) == ("shift_rows", "built")
    assert "ComputeFloat16" in checkout.staged("A5")["ascend950/shift_rows/ShiftRows_float16.o"]

    checkout.env = {name: value for name, value in checkout.env.items() if not name.startswith(("ASCEND", "CPATH"))}
    (test,) = checkout.tk("test", "shift_rows").json["tests"]
    assert (test["kind"], test["verdict"]) == ("formula", "passed")
