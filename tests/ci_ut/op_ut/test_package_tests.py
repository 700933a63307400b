"""Examples and system tests run against the package that tk builds."""

import pytest

from tests import pages
from tests.cmake_gen.packages.trees import Checkout, install_cann

KERNEL = "activation/gelu/op_kernel/gelu.cpp"
EXAMPLE = "activation/gelu/examples/test_aclnn_gelu.cpp"
# Like upstream's, it searches the whole checkout. An example here is a line of bash.
RUN_EXAMPLE = """
case $1 in
    --run_example)
        files=$(find . -path "*/$2/examples/test_aclnn_*.cpp")
        [[ $files ]] || echo "ERROR: $2 doesn't have eager examples."
        for file in $files; do echo "with: $*"; bash "$file" || exit 1; done
        exit ;;
    --simulator) ;;
esac
"""
SHOW_KERNELS = 'echo "kernels: $(find "$ASCEND_CUSTOM_OPP_PATH" -name "Gelu*.o" | sort | xargs cat | cksum)"\n'


@pytest.fixture
def nn(tmp_path):
    install_cann(tmp_path / "cann")
    nn = Checkout(tmp_path / "work/repo", tmp_path / "cache", tmp_path / "cann")
    nn.add_repository()
    nn.write({"build.sh": RUN_EXAMPLE + nn.read("build.sh"), EXAMPLE: SHOW_KERNELS})
    return nn


def run(nn, changed, *flags, status=0):
    return nn.tk("test", "--changed-files", "-", *flags, stdin=changed, status=status).json


def line(nn, test, start):
    (found,) = [line for line in nn.read(test["log"]).splitlines() if line.startswith(start)]
    return found


@pytest.mark.slow
def test_an_example_sees_the_current_kernels_and_cann_is_untouched(nn, tmp_path):
    cann = sorted((tmp_path / "cann").rglob("*"))
    nn.tk("build", "--changed-files", "-", stdin=KERNEL)
    report = run(nn, KERNEL, "--layer", "example", "--simulator")
    (test,) = report["tests"]
    assert (test["op"], test["layer"], test["verdict"]) == ("gelu", "example", "passed")
    assert [action["status"] for action in report["actions"]] == ["cached"]
    assert line(nn, test, "with:").endswith("gelu eager cust --vendor_name=tk_none --soc=ascend910b --simulator")
    before = line(nn, test, "kernels:")

    nn.append(KERNEL, "int edit;\n")
    (test,) = run(nn, EXAMPLE, "--layer", "example", "--simulator")["tests"]
    assert line(nn, test, "kernels:") != before
    assert sorted((tmp_path / "cann").rglob("*")) == cann

    nn.write({EXAMPLE: "false"})
    assert run(nn, EXAMPLE, "--layer", "example", "--ignore-needs", status=1)["tests"][0]["verdict"] == "failed"
    nn.replace("build.sh", "*/$2/", "*/none/")
    assert "ran no examples" in run(nn, EXAMPLE, "--layer", "example", "--simulator", status=1)["tests"][0]["error"]


def test_affected_examples_that_do_not_run_are_counted(nn):
    for flags in ((), ("--layer", "all")):
        assert run(nn, KERNEL, *flags)["summary"] == "no tests selected; left out: 1 in the example layer"
    assert run(nn, KERNEL, "--dry-run")["left_out"] == {"in the example layer (at least)": 1}
    assert run(nn, "norm/layer_norm/op_kernel/layer_norm.cpp", "--allow-empty")["left_out"] == {}
    nn.write({EXAMPLE: '#include "../../../norm/layer_norm/examples/util.h"'})
    report = run(nn, "norm/layer_norm/examples/util.h", "--layer", "example", status=1)
    assert (report["summary"][:17], report["actions"]) == ("1 test: 1 not run", [])
    assert "add --layer example" in nn.tk("test", "--simulator", status=2).stderr


def test_system_tests_run_if_the_repository_has_their_script(nn):
    nn.write({"activation/gelu/tests/st/arch22/ttk_kernel_gelu.csv": "", "activation/gelu/tests/assets/golden.py": ""})
    assert "which this revision lacks" in nn.tk("test", "--layer", "st", status=2).stderr
    script = 'echo "with: $* $(basename "$ASCEND_CUSTOM_OPP_PATH")"; [[ $SKIP ]] || echo "kernel test completed for x"'
    nn.write({"scripts/ci/ops_st_test.sh": script})
    nn.write({"activation/gelu/tests/assets/golden.py": 'sys.path.append("../../../../norm/layer_norm/tests/assets")'})
    changed = "norm/layer_norm/tests/assets/golden.py"
    assert run(nn, changed)["left_out"] == {"in the st layer": 1}
    (test,) = run(nn, changed, "--layer", "st", "--ignore-needs")["tests"]
    assert line(nn, test, "with:") == "with: --ops=gelu --soc_version=ascend910b custom_demo"
    nn.env["SKIP"] = "1"
    assert "ran no system tests" in run(nn, changed, "--layer", "st", "--ignore-needs", status=1)["tests"][0]["error"]


def test_the_gate_of_the_manual_runs_the_affected_examples_on_a_device(nn):
    for _, block in pages.blocks("ci.md"):
        pages.save(nn, block)
    nn.write({"pr_filelist.txt": KERNEL, "../bin/npu-smi": "#!/bin/sh\necho '0 0 0 Ascend 910B3'"})
    (tool := nn.root.parent / "bin/npu-smi").chmod(0o755)
    nn.env |= {"CHANGED_FILES": "pr_filelist.txt", "PATH": f"{tool.parent}:{nn.env['PATH']}"}
    assert "1 test: 1 passed" in nn.run("bash", "gate.sh", "device", "A2", "example").stdout
    assert "gelu" in nn.read("junit.xml")
