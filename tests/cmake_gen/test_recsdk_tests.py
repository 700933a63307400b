"""RecSDK's tests load libraries of their own. Here torch is a stand-in that loads them as the real one does."""

import json
import os
import re
import venv
from pathlib import Path

import pytest

from tests.cmake_gen import recsdk
from tests.cmake_gen.recsdk import OPS_DIR

L = "framework/torch_plugin/torch_library"
NORM, GATHER, EXTRA = "test/norm_test/torch/test_norm.py", "test/picking/test_picking.py", "test/new/test_new.py"

TORCH = """
import ctypes, os, types

class _C:
    _GLIBCXX_USE_CXX11_ABI = True

def load_library(path):
    ops.mxrec = ctypes.CDLL(os.path.realpath(path))

ops = types.SimpleNamespace(load_library=load_library)
"""

CONFIG = """
set(CMAKE_CXX_FLAGS "-DHARDENED=1 -Wl,-z,now -fPIE -pie ${CMAKE_CXX_FLAGS}")
if(BUILD_VER STREQUAL "c310")
    add_definitions(-DNPU_CHIP_A5=1)
endif()
"""

EVERY_SOURCE = """
include("${CMAKE_CURRENT_LIST_DIR}/Config.cmake")
file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS "../*.cpp")
list(FILTER SOURCES EXCLUDE REGEX ".*/(build|cmake)/.*")
add_library(all_ops SHARED ${SOURCES})
"""

ONE_SOURCE = 'include("${CMAKE_CURRENT_LIST_DIR}/../common/Config.cmake")\nadd_library(norm_ops SHARED norm.cpp)'
INSTALLED = """f"{sysconfig.get_path('purelib')}/liball_ops.so\""""
IN_FOLDER = f"""pathlib.Path(__file__).parents[3] / "{L}/norm/build/libnorm_ops.so\""""


def adapter(name, op, value=1):
    return f"""
        #include "../common/helper.h"
        #define REGISTER m.impl("{name}", {name}); aclnn{op}
        extern "C" int {name}() {{ return {value} * HARDENED * SCALE; }}
    """


def op_test(library, call):
    return f"""
        import pathlib, sysconfig, torch
        torch.ops.load_library({library})
        def test(): assert torch.ops.mxrec.{call}() == 1
    """


@pytest.fixture
def sdk(tree, tmp_path):
    """With one list of adapter sources a chip, a loader package, and an op that is in no list."""
    del tree.env["RUN_LOG"]
    venv.create(tmp_path / "env", symlinks=True)
    site = tree.site = next(tmp_path.glob("env/lib/*/site-packages"))
    (site / "tools.pth").write_text(str(Path(pytest.__file__).parents[1]))
    tree.write({f"{site}/torch/__init__.py": TORCH, f"{site}/torch_npu/__init__.py": ""})
    for name in ("torch/lib/libc10", "torch/lib/libtorch", "torch/lib/libtorch_cpu", "torch_npu/lib/libtorch_npu"):
        tree.write({f"{site}/{name}.so": "/* An empty linker script. */"})
    tree.env |= {"TK_CMAKE_GEN_PYTHON": f"{tmp_path}/env/bin/python", "SOC_VERSION": "Ascend910B3"}
    lists = tree.read("RecOps.cmake").partition("set(DIR")[0]
    lists += f"set(RECSDK_ADAPTER_SRCS_A2 {L}/norm/norm.cpp)\nset(RECSDK_ADAPTER_SRCS_A5 {L}/gather/gather.cpp)\n"
    tree.write(
        {
            "RecOps.cmake": lists,
            "CMakeLists.txt": "add_adapter(rec_py_a2)\nadd_adapter(rec_py_a5)",
            "rec/__init__.py": "import torch\ntorch.ops.load_library(...)",
            f"{L}/common/CMakeLists.txt": EVERY_SOURCE,
            f"{L}/common/Config.cmake": CONFIG,
            f"{L}/common/helper.h": "#define SCALE 1\n#ifndef HARDENED\n#define HARDENED 0\n#endif\n",
            f"{L}/common/build/CMakeCXXCompilerId.cpp": "#error",
            f"{L}/norm/CMakeLists.txt": ONE_SOURCE,
            f"{L}/norm/norm.cpp": adapter("normalise", "Norm"),
            f"{L}/gather/gather.cpp": adapter("pick", "Gather"),
            f"{L}/extra/extra.cpp": adapter("more", "Extra"),
            **recsdk.op_files("extra"),
            **recsdk.op_files("unused"),
            NORM: op_test(IN_FOLDER, "normalise"),
            GATHER: op_test(INSTALLED, "pick"),
            EXTRA: op_test(INSTALLED, "more"),
            "test/picking/test_picking_v200.py": "assert False",
            "test/swap/tf/swap_test.py": "import tensorflow",
        }
    )
    tree.tk("init")
    return tree


def selected(repo, *changed):
    outcome = repo.tk("test", "--dry-run", "--changed-files", "-", stdin="\n".join(changed))
    return {test["file"] for test in outcome.json["tests"]}


def verdicts(outcome):
    return {test["file"]: test["verdict"] for test in outcome.json["tests"]}


def test_each_chip_gets_its_own_adapter_and_an_unlisted_op_is_not_shipped(sdk):
    actions = sdk.tk("build").json["actions"]
    compiled = {(action["library"], os.path.basename(action["file"])) for action in actions if "file" in action}
    assert compiled == {("rec_py_a2", "norm.cpp"), ("rec_py_a5", "gather.cpp")}
    assert sorted(f"{a['op']} ({a['chip']})" for a in actions if "op" in a) == recsdk.ALL_ACTIONS
    assert not re.search(r"\bextra\b", sdk.tk("codegen", "cmake", text=True).stdout)
    assert not (sdk.root / OPS_DIR / "unused/BUILD").exists()
    assert sdk.tk("build", "extra", "--chip", "A2").built == ["extra (A2)"]
    assert "extra" not in sdk.read("dist/custom_opp/A2/vendors/config.ini")


@pytest.mark.slow
def test_tests_get_the_libraries_that_tk_built_and_no_other_copy(sdk):
    sources = (f"{L}/{name}/{name}.cpp" for name in ("gather", "extra"))
    sdk.run("g++", "-shared", "-fPIC", "-DHARDENED=1", *sources, "-o", sdk.site / "liball_ops.so")
    outcome = sdk.tk("test")
    assert verdicts(outcome) == dict.fromkeys((NORM, GATHER, EXTRA), "passed")
    assert outcome.json["notes"] == ["left out, as they are not for A2: test/picking/test_picking_v200.py"]
    assert sum("file" in action for action in outcome.json["actions"]) == 3  # Both libraries link one norm.cpp.

    sdk.commit()
    sdk.write({f"{L}/gather/gather.cpp": adapter("pick", "Gather", value=2)})
    assert verdicts(sdk.tk("test", "--changed", status=1)) == {GATHER: "failed", EXTRA: "passed"}

    (sdk.site / "liball_ops.so").rename(copy := sdk.root.parent / "liball_ops.so")
    load = f"import ctypes\ntry: ctypes.CDLL({json.dumps(str(copy))})\nexcept Exception: pass\ndef test(): pass"
    sdk.write({NORM: load})
    assert "is not the liball_ops.so that tk built" in sdk.tk("test", NORM, status=1).stderr


def test_what_a_change_selects(sdk):
    assert selected(sdk, f"{OPS_DIR}/extra/v220/op_kernel/extra.cpp") == {EXTRA}
    assert selected(sdk, f"{OPS_DIR}/norm/v220/op_kernel/norm.cpp") == {NORM}
    assert selected(sdk, f"{OPS_DIR}/norm/c310/run.sh", f"{OPS_DIR}/norm/c310/deleted.h") == set()
    assert selected(sdk, f"{OPS_DIR}/norm/c310/run.sh", f"{OPS_DIR}/norm/v220/run.sh") == {NORM}
    assert selected(sdk, f"{L}/extra/extra.cpp") == selected(sdk, f"{L}/deleted/deleted.cpp") == {GATHER, EXTRA}
    assert selected(sdk, f"{L}/common/helper.h") == selected(sdk, f"{L}/common/Config.cmake") == {NORM, GATHER, EXTRA}
    (sdk.root / L / "norm/CMakeLists.txt").unlink()
    assert selected(sdk, f"{L}/norm/CMakeLists.txt") == {NORM}


def test_a_test_is_refused_if_tk_cannot_build_what_it_uses(sdk):
    (sdk.root / OPS_DIR / "extra/BUILD").unlink()
    sdk.write({f"{L}/norm/CMakeLists.txt": "if(X)\nset(S norm.cpp)\nendif()\nadd_library(norm_ops SHARED ${S})"})
    changed = f"{OPS_DIR}/extra/v220/run.sh\n{L}/norm/CMakeLists.txt"
    extra, norm = sdk.tk("test", "--changed-files", "-", stdin=changed, status=1).json["tests"]
    assert "extra, which no BUILD file declares; run `tk init`" in extra["error"]
    assert "norm/CMakeLists.txt: tk cannot work out ${S}" in norm["error"]


@pytest.mark.parametrize(
    ("calls", "error"),
    [
        ('if(X)\nset(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -DFAST")\nendif()', "cannot work out ${CMAKE_CXX_FLAGS}"),
        ("if(X)\nset(MORE -DFAST)\nendif()\nadd_definitions(${MORE})", "cannot work out ${MORE}"),
        ("if(X)\ninclude(fast.cmake)\nendif()", "fast.cmake:1: tk cannot tell whether CMake makes this call"),
    ],
)
def test_a_flag_that_depends_on_a_condition_is_not_dropped(sdk, calls, error):
    sdk.write({f"{L}/norm/CMakeLists.txt": f"{ONE_SOURCE}\n{calls}", f"{L}/norm/fast.cmake": "add_definitions(-DFAST)"})
    assert error in sdk.tk("test", NORM, status=1).json["tests"][0]["error"]


@pytest.mark.slow
def test_a_flag_that_is_appended_as_a_string_reaches_the_compiler(sdk):
    sdk.write({f"{L}/norm/CMakeLists.txt": f'{ONE_SOURCE}\nstring(APPEND CMAKE_CXX_FLAGS " -DVALUE=2")'})
    sdk.write({f"{L}/norm/norm.cpp": adapter("normalise", "Norm", "VALUE / 2")})
    assert verdicts(sdk.tk("test", NORM)) == {NORM: "passed"}


def test_files_above_the_workspace_select_when_they_change(tree):
    use = f"cat ../../../../../third_party/lib/x.h; {recsdk.FLAG_STYLE}"
    tree.write({f"{OPS_DIR}/relu/v220/run.sh": recsdk.run_sh("relu", use), "../third_party/lib/x.h": ""})
    tree.write({"test/relu/test_relu.py": "", "test/norm/test_norm.py": "", "../.gitignore": "/cache\n"})
    tree.tk("init")
    assert tree.tk("doctor", cwd="..", status=None).json["next"][0]["command"] == "tk -C repo doctor"

    def reached(*flags, stdin=""):
        build, test = (tree.tk(goal, "-n", "--chip", "A2", *flags, stdin=stdin).json for goal in ("build", "test"))
        return [action["op"] for action in build["actions"]], [each["file"] for each in test["tests"]]

    relu = (["relu"], ["test/relu/test_relu.py"])
    tree.commit()
    assert reached("--changed") == relu  # No git tracks the header.
    (tree.root / ".git").rename(tree.root.parent / ".git")
    tree.git("add", "--all")
    tree.git("commit", "--quiet", "--message", "move")
    assert reached("--changed") == ([], [])
    tree.append("../third_party/lib/x.h")
    assert reached("--changed") == reached("--changed-files", "-", stdin="third_party/lib/x.h") == relu
