import os
import shutil
from pathlib import Path

import pytest

from tests.cmake_gen import recsdk
from tests.cmake_gen.recsdk import ALL_ACTIONS, OPS_DIR, kernel, most_at_once

GATHER = [name for name in ALL_ACTIONS if name.startswith("gather")]


def stage(repo):
    return repo.root / "dist/custom_opp"


def test_parallel_builds_neither_race_nor_touch_the_checkout(ops):
    ops.env |= {"BUILD_SECONDS": "0.2", "ASCEND_CUSTOM_OPP_PATH": "/one:/two"}
    ops.commit()
    assert ops.tk("build", "-j", 6, "--trace", "trace.json").built == ALL_ACTIONS
    assert most_at_once(ops) > 2
    assert kernel(stage(ops), "gather", "A3") == "gather for ai_core-Ascend910_93\n// common\n// gather 1\n"
    assert kernel(stage(ops), "norm", "A5").startswith("norm for ai_core-Ascend950\n")
    assert ops.read("dist/custom_opp/A2/vendors/config.ini") == "load_priority=relu,gather,norm\n"
    assert ops.git("status", "--porcelain") == "?? trace.json\n"
    assert os.listdir(ops.env["ASCEND_OPP_PATH"]) == []


def test_only_content_decides_what_is_rebuilt(ops):
    ops.tk("build")
    (ops.root / OPS_DIR / "norm/v220/run.sh").touch()
    assert ops.tk("build").built == []
    ops.append(f"{OPS_DIR}/gather/v220/op_kernel/gather.cpp")
    assert ops.tk("build").built == GATHER
    assert kernel(stage(ops), "gather", "A5").endswith("// edit\n")
    for shared in ("ascendc_op/scripts/helper.sh", "scripts/extract_custom_opp_runs.sh"):
        ops.append(shared, "# edit\n")
        assert ops.tk("build", "--chip", "ascend910_93").built == ["gather (A3)"]


def test_a_new_cann_or_catlass_rebuilds(ops, tmp_path):
    info = tmp_path / f"cann/{os.uname().machine}-linux/ascend_toolkit_install.info"
    header = tmp_path / "catlass/include/gemm.h"
    for path in (info, header):
        path.parent.mkdir(parents=True)
        path.write_text("version=8.5.0\n")
    ops.env |= {"ASCEND_TOOLKIT_HOME": str(tmp_path / "cann"), "CATLASS_HOME": str(tmp_path / "catlass")}
    ops.tk("build", "relu")
    for path, name in ((info, "CANN version"), (header, "CATLASS")):
        path.write_text("version=9.0.0\n")
        assert ops.tk("build", "relu").json["actions"][0]["reasons"] == [f"the toolchain's {name} changed"]


def test_the_stage_is_mended_and_holds_only_declared_vendors(ops):
    ops.tk("build")
    vendors = stage(ops) / "A2/vendors"
    shutil.rmtree(vendors / "norm")
    (vendors / "config.ini").write_text("load_priority=\n")
    (ops.root / OPS_DIR / "relu/BUILD").unlink()
    (ops.root / "RecOps.cmake").unlink()
    ops.write({f"{OPS_DIR}/gather/BUILD": 'ascend_op(chips=["A2", "A5"])'})
    assert ops.tk("build").built == []
    assert sorted(os.listdir(vendors)) == ["config.ini", "gather", "norm"]
    assert (vendors / "config.ini").read_text() == "load_priority=gather,norm\n"
    assert sorted(os.listdir(stage(ops))) == ["A2", "A5"]
    ops.tk("clean")
    assert not (ops.root / "dist").exists()


def test_a_failed_op_leaves_the_stage_and_its_config(ops):
    ops.tk("build")
    ops.append(f"{OPS_DIR}/norm/v220/op_kernel/norm.cpp", "#error broken\n")
    outcome = ops.tk("build", "--keep-going", status=1)
    assert outcome.actions("failed") == ["norm (A2)", "norm (A5)"]
    assert "#error broken" in outcome.stderr
    assert ops.read("dist/custom_opp/A2/vendors/config.ini") == "load_priority=relu,gather\n"
    assert not (stage(ops) / "A2/vendors/norm").exists()


def test_a_clone_with_an_awkward_path_gets_hits_and_its_own_set_env(ops, tmp_path):
    ops.env["ASCEND_HOME_PATH"] = str(tmp_path / "cann")
    ops.tk("build")
    ops.commit()
    clone = tmp_path / "算子 库 & $HOME"
    ops.git("clone", "--quiet", ".", clone)
    ops.root = clone
    assert ops.tk("build").built == []
    vendor = clone / "dist/custom_opp/A2/vendors/relu"
    sourced = ops.run("bash", "-c", 'source "$0"; echo "$ASCEND_CUSTOM_OPP_PATH"', vendor / "bin/set_env.bash")
    assert sourced.stdout == f"{vendor}\n"
    assert ops.tk("build", "--force", "relu").built == ["relu (A2)"]


def test_leftovers_of_an_in_place_build_are_no_inputs(ops):
    ops.write({f"{OPS_DIR}/norm/v220/norm.json": "[]"})
    ops.tk("build", "norm")
    leftovers = ("v220/norm/build_out/old.run", "c310/norm/object")
    ops.write({f"{OPS_DIR}/norm/{path}": "old" for path in leftovers} | {f"{OPS_DIR}/norm/c310/norm.json": "[]"})
    assert ops.tk("build", "norm").built == []


@pytest.mark.parametrize(
    "style",
    [
        f"# not parse_arguments\n{recsdk.POSITIONAL_STYLE}  # parse_arguments would be neater",
        f'echo "this never calls parse_arguments"\n{recsdk.POSITIONAL_STYLE}',
        'if ! parse_arguments "$@"; then exit 1; fi',
        "case $1 in -c | --ai-core) core=$2 ;; esac",
    ],
)
def test_the_argument_style_is_read_from_code_not_comments(ops, style):
    ops.write({f"{OPS_DIR}/gather/v220/run.sh": recsdk.run_sh("gather", style)})
    ops.tk("build", "--chip", "A3")
    assert kernel(stage(ops), "gather", "A3").startswith("gather for ai_core-Ascend910_93")


def test_a_kernel_for_the_wrong_chip_is_refused(ops):
    ops.write({f"{OPS_DIR}/gather/BUILD": 'ascend_op(chips=["A3"], arguments="flag")'})
    assert "no kernel for ascend910_93 (it has: ascend910b)" in ops.tk("build", "gather", status=1).stderr


@pytest.mark.parametrize(("field", "staged"), [("project", "relu"), ("vendor", "other")])
def test_another_project_folder_or_vendor_is_an_error_until_declared(ops, field, staged):
    ops.write({f"{OPS_DIR}/relu/v220/run.sh": recsdk.run_sh("relu", f"{field}=other; {recsdk.FLAG_STYLE}")})
    assert f"set {field}=" in ops.tk("build", "relu", status=1).stderr
    ops.write({f"{OPS_DIR}/relu/BUILD": f'ascend_op(chips=["A2"], {field}="other")'})
    ops.tk("build", "relu")
    assert ops.read("dist/custom_opp/A2/vendors/config.ini") == f"load_priority={staged}\n"


def test_variants_come_from_the_flag_or_else_the_variable(ops):
    ops.env["RECSDK_BUILD_VERS"] = "a3 A3,ascend950"
    assert ops.tk("build").built == ["gather (A3)", "gather (A5)", "norm (A5)"]
    assert ops.tk("build", "relu", "--chip", "910B2").built == ["relu (A2)"]
    for value, message in (("A9", "unknown chip 'A9'"), ("310P", "no ascend_op is built for 310P")):
        ops.env["RECSDK_BUILD_VERS"] = value
        assert f"RECSDK_BUILD_VERS: {message}" in ops.tk("build", status=2).json["error"]
    assert "built for 310P" in ops.tk("build", "--chip", "310P", status=2).json["error"]


def test_a_declared_chip_needs_its_script(ops):
    (ops.root / OPS_DIR / "norm/c310/run.sh").unlink()
    assert f"{OPS_DIR}/norm/c310/run.sh does not exist" in ops.tk("build", status=2).json["error"]
    assert not ops.tk("doctor", status=1).json["ok"]


def test_a3_needs_its_key_in_transform_json(ops):
    path = "ascendc_op/config/transform.json"
    ops.write({path: ops.read(path).replace('"ascend910_93":', '"ascend910_9391":')})
    assert "has no key 'ascend910_93'" in ops.tk("build", status=2).json["error"]
    assert ops.tk("build", "--chip", "A5").built == ["gather (A5)", "norm (A5)"]
    (ops.root / path).unlink()
    assert "is missing" in ops.tk("build", status=2).json["error"]


def test_the_serial_switch_overrides_the_job_count(ops):
    ops.env |= {"RECSDK_ASCEND_SERIAL_BUILD": "ON", "BUILD_SECONDS": "0.05"}
    ops.tk("build", "-j", 8, "--chip", "A2", "--trace", "trace.json")
    assert most_at_once(ops) == 1


def test_install_adds_to_the_machines_vendors(ops):
    vendors = Path(ops.env["ASCEND_OPP_PATH"]) / "vendors"
    vendors.mkdir()
    (vendors / "config.ini").write_text("[vendor]\nload_priority=theirs,gather\n")
    assert ops.tk("install", "norm", "--chip", "A5").json["installed"] == ["norm"]
    assert sorted(os.listdir(vendors)) == [".tk-outputs", "config.ini", "norm"]
    assert ops.tk("install", "--chip", "A5").json["installed"] == ["gather", "norm"]
    assert (vendors / "config.ini").read_text() == "[vendor]\nload_priority=gather,norm,theirs\n"
    assert (vendors / "norm/latest.o").read_text().startswith("norm for ai_core-Ascend950")
    assert str(vendors / "norm") in (vendors / "norm/bin/set_env.bash").read_text()


def test_a_timeout_below_zero_is_refused_before_anything_runs(repo):
    repo.write({"op/run.sh": "", "op/BUILD": "ascend_op(chips=['A2'], timeout=-1)"})
    error = repo.tk("build", status=2).json["error"]
    assert "op/BUILD:1" in error and "timeout must be above 0, not -1" in error
