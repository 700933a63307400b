"""Host and API UTs share calls, and each op keeps its verdict and its cached pass."""

import random
import shutil
import subprocess

import pytest

# It preprocesses what CMake would compile for each op. A case fails if that holds BROKEN, and crashes at CRASH.
SCRIPT = r"""
    set -e
    for word; do case $word in --ops=*) ops=${word#*=} ;; --ophost) layer=op_host ;; --opapi) layer=op_api ;; esac; done
    echo "$layer $ops" >> "$CALLS"
    [[ $ops != *,* ]] || eval "$TOGETHER"
    bash scripts/util/check.sh
    shopt -s nullglob
    declare -A code
    for op in ${ops//,/ }; do
        sources=(common/src/*.cpp tests/ut/$layer/*.cpp norm/$op/tests/ut/$layer/*.cpp)
        for needed in $op $(sed -n 's/.*DEPENDENCIES \(.*\))/\1/p' norm/$op/CMakeLists.txt); do
            sources+=(norm/$needed/$layer/*.cpp)
        done
        code[$op]=$(printf '#include "%s"\n' "${sources[@]}" | cpp -P -nostdinc -I. -Icommon/inc 2>&${ERRORS:-1}) ||
            { echo "${code[$op]}"; exit 2; }
        [[ ! -e norm/$op/tests/data ]] || code[$op]+=$(cat $(< norm/$op/tests/data))
    done
    for op in ${ops//,/ }; do
        [[ ${code[$op]} == *TEST* ]] || continue
        echo "[ RUN      ] Op_$op.works"
        [[ ${code[$op]} != *CRASH* ]] || exit 139
        [[ ${code[$op]} != *HANG* ]] || sleep 600
        if [[ ${code[$op]} == *BROKEN* ]]; then status=1 word=" FAILED "; else word="      OK"; fi
        echo "[ $word ] Op_$op.works (1 ms)"
    done
    exit ${status:-0}
"""
OPS = ("add", "mul", "neg", "sub")


def add_op(ops, name):
    sources = {f"op_host/{name}_tiling.cpp": "", f"op_api/aclnn_{name}.cpp": "", "CMakeLists.txt": ""}
    ops.op(f"norm/{name}", None, files=sources)
    test = f"TEST(Op_{name}, works) {{}}\n"
    ops.module_tests(f"norm/{name}", {f"test_{name}_tiling.cpp": test}, modules=["TILING"])
    ops.module_tests(f"norm/{name}", {f"test_aclnn_{name}.cpp": test}, "tests/ut/op_api", ["API"])


@pytest.fixture
def ops(ops):
    for name in OPS:
        add_op(ops, name)
    ops.write({"build.sh": SCRIPT, "scripts/util/check.sh": "", "common/src/align.cpp": ""})
    ops.configure('host_socs = ["ascend910b"]')
    ops.cache.mkdir(exist_ok=True)
    ops.env["CALLS"] = str(ops.cache / "calls")
    return ops


def run(ops, *flags, status=0):
    """The first letter of each op's verdict, and the ops of each call."""
    report = ops.tk("test", "--layer", "host", *flags, status=status).json
    log = ops.cache / "calls"
    calls = [line.split()[1] for line in log.read_text().splitlines()] if log.exists() else []
    log.unlink(missing_ok=True)
    ops.tests = {test["op"]: test for test in report["tests"]}
    return "".join(test["verdict"][0] for test in report["tests"]), calls


def test_one_call_gives_each_op_its_cases_and_its_cached_pass(ops):
    assert run(ops) == ("pppp", ["add,mul,neg,sub"])
    assert all(test["cases"] == {"passed": 1} for test in ops.tests.values())
    assert "Op_add" not in ops.read(ops.tests["mul"]["log"])
    assert run(ops) == ("cccc", [])
    ops.append("norm/mul/op_host/mul_tiling.cpp")
    ops.write({"norm/sub/op_host/new.cpp": ""})
    assert run(ops) == ("cpcp", ["mul,sub"])
    ops.env["TK_CI_UT_BATCH"] = "false"
    assert run(ops) == ("pppp", list(OPS))


def test_a_dry_run_shows_one_call_for_each_layer_and_soc(ops):
    ops.configure("")
    ops.op("norm/x")
    ops.op("norm/y")

    def calls(*flags):
        return [" ".join(argv[3:5]) for argv in ops.tk("test", "-n", *flags).json["commands"]]

    everyone = f"--ops={','.join(OPS)}"
    assert calls() == [
        "--opkernel --ops=x",
        "--opkernel --ops=y",
        *[f"--ophost {everyone}"] * 2,
        *[f"--opapi {everyone}"] * 2,
    ]
    assert calls("--batch")[0] == "--opkernel --ops=x,y"
    assert len(calls("--no-batch")) == 18


@pytest.mark.parametrize(
    ("fault", "errors", "calls"),
    [
        ("BROKEN", "1", ["add,mul,neg,sub", "add,mul,sub"]),
        ("CRASH", "1", ["add,mul,neg,sub", "add,mul,sub", "neg"]),
        ("#error no", "1", ["add,mul,neg,sub", "add,mul,sub", "neg"]),
        ("#error no", "-", ["add,mul,neg,sub", "add,mul", "neg,sub", "neg", "sub"]),
    ],
)
def test_a_failure_is_narrowed_to_the_op_at_fault(ops, fault, errors, calls):
    ops.env["ERRORS"] = errors
    ops.append("norm/neg/op_host/neg_tiling.cpp", f"{fault}\n")
    assert run(ops, status=1) == ("ppfp", calls)
    assert ops.tests["add"]["cases"] == {"passed": 1}
    assert run(ops, "--retries", 1, status=1) == ("ccfc", ["neg", "neg"])


def test_the_folder_of_a_cmake_target_blames_no_op(ops):
    target = "norm/add/op_host/CMakeFiles/tiling.dir"
    line = f"make: *** [{target}/build.make:9: {target}/__/__/neg/op_host/neg_tiling.cpp.o] Error 1"
    ops.write({"build.sh": f"[[ $* != *neg* ]] || TOGETHER='echo \"{line}\"; exit 2'\n{ops.read('build.sh')}"})
    assert run(ops) == ("pppp", ["add,mul,neg,sub", "add,mul,sub", "neg"])


def test_a_timeout_is_narrowed_too(ops):
    ops.append("norm/mul/op_host/mul_tiling.cpp", "HANG\n")
    assert run(ops, "add", "mul", "--timeout", 4, status=1)[0] == "pf"
    assert ops.tests["mul"]["failed_cases"] == [{"name": "Op_mul.works", "outcome": "timed out"}]


def test_ops_that_do_not_link_together_pass_apart(ops):
    ops.env["TOGETHER"] = '[[ $ops != *add*sub* ]] || { echo "ld: duplicate symbol"; exit 1; }'
    assert run(ops) == ("pppp", ["add,mul,neg,sub", "add,mul", "neg,sub"])


def test_an_op_with_no_case_does_not_pass_by_those_of_others(ops):
    ops.write({"norm/mul/tests/ut/op_host/test_mul_tiling.cpp": ""})
    assert run(ops, status=1) == ("pepp", ["add,mul,neg,sub", "mul"])


def test_a_broken_harness_is_not_tried_for_every_op(ops):
    for number in range(28):
        add_op(ops, f"op{number}")
    ops.write({"scripts/util/check.sh": "exit 1"})
    verdicts, calls = run(ops, status=1)
    assert verdicts == "f" * 32 and len(calls) < 20
    assert "8 ops in a row" in ops.tests["sub"]["error"]


@pytest.mark.parametrize(
    ("named", "path"),
    [("norm/mul/op_host/mul_tiling.cpp",) * 2, ("norm/m*/tests/ut/op_host/*.csv", "norm/mul/tests/ut/op_host/a.csv")],
)
def test_a_pass_depends_on_what_its_test_may_have_read_in_another_op(ops, named, path):
    ops.write({"norm/add/tests/data": named, path: ""})
    run(ops)
    ops.append(path, "// BROKEN\n")
    assert run(ops, "add", status=1)[0] == "f"


def test_a_file_that_the_last_run_read_selects_the_test_in_every_shard(ops):
    ops.write({"norm/add/tests/data": "shapes/a*", "shapes/a.csv": "", "shapes/b.csv": ""})
    assert ops.plan(["shapes/a.csv"])["tests"] == []
    run(ops, "add")
    assert ops.plan(["shapes/b.csv"])["tests"] == []
    ops.append("shapes/a.csv", "BROKEN\n")
    assert [test["verdict"] for test in ops.test(["shapes/a.csv"], status=1).json["tests"]] == ["failed"]
    changed = ["shapes/a.csv", "norm/mul/op_host/mul_tiling.cpp", "norm/sub/op_host/sub_tiling.cpp"]
    shards = [[test["op"] for test in ops.plan(changed, "--shard", f"{n}/2")["tests"]] for n in (1, 2)]
    assert shards == [["add", "mul"], ["add", "sub"]]


def test_an_edit_of_ignored_third_party_code_selects_a_test_until_it_passes(ops):
    ops.write({".gitignore": "third_party/\n", "third_party/json/json.h": ""})
    ops.append("norm/add/op_host/add_tiling.cpp", '#include "third_party/json/json.h"\n')
    ops.commit()
    run(ops, "add")
    assert run(ops, "--since", "HEAD") == ("", [])
    ops.write({"third_party/json/json.h": "BROKEN"})
    assert [run(ops, "--since", "HEAD", status=1)[0] for _ in range(2)] == ["f", "f"]
    ops.write({"third_party/json/json.h": "// Mended."})
    assert [run(ops, "--since", "HEAD")[0] for _ in range(2)] == ["p", ""]


def test_work_copies_and_shards_divide_a_shared_call(ops):
    assert [run(ops, "--shard", f"{number}/2") for number in (1, 2)] == [("pp", ["add,neg"]), ("pp", ["mul,sub"])]
    verdicts, calls = run(ops, "--workers", 2, "--force")
    assert (verdicts, sorted(calls)) == ("pppp", ["add,mul", "neg,sub"])
    ops.append("norm/sub/op_host/sub_tiling.cpp")
    assert run(ops) == ("cccp", ["sub"])


@pytest.mark.slow
def test_real_googletest_cases_and_coverage_go_to_their_ops(ops):
    if not shutil.which("lcov"):
        pytest.skip("lcov is not installed")
    script = r"""
        set -e
        ops=${3#*=} report=build/tests/ut/cov_report/cpp_utest
        echo "- $ops" >> "$CALLS"
        mkdir -p $report
        for op in ${ops//,/ }; do
            g++ --coverage -c "$PWD"/norm/$op/op_host/${op}_tiling.cpp -o build/$op.o
            echo "#include \"$PWD/norm/$op/tests/ut/op_host/test_${op}_tiling.cpp\""
        done > build/all.cpp
        g++ build/all.cpp build/*.o -lgcov -lgtest_main -lgtest -pthread -o build/ut
        GTEST_COLOR=yes build/ut
        lcov -q -c -d build -o $report/ops.info
    """
    ops.write({"build.sh": script})
    for name, cases in (("add", "CASE(a)"), ("mul", "CASE(b) CASE(c)")):
        test = f"#include <gtest/gtest.h>\nint {name}();\n#undef CASE\n"
        test += f"#define CASE(x) TEST(Made, x) {{ EXPECT_EQ({name}(), 1); }}\n{cases}\n"
        ops.write({f"norm/{name}/tests/ut/op_host/test_{name}_tiling.cpp": test})
        ops.write({f"norm/{name}/op_host/{name}_tiling.cpp": f"int {name}() {{ return 1; }}\n"})
    assert run(ops, "add", "mul", "--coverage", "cov") == ("pp", ["add,mul"])
    assert [test["cases"] for test in ops.tests.values()] == [{"passed": 1}, {"passed": 2}]
    assert [line for line in ops.read("cov/coverage.info").split() if line[:3] == "DA:"] == ["DA:1,1", "DA:1,2"]


@pytest.mark.slow
def test_whatever_changes_a_verdict_selects_the_test_and_runs_it_again(ops, seed):
    rng, layers = random.Random(seed), {"host": "op_host", "api": "op_api"}
    headers = [f"{folder}/h{number}.h" for number, folder in enumerate(["common/inc"] * 3 + ["norm/neg/op_host"] * 2)]
    harness = [f"tests/ut/{folder}/main.cpp" for folder in layers.values()]
    ops.write(dict.fromkeys([*headers, *harness], ""))
    sources = sorted(str(path.relative_to(ops.root)) for path in ops.root.rglob("*.cpp") if "_def" not in path.name)
    for number, path in enumerate([*headers, *sources]):
        if (later := headers[number + 1 :] if path in headers else headers) and rng.random() < 0.4:
            ops.append(path, f'#include "{rng.choice(later)}"\n')
    for name in ("add", "mul"):
        ops.write({f"norm/{name}/CMakeLists.txt": f"add_modules_sources(DEPENDENCIES {rng.choice(['neg', 'sub'])})"})

    def passes(op, layer):
        argv = ["bash", "build.sh", f"--ops={op}", f"--op{layer}"]
        done = subprocess.run(
            argv, cwd=ops.root, env={"PATH": "/usr/bin:/bin", "CALLS": "/dev/null"}, capture_output=True
        )
        return done.returncode == 0 and b"RUN" in done.stdout

    ops.tk("test")
    broke = 0
    for path in (*rng.sample(headers, 3), *rng.sample(sources, 3), rng.choice(["scripts/util/check.sh", *harness])):
        text = ops.read(path)
        if rng.random() < 0.25 and "/tests/" not in path:
            (ops.root / path).unlink()
        else:
            ops.append(path, rng.choice(["BROKEN\n", "#error no\nfalse\n"]))
        failing = {(op, layer) for op in OPS for layer in layers if not passes(op, layer)}
        tests = ops.test([path], status=int(bool(failing))).json["tests"]
        assert {(test["op"], test["layer"]) for test in tests if test["verdict"] == "failed"} == failing, path
        broke += bool(failing)
        ops.write({path: text})
    assert broke >= 4
