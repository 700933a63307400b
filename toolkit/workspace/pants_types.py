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
    "cc_sources": ("*.c *.h *.cc *.hh *.cpp *.hpp *.cxx", ""),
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
    "terraform_var_files": ("*.tfvars", ""),
    "avro_sources": ("*.avsc *.avpr *.avdl", ""),
    "cue_package": ("*.cue", ""),
    "helm_chart": ("Chart.y*ml values.* templates/** crds/**", ""),
    "helm_deployment": ("*.yaml *.yml", ""),
    "helm_unittest_tests": ("*_test.yaml *_test.yml", ""),
    "javascript_sources": ("*.js *.cjs *.mjs", "*.test.*"),
    "javascript_tests": ("*.test.js *.test.cjs *.test.mjs", ""),
    "jsx_sources": ("*.jsx *.cjsx *.mjsx", "*.test.*"),
    "jsx_tests": ("*.test.jsx *.test.cjsx *.test.mjsx", ""),
    "typescript_sources": ("*.ts", "*.test.*"),
    "typescript_tests": ("*.test.ts", ""),
    "tsx_sources": ("*.tsx", "*.test.*"),
    "tsx_tests": ("*.test.tsx", ""),
    "jvm_artifacts": ("pom.xml", ""),
    "kotlin_junit_tests": ("*Test.kt", ""),
    "scala_junit_tests": ("*Test.scala", ""),
    "scalatest_tests": ("*Spec.scala *Suite.scala", ""),
    "openapi_sources": ("*.json *.yaml *.yml", ""),
    "rust_package": ("src/**/*.rs tests/**/*.rs", ""),
    "swift_sources": ("*.swift", ""),
}

DEFAULT_SOURCES: dict[str, tuple[str, ...]] = {
    alias: (*own.split(), *(f"!{glob}" for glob in others.split())) for alias, (own, others) in _SOURCES.items()
}

_WITHOUT_DEFAULT_SOURCES = """
    adhoc_tool archive avro_source cc_source code_quality_tool debian_package deploy_jar docker_environment
    experimental_test_shell_command experimental_workspace_environment experimental_wrap_as_python_sources
    experimental_wrap_as_resources file go_binary helm_artifact helm_unittest_test java_source javascript_source
    javascript_test jsx_source jsx_test junit_test jvm_artifact jvm_war k8s_bundle k8s_source kotlin_junit_test
    kotlin_source kotlinc_plugin local_environment makeself_archive nfpm_apk_package nfpm_archlinux_package
    nfpm_content_dir nfpm_content_dirs nfpm_content_file nfpm_content_files nfpm_content_symlink nfpm_content_symlinks
    nfpm_deb_package nfpm_rpm_package npm_distribution openapi_bundle openapi_document openapi_documents openapi_source
    package_shell_command pants_requirements pex_binaries pex_binary protobuf_source pyoxidizer_binary
    python_aws_lambda_function python_aws_lambda_layer python_distribution python_format_string python_format_strings
    python_google_cloud_function python_requirement python_source python_test relocated_files remote_environment
    resource resources run_shell_command scala_artifact scala_junit_test scala_source scalac_plugin scalatest_test
    shell_command shell_source shunit2_test sql_source swift_source system_binary target terraform_backend
    terraform_deployment test_shell_command thrift_source tsx_source tsx_test typescript_source typescript_test
    vcs_version
"""

PANTS_TYPES = frozenset(DEFAULT_SOURCES).union(_WITHOUT_DEFAULT_SOURCES.split())
