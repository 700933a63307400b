"""A repository's conventions come from its profile, its own files and pants.toml, in rising order."""

import pytest

from tests.ci_ut.ops_repo import selected

PIPED = '{\necho "$*" >> calls.log\nexit 3\n} 2>&1 | cat\n'


def flags(ops, *more):
    return [" ".join(argv[:-1]) for argv in ops.tk("test", "-n", *more).json["commands"]]


@pytest.mark.parametrize(
    ("files", "profile"),
    [
        ({}, "nn"),
        ({"CMakeLists.txt": '\ufeff# set(PKG_NAME math)\r\nSET(PKG_NAME "cv")\r\n'}, "cv"),
        ({"CMakeLists.txt": "set(PKG_NAME fork)", "cmake/variables.cmake": "set(OPS_CATEGORY_LIST norm)"}, "math"),
        ({"CMakeLists.txt": "set(PKG_NAME cv)", "pants.toml": "[tk.plugins.ci_ut]\nprofile = 'math'"}, "math"),
    ],
)
def test_the_checkout_chooses_the_profile(ops, files, profile):
    ops.write(files)
    assert ops.open().repository.kind.name == profile


def test_doctor_names_the_profile_and_a_misspelt_one(ops):
    def details(status):
        return "\n".join(check["detail"] for check in ops.tk("doctor", status=status).json["checks"])

    ops.op("norm/x")
    ops.configure("cov = false")
    assert "kind nn; ops with a UT that can run: 1 kernel" in details(0).splitlines()
    ops.configure("")
    ops.env["PATH"] = str(ops.root)
    assert "build.sh --cov needs it" in details(1)
    ops.configure("profile = 'maths'")
    assert "did you mean 'math'" in details(1)


def test_transformer_gets_its_own_flags_unless_the_user_says_otherwise(ops):
    ops.profile("transformer")
    ops.op("norm/x")
    ops.env["ASCEND_3RD_LIB_PATH"] = "/libs"
    assert flags(ops) == ["bash -o pipefail build.sh -u --opkernel_test --ops=x --cov --soc=ascend910b"]
    ops.configure('test_flag_layers = []\nrefused_flags = ["--cov"]\npipefail = false')
    assert flags(ops) == ["bash build.sh -u --opkernel --ops=x --soc=ascend910b --cann_3rd_lib_path=/libs"]


def test_a_status_that_the_script_would_lose_in_a_pipe_is_kept(ops):
    ops.op("norm/x")
    ops.write({"build.sh": PIPED})
    assert ops.tk("test", status=1).json["tests"][0]["exit_code"] == 3


@pytest.mark.parametrize(
    "options",
    [
        'SUPPORTED_LONG_OPTS=(\n  "ops=" "soc=" # "cov"\n  "opkernel_test"\n)',
        "case $1 in\n  -n|--ops=*) ;;\n  --soc=*) ;;\n  --opkernel_test) ;;\nesac\necho use --cov",
    ],
)
def test_only_what_this_revision_accepts_is_passed(ops, options):
    ops.op("norm/x", "ascend910b;ascend950;ascend310p")
    ops.op("experimental/norm/y")
    ops.module_tests("norm/x", {"test_x_tiling.cpp": ""})
    ops.write({"scripts/build_options.sh": f'SUPPORT_COMPUTE_UNIT_SHORT=("ascend910b" "ascend910_95")\n{options}'})
    ops.append("build.sh", "source scripts/build_options.sh\n")
    ops.env["ASCEND_3RD_LIB_PATH"] = "/libs"

    assert flags(ops) == [
        f"bash build.sh -u --opkernel_test --ops=x --soc={soc}" for soc in ("ascend910b", "ascend910_95")
    ]
    assert ops.tk("test", "-n", "--layer", "kernel,host").json["notes"] == [
        "left out: this build.sh has no --soc=ascend310p, for x",
        "left out: this build.sh has no --experimental, for experimental/y",
        "left out: this build.sh has no --ophost, for x",
    ]
    outcome = ops.test(["experimental/norm/y/op_kernel/y.h"], text=True, status=1)
    assert "this build.sh can run none of the selected UTs" in outcome.stdout
    ops.test(["experimental/norm/y/op_kernel/y.h"], "--allow-empty")
    assert "this revision lacks" in ops.tk("test", "--coverage", "cov", status=2).stderr


def test_the_ai_cpu_layer_gets_its_test_flag_where_there_is_one(ops):
    ops.op("norm/x", files={"tests/ut/op_kernel_aicpu/test_x.cpp": ""})
    ops.append("build.sh", 'SUPPORTED_LONG_OPTS=("ops=" "soc=" "opkernel_aicpu" "opkernel_aicpu_test")')
    assert flags(ops, "--layer", "aicpu") == ["bash build.sh -u --opkernel_aicpu_test --ops=x --soc=ascend910b"]


@pytest.mark.parametrize(("body", "runs"), [('if("${ARGV0}" MATCHES "^ascend")\nendif()', False), ("", True)])
def test_the_rule_for_names_that_start_with_ascend_is_read_from_the_branch(ops, body, runs):
    ops.op("norm/ascend_quant")
    ops.write({"cmake/ut.cmake": f"function(AddOpTestCase)\n{body}\nendfunction()"})
    assert bool(selected(ops.plan(["norm/ascend_quant/op_kernel/a.h"]))) == runs


def test_one_list_of_host_folders_still_serves_the_api_layer(ops):
    ops.op("norm/x")
    ops.module_tests("norm/x", {"test_aclnn_x.cpp": '#include "h.h"'})
    ops.write({"mine/h.h": ""})
    ops.configure('host_include_dirs = ["mine"]')
    assert ops.affected("mine/h.h", layer="api") == ["x"]
