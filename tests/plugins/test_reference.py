"""docs/hooks.md, and the rule that built-in plugins are tested alone."""

import inspect
import sys

import pytest

import toolkit.ir
import toolkit.testing
from tests import pages
from tests.checkout import PLUGINS, ROOT
from toolkit import hookspecs
from toolkit.workspace.plugins.manager import HOOKS

PAGE = (ROOT / "docs/hooks.md").read_text("utf-8")


def test_its_examples_run(repo):
    (repo.root / "pants.toml").unlink()
    pages.follow(repo, "hooks.md")


def test_it_gives_every_hook_with_its_arguments():
    calls = (f"`{hook}({', '.join(inspect.signature(getattr(hookspecs, hook)).parameters)})`" for hook in HOOKS)
    assert [call for call in calls if call not in PAGE] == []


@pytest.mark.parametrize("module", [toolkit, toolkit.ir, toolkit.testing])
def test_it_gives_every_public_name(module):
    assert [name for name in module.__all__ if f"`{name}`" not in PAGE] == []


def test_a_plugins_tests_see_only_that_plugin(repo):
    probe = """
        def test_alone(repo):
            assert {p["name"] for p in repo.tk("plugins").json["plugins"] if not p["enabled"]} == %r
    """
    shared = ("conftest.py", "pyproject.toml", "tests/checkout.py")
    repo.write({path: (ROOT / path).read_bytes() for path in shared})
    repo.write({"BUILD": "", "tests/ci_ut/test_alone.py": probe % (set(PLUGINS) - {"ci_ut"})})
    assert "1 passed" in repo.run(sys.executable, "-m", "pytest").stdout
