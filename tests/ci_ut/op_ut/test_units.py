"""Which UTs each repository's CMake compiles, and for which SoCs."""

import random
import subprocess

import pytest

from tests.ci_ut.ops_repo import VISIT
from toolkit.sources import cmake

HERE = "${CMAKE_CURRENT_SOURCE_DIR}"
MACRO = "add_all_modules_sources(OPTYPE x COMPUTE_UNIT ascend910b ascend950 TILING_DIR arch32 arch35)"


@pytest.mark.parametrize(
    ("profile", "case", "chips"),
    [
        ("math", 'AddOpTestCase(x "ascend950;ascend910b" "" "")', ("A2", "A5")),
        ("math", 'AddOpTestCase(x "ascend910B1" "" "")', ()),
        ("math", "AddOpsTestCase(OP_NAME x SOC_VERSION ascend950 TILING_SRC_FILES ascend910b)", ("A5",)),
        ("math", "AddOpsTestCase(OP_NAME x SOC_VERSION ${ASCEND_COMPUTE_UNIT})", ("A2", "A5")),
        (
            "math",
            "set(S ascend950)\nif(ASCEND_COMPUTE_UNIT IN_LIST S)\n"
            "AddOpsTestCase(SOC_VERSION ${ASCEND_COMPUTE_UNIT})\nendif()",
            ("A5",),
        ),
        ("math", '# AddOpTestCase(x "ascend910b" "" "")', ()),
        ("cv", 'AddOpTestCase(x "ascend910b;Ascend950PR_9599" "" "")', ("A2",)),
        ("transformer", 'AddOpTestCase(x "Ascend910B3" "" "")', ("A2",)),
    ],
)
def test_each_repository_reads_a_kernel_case_in_its_own_way(ops, profile, case, chips):
    ops.profile(profile)
    ops.op("norm/x", case=case)
    assert ops.unit("x").usual_chips == chips


@pytest.mark.parametrize(("profile", "layers"), [("math", "kernel host api"), ("nn", "host api"), ("cv", "")])
def test_a_macro_in_the_root_adds_tests_with_no_cmake_file_on_the_way(ops, profile, layers):
    ops.profile(profile)
    tests = {
        "op_kernel/CMakeLists.txt": 'AddOpTestCase(x "ascend910b" "" "")',
        "op_host/test_x_infershape.cpp": "",
        "op_api/test_aclnn_x.cpp": "",
    }
    ops.op(
        "norm/x", None, files={"CMakeLists.txt": MACRO, **{f"tests/ut/{path}": text for path, text in tests.items()}}
    )
    assert [layer for layer in ("kernel", "host", "api") if ops.unit("x", layer).chips] == layers.split()


def test_a_folder_is_not_a_test(ops):
    for name in ("misnamed", "unreached", "elsewhere"):
        ops.op(f"norm/{name}")
    ops.module_tests("norm/misnamed", {"test_l2.cpp": ""})
    ops.module_tests("norm/unreached", {"test_x_tiling.cpp": ""})
    ops.write({"norm/unreached/tests/ut/CMakeLists.txt": "add_subdirectory(op_kernel)"})
    ops.module_tests("norm/elsewhere", {"test_x_tiling.cpp": "", "cases.csv": ""}, "test/ut/op_tiling")

    plan = ops.tk("test", "--layer", "host", "-n").json
    assert {test["op"] for test in plan["tests"]} == {"elsewhere"}
    assert [note.split()[5] for note in plan["notes"] if note.startswith("dormant")] == ["misnamed", "unreached"]
    for path in ("test/ut/op_tiling/cases.csv", "test/CMakeLists.txt"):
        assert ops.affected(f"norm/elsewhere/{path}", layer="host") == ["elsewhere"]


@pytest.mark.parametrize(
    ("profile", "root", "test", "chips"),
    [
        ("nn", "", "test_x_tiling.cpp", ("A2", "A5")),
        ("nn", "", "arch35/test_x_tiling.cpp", ("A5",)),
        ("nn", "", "arch32/test_x_tiling.cpp", ()),
        ("math", MACRO, "arch32/test_x_tiling_more.cpp", ("A2",)),
        ("math", "", "arch35/test_x_tiling.cpp", ()),
        ("transformer", "", "test_x_tiling.cpp", ("A2",)),
    ],
)
def test_a_host_ut_runs_only_where_it_has_a_test(ops, profile, root, test, chips):
    ops.profile(profile)
    ops.op("norm/x", files={"CMakeLists.txt": root})
    ops.module_tests("norm/x", {test: ""})
    assert ops.unit("x", "host").usual_chips == chips


@pytest.fixture(params=["ascend950", "ascend910_95"])
def by_arch(ops, request):
    """ops-transformer as of 2026, under both names that it has had for the 950."""
    socs = f"set(SOC_VERSION_LIST ascend310p ascend910b ascend910_93 {request.param} kirinx90)"
    folders = "set(ARCH_DIRECTORY_LIST arch20 arch22 arch22 arch35 arch22)"
    function = "function(add_modules_ut_sources)\nlist(FIND ARCH_DIRECTORY ${name} at)\nendfunction()"
    ops.write({"CMakeLists.txt": f"set(PKG_NAME transformer)\n{socs}\n{folders}\n", "cmake/ut.cmake": function})
    return ops


@pytest.mark.parametrize(
    ("folders", "socs"),
    [
        (["op_host/arch35"], ["ascend950"]),
        (["op_host/arch22"], ["ascend910b"]),
        (["op_host/arch20", "op_host/arch22", "op_host/arch35"], ["ascend310p", "ascend910b", "ascend950"]),
        (["op_host/arch32"], []),
    ],
)
def test_host_tests_in_an_architectures_folder_are_called_with_its_soc(by_arch, folders, socs):
    by_arch.op("norm/x")
    for folder in folders:
        by_arch.module_tests("norm/x", {"test_x_tiling.cpp": ""}, f"tests/ut/{folder}")
    calls = by_arch.plan(["norm/x/op_host/x_def.cpp"], "--layer", "host")["commands"]
    assert sorted(word.removeprefix("--soc=") for call in calls for word in call if "--soc" in word) == socs


def test_an_architectures_folder_with_no_call_of_its_own_is_dormant(by_arch):
    by_arch.op("norm/x")
    by_arch.module_tests("norm/x", {"arch35/test_x_tiling.cpp": ""})
    assert by_arch.unit("x", "host").dormant


@pytest.mark.parametrize(
    ("plain", "arch35", "chips"),
    [
        ("ascend910B1", None, ("A2",)),
        ("Ascend910_9391", None, ("A3",)),
        ("Ascend950PR_9599", None, ("A2",)),
        (None, "ascend910B1", ("A5",)),
        ("ascend910B1", "Ascend950PR_9599", ("A2", "A5")),
    ],
)
def test_the_folder_of_a_kernel_case_decides_between_the_950_and_the_rest(by_arch, plain, arch35, chips):
    files = {"tests/ut/op_kernel/arch35/CMakeLists.txt": f'AddOpTestCase(x "{arch35}" "" "")'} if arch35 else {}
    by_arch.op("norm/x", case=VISIT + (f'AddOpTestCase(x "{plain}" "" "")' if plain else ""), files=files)
    assert by_arch.unit("x").usual_chips == chips


def test_a_test_for_a_soc_that_the_definition_lacks_is_still_run(ops):
    ops.profile("cv")
    call = f"add_modules_ut_sources(UT_NAME ${{OP_TILING_MODULE_NAME}} DIR {HERE}/arch35)"
    files = {
        "op_host/x_def.cpp": "",
        "tests/ut/op_host/arch35/test_x_tiling.cpp": "",
        "tests/ut/op_host/CMakeLists.txt": f'if("${{ASCEND_COMPUTE_UNIT}}" STREQUAL "ascend950")\n{call}\nendif()',
    }
    ops.op("norm/x", files=files)
    assert ops.unit("x", "host").usual_chips == ("A5",)


def test_tiling_sources_that_a_case_names_select_it(ops):
    ops.profile("cv")
    named = f'set(tiling {HERE}/../../../../y/op_host/y_tiling.cpp)\nAddOpTestCase(x "ascend910b" "" "${{tiling}}")'
    ops.op("norm/x", case=named)
    ops.op("norm/y", None, files={"op_host/y_tiling.cpp": '#include "op_host/util.h"'})
    ops.write({"common/inc/op_host/util.h": ""})
    assert ops.chains("common/inc/op_host/util.h")["x"][-1] == "norm/y/op_host/y_tiling.cpp"


def test_the_second_framework_is_one_call_under_any_layer_that_it_holds(ops):
    ops.profile("transformer")
    files = {
        "tests/CMakeLists.txt": "file(GLOB s ${OPS_TRANSFORMER_DIR}/norm/grad/op_host/*.cpp)\nOpsTest_Level2_AddOp()",
        "tests/utest/ts_fa.cpp": '#include "grad_case.h"',
    }
    ops.op("norm/fa", None, files=files)
    ops.op("norm/grad", None, files={"tests/comm/grad_case.h": ""})

    for changed in ("norm/fa/op_kernel/fa.h", "norm/grad/op_host/deleted.cpp", "norm/grad/tests/comm/grad_case.h"):
        assert ops.affected(changed, layer="utest")[0] == "fa"
    for layer, label in (("all", "kernel"), ("api", "api"), ("graph", None)):
        plan = ops.plan(["norm/fa/op_kernel/fa.h"], "--layer", layer, "--no-cov")
        calls = [(test["layer"], argv[4:-1]) for test, argv in zip(plan["tests"], plan["commands"], strict=True)]
        assert calls == ([(label, ["-u", "--ops=fa", "--soc=ascend910b"])] if label else [])
        assert plan["untested"] == []


def test_ai_cpu_tests_are_a_layer_that_the_setting_can_turn_off(ops):
    files = {"op_kernel_aicpu/x_aicpu.cpp": '#include "cpu.h"', "tests/ut/op_kernel_aicpu/test_x.cpp": ""}
    ops.op("norm/x", files=files)
    ops.write({"common/inc/cpu.h": ""})
    assert [argv[3] for argv in ops.plan(["common/inc/cpu.h"])["commands"]] == ["--opkernel_aicpu"]
    ops.configure('layers = ["kernel"]')
    assert ops.plan(["common/inc/cpu.h"])["commands"] == []


def test_cmake_code_of_an_ops_own_is_tried_and_may_turn_out_empty(ops):
    ops.profile("math")
    ops.op("norm/x", case="add_library(x_cases OBJECT test_x.cpp)", files={"CMakeLists.txt": VISIT})
    ops.env["NO_CASES"] = "1"
    assert [test["verdict"] for test in ops.test(["norm/x/op_kernel/x.h"]).json["tests"]] == ["empty"]
    assert "no test ran a case" in ops.tk("test", text=True, status=1).stdout
    ops.tk("test", "--allow-empty")


def test_no_command_that_cmake_runs_for_a_soc_is_ruled_out(tmp_path):
    rng = random.Random(3)
    terms = [
        *('"${ASCEND_COMPUTE_UNIT}" STREQUAL "ascend950"', "ASCEND_COMPUTE_UNIT IN_LIST SOCS", "YES_", "NO_"),
        *('ASCEND_COMPUTE_UNIT MATCHES "910"', '"ascend910b" IN_LIST ASCEND_COMPUTE_UNIT'),
    ]

    def condition(depth):
        if not depth or rng.random() < 0.5:
            return rng.choice(["", "NOT "]) + rng.choice(terms)
        return rng.choice(["({} AND {})", "({} OR {})", "NOT ({} OR {})"]).format(condition(depth - 1), condition(0))

    blocks = (
        f"if({condition(2)})\nmessage(a{n})\nelseif({condition(1)})\nmessage(b{n})\nelse()\nmessage(c{n})\nendif()"
        for n in range(150)
    )
    text = "cmake_policy(SET CMP0057 NEW)\nset(SOCS ascend950 mc62)\nset(YES_ ON)\n" + "\n".join(blocks)
    (tmp_path / "if.cmake").write_text(text)
    for soc in ("ascend950", "ascend910b"):
        argv = ["cmake", "-Wno-dev", f"-DASCEND_COMPUTE_UNIT={soc}", "-P", tmp_path / "if.cmake"]
        ran = set(subprocess.run(argv, capture_output=True, text=True, check=True).stderr.split())
        ours = {words[0] for name, words in cmake.reached(cmake.read_commands.parse(text), soc) if name == "message"}
        assert len(ran) == 150
        assert ran <= ours
        assert len(ours) < 350
