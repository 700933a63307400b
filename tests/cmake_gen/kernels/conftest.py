import pytest

from tests.cmake_gen.kernels.direct import Direct
from tests.cmake_gen.packages.conftest import empty, nn, vllm  # noqa: F401


@pytest.fixture
def blas(empty):  # noqa: F811
    """A repository that calls the compiler itself, with the kernels `copy` and `sum`."""
    made = Direct(empty.root, empty.cache, empty.cann)
    made.set_up()
    return made
