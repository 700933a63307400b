import random

import pytest

from tests.ci_ut.ops_repo import selected


def test_ops_of_both_trees_join_the_registry_from_any_folder(ops):
    ops.op(
        "norm/rms", "ascend910B1;Ascend950PR_9599", files={"CMakeLists.txt": "add_modules_sources(DEPENDENCIES util)"}
    )
    ops.op("norm/util", None)
    ops.op("experimental/norm/rms", "ascend310p")
    ops.op("examples/add_example")

    listed = {op["op"]: op for op in ops.tk("list", cwd="norm/rms").json["ops"] if op["directory"]}

    assert list(listed) == ["rms", "util", "experimental/rms"]
    assert listed["rms"]["chips"] == ["A2", "A5"]
    assert listed["rms"]["dependencies"] == ["util"]
    assert listed["rms"]["tests"] == [
        {"layer": "kernel", "directory": "norm/rms/tests/ut/op_kernel", "chips": ["A2", "A5"]}
    ]
    assert listed["experimental/rms"]["tests"][0]["chips"] == ["310P"]


def test_an_op_is_found_by_its_type_too(ops):
    ops.op("norm/rms", files={"op_host/rms_def.cpp": "OP_ADD(RootMeanSquare);"})
    assert list(selected(ops.tk("test", "RootMeanSquare", "-n").json)) == ["rms"]


def test_without_a_category_list_the_layout_decides(ops):
    (ops.root / "cmake/variables.cmake").unlink()
    depends = 'set(matmul_all_reduce_depends mc2/common mc2/3rd/mat_mul CACHE INTERNAL "why")'
    ops.op("mc2/matmul_all_reduce", files={"op_host/CMakeLists.txt": depends})
    ops.op("mc2/3rd/mat_mul")
    ops.op("mc2/common", None)
    ops.op("examples/add_example")

    assert ops.open().workspace.ops["matmul_all_reduce"].dependencies == ("mc2.common", "mat_mul")
    assert list(selected(ops.tk("test", "::", "--dry-run").json)) == ["mat_mul", "matmul_all_reduce"]


def test_a_repository_of_another_kind_has_no_ops_and_refuses_their_flags(repo):
    repo.write({"build.sh": "", "src/lib/main.cpp": ""})
    assert not [op for op in repo.tk("list").json["ops"] if op["directory"]]
    assert "OP_CATEGORY_LIST" in repo.tk("test", "--soc", "ascend950", status=2).stderr


@pytest.mark.parametrize(
    ("case", "chips"),
    [
        ('addoptestcase (\r\n  x # the op\r\n  "ASCEND910B1"\r\n  "")', ("A2",)),
        ('if(A)\nAddOpTestCase(x "ascend950" "")\nelse()\nAddOpTestCase(x "ascend910b" "")\nendif()', ("A2", "A5")),
        ('AddOpTestCase("mc62cm12aa" "-DX")', ("mc62",)),
        ('set(SOCS ascend910_9391)\nlist(APPEND SOCS ascend310p1)\nAddOpTestCase(x "${SOCS}" "")', ("A3", "310P")),
        ('AddOpTestCase(x "${SET_ELSEWHERE}" "")', ("A2", "A5")),
        ('# AddOpTestCase(x "ascend910b" "")', ()),
        ('#[[\nAddOpTestCase(x "ascend910b" "")\n]]', ()),
        ('AddOpTestCase(x "Ascend910B3" "")', ()),
    ],
)
def test_socs_come_from_live_test_cases(ops, case, chips):
    ops.op("norm/x", case=case)
    unit = ops.unit("x")
    assert unit.chips == chips
    assert bool(unit.dormant) == (not chips)


def test_a_case_in_the_root_file_needs_no_way_down(ops):
    root_case = 'AddOpTestCase("ascend950" "" UT_SRC_DIR ${CMAKE_CURRENT_SOURCE_DIR}/checks)'
    ops.op("norm/x", None, files={"CMakeLists.txt": root_case, "checks/test_x.cpp": ""})
    assert ops.unit("x").chips == ("A5",)
    assert ops.affected("norm/x/checks/test_x.cpp") == ["x"]


@pytest.mark.parametrize("text", ["", "add_subdirectory(op_host)"])
def test_a_case_that_cmake_never_reaches_is_dormant(ops, text):
    ops.op("norm/x", files={"tests/ut/CMakeLists.txt": text})
    assert "norm/x/tests/ut/CMakeLists.txt" in ops.unit("x").dormant


def test_an_op_whose_name_passes_for_a_soc_is_dormant_until_the_setting_says_otherwise(ops):
    ops.op("norm/ascend_quant")
    assert "for the SoC" in ops.unit("ascend_quant").dormant
    ops.configure('soc_prefix = ""')
    assert ops.unit("ascend_quant").chips == ("A2",)


def test_bad_settings_name_the_key(ops):
    ops.configure('staged = ["inc"]')
    assert "staged has 'inc'" in ops.tk("test", status=2).stderr


def test_any_text_gives_ops_that_can_be_stored(ops):
    rng = random.Random(2)
    pieces = [
        *("AddOpTestCase", "add_subdirectory", "add_modules_sources", "set", "list", "APPEND", "DEPENDENCIES"),
        *("UT_SRC_DIR", "ascend910b", "x", "${x}", "..", "/", "#include", "#define x", "R", "*", "'", "<", ">"),
        *'((()))""  \n\n#[]=\\;\0',
    ]
    for number in range(150):
        text = "".join(rng.choice(pieces) + rng.choice(["", " "]) for _ in range(rng.randrange(40)))
        ops.op(f"norm/op{number}", kernel=text, case=text, files={"CMakeLists.txt": text})
    assert len([op for op in ops.open().workspace.ops.values() if op.directory]) == 150
    assert "op7" in ops.affected("norm/op7/op_kernel/op7.h")
