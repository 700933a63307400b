import pytest

from tests.cmake_gen.packages.trees import Checkout, install_cann


@pytest.fixture
def empty(tmp_path):
    """An empty folder, in a shell that has the stand-in for CANN."""
    install_cann(tmp_path / "cann")
    return Checkout(tmp_path / "work/repo", tmp_path / "cache", tmp_path / "cann")


@pytest.fixture
def nn(empty):
    """A repository like ops-nn, with 7 kernels for A2."""
    empty.add_repository()
    return empty


@pytest.fixture
def vllm(empty):
    """The same ops in csrc/, under scripts like those of vllm-ascend."""
    empty.add_vendored_repository()
    return empty
