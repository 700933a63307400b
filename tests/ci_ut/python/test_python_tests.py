"""python_tests."""

import re
import shutil
from pathlib import Path

import pytest


def chosen(repo, *changed):
    """The test files that these changes select."""
    plan = repo.tk("test", "--changed-files", "-", "--dry-run", stdin="\n".join(changed)).json
    return [Path(word).stem for argv in plan["commands"] for word in argv if word.endswith(".py")]


@pytest.fixture
def project(repo):
    repo.write(
        {
            "pants.toml": '[source]\nroot_patterns = ["/", "src"]\n',
            "src/lib/BUILD": 'python_sources(dependencies=[":data"])\nresources(name="data", sources=["*.json"])',
            "src/lib/__init__.py": "",
            "src/lib/table.json": "1",
            "src/lib/core.py": "from . import base\n",
            "src/lib/base.py": "import os\nVALUE = open(os.path.dirname(__file__) + '/table.json').read()\n",
            "src/lib/lazy.py": "",
            "tests/BUILD": "python_tests()\npython_test_utils(name='utils')",
            "tests/conftest.py": "pytest_plugins = ['fixtures']",
            "fixtures.py": "",
            "third_party/BUILD": "python_requirements()\npipenv_requirements(name='more')",
            "tests/helper.py": "",
            "tests/test_core.py": "from lib import core\ndef test(): assert core.base.VALUE == '1'\n",
            "tests/test_lazy.py": "import importlib, helper\ndef test(): assert importlib.import_module('lib.lazy')\n",
            "cli/BUILD": "python_tests(overrides={'test_cli.py': {'dependencies': ['tool']}})",
            "cli/test_cli.py": "import pytest\n@pytest.mark.skip\ndef test(): assert False\n",
            "tool/BUILD": "python_sources()",
            "tool/main.py": "import lib.lazy",
        }
    )
    return repo


@pytest.mark.parametrize(
    ("changed", "files"),
    [
        ("src/lib/base.py", ["test_core"]),
        ("src/lib/lazy.py", ["test_cli", "test_lazy"]),
        ("src/lib/table.json", ["test_cli", "test_core", "test_lazy"]),
        ("tests/helper.py", ["test_lazy"]),
        ("fixtures.py", ["test_core", "test_lazy"]),
        ("tests/BUILD", ["test_core", "test_lazy"]),
        ("tool/deleted.py", ["test_cli"]),
        ("third_party/requirements.txt", ["test_cli", "test_core", "test_lazy"]),
        ("third_party/Pipfile.lock", ["test_cli", "test_core", "test_lazy"]),
        ("src/lib/unused.py", []),
    ],
)
def test_python_files_are_selected_by_imports_and_dependencies(project, changed, files):
    assert chosen(project, changed) == files


def test_a_deleted_module_selects_its_importers_even_if_they_do_not_parse(project):
    (project.root / "src/lib/base.py").unlink()
    project.append("src/lib/core.py", "def broken(:\n")
    assert chosen(project, "src/lib/base.py") == ["test_core"]


def test_pytest_runs_in_a_sandbox_and_its_passes_are_cached(project):
    text = project.tk("test", "-j1", text=True).stdout
    assert "cli:cli: 1 skipped" in text and "tests:tests: 2 passed" in text

    project.write({"src/lib/base.py": "VALUE = '2'"})
    tests = project.tk("test", "cli", "tests/test_core.py", "-j1", status=1).json["tests"]
    assert [test["verdict"] for test in tests] == ["passed", "failed"]  # A run of only skipped cases is not cached.
    assert "test_lazy" not in project.read(tests[1]["log"])


def test_xdist_spreads_the_files(repo):
    test = "import os\ndef test(): assert os.environ['PYTEST_XDIST_WORKER'] and os.environ['MODE'] == 'x'\n"
    repo.write(
        {
            "t/BUILD": "python_tests(extra_env_vars=['MODE=x'], xdist_concurrency=2)",
            "t/test_a.py": test,
            "t/test_b.py": test,
        }
    )
    assert "2 passed" in repo.tk("test", "-j2", text=True).stdout


def test_xdist_is_only_on_request(repo):
    test = "import os\ndef test(): assert 'PYTEST_XDIST_WORKER' not in os.environ\n"
    repo.write({"t/BUILD": "python_tests()", "t/test_a.py": test, "t/test_b.py": test})
    repo.write({"pytest.ini": "[pytest]\naddopts = -p no:xdist"})
    repo.tk("test", "-j2")
    repo.write({"pants.toml": "[pytest]\nxdist_enabled = true"})
    assert "--numprocesses=2" in repo.tk("test", "-j2", "-n").json["commands"][0]


def test_variables_and_overrides_as_pants_reads_them(repo):
    build = "python_tests(extra_env_vars=['NPU_*'], overrides={('test_b.py', '*_c.py'): dict(skip_tests=True)})"
    test = "from os import environ as e\ndef test(): assert e['NPU_A'] + e['ALL'] == '12' and 'OTHER' not in e"
    repo.write({"pants.toml": "[test]\nextra_env_vars = ['ALL=2']", "t/BUILD": build, "t/test_a.py": test})
    repo.write({"t/test_b.py": "assert False", "t/test_c.py": "assert False"})
    repo.env |= {"NPU_A": "1", "OTHER": "3"}
    assert repo.tk("test").json["notes"] == ["left out: t:t has skip_tests=True for t/test_b.py, t/test_c.py"]


@pytest.mark.slow
def test_a_run_that_collects_nothing_says_so_and_may_be_allowed(repo):
    repo.write({"t/BUILD": "python_tests()", "t/test_a.py": "import pytest\npytest.importorskip('torch_npu')"})
    assert "every file skipped itself" in repo.tk("test", status=1).json["tests"][0]["error"]
    repo.write({"u/BUILD": "python_tests()", "u/test_a.py": ""})
    assert repo.tk("test", "u", status=1).json["tests"][0]["verdict"] == "empty"
    repo.write({"pants.toml": "[pytest]\nallow_empty_test_collection = true"})
    assert repo.tk("test", "u").json["tests"][0]["verdict"] == "empty"
    for _ in range(2):  # Never from the cache.
        assert re.search(r"^passed .*1 skipped", repo.tk("test", text=True).stdout, re.S)


@pytest.mark.parametrize("spec", ["!t/conftest.py:utils", "!!t/conftest.py", "!t:utils"])
def test_a_conftest_can_be_left_out(repo, spec):
    repo.write({"t/BUILD": "python_test_utils(name='utils')", "t/conftest.py": "import missing"})
    repo.write({"t/u/BUILD": f"python_tests(dependencies=[{spec!r}])", "t/u/test_a.py": "def test(): pass"})
    repo.tk("test")
    assert chosen(repo, "t/conftest.py") == []


def test_a_file_of_the_same_target_and_a_binary_are_followed(repo):
    needs = "dependencies=['./helper.py'], runtime_package_dependencies=['bin']"
    repo.write(
        {"t/BUILD": f"python_tests(sources=['*.py'], overrides={{'helper.py': dict(skip_tests=True)}}, {needs})"}
    )
    repo.write({"bin/BUILD": "pex_binary(entry_point='main.py')", "bin/main.py": "import lib"})
    repo.write(dict.fromkeys(["t/test_a.py", "t/helper.py", "lib.py", "unused.py"], ""))
    assert [chosen(repo, path) for path in ("t/helper.py", "lib.py", "unused.py")] == [["test_a"], ["test_a"], []]


def test_deps_shows_what_imports_lead_to(project):
    assert project.tk("deps", "tests:tests").json["dependencies"] == ["src/lib:lib", "tests:utils"]
    assert "cli:cli" in project.tk("deps", "--dependents", "--transitive", "src/lib:data").json["dependents"]


def test_skipped_targets_and_a_missing_python_are_reported(repo):
    repo.write({"a/BUILD": "python_tests(skip_tests=True)", "b/BUILD": "python_tests()"})
    repo.write({"a/test_a.py": "", "b/test_b.py": "", "pants.toml": "[tk.plugins.ci_ut]\npython = 'env/python'"})
    assert "a:a has skip_tests=True" in repo.tk("test", "a", text=True, status=1).stdout
    assert "env/python" in repo.tk("test", "b", status=2).stderr


def test_the_examples(repo):
    examples = Path(__file__).parents[3] / "examples"
    for folder in ("common", "tests"):
        shutil.copytree(examples / folder, repo.root / folder)
    repo.commit()
    repo.append("common/tiling.h")
    repo.append("tests/golden.py", "# edit\n")
    tests = repo.tk("test", "--changed").json["tests"]
    assert [(test["target"], test["verdict"]) for test in tests] == [
        ("tests:tiling", "passed"),
        ("tests:golden", "passed"),
    ]


def test_what_overrides_gives_to_one_file_is_not_for_the_others(repo):
    repo.write({"lib/BUILD": "python_sources(overrides={'main.py': dict(dependencies=['data'])})"})
    repo.write({"data/BUILD": "files(sources=['x'])", "t/BUILD": "python_tests()"})
    repo.write({"t/test_main.py": "import lib.main", "t/test_util.py": "import lib.util"})
    repo.write(dict.fromkeys(["lib/main.py", "lib/util.py", "data/x"], ""))
    assert chosen(repo, "data/x") == ["test_main"]


@pytest.mark.parametrize("unrun", ["t/data.txt", "t/test_deleted.py"])
def test_a_source_that_is_not_run_selects_all_the_others_whatever_else_changed(repo, unrun):
    repo.write({"t/BUILD": "python_tests(sources=['*'])", "t/data.txt": "", "t/test_a.py": "", "t/test_b.py": ""})
    assert chosen(repo, "t/test_b.py", unrun) == ["test_a", "test_b"]


def test_each_file_gets_its_own_variables(repo):
    test = "import os\ndef test(): assert os.environ['A'] == __file__[-4]"
    build = "python_tests(extra_env_vars=['A=a'], overrides={'test_b.py': dict(%s)})"
    repo.write({"t/BUILD": build % "extra_env_vars=['A=b']", "t/test_a.py": test, "t/test_b.py": test})
    assert [test["name"] for test in repo.tk("test").json["tests"]] == ["test t:t", "test t:t ['A=b']"]
    repo.write({"t/BUILD": build % "**parametrize('x', extra_env_vars=['A=b'])"})
    assert "give t/test_b.py a target of its own" in repo.tk("test", status=2).stderr


def test_a_pytest_that_exits_0_halfway_has_not_passed(repo):
    repo.write({"BUILD": "python_tests(name='t')", "-k_test.py": "import os\ndef test(): os._exit(0)"})
    for _ in range(2):  # Never from the cache.
        assert "before its end" in repo.tk("test", status=1).json["tests"][0]["error"]


def test_what_is_left_out_is_named(repo):
    repo.write({"t/BUILD": "python_tests(sources=['test_a.py', 'test_b.py'])\nshunit2_tests(name='sh')"})
    repo.write({"t/test_a.py": "", "t/a_test.sh": ""})
    notes = ["left out: t:t names test_b.py, which does not exist", "left out: t:sh, which only Pants can run"]
    assert repo.tk("test", "-n").json["notes"] == notes
    assert repo.tk("test", "-n", "--changed-files", "-", stdin="t/a_test.sh").json["notes"] == notes[1:]
    repo.write({"t/BUILD": "python_tests(skip_tests='no')"})
    assert "skip_tests must be True or False" in repo.tk("test", status=2).stderr


def test_a_dependency_that_names_nothing_is_refused(repo):
    repo.write({"data/BUILD": "files(name='shapes', sources=['*.json'])", "data/a.json": "", "t/test_a.py": ""})
    repo.write({"t/BUILD": "python_tests(dependencies=['data:shape'])"})
    for flags in ((), ("--changed-files", "-")):
        error = repo.tk("test", "-n", *flags, stdin="data/a.json", status=2).json["error"]
        assert "t/BUILD:1" in error and "'data:shape' is no target" in error and "data:shapes" in error


def test_a_class_that_is_registered_by_a_string_and_a_helper_on_sys_path_are_followed(repo):
    repo.write({"p/__init__.py": "register('p.models.mtp:Mtp')", "p/models/mtp.py": "", "p/models/other.py": ""})
    repo.write({"t/BUILD": "python_tests()", "t/test_a.py": "import p", "common/utils.py": "", "far/utils.py": ""})
    repo.write({"t/test_b.py": "sys.path.append(f'{here}/../common')\nimport utils"})
    changes = ("p/models/mtp.py", "p/models/other.py", "common/utils.py", "far/utils.py")
    assert [chosen(repo, path) for path in changes] == [["test_a"], [], ["test_b"], []]


def test_a_star_imports_the_submodules_that_the_package_lists(repo):
    repo.write({"p/__init__.py": "__all__ = ['listed']", "p/listed.py": "", "p/other.py": ""})
    repo.write({"t/BUILD": "python_tests()", "t/test_a.py": "from p import *"})
    assert [chosen(repo, path) for path in ("p/listed.py", "p/other.py")] == [["test_a"], []]
