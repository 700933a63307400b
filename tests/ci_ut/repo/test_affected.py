"""The ops that `tk build --changed` must build."""

import shutil

import pytest

from ci_ut.repo.affected import affected_ops


@pytest.fixture
def ops(ops):
    ops.profile("cv")
    ops.op("norm/lib", None, files={"op_api/lib.h": "", "op_api/lib.cpp": '#include "deep.h"', "op_host/odd/o.h": ""})
    ops.op("norm/flat", None, kernel='#include "../lib/lib.h"')
    ops.op("norm/caller", None, files={"op_api/aclnn_caller.cpp": '#include "norm/lib/op_api/lib.h"'})
    ops.op("norm/guesser", None, files={"framework/plugin.cpp": '#include "odd/o.h"'})
    named = "target_sources(t PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/../lib/op_host/shared.cpp)"
    ops.op("norm/namer", None, files={"CMakeLists.txt": named})
    ops.op("norm/declarer", None, files={"CMakeLists.txt": "add_modules_sources(DEPENDENCIES flat)"})
    ops.op("norm/tester", files={"tests/ut/op_kernel/t.cpp": '#include "norm/lib/op_kernel/lib.h"'})
    ops.write({"common/inc/deep.h": ""})
    return ops


@pytest.mark.parametrize(
    ("changed", "names"),
    [
        ("norm/lib/op_kernel/lib.h", "declarer flat lib"),
        ("norm/lib/op_api/lib.cpp", "caller lib"),
        ("common/inc/deep.h", "caller lib"),
        ("norm/lib/op_host/odd/o.h", "guesser lib"),
        ("norm/lib/op_host/shared.cpp", "lib namer"),
        ("norm/flat/tests/ut/op_kernel/t.cpp", ""),
        ("norm/flat/README.md", ""),
    ],
)
def test_an_op_is_affected_through_all_that_its_sources_reach(ops, changed, names):
    assert sorted(affected_ops(ops.open(), [changed])) == names.split()


def test_the_removal_of_an_op_affects_those_that_declare_it(ops):
    shutil.rmtree(ops.root / "norm/flat")
    assert list(affected_ops(ops.open(), ["norm/flat/op_kernel/flat.h"])) == ["declarer"]


def test_a_removed_folder_in_a_list_selects_the_tests_that_included_from_it(ops):
    shutil.rmtree(ops.root / "norm/lib")
    assert [test["op"] for test in ops.plan(["norm/lib"])["tests"]] == ["tester"]
