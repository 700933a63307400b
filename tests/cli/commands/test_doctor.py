"""`tk doctor` says what it has recognised, what is missing, and what to run."""

from tests.ci_ut.ops_repo import OpsRepo
from tests.cmake_gen import recsdk
from tests.cmake_gen.packages.trees import Checkout, install_cann


def advice(repo, status):
    report = repo.tk("doctor", status=status).json
    return {check["name"]: check for check in report["checks"]}, [step["command"] for step in report["next"]]


def test_in_a_repository_that_builds_packages(tmp_path):
    install_cann(tmp_path / "cann")
    repo = Checkout(tmp_path / "work/repo", tmp_path / "cache", tmp_path / "cann")
    repo.add_vendored_repository()
    checks, commands = advice(repo, 0)
    assert checks["packages"]["detail"].startswith("csrc/build.sh --pkg")
    assert commands == ["tk build OP... --chip A2", "tk wrap -- pip install -e ."]
    assert "worth running here:\n  tk build OP... --chip A2" in repo.tk("doctor", text=True).stdout


def test_in_an_operator_repository(tmp_path):
    repo = OpsRepo(tmp_path / "ops", tmp_path / "cache")
    checks, commands = advice(repo, 0)
    assert checks["op UTs"]["detail"] == "kind nn; ops with a UT that can run: none"
    assert commands == ["tk wrap -- bash build.sh"]  # No UT can run.


def test_before_and_after_an_import(repo):
    (repo.root / "pants.toml").unlink()
    assert advice(repo, 0)[1] == ["tk init"]
    repo.write(recsdk.files())
    checks, commands = advice(repo, 1)
    assert (checks["ascend ops"]["ok"], commands) == (False, ["tk init", "tk build"])
    repo.tk("init")
    assert advice(repo, None)[1] == ["tk build", "tk test --changed"]
