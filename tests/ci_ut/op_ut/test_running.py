from xml.etree import ElementTree

import pytest

from tests.ci_ut.ops_repo import selected

SHARED = "common/inc/op_kernel/shared.h"


@pytest.fixture
def ops(ops):
    include = '#include "../inc/shared.h"\n'
    ops.op("norm/a", "ascend910B1;ascend950", kernel=include)
    ops.op("norm/b", kernel=include)
    ops.op("experimental/norm/a", kernel=include)
    ops.op("conv/other")
    ops.write({SHARED: "", ".gitignore": "calls.log\n"})
    return ops


def verdicts(outcome):
    return [test["verdict"] for test in outcome.json["tests"]]


def test_an_edit_runs_one_call_at_a_time_for_each_soc_with_a_case(ops):
    ops.commit()
    ops.append(SHARED)
    ops.env |= {"PAUSE": "0.05", "ASCEND_3RD_LIB_PATH": "/third party"}
    report = ops.tk("test", "--changed", "-j", 4).json

    end = "--cann_3rd_lib_path=/third party -j4"
    assert ops.calls() == [
        f"-u --opkernel --ops=a --cov --soc=ascend910b {end}",
        f"-u --opkernel --ops=a --cov --soc=ascend950 {end}",
        f"-u --opkernel --ops=b --cov --soc=ascend910b {end}",
        f"-u --opkernel --ops=a --cov --soc=ascend910b --experimental {end}",
    ]
    assert selected(report) == {"a": ["ascend910b", "ascend950"], "b": ["ascend910b"], "experimental/a": ["ascend910b"]}
    assert (
        report["selected"][1]["reason"] == f"{SHARED} -> norm/b/op_kernel/b.h -> norm/b/tests/ut/op_kernel/test_b.cpp"
    )
    assert ops.git("status", "--short") == f" M {SHARED}\n"


def test_two_runs_in_one_checkout_take_turns(ops):
    ops.env["PAUSE"] = "0.3"
    runs = [ops.start("test", op) for op in ("b", "other")]
    assert all("1 passed" in run.communicate()[0] for run in runs)
    assert len(ops.calls()) == 2


def test_flags_shape_the_calls(ops):
    def calls(*flags):
        return [" ".join(argv[2:]) for argv in ops.plan([SHARED], "-j3", *flags)["commands"]]

    assert calls("--soc", "Ascend950PR_9599", "--no_cov") == ["-u --opkernel --ops=a --soc=ascend950 -j3"]
    assert calls("--batch", "--no-cov", "--chip", "A2") == [
        "-u --opkernel --ops=a,b --soc=ascend910b -j3",
        "-u --opkernel --ops=a --soc=ascend910b --experimental -j3",
    ]
    assert calls("experimental::", "--no-cov") == ["-u --opkernel --ops=a --soc=ascend910b --experimental -j3"]
    assert "unknown chip 'ascend1'" in ops.tk("test", "--soc", "ascend1", status=2).stderr
    assert "did you mean 'host'" in ops.tk("test", "--layer", "hots", status=2).stderr


def test_other_layers_follow_their_own_includes(ops):
    ops.module_tests("norm/b", {"test_b_tiling.cpp": ""})
    ops.module_tests("norm/a", {"test_aclnn_a.cpp": '#include "common/inc/op_host/util.h"'}, "tests/ut/op_host/op_api")
    ops.write({"norm/b/op_host/b_tiling.cpp": '#include "op_host/util.h"', "common/inc/op_host/util.h": ""})
    plan = ops.plan(["common/inc/op_host/util.h"], "--layer", "host,api", "--no-cov")
    assert [" ".join(argv[3:-1]) for argv in plan["commands"]] == [
        "--ophost --ops=b --soc=ascend910b",
        "--ophost --ops=b --soc=ascend950",
        "--opapi --ops=a --soc=ascend910b",
        "--opapi --ops=a --soc=ascend950",
    ]
    assert plan["selected"] == []


def test_a_failure_hides_no_later_test_and_is_not_cached(ops):
    ops.env["FAIL"] = "ops=a.*950"
    outcome = ops.test([SHARED], "--junit", "out/junit.xml", status=1)
    assert verdicts(outcome) == ["passed", "failed", "passed", "passed"]
    assert "<broken>" in ops.read(outcome.json["tests"][1]["log"])
    failure = ElementTree.parse(ops.root / "out/junit.xml").find(".//testcase[failure]")
    assert failure.get("name") == "a kernel UT (ascend950)"

    del ops.env["FAIL"]
    assert verdicts(ops.test([SHARED])) == ["cached", "passed", "cached", "cached"]


def test_a_pass_is_cached_on_its_inputs_and_the_toolchain(ops, tmp_path):
    version = tmp_path / "cann/compiler/version.info"
    version.parent.mkdir(parents=True)
    version.write_text("8.0")
    ops.env["ASCEND_HOME_PATH"] = str(tmp_path / "cann")
    ops.write({"norm/b/op_host/b_tiling.cpp": '#include "conv/other/op_host/t.h"', "conv/other/op_host/t.h": ""})

    def ran(*flags):
        ops.tk("test", "b", *flags)
        return bool(ops.calls())

    assert ran()
    ops.write({"norm/b/README.md": "", "conv/other/op_kernel/other.h": "// edit"})
    ops.env["CI_JOB_ID"] = "2"
    assert not ran("-j", 7)
    for path in (SHARED, "cmake/variables.cmake", "conv/other/op_host/t.h", "norm/b/tests/ut/op_kernel/data.bin"):
        ops.append(path, "\n")
        assert ran(), path
    version.write_text("8.1")
    assert ran()


@pytest.mark.parametrize(
    "added", ["norm/b/op_kernel/fix.h", "norm/b/op_kernel/new/fix.h", "cmake/fix.cmake", "x.cmake"]
)
def test_a_pass_that_may_rest_on_a_file_added_during_the_run_is_not_cached(ops, added):
    ops.append("build.sh", f"mkdir -p $(dirname {added}); touch {added}\n")
    assert "appeared during the run" in ops.tk("test", "b", text=True).stdout
    (ops.root / added).unlink()
    assert verdicts(ops.tk("test", "b")) == ["passed"]


def test_a_call_that_ran_no_case_fails_unless_allowed_and_is_never_cached(ops):
    ops.env["NO_CASES"] = "1"
    assert "empty: b kernel UT (ascend910b): it exited 0" in ops.tk("test", "b", text=True, status=1).stdout
    ops.write({"pants.toml": "[tk]\nallow_empty_tests = true"})
    assert [verdicts(ops.tk("test", "b")) for _ in range(2)] == [["empty"], ["empty"]]


def test_a_case_that_fails_while_the_call_exits_0_is_retried(ops):
    lines = "[ RUN      ] S.late\\n[  FAILED  ] S.late (1 ms)\\n"
    ops.append("build.sh", f"[[ -e tried ]] || printf '{lines}'; touch tried\n")
    (test,) = ops.tk("test", "b", "--retries", 3).json["tests"]
    assert (test["verdict"], test["attempts"], test["cases"]) == ("flaky", 2, {"passed": 1})
    assert verdicts(ops.tk("test", "b")) == ["passed"]


def test_shards_divide_the_calls_and_the_selected_ops(ops):
    plans = [ops.plan([SHARED], "--shard", f"{number}/2") for number in (1, 2)]
    assert sorted(argv for plan in plans for argv in plan["commands"]) == sorted(ops.plan([SHARED])["commands"])
    assert [sum(map(len, selected(plan).values())) for plan in plans] == [2, 2]


def test_suites_are_triggered_by_paths_and_never_cached(ops):
    ops.configure("""
        [tk.plugins.ci_ut.suites.nightly]
        paths = ["docker/**"]
        calls = [{ ops = ["b", "experimental/a"], soc = "A5", layers = ["host"] }]
    """)
    for report in (ops.test(["docker/Dockerfile"], "-j2").json, ops.tk("test", "--suite", "nightly", "-j2").json):
        assert report["selected"] == []
    once = ["-u --ophost --ops=b --soc=ascend950 -j2", "-u --ophost --ops=a --soc=ascend950 --experimental -j2"]
    assert ops.calls() == once * 2
    assert "did you mean 'nightly'" in ops.tk("test", "--suite", "nighty", status=2).stderr


def test_the_default_suite_leaves_out_ops_that_are_not_here_and_can_be_turned_off(ops):
    ops.op("norm/rms_norm")
    trigger = ["scripts/ci/mirror_update_time.txt"]
    plan = ops.plan(trigger, "-j2")
    assert plan["commands"] == [["bash", "build.sh", "-u", "--ops=rms_norm", "--soc=ascend910b", "-j2"]]
    assert "that this repository lacks" in plan["notes"][0]
    ops.configure("suites.image-refresh.paths = []")
    assert ops.plan(trigger)["commands"] == []


@pytest.mark.parametrize("workers", [1, 2])
def test_old_files_in_the_build_folder_give_no_pass(ops, workers):
    script = """
        mkdir -p build/staged
        cp -u norm/b/op_kernel/* build/staged/
        make -s -f norm/b/rules || exit 1
    """
    rules = "build/b.i: norm/b/op_host/t.h\n\tcpp $< -o $@\n"
    ops.write({"norm/b/rules": rules, "norm/b/op_host/t.h": "", "norm/b/op_kernel/util.h": "", "old.h": "#error\n"})
    ops.write({"build.sh": f"{script}cpp build/staged/util.h || exit 1\n{ops.read('build.sh')}"})
    for source, dest in (("norm/b/op_kernel/util.h", "norm/b/op_kernel/new.h"), ("old.h", "norm/b/op_host/t.h")):
        ops.write({"norm/b/op_kernel/util.h": ""})
        ops.tk("test", "b", "--workers", workers, "--force")
        (ops.root / source).rename(ops.root / dest)
        ops.tk("test", "b", "--workers", workers, status=1)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_pass_depends_on_third_party_code_and_on_what_it_read(ops, tmp_path, workers):
    (system := tmp_path / "cann/include/x.h").parent.mkdir(parents=True)
    system.write_text("")
    ops.env["ASCEND_HOME_PATH"] = str(tmp_path / "cann")
    ops.write({"third_party/json/j.h": "", "conv/other/data.txt": ""})
    ops.append("build.sh", 'cat "$ASCEND_HOME_PATH/include/x.h" conv/other/data.txt\n')
    ops.tk("test", "b", "--workers", workers)
    for path in (system, ops.root / "third_party/json/j.h", ops.root / "conv/other/data.txt"):
        assert verdicts(ops.tk("test", "b", "--workers", workers)) == ["cached"]
        path.write_text("edited")
        assert verdicts(ops.tk("test", "b", "--workers", workers)) == ["passed"], path
