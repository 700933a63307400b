"""The built wheel in an environment of its own, with plugins beside it. This needs a package index."""

import shutil
import sys

import pytest

from tests import pages
from tests.checkout import PLUGINS, ROOT
from toolkit.testing import Repo

pytestmark = pytest.mark.index


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """The variables with which only that environment is used."""
    folder = tmp_path_factory.mktemp("installed")
    outside = Repo(folder, folder / "cache")
    outside.env.pop("PYTHONPATH", None)
    shutil.copytree(ROOT / "examples/plugin", folder / "plugin")
    outside.run(sys.executable, "-m", "venv", "venv")
    outside.env["PATH"] = f"{folder}/venv/bin:{outside.env['PATH']}"
    outside.run("pip", "wheel", "--no-deps", ROOT)
    outside.run("pip", "install", "--no-compile", *folder.glob("ascend_tk-*.whl"), "./plugin[test]")
    return outside


@pytest.fixture
def repo(environment, tmp_path):
    made = Repo(tmp_path / "repo", tmp_path / "cache")
    made.env = {**environment.env, "TK_CACHE_DIR": str(made.cache)}
    return made


def test_the_example_plugin_passes_its_tests(environment):
    listed = environment.run("tk", "plugins", "--json").json["plugins"]
    assert {plugin["name"] for plugin in listed} >= {*PLUGINS, "ub_plan"}
    assert " passed" in environment.run("pytest", cwd="plugin").stdout


def test_the_wheel_has_the_backend_the_scripts_and_its_types(repo, environment):
    repo.run("tk", "init", "--pants")
    backend = {path.name: path.read_text() for path in (ROOT / "pants-plugins/tk_pants").glob("*.py")}
    assert {path.name: path.read_text() for path in (repo.root / "pants-plugins/tk_pants").iterdir()} == backend
    assert "ub_plan" in repo.run("tk", "pants", "schema", "--json").json["types"]
    assert "complete " in repo.run("tk", "completion", "bash").stdout
    assert list(environment.root.glob("venv/lib/*/site-packages/toolkit/py.typed"))


def test_the_tutorial(repo):
    try:
        pages.follow(repo, "plugins.md")
    finally:
        repo.run("pip", "uninstall", "--yes", "tk-lint")
