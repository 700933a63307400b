"""Tests that depend on ops. Those that need the adapter are in test_real_torch.py."""

import json

import pytest

from tests.cmake_gen.fbgemm import READS_THE_STAGE, adapter_source

SCALE, UNIQUE, ANY = "bench/a/test_a.py", "bench/b/b_test.py", "test/test_module.py"


@pytest.fixture
def suite(fbgemm_tree):
    fbgemm_tree.write(
        {
            SCALE: READS_THE_STAGE.format(calls="times", vendors="scale", vendor="scale"),
            "bench/a/common.py": "EXPECTED = 'bug'",
            UNIQUE: READS_THE_STAGE.format(calls="distinct", vendors="shift,count", vendor="count"),
            "bench/b/__init__.py": "",  # pytest alone would then not find `common`.
            "bench/b/common.py": "EXPECTED = 'other bug'",
            ANY: "def test_nothing_can_be_told():\n    assert 'ASCEND_CUSTOM_OPP_PATH' in __import__('os').environ",
        }
    )
    fbgemm_tree.tk("init")
    fbgemm_tree.env["SOC_VERSION"] = "Ascend950PR_9599"
    return fbgemm_tree


def selected(repo, *changed, flags=()):
    outcome = repo.tk("test", "--dry-run", "--changed-files", "-", *flags, stdin="\n".join(changed))
    return [test["file"] for test in outcome.json["tests"]]


def verdicts(outcome):
    return {test["file"]: test["verdict"] for test in outcome.json["tests"]}


def test_a_change_selects_the_files_that_use_the_op(suite):
    assert selected(suite, "src/math/scale/v220/op_kernel/scale.cpp") == [SCALE, ANY]
    assert selected(suite, "src/math/shift/c310/run.sh") == [UNIQUE, ANY]  # Through another op's adapter.
    assert selected(suite, "bench/b/common.py") == [UNIQUE]
    assert selected(suite, "src/math/scale/README.md") == []
    assert selected(suite, "src/scripts/helper.sh") == [SCALE, UNIQUE, ANY]
    assert [test["file"] for test in suite.tk("test", "-n", "count").json["tests"]] == [UNIQUE, ANY]
    assert [test["file"] for test in suite.tk("test", "-n", "bench/a").json["tests"]] == [SCALE]


@pytest.mark.parametrize("code", ['check("n // 2"); plus_npu(x);', 'list("a/*");\nplus_npu(x); /* why */'])
def test_a_string_in_an_adapter_starts_no_comment(suite, code):
    suite.write({"src/math/scale/scale.cpp": adapter_source("times", "Scale", code)})
    assert SCALE in selected(suite, "src/math/shift/c310/run.sh")


@pytest.mark.parametrize(
    "call", ["getattr(torch.ops.fbgemm, name)(x)", "from fbgemm_gpu.modules import Table", "import torchrec"]
)
def test_a_call_that_tk_cannot_follow_depends_on_every_op(suite, call):
    suite.append("bench/a/common.py", f"\n{call}\n")
    assert SCALE in selected(suite, "src/cache/unique/c310/run.sh")


@pytest.mark.parametrize(
    ("imports", "helper"),
    [
        ("sys.path.append(os.path.dirname(__file__) + '/../../shared')\nimport utils", "shared/utils.py"),
        ("utils = importlib.import_module('lib.utils')", "lib/utils.py"),
    ],
    ids=["on sys.path", "outside the target"],
)
def test_a_helper_counts_with_its_data_and_the_ops_that_it_calls(suite, imports, helper):
    file, data = "bench/scale/test_helped.py", helper.replace("utils.py", "shapes.json")
    suite.write({helper: "SHAPES = open(__file__[:-8] + 'shapes.json').read()  # torch.ops.fbgemm.plus(x)", data: "1"})
    suite.write({file: f"import importlib, os, sys\n{imports}\ndef test(): assert utils.SHAPES == '1'"})
    assert selected(suite, helper) == selected(suite, data) == [file]
    assert file in selected(suite, "src/math/shift/c310/run.sh")
    assert verdicts(suite.tk("test", file)) == {file: "passed"}


@pytest.mark.slow
def test_files_run_against_what_was_just_built_one_at_a_time(suite):
    suite.commit()
    outcome = suite.tk("test", "-j", 4, "--trace", "../trace.json")
    assert verdicts(outcome) == dict.fromkeys((SCALE, UNIQUE, ANY), "passed")
    assert outcome.built == ["count (A5)", "scale (A5)", "shift (A5)"]
    events = json.loads(suite.read("../trace.json"))["traceEvents"]
    spans = sorted((e["ts"], e["ts"] + e["dur"]) for e in events if e["ph"] == "X" and e["name"].startswith("test "))
    assert len(spans) == 3 and spans[0][1] <= spans[1][0] and spans[1][1] <= spans[2][0]

    suite.append("src/math/scale/v220/op_kernel/scale.cpp", "// bug\n")
    assert verdicts(suite.tk("test", status=1)) == {SCALE: "failed", UNIQUE: "cached", ANY: "passed"}


def test_no_installed_copy_stands_in_for_an_op_that_tk_has_missed(suite, tmp_path):
    suite.write({f"../opp/vendors/{name}/kernel": "" for name in ("shift", "other")})
    suite.write({"../opp/vendors/config.ini": "load_priority=shift,other\n"})
    suite.env["ASCEND_OPP_PATH"] = f"{tmp_path}/opp"
    test = """
        import os, pathlib
        def test():
            vendors = pathlib.Path(os.environ["ASCEND_OPP_PATH"], "vendors")
            assert [path.parent.name for path in vendors.glob("*/kernel")] == ["other"]
            assert (vendors / "config.ini").read_text() == "load_priority=other\\n"
    """
    suite.write({"bench/scale/test_opp.py": test})
    assert verdicts(suite.tk("test", "bench/scale")) == {"bench/scale/test_opp.py": "passed"}


def test_the_chip_is_this_machines(suite, tmp_path):
    del suite.env["SOC_VERSION"]
    refused = suite.tk("test", status=1).json["tests"]
    assert [test["name"] for test in refused] == ["test bench:bench", "test test:test"]
    assert "name one with --chip" in refused[0]["error"]
    assert "name one with --chip" in suite.tk("test", "--dry-run").json["notes"][0]
    suite.write({"../bin/npu-smi": "#!/bin/sh\necho '0 0 0 Ascend 910B3'; echo '0 1 - Mcu'"})
    suite.env["PATH"] += f":{tmp_path}/bin"
    suite.write({"bench/unique/test_only_a5.py": "def test(): assert False"})
    suite.write({"src/cache/unique/unique.cpp": ""})
    outcome = suite.tk("test", SCALE, "bench/unique")
    assert (verdicts(outcome), outcome.built) == ({SCALE: "passed"}, ["scale (A2)"])
    assert outcome.json["notes"] == ["left out, as they are not for A2: bench/unique/test_only_a5.py"]
    assert "this machine's chip is A2, not A5" in suite.tk("test", SCALE, "--chip", "A5", status=1, text=True).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    ["import pytest\ndef test(): pytest.skip('no NPU')", "import pytest\npytest.importorskip('torch_npu')"],
    ids=["case", "module"],
)
def test_skipping_everything_is_no_pass_and_is_never_cached(suite, text):
    suite.write({"bench/scale/test_skips.py": text})
    assert "no op test ran a case" in suite.tk("test", "bench/scale", status=1, text=True).stdout
    suite.tk("test", "bench/scale", "--allow-empty")
    skipping = suite.tk("test", "bench/scale", SCALE).json["tests"][1]
    assert (skipping["verdict"], skipping["cases"]) == ("passed", {"skipped": 1})


def test_a_helper_with_a_tests_name_is_reported_but_fails_nothing(suite):
    suite.write({"bench/a/test_utils.py": "def make_data(): ..."})
    assert verdicts(suite.tk("test", "bench/a")) == {SCALE: "passed", "bench/a/test_utils.py": "empty"}


def test_without_torch_a_plain_build_leaves_the_package_out(fbgemm_tree):
    repo = fbgemm_tree
    repo.append("CMakeLists.txt", "add_adapter(fbgemm_ascend_py_a5)\nadd_adapter(fbgemm_ascend_py_a2a3)\n")
    repo.write({"fbgemm_ascend/__init__.py": "torch.ops.load_library(...)", SCALE: "torch.ops.fbgemm.times(x)"})
    repo.tk("init")
    assert "leaving out //:fbgemm_ascend" in repo.tk("build", "--chip", "A3").stderr
    assert "lacks torch and torch_npu" in repo.tk("build", "fbgemm_ascend", status=2).json["error"]
    assert "lacks torch and torch_npu" in repo.tk("test", "--chip", "A3", status=1, text=True).stdout
    assert not repo.tk("doctor", status=1).json["ok"]
    assert selected(repo, "src/common/launch.h", flags=("--chip", "A3")) == [SCALE]
    assert selected(repo, "src/common/unused.h", flags=("--chip", "A3")) == []
    repo.write({"dist/python/A3/fbgemm_ascend/__init__.py": "# From a shell that had torch."})
    assert "would keep its old ops" in repo.tk("build", "--chip", "A3", status=2).json["error"]
