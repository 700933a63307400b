from tests.cmake_gen.packages.conftest import empty, nn, vllm  # noqa: F401
