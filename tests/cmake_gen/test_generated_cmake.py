import os
import shutil
from pathlib import Path

import pytest

from tests.cmake_gen import recsdk
from tests.cmake_gen.recsdk import OPS_DIR, kernel

MODES = pytest.mark.parametrize("mode", [(), ("--standalone",)], ids=["with-tk", "standalone"])
GENERATORS = pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])


class Project:
    def __init__(self, repo, mode, generator="Ninja"):
        self.repo, self.generator = repo, generator
        self.out = repo.root.parent / "构建 out"
        self.stage = self.out / "custom_opp"
        repo.tk("codegen", "cmake", *mode, "-o", "RecOps.cmake")
        if mode:
            folders = repo.env["PATH"].split(":")
            repo.env["PATH"] = ":".join(f for f in folders if not os.path.exists(f"{f}/tk"))

    def configure(self, *flags, status=0):
        return self.repo.run("cmake", "-G", self.generator, "-B", self.out, *flags, status=status)

    def build(self, *flags, status=0):
        """The scripts that ran."""
        log = Path(self.repo.env["RUN_LOG"])
        log.write_text("")
        self.repo.run("cmake", "--build", self.out, *flags, status=status)
        return sorted(log.read_text().replace("ai_core-Ascend", "").splitlines())

    def variable(self, name):
        return (self.out / name).read_text()


@MODES
@GENERATORS
def test_it_builds_in_parallel_and_is_never_stale(ops, mode, generator):
    project = Project(ops, mode, generator)
    project.configure("-DRECSDK_BUILD_VERS=a3 A2,ascend910b")
    assert project.variable("ASCENDC_STAGE_ROOT") == str(project.stage)
    assert project.variable("ASCENDC_STAGE_SUBDIRS") == project.variable("RECSDK_BUILD_VERS") == "A3;A2"
    assert project.variable("ASCENDC_TARGETS") == "ascendc_gather_A3;ascendc_relu_A2;ascendc_gather_A2;ascendc_norm_A2"
    assert project.variable("RECSDK_ADAPTER_SRCS") == "torch/norm/norm.cpp;torch/gather/gather.cpp"

    assert project.build("--target", "ascendc_norm_A2") == ["norm 910B1"]
    ops.env["BUILD_SECONDS"] = "0.1"
    assert project.build("-j", 4) == ["gather 910B1", "gather 910_93", "relu 910B1"]
    assert kernel(project.stage, "gather", "A3").startswith("gather for ai_core-Ascend910_93\n")
    assert (project.stage / "A2/vendors/config.ini").read_text() == "load_priority=relu,gather,norm\n"
    assert "@TK_DEST@" not in (project.stage / "A2/vendors/relu/bin/set_env.bash").read_text()
    assert project.variable("staged-before-adapter") == "A2\nA3\n"
    assert os.listdir(ops.env["ASCEND_OPP_PATH"]) == []

    (ops.root / OPS_DIR / "gather/v220/run.sh").touch()
    ops.write({f"{OPS_DIR}/relu/v220/op_kernel/new.h": "// new\n"})
    assert project.build("-j", 4) == ["relu 910B1"]
    (project.stage / "A2/vendors/norm/latest.o").unlink()
    project.build("--target", "ascendc_norm_A2")
    assert kernel(project.stage, "norm", "A2").startswith("norm for")

    ops.append(f"{OPS_DIR}/common/common.h", "#error\n")
    project.build("--target", "ascendc_norm_A2", status=1 if generator == "Ninja" else 2)
    assert (project.stage / "A2/vendors/config.ini").read_text() == "load_priority=relu,gather\n"


@MODES
def test_a_variant_without_ops_stops_the_configuration(ops, mode):
    project = Project(ops, mode)
    for variant in ("A9", "310P"):
        assert f"no op is built for '{variant}'" in project.configure(f"-DRECSDK_BUILD_VERS={variant}", status=1).stderr


@MODES
def test_users_text_stays_text(ops, mode):
    odd = 'torch/a "b" ${CMAKE_VERSION} ]==].cpp'
    ops.write({odd: "", "torch/BUILD": "ascend_adapter(sources=['a *'])"})
    ops.write({**recsdk.op_files("加法"), f"{OPS_DIR}/加法/BUILD": 'ascend_op(chips=["A3"], env=["X=]==] $(false)"])'})
    project = Project(ops, mode)
    project.configure("-DRECSDK_BUILD_VERS=A3", "-DRECSDK_ASCEND_SERIAL_BUILD=ON")
    assert project.variable("RECSDK_ADAPTER_SRCS") == odd
    assert project.build() == ["gather 910_93", "加法 910_93"]


@MODES
def test_check_fails_once_the_file_is_out_of_date(ops, mode):
    ops.tk("codegen", "cmake", "--check", status=1)
    project = Project(ops, mode)
    ops.tk("codegen", "cmake", "--check", cwd="torch")
    project.configure("-DRECSDK_BUILD_VERS=A3")
    shutil.rmtree(ops.root / OPS_DIR / "relu")
    assert not ops.tk("codegen", "cmake", "--check", status=1).json["up_to_date"]
    project.build(status=0 if mode else 1)
