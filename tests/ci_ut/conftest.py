import pytest

from tests.ci_ut.ops_repo import OpsRepo


@pytest.fixture
def ops(tmp_path):
    """An operator repository with no pants.toml and no op yet."""
    return OpsRepo(tmp_path / "ops repo", tmp_path / "cache")
