"""With real g++, googletest, make and lcov, under a build.sh that works as ops-nn's does."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest

PROGRAM = """
    #include <gtest/gtest.h>
    #include <unistd.h>
    int kernel(int);
    static bool asked(const char* mode) { return getenv("MODE") && strstr(getenv("MODE"), mode); }
    TEST(Op, adds) { if (asked("skip")) GTEST_SKIP(); EXPECT_GT(kernel(atoi(getenv("ARG"))), 0); }
    TEST(Op, compares) { if (asked("skip")) GTEST_SKIP(); EXPECT_FALSE(asked("fail")) << "<odd> & \\xff"; }
    TEST(Op, divides) { if (asked("skip")) GTEST_SKIP(); if (asked("crash")) abort(); }
    TEST(Op, waits) { if (asked("skip")) GTEST_SKIP(); if (asked("hang")) pause(); }
    TEST(Op, DISABLED_old) {}
"""
KERNEL = "int kernel(int x) {\n  if (x == 1)\n    return 10;\n  if (x == 2)\n    return 20;\n  return 30;\n}\n"
# The kernel compiles from a staged copy, and the tests run only as a step of linking.
SCRIPT = """
    set -e
    [[ $* == *--ops=a* ]] && export ARG=1 || export ARG=2
    program=build/tests/ut/op_kernel/nn_op_kernel_ut
    mkdir -p build/tbe/ascendc/a build/tests/ut/{op_kernel,cov_report/cpp_utest}
    stamp() { while IFS= read -r line; do echo "[2026-01-01 00:00:00] $line"; done; }
    if [[ ! -e $program ]]; then
        cp norm/a/op_kernel/a.cpp build/tbe/ascendc/a/
        g++ --coverage -c "$PWD/build/tbe/ascendc/a/a.cpp" -o build/a.o -frandom-seed=1
        g++ --coverage build/a.o "$OBJECT" -lgtest_main -lgtest -pthread -o $program
        if [[ $MODE == *each* ]]; then
            for name in $($program --gtest_list_tests | grep '^ '); do
                [[ $name == waits ]] && limit=1 || limit=60
                timeout $limit $program --gtest_filter=Op.$name | stamp
                (( PIPESTATUS[0] != 124 )) || echo "[ERROR] Test case TIMEOUT (1s): Op.$name"
            done
        else
            $program ${FILTER:+--gtest_filter=$FILTER} | stamp
        fi
    fi
    [[ $* != *--cov* ]] || lcov -q -c -d build -o build/tests/ut/cov_report/cpp_utest/ops.info
"""


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    has_gtest = subprocess.run(["g++", "-xc++", "-M", "-"], input=b"#include <gtest/gtest.h>", capture_output=True)
    if has_gtest.returncode or not shutil.which("lcov"):
        pytest.skip("googletest and lcov are not both installed")
    path = tmp_path_factory.mktemp("gtest") / "cases.o"
    subprocess.run(["g++", "-xc++", "-c", "-", "-o", path], input=PROGRAM, text=True, check=True)
    return path


@pytest.fixture
def ops(ops, compiled):
    ops.op("norm/a", files={"op_kernel/a.cpp": KERNEL})
    ops.op("norm/b")
    ops.write({"build.sh": SCRIPT})
    ops.env["OBJECT"] = str(compiled)
    return ops


def run(ops, mode, *flags, status):
    ops.env["MODE"] = mode
    (test,) = ops.tk("test", "a", "--no-cov", *flags, status=status).json["tests"]
    return test["verdict"], test["cases"], {case["name"]: case["outcome"] for case in test["failed_cases"]}


def test_cases_reach_the_reports_from_a_run_and_from_the_cache(ops):
    for verdict in ("passed", "cached"):
        assert run(ops, "", "--junit", "junit.xml", status=0) == (verdict, {"passed": 4, "skipped": 1}, {})
        suite = ElementTree.parse(ops.root / "junit.xml").find("testsuite")
        assert (suite.get("name"), suite.get("tests"), suite.get("skipped")) == ("a kernel UT (ascend910b)", "5", "1")

    # The program is up to date, so only its removal makes it run again; and this script loses its status.
    assert run(ops, "fail", "--force", "--junit", "junit.xml", status=1)[::2] == ("failed", {"Op.compares": "failed"})
    assert "<odd> &" in ElementTree.parse(ops.root / "junit.xml").find(".//testcase[@name='compares']/failure").text


def test_a_crash_and_a_timeout_are_named_though_they_leave_no_xml(ops):
    assert run(ops, "crash", status=1) == ("failed", {"passed": 2, "crashed": 1}, {"Op.divides": "crashed"})
    verdict, counts, bad = run(ops, "each crash hang", status=1)
    assert (verdict, counts["passed"], bad) == ("failed", 2, {"Op.divides": "crashed", "Op.waits": "timed out"})


def test_a_run_that_tested_nothing_is_no_pass_to_keep(ops):
    assert [run(ops, "skip", status=0)[:2] for _ in range(2)] == [("passed", {"skipped": 5})] * 2
    ops.env["FILTER"] = "None.*"
    assert run(ops, "", status=1) == ("empty", {}, {})


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_coverage_is_merged_from_runs_and_cached_passes(ops, workers):
    ops.tk("test", "a", "--workers", workers)
    report = ops.tk("test", "--coverage", "out/cov", "--workers", workers).json
    assert [test["verdict"] for test in report["tests"]] == ["cached", "passed"]
    assert (report["coverage"]["hit"], report["coverage"]["lines"]) == (5, 6)
    merged = ops.read("out/cov/coverage.info").splitlines()
    assert f"SF:{ops.root}/norm/a/op_kernel/a.cpp" in merged
    assert {"DA:2,2", "DA:3,1", "DA:5,1", "DA:6,0"} <= set(merged)

    ops.tk("test", "b", "--coverage", "out/cov")
    assert [path.name for path in (ops.root / "out/cov/calls").iterdir()] == ["b_kernel_UT_ascend910b.info"]


def test_coverage_replaces_no_file_of_the_users_and_is_never_silently_missing(ops):
    ops.write({"mine/coverage.info": "mine", "build.sh": "printf '[ RUN      ] S.c\\n[       OK ] S.c (0 ms)\\n'"})
    assert "did not write" in ops.tk("test", "--coverage", "mine", status=2).stderr
    assert "name a folder" in ops.tk("test", "--coverage", "build.sh", status=2).stderr
    assert "no coverage: no op's UT ran" in ops.test(["README.md"], "--coverage", "new", text=True).stdout
    assert "no coverage data came from a" in ops.tk("test", "a", "--coverage", "new", text=True, status=1).stdout


def test_coverage_merges_when_two_socs_take_different_branches_of_an_if(ops):
    """lcov 2.3 calls such data inconsistent."""
    kernel = "#if ARG == 1\nint kernel(int) { return 1; }\n#else\n\nint kernel(int) {\n  return 2;\n}\n#endif\n"
    script = SCRIPT.replace("--coverage -c", "--coverage -DARG=$ARG -c")
    ops.write({"norm/a/op_kernel/a.cpp": kernel, "build.sh": script})
    assert ops.tk("test", "--coverage", "out").json["coverage"]["hit"] == 3
