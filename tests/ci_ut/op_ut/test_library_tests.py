"""A repository like ops-blas, with real g++."""

import pytest

SCRIPT = r"""
    set -e
    SUPPORT_COMPUTE_UNIT_SHORT=("ascend910b" "ascend950")
    for word; do
        case $word in
            --ops=*) ops=${word#*=} ;;
            --soc=*) [[ $word == *950 ]] && arch=arch35 || arch=arch22 ;;
            --run) ;;
            *) exit 9 ;;
        esac
    done
    echo "$ops" >> "$CALLS"
    rm -rf build; mkdir build
    g++ -r -Iinclude blas/*/$arch/*.cpp -o build/library.o
    for op in ${ops//,/ }; do g++ -Iinclude -Itest/frame test/*/$op/$arch/*.cpp build/library.o -o build/$op; done
    for op in ${ops//,/ }; do
        echo "========== Running ${op}_test =========="
        build/$op && echo "[PASS] ${op}_test" || { echo "[FAIL] ${op}_test (exit code: 1)"; status=1; }
    done
    exit ${status:-0}
"""


@pytest.fixture
def blas(repo):
    files = {"build.sh": SCRIPT, "test/CMakeLists.txt": "", "test/frame/check.h": "", "test/frame/unused.h": ""}
    files["include/cann_ops_blas.h"] = "int Sdot();\nint Snrm2();\nint Scopy();\n"
    for op, result, arches in (("dot", "1", "22 35"), ("nrm2", "Sdot()", "22"), ("copy", "1", "22")):
        for arch in arches.split():
            start = '#include "cann_ops_blas.h"\n'
            files[f"blas/{op}/arch{arch}/s{op}.cpp"] = f"{start}int S{op}() {{ return {result}; }}\n"
            start += '#include "check.h"\n' * (op == "copy")
            files[f"test/{op}/s{op}/arch{arch}/s{op}_test.cpp"] = f"{start}int main() {{ return S{op}() != 1; }}\n"
        files[f"test/{op}/s{op}/CMakeLists.txt"] = ""
    repo.write(files)
    (repo.root / "pants.toml").unlink(missing_ok=True)
    repo.cache.mkdir(exist_ok=True)
    repo.env["CALLS"] = str(repo.cache / "calls")
    return repo


@pytest.mark.parametrize(
    ("changed", "calls"),
    [
        ("blas/dot/arch22/sdot.cpp", ["--ops=sdot,snrm2 --soc=ascend910b", "--ops=sdot --soc=ascend950"]),
        ("blas/nrm2/arch22/snrm2.cpp", ["--ops=snrm2 --soc=ascend910b"]),
        ("test/nrm2/snrm2/arch22/cases.csv", ["--ops=snrm2 --soc=ascend910b"]),
        ("test/nrm2/data.csv", ["--ops=snrm2 --soc=ascend910b"]),
        ("test/frame/check.h", ["--ops=scopy --soc=ascend910b"]),
        ("test/frame/main.cpp", ["--ops=scopy,sdot,snrm2 --soc=ascend910b", "--ops=sdot --soc=ascend950"]),
        ("test/frame/unused.h", []),
    ],
)
def test_a_change_selects_by_includes_and_calls(blas, changed, calls):
    commands = blas.tk("test", "-n", "--changed-files", "-", stdin=changed).json["commands"]
    assert [" ".join(argv[2:-1]) for argv in commands] == calls


def test_one_call_gives_each_test_its_verdict(blas):
    def run(*flags, status=0):
        (blas.cache / "calls").write_text("")
        tests = blas.tk("test", "--chip", "A2", *flags, status=status).json["tests"]
        return [test["verdict"] for test in tests], (blas.cache / "calls").read_text().split()

    assert run(status=1) == (["not run"] * 3, [])
    assert run("--ignore-needs") == (["passed"] * 3, ["scopy,sdot,snrm2"])
    blas.append("test/dot/sdot/arch22/sdot_test.cpp")
    assert run("--ignore-needs") == (["cached", "passed", "cached"], ["sdot"])
    blas.write({"blas/dot/arch22/sdot.cpp": "int Sdot() { return 2; }"})
    assert run("--ignore-needs", status=1) == (["passed", "failed", "failed"], ["scopy,sdot,snrm2", "scopy"])
    assert "like ops-blas" in blas.tk("test", "--layer", "host", status=2).stderr


def test_doctor_counts_the_tests(blas):
    assert "3 tests in test/" in blas.tk("doctor", text=True, status=None).stdout
