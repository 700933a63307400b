"""Pants' own target types, which tk passes through, and the files that each owns by default."""

_PYTHON_TESTS = ("test_*.py", "*_test.py", "tests.py")
_PYTHON_TEST_UTILS = ("conftest.py", "test_*.pyi", "*_test.pyi", "tests.pyi")
_SHELL_TESTS = ("*_test.sh", "test_*.sh", "tests.sh")

DEFAULT_SOURCES: dict[str, tuple[str, ...]] = {
    "python_sources": ("*.py", "*.pyi", *(f"!{glob}" for glob in _PYTHON_TESTS + _PYTHON_TEST_UTILS)),
    "python_tests": _PYTHON_TESTS,
    "python_test_utils": _PYTHON_TEST_UTILS,
    "python_requirements": ("requirements.txt",),
    "poetry_requirements": ("pyproject.toml",),
    "shell_sources": ("*.sh", *(f"!{glob}" for glob in _SHELL_TESTS)),
    "shunit2_tests": _SHELL_TESTS,
    "docker_image": ("Dockerfile",),
    "protobuf_sources": ("*.proto",),
    "cc_sources": ("*.c", "*.h", "*.cc", "*.cpp", "*.hpp"),
}

PANTS_TYPES = frozenset(DEFAULT_SOURCES) | {
    "adhoc_tool",
    "archive",
    "cc_source",
    "docker_environment",
    "experimental_test_shell_command",
    "file",
    "local_environment",
    "pants_requirements",
    "pex_binaries",
    "pex_binary",
    "protobuf_source",
    "python_distribution",
    "python_requirement",
    "python_source",
    "python_test",
    "relocated_files",
    "remote_environment",
    "resource",
    "resources",
    "run_shell_command",
    "shell_command",
    "shell_source",
    "shunit2_test",
    "system_binary",
    "target",
    "test_shell_command",
    "vcs_version",
}
