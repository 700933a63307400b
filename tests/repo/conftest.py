import pytest

from tests.repo.trees import Ops


@pytest.fixture
def ops(tmp_path):
    return Ops(tmp_path / "repo", tmp_path / "cache")
