import json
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


@pytest.mark.slow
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
    outcome = ops.tk("codegen", "cmake", "--check", status=1)
    assert not outcome.json["up_to_date"]
    assert ("give that flag" in outcome.stderr) == bool(mode)
    project.build(status=1)


def test_a_standalone_file_refuses_to_build_once_its_declarations_change(ops):
    ops.write({"pants.toml": ops.read("pants.toml") + '[GLOBAL]\nbuild_file_prelude_globs = ["m.py"]\n', "m.py": ""})
    project = Project(ops, ["--standalone"])
    project.configure("-DRECSDK_BUILD_VERS=A3")
    gather = f"{OPS_DIR}/gather/BUILD"
    edits = {
        gather: 'ascend_op(chips=["A3"], env=["X=1"])',
        "新 op/BUILD": "ascend_op()",
        "pants.toml": "",
        "m.py": "1",
    }
    for path, text in edits.items():
        old = ops.read(path) if (ops.root / path).exists() else ""
        ops.write({path: text})
        said = ops.run("cmake", "--build", project.out, "--target", "ascendc_gather_A3", status=1).stdout
        assert path in said and "run `tk codegen cmake --standalone`" in said
        ops.write({path: old})
    (ops.root / gather).write_bytes((text := ops.read(gather)).replace("\n", "\r\n").encode())
    ops.write({"tests/BUILD": "files()", "build/lib/BUILD": text})
    assert project.build() == ["gather 910_93"]
    for path in ("pants.toml", gather):  # As in an sdist.
        (ops.root / path).unlink()
    assert project.build() == []


@MODES
def test_it_is_a_drop_in_for_fbgemm(fbgemm_ops, mode):
    repo = fbgemm_ops
    assert repo.tk("codegen", "cmake", "--check", status=1).json["file"] == "FbgemmAscend.cmake"
    repo.tk("codegen", "cmake", *mode, "-o", "FbgemmAscend.cmake")

    def variables(*flags):
        return repo.run("cmake", "-G", "Ninja", "-B", "../out", *flags).stderr.strip().split(" | ")

    sources = "src/math/shift/shift.cpp;src/math/scale/scale.cpp;src/cache/unique/unique.cpp"
    assert variables()[:3] == [sources, "A5;A2;A3", "A5;A2;A3"]
    assert variables("-DFBGEMM_ASCEND_BUILD_VERS=A5,A3")[1:3] == ["A5;A3", "A5;A3"]
    repo.env["FBGEMM_ASCEND_AI_CORE"] = "ai_core-Ascend910B4"
    assert variables("-DFBGEMM_ASCEND_BUILD_VERS=A2")[1:] == ["A2", "A2", "ascendc_shift_A2;ascendc_scale_A2"]
    del repo.env["FBGEMM_ASCEND_AI_CORE"]  # It is read when CMake configures.
    repo.run("cmake", "--build", "../out")
    assert repo.read("../out/custom_opp/A2/vendors/scale/kernel") == "ai_core-Ascend910B4\n// scale on v220\n"
    assert os.listdir(repo.root / "../out/custom_opp") == ["A2"]


@pytest.mark.slow
@MODES
def test_recsdks_limit_on_parallel_ops_holds_under_make(ops, mode):
    lock = ops.root.parent / "busy"
    ops.append("ascendc_op/scripts/helper.sh", f"mkdir {lock}; trap 'rmdir {lock}' EXIT\n")
    ops.env["BUILD_SECONDS"] = "0.1"
    project = Project(ops, mode, "Unix Makefiles")
    project.configure("-DRECSDK_BUILD_VERS=A2", "-DRECSDK_OP_PARALLEL_JOBS=1")
    assert len(project.build("-j", 4)) == 3


@MODES
def test_a_shell_without_cann_keeps_the_stage(ops, mode):
    ops.append("ascendc_op/scripts/helper.sh", '[ -d "$ASCEND_TOOLKIT_HOME" ]\n')
    project = Project(ops, mode)
    project.configure("-DRECSDK_BUILD_VERS=A3")
    ops.env["ASCEND_TOOLKIT_HOME"] = ops.env["ASCEND_OPP_PATH"]
    project.build()
    del ops.env["ASCEND_TOOLKIT_HOME"]
    ops.append(f"{OPS_DIR}/common/common.h")
    outcome = ops.run("cmake", "--build", project.out, status=1)
    assert "source CANN's set_env.sh" in outcome.stdout + outcome.stderr
    assert kernel(project.stage, "gather", "A3").startswith("gather for")


@pytest.mark.slow
@MODES
def test_an_upgrade_of_one_of_canns_components_rebuilds(ops, mode):
    ops.write({"../my cann/compiler/version.info": "Version=1"})
    ops.env["ASCEND_HOME_PATH"] = f"{ops.root.parent}/my cann"
    project = Project(ops, mode)
    project.configure("-DRECSDK_BUILD_VERS=A3")
    project.build()
    ops.write({"../my cann/compiler/version.info": "Version=2"})
    assert len(project.build()) == 1


def test_a_standalone_build_follows_canns_headers_and_the_compilers_variables(ops):
    ops.write({(header := "../my cann/compiler/tikcpp/patched.h"): "old"})
    ops.env["ASCEND_HOME_PATH"] = f"{ops.root.parent}/my cann"
    project = Project(ops, ["--standalone"])
    project.configure("-DRECSDK_BUILD_VERS=A3")
    project.build()
    ops.env["CXXFLAGS"] = "-O0"
    assert len(project.build()) == 1
    ops.write({header: "new"})
    assert [len(project.build()), len(project.build())] == [1, 0]


@pytest.mark.slow
@MODES
def test_it_deletes_only_the_vendors_that_it_built(ops, mode):
    project = Project(ops, mode)
    project.configure("-DRECSDK_BUILD_VERS=A2")
    vendors = project.stage / "A2/vendors"
    ops.write({str(vendors / f"{name}/lib.so"): "theirs" for name in ("acme", "norm")})
    refused = ops.run("cmake", "--build", project.out, "--target", "ascendc_norm_A2", status=1)
    assert "did not write" in refused.stdout + refused.stderr
    (vendors / "norm").rename(project.out / "saved")
    built = ops.run("cmake", "--build", project.out)
    assert "also holds acme" in built.stdout + built.stderr

    (ops.root / OPS_DIR / "relu/BUILD").unlink()
    ops.tk("codegen", "cmake", *mode, "-o", "RecOps.cmake")
    project.build()
    assert sorted(os.listdir(vendors)) == ["acme", "config.ini", "gather", "norm"]
    assert (vendors / "config.ini").read_text() == "load_priority=gather,norm\n"


def test_standalone_refuses_any_dependency_that_has_actions(ops):
    plugin = """
        from toolkit import hookimpl

        @hookimpl
        def tk_build(build, target, chip):
            if "generated" in target.tags:
                yield build.action(target, chip, argv=["touch", "x.h"], outputs=["x.h"])
    """
    ops.write(
        {"pants.toml": ops.read("pants.toml").replace("[tk]", '[tk]\nlocal_plugins = ["gen.py"]'), "gen.py": plugin}
    )
    ops.write({f"{OPS_DIR}/relu/BUILD": 'ascend_op(chips=["A2"], dependencies=["gen"])', "gen/BUILD": "files()"})
    ops.tk("codegen", "cmake", "--standalone")
    ops.write({"gen/BUILD": 'files(tags=["generated"])'})
    assert "needs the outputs of gen:gen" in ops.tk("codegen", "cmake", "--standalone", status=2).json["error"]


def test_a_file_from_the_first_release_passes_its_own_check_until_the_ops_change(ops):
    shutil.copy(Path(__file__).with_name("format_1.cmake"), ops.root / "RecOps.cmake")
    ops.run("cmake", "-G", "Ninja", "-B", "../out", "-DRECSDK_BUILD_VERS=A3")
    assert "from an older tk" in ops.run("cmake", "--build", "../out").stderr
    assert kernel(ops.root.parent / "out/custom_opp", "gather", "A3").startswith("gather for")
    shutil.rmtree(ops.root / OPS_DIR / "relu")
    ops.tk("codegen", "cmake", "--check", status=1)


@pytest.mark.slow
def test_the_adapter_is_cached_though_pip_puts_torch_in_a_new_folder_each_time(fbgemm_ops, tmp_path):
    source = fbgemm_ops.root / "src/math/shift/shift.cpp"
    source.write_text("#include <torch/version.h>\nint version = VERSION;\n")
    fbgemm_ops.env["TK_CMAKE_GEN_COMPILE_COMMANDS"] = database = f"{tmp_path}/out/compile_commands.json"

    def is_compiled(name, version):
        include = tmp_path / f"pip-build-env-{name}/overlay/lib/site-packages/torch/include"
        entry = {"directory": f"{tmp_path}/out", "file": str(source), "command": f"g++ -I{include} -o a.o -c {source}"}
        fbgemm_ops.write({f"{include}/torch/version.h": f"#define VERSION {version}\n", database: json.dumps([entry])})
        actions = fbgemm_ops.tk("build", "count", "--dist", tmp_path / "out").json["actions"]
        shutil.rmtree(tmp_path / f"pip-build-env-{name}")
        return [action["status"] for action in actions if "file" in action] == ["built"]

    assert [is_compiled("a", 1), is_compiled("b", 1), is_compiled("c", 2)] == [True, False, True]
