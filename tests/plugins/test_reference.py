"""docs/hooks.md, docs/api.md, and the rule that no built-in plugin needs another."""

import ast
import inspect
import re
import shutil

import pytest

import toolkit.ir
import toolkit.repo
import toolkit.sources
import toolkit.testing
from tests import pages
from tests.checkout import PLUGINS, ROOT
from toolkit import hookspecs
from toolkit.workspace.plugins.manager import HOOKS

PAGE = (ROOT / "docs/hooks.md").read_text("utf-8")
API = (ROOT / "docs/api.md").read_text("utf-8")


def test_its_examples_run(repo):
    (repo.root / "pants.toml").unlink()
    pages.follow(repo, "hooks.md")


def test_it_gives_every_hook_with_its_arguments():
    calls = (f"`{hook}({', '.join(inspect.signature(getattr(hookspecs, hook)).parameters)})`" for hook in HOOKS)
    assert [call for call in calls if call not in PAGE] == []


@pytest.mark.parametrize("module", [toolkit, toolkit.ir, toolkit.repo, toolkit.sources, toolkit.testing])
def test_it_gives_every_public_name(module):
    assert [name for name in module.__all__ if f"`{name}`" not in API] == []


@pytest.mark.parametrize(("variable", "row"), [("workspace", "Workspace"), (r"workspace\.files", "WorkspaceFiles")])
def test_our_plugins_use_only_the_attributes_that_it_gives(variable, row):
    nodes = (node for file in ROOT.glob("plugins/**/*.py") for node in ast.walk(ast.parse(file.read_bytes())))
    attributes = (node for node in nodes if isinstance(node, ast.Attribute))
    used = {node.attr for node in attributes if re.search(rf"(^|\.)_?{variable}$", ast.unparse(node.value))}
    given = re.findall(r"`(\w+)(?:\(\))?`", next(line for line in API.splitlines() if line.startswith(f"| `{row}`")))
    assert len(used) > 3
    assert used.difference(given) == set()


@pytest.mark.slow
@pytest.mark.parametrize("plugin", PLUGINS)
def test_the_example_builds_with_any_one_plugin_off(repo, plugin):
    shutil.copytree(ROOT / "examples", repo.root, ignore=shutil.ignore_patterns("dist", ".tk"), dirs_exist_ok=True)
    specs_without = {"cmake_gen": ["vector", "fused", "mc2"], "micro_codegen": ["ops::", "mc2"]}
    specs = specs_without.get(plugin, ["ops::", "vector"])
    assert repo.tk("build", *specs, "--disable-plugin", plugin).built
