"""ci_ut's test types, when they depend on cmake_gen's ops."""

import pytest

from tests.cmake_gen import fbgemm
from tests.cmake_gen.fbgemm import READS_THE_STAGE


@pytest.fixture
def fbgemm_ops(repo):
    (repo.root / "pants.toml").unlink()
    repo.write(fbgemm.files())
    repo.tk("init")
    return repo


def verdicts(outcome):
    return {test["target"]: test["verdict"] for test in outcome.json["tests"]}


def test_a_test_step_gets_the_stage_and_cann(fbgemm_ops, tmp_path):
    command = """
        cat ${ASCEND_CUSTOM_OPP_PATH%%:*}/vendors/config.ini | grep -x load_priority=shift,scale
        grep 910B2 ${ASCEND_CUSTOM_OPP_PATH##*:}/kernel ../src/math/scale/kernel
        source ${ASCEND_CUSTOM_OPP_PATH##*:}/bin/set_env.bash; [[ $LD_LIBRARY_PATH == /*/vendors/scale/op_api/lib/:* ]]
        [[ $ASCEND_OPP_PATH == */opp ]]
    """
    dependencies = ["src/math/scale", "src/math/shift"]
    fbgemm_ops.write({"t/BUILD": f'test_step(chips=["A2"], dependencies={dependencies}, command={command!r})'})
    fbgemm_ops.env |= {"ASCEND_OPP_PATH": str(tmp_path / "opp"), "ASCEND_CUSTOM_OPP_PATH": "/old"}
    assert verdicts(fbgemm_ops.tk("test")) == {"t:t": "passed"}


def test_python_tests_get_one_chips_stage_and_no_installed_wheel(fbgemm_ops):
    repo = fbgemm_ops
    test = READS_THE_STAGE.format(calls="times", vendors="scale", vendor="scale")
    repo.write({"t/BUILD": 'python_tests(dependencies=["src/math/scale"])', "t/test_a.py": test})
    repo.write({"t/common.py": "EXPECTED = 'bug'"})
    outcome = repo.tk("test", "--chip", "A2")
    assert (verdicts(outcome), outcome.built) == ({"t:t": "passed"}, ["scale (A2)"])

    repo.write(
        {"fbgemm_ascend/__init__.py": "torch.ops.load_library(...)", "t/test_a.py": f"import fbgemm_ascend\n{test}"}
    )
    assert "add '//:fbgemm_ascend' to its dependencies" in repo.tk("test", "--chip", "A2", status=1, text=True).stdout
