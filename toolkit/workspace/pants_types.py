"""Pants' own target types, which tk passes through, and the files that each owns by default."""

NEWEST_VERSION = "2.33.0"
"""The last release that this file was checked against, and `PANTS_VERSION` where pants.toml pins none."""

PYTHON_TEST_FIELDS = ("extra_env_vars", "overrides", "skip_tests", "timeout", "xdist_concurrency")
"""Those that tk honours, beside the fields of every target."""

_PYTHON_TESTS = "test_*.py *_test.py tests.py"
_PYTHON_TEST_UTILS = "conftest.py test_*.pyi *_test.pyi tests.pyi"
_SHELL_TESTS = "*_test.sh test_*.sh tests.sh"

# A type's own globs, and those that it leaves to its sibling for tests.
_SOURCES = {
    "python_sources": ("*.py *.pyi", f"{_PYTHON_TESTS} {_PYTHON_TEST_UTILS}"),
    "python_tests": (_PYTHON_TESTS, ""),
    "python_test_utils": (_PYTHON_TEST_UTILS, ""),
    "python_requirements": ("requirements.txt", ""),
    "pipenv_requirements": ("Pipfile.lock", ""),
    "poetry_requirements": ("pyproject.toml", ""),
    "uv_requirements": ("pyproject.toml", ""),
    "shell_sources": ("*.sh", _SHELL_TESTS),
    "shunit2_tests": (_SHELL_TESTS, ""),
    "cc_sources": ("*.c *.h *.cc *.cpp *.hpp", ""),
    "docker_image": ("Dockerfile", ""),
    "protobuf_sources": ("*.proto", ""),
    "thrift_sources": ("*.thrift", ""),
    "sql_sources": ("*.sql", ""),
    "go_mod": ("go.mod go.sum", ""),
    "go_package": ("*.go", ""),
    "java_sources": ("*.java", "*Test.java"),
    "junit_tests": ("*Test.java", ""),
    "kotlin_sources": ("*.kt", ""),
    "scala_sources": ("*.scala", "*Test.scala *Spec.scala *Suite.scala"),
    "package_json": ("package.json", ""),
    "k8s_sources": ("*.yaml *.yml", ""),
    "terraform_module": ("*.tf", ""),
}

DEFAULT_SOURCES: dict[str, tuple[str, ...]] = {
    alias: (*own.split(), *(f"!{glob}" for glob in others.split())) for alias, (own, others) in _SOURCES.items()
}

_WITHOUT_DEFAULT_SOURCES = """
    adhoc_tool archive cc_source debian_package deploy_jar docker_environment experimental_test_shell_command
    experimental_workspace_environment experimental_wrap_as_python_sources experimental_wrap_as_resources file go_binary
    java_source jvm_artifact local_environment makeself_archive nfpm_content_dir nfpm_content_dirs nfpm_content_file
    nfpm_content_files nfpm_content_symlink nfpm_content_symlinks nfpm_deb_package nfpm_rpm_package
    package_shell_command pants_requirements pex_binaries pex_binary protobuf_source python_distribution
    python_requirement python_source python_test relocated_files remote_environment resource resources
    run_shell_command scala_artifact scalac_plugin shell_command shell_source shunit2_test system_binary target
    test_shell_command vcs_version
"""

PANTS_TYPES = frozenset(DEFAULT_SOURCES).union(_WITHOUT_DEFAULT_SOURCES.split())
