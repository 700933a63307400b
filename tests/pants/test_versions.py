"""The backend's calls, against stand-ins with the shape that each release of Pants has."""

import sys

import pytest

from tests.checkout import ROOT

TEST_GOAL = """
    from pants.version import PANTS_SEMVER

    class TestResult:
        @staticmethod
        def from_fallible_process_result(result, address):
            return (result[-1] if PANTS_SEMVER.release >= (2, 19) else result).real
"""


@pytest.mark.parametrize("minor", [17, 18, 19, 25, 29, 30, 33])
def test_each_release_is_called_in_its_own_way(repo, minor):
    repo.write(
        {
            "pants/version.py": f"class PANTS_SEMVER: release = (2, {minor}, 0)",
            "pants/core/goals/test.py": TEST_GOAL,
            "pants/engine/fs.py": "Digest = Snapshot = None",
            "pants/engine/process.py": "FallibleProcessResult = Process = None",
            "pants/engine/rules.py": "implicitly = None\n" + "Get = None" * (minor < 32),
            "pants/engine/intrinsics.py": "digest_to_snapshot = execute_process = None" * (minor >= 23),
        }
    )
    repo.env["PYTHONPATH"] = str(ROOT / "pants-plugins")
    script = "from tk_pants.calls import make_test_result; print(make_test_result(7, address='a'))"
    assert repo.run(sys.executable, "-c", script).stdout == "7\n"
