# The one BUILD file. Its globs take in new files and folders; a new plugin needs its name in PLUGINS.

PLUGINS = ["ascir_opt", "ci_ut", "cmake_gen", "mc2_tiling", "micro_codegen"]
# Given to all tests alike, so that Pants builds few environments.
TEST_TOOLS = [f":requirements#{name}" for name in ("grpcio-tools", "hypothesis", "pytest-xdist")]

python_requirements(
    name="requirements",
    source="pyproject.toml",
    overrides={"pytest": {"resolve": "pytest"}},
)


def package(name, folder):
    """Its modules, with the data beside them."""
    python_sources(name=name, sources=[f"{folder}/**/*.py"], dependencies=[f":{name}-data"])
    resources(name=f"{name}-data", sources=[f"{folder}/**/*", f"!{folder}/**/*.py"])


def tests(name, folder, drives, exclude=(), **fields):
    """Tests start `tk` as a process, which no import shows; so they name the packages that they drive."""
    outside = [f"!{path}" for path in exclude]
    resources(name=f"{name}-files", sources=[f"{folder}/**/*", f"!{folder}/**/test_*.py", *outside])
    python_tests(
        name=name,
        sources=[f"{folder}/**/test_*.py", *outside],
        dependencies=[":toolkit", *TEST_TOOLS, f":{name}-files", *(f":{target}" for target in drives)],
        extra_env_vars=["PATH", "HOME", "PIP_CERT", "PIP_INDEX_URL", "SSL_CERT_FILE"],
        **fields,
    )


package("toolkit", "toolkit")
python_sources(name="launcher", sources=["tk_launcher.py"])
for plugin in PLUGINS:
    package(plugin, f"plugins/{plugin}")
    files(name=f"{plugin}-manual", sources=[f"docs/{plugin}.md"])
    tests(f"{plugin}-tests", f"tests/{plugin}", [plugin, f"{plugin}-manual", "examples"])

# It runs inside Pants, so to tk it is data.
resources(name="pants-backend", sources=["pants-plugins/tk_pants/*.py"])
files(name="examples", sources=["examples/*", "examples/*/**/*"])
files(name="project", sources=["pyproject.toml"])
files(name="docs", sources=["*.md", "docs/**/*"])
files(name="scripts", sources=["scripts/*"])
python_sources(name="benchmarks", sources=["benchmarks/**/*.py"])
python_test_utils(name="test-support", sources=["conftest.py", "tests/**/*.py", "!tests/**/test_*.py"], dependencies=[":project"])

tests("plugins-tests", "tests/plugins", [*PLUGINS, "pants-backend", "examples", "docs"])
tests(
    "pants-tests",
    "tests/pants",
    [*PLUGINS, "pants-backend", "examples", "docs", "scripts"],
    overrides={"tests/pants/test_init.py": {"tags": ["quick"]}},
)
tests(
    "toolkit-tests",
    "tests",
    [*PLUGINS, "examples", "scripts", "docs"],
    exclude=[f"tests/{folder}/**" for folder in (*PLUGINS, "plugins", "pants")],
    overrides={"tests/test_globs.py": {"tags": ["quick"]}},
)
