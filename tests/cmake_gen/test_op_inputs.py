"""What a change rebuilds, and what a script is given."""

import random
import shutil

import pytest

from tests.cmake_gen import fbgemm, recsdk
from tests.cmake_gen.recsdk import OPS_DIR


def would_build(repo):
    return repo.tk("build", "--dry-run").actions("skipped")


def staged(repo):
    return {path: path.read_text() for path in repo.root.glob("dist/custom_opp/*/vendors/*/kernel")}


def test_only_what_a_change_can_reach_is_rebuilt(fbgemm_ops):
    repo = fbgemm_ops
    repo.tk("build")
    for path, expected in {
        "scale/README.md": [],
        "scale/v220/原理图.png": [],
        "scale/scale.cpp": [],
        "scale/c310/run.sh": ["scale (A5)"],
        "scale/v220/op_kernel/scale.cpp": ["scale (A2)", "scale (A3)", "scale (A5)"],
        "shift/v220/op_kernel/shift.cpp": ["shift (A2)", "shift (A3)"],
    }.items():
        repo.append(f"src/math/{path}", "\n# edit\n")
        assert repo.tk("build").built == expected, path


def test_no_way_of_borrowing_leaves_a_stale_stage(fbgemm_ops):
    """The oracle is each run.sh, run in the checkout."""
    repo, generator = fbgemm_ops, random.Random(7)
    ways = [
        "cat ../v220/op_kernel/shift.cpp",
        'other=v220; cat "$(dirname "$PWD")/$other/op_kernel/shift.cpp"',
        "cat ../v*/op_kernel/shift.cpp",
        "cat $(dirname $PWD)/shift.cpp",
        "cat ../notes.md",
        "cat link/shift.cpp",
        "bash more.sh",
    ]
    folder = repo.root / "src/math/shift"
    repo.write({"src/math/shift/notes.md": ""})
    for way in generator.sample(ways, len(ways)):
        shutil.rmtree(folder / "c310")
        script = f"out=$FBGEMM_ASCEND_INSTALL_PATH/vendors/shift; mkdir -p $out; ({way}) > $out/kernel || true"
        repo.write({"src/math/shift/c310/run.sh": script})
        if "link" in way:
            (folder / "c310/link").symlink_to("../v220/op_kernel")
        if "more" in way:
            repo.write({"src/math/shift/c310/more.sh": "cat ../v220/op_kernel/*"})
        for _ in range(2):
            for path in ("v220/op_kernel/shift.cpp", "shift.cpp", "notes.md"):
                repo.append(f"src/math/shift/{path}", f"// {generator.random()}\n")
            repo.tk("build", "shift", "--chip", "A5")
            expected = repo.run("bash", "-c", way, cwd="src/math/shift/c310").stdout
            assert repo.read("dist/custom_opp/A5/vendors/shift/kernel") == expected, way


def test_sources_of_your_own_are_taken_as_they_are(fbgemm_ops):
    (fbgemm_ops.root / "FbgemmAscend.cmake").unlink()
    fbgemm_ops.write({"src/math/shift/BUILD": 'ascend_op(chips=["A5"], sources=["v220/**", "c310/**"])'})
    fbgemm_ops.tk("build", "shift")
    fbgemm_ops.append("src/math/shift/v220/op_kernel/shift.cpp")
    assert would_build(fbgemm_ops).count("shift (A5)") == 1


def test_sourcing_a_set_env_changes_no_key(fbgemm_ops):
    fbgemm_ops.env.pop("LD_LIBRARY_PATH", None)
    fbgemm_ops.tk("build")
    script = "source dist/custom_opp/A2/vendors/scale/bin/set_env.bash; PATH=$PATH:$PATH tk build --json"
    assert fbgemm_ops.run("bash", "-c", script).actions("cached") == fbgemm.ALL_ACTIONS
    fbgemm_ops.env["LD_LIBRARY_PATH"] = "/opt/other"
    assert would_build(fbgemm_ops) == fbgemm.ALL_ACTIONS


def test_a_shell_without_cann_gets_advice_and_keeps_its_stage(fbgemm_ops, tmp_path):
    repo = fbgemm_ops
    assert repo.tk("doctor").json["ok"]
    repo.append("src/scripts/helper.sh", '[ -d "$ASCEND_TOOLKIT_HOME" ] || exit 1\n')
    assert "source CANN's set_env.sh" in repo.tk("build", status=1).stderr
    assert "src/scripts/helper.sh needs it" in repo.tk("doctor", status=1, text=True).stdout

    (tmp_path / "cann").mkdir()
    repo.env["ASCEND_TOOLKIT_HOME"] = str(tmp_path / "cann")
    repo.tk("build")
    assert repo.tk("doctor").json["ok"]
    before = staged(repo)
    del repo.env["ASCEND_TOOLKIT_HOME"]
    assert "source CANN's set_env.sh" in repo.tk("build", status=2).json["error"]
    assert staged(repo) == before != {}


def test_recsdks_job_variables_are_honoured_outside_the_key(ops):
    ops.append(f"{OPS_DIR}/relu/v220/run.sh", "[[ $RECSDK_OP_BUILD_JOBS == 4 ]]\n")
    ops.env |= {"RECSDK_OP_BUILD_JOBS": "4", "RECSDK_OP_PARALLEL_JOBS": "1", "BUILD_SECONDS": "0.05"}
    ops.tk("build", "--chip", "A2", "--trace", "trace.json")
    assert recsdk.most_at_once(ops) == 1
    ops.env |= {"RECSDK_OP_BUILD_JOBS": "8", "RECSDK_OP_PARALLEL_JOBS": "3"}
    assert ops.tk("build", "--chip", "A2").built == []
    ops.env["RECSDK_OP_PARALLEL_JOBS"] = "many"
    assert "RECSDK_OP_PARALLEL_JOBS is 'many'" in ops.tk("build", status=2).json["error"]


@pytest.mark.parametrize("named", [True, False], ids=["in run.sh", "in the settings"])
def test_files_above_the_workspace_are_seen_and_keyed(ops, named):
    header = ops.root.parent / "third_party/lib/x.h"
    header.parent.mkdir(parents=True)
    header.write_text("// one\n")
    folder = "../../../../../third_party/lib" if named else '"$(cd ../../../../.. && pwd)"/third_party/lib'
    copy = f"cp {folder}/x.h op_kernel/; echo litter > {folder}/litter; {recsdk.FLAG_STYLE}"
    ops.write({f"{OPS_DIR}/relu/v220/run.sh": recsdk.run_sh("relu", copy)})
    if not named:
        ops.env["TK_CMAKE_GEN_SHARED"] = "../third_party/**"
    for text in ("// one\n", "// two\n"):
        header.write_text(text)
        assert ops.tk("build", "relu").built == ["relu (A2)"]
        assert recsdk.kernel(ops.root / "dist/custom_opp", "relu", "A2").endswith(text)
    header.touch()
    assert ops.tk("build", "relu").built == []

    ops.tk("codegen", "cmake", "--standalone", "-o", "RecOps.cmake")
    ops.run("cmake", "-G", "Ninja", "-B", "../out")
    ops.run("cmake", "--build", "../out", "--target", "ascendc_relu_A2")
    assert recsdk.kernel(ops.root.parent / "out/custom_opp", "relu", "A2").endswith("// two\n")
    assert list(header.parent.iterdir()) == [header]


def test_an_op_with_run_sh_in_its_root_is_built_but_not_installed(ops):
    script = """
        stage=all
        for argument; do case $argument in --stage=*) stage=${argument#*=} ;; esac; done
        [[ ! -e build/CMakeCache.txt ]] || exit 1
        mkdir -p build/vendor/meta_transformer && echo cpu > build/vendor/meta_transformer/kernel.so
        [[ $stage == build ]] || touch "$ASCEND_OPP_PATH/installed"
    """
    build_file = 'ascend_op(chips=["A2"], vendor="meta_transformer")'
    ops.write({f"{OPS_DIR}/meta/{name}": text for name, text in {"run.sh": script, "build/CMakeCache.txt": ""}.items()})
    assert f"{OPS_DIR}/meta was left out" in ops.tk("init", text=True).stdout
    ops.write({f"{OPS_DIR}/meta/BUILD": build_file})
    assert ops.tk("build", "meta").built == ["meta (A2)"]
    assert ops.read("dist/custom_opp/A2/vendors/meta_transformer/kernel.so") == "cpu\n"
    assert list((ops.root.parent / "cann/opp").iterdir()) == []
