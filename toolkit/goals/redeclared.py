"""How far a change to a BUILD file, or to what configures BUILD files, reaches."""

from __future__ import annotations

import os
import posixpath
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from toolkit import globs
from toolkit.locations import CONFIG_FILE
from toolkit.workspace.build_search import MARKS_OF_OTHER_TREES, build_file_matcher
from toolkit.workspace.settings import pants_list

if TYPE_CHECKING:
    from toolkit.repo.changes import Changes
    from toolkit.workspace.targets import Target
    from toolkit.workspace.workspace import Workspace


class Redeclarations:
    """Each answer is the changed path that is to blame, or None."""

    def __init__(self, workspace: Workspace, changes: Changes) -> None:
        self._workspace = workspace
        self._changes = changes
        self._build_files: dict[str, str] = {}
        """By folder."""
        self._trees = {folder: folder for folder in changes.folders}
        """The folders in and below which any target may differ."""
        is_build_file = build_file_matcher(workspace.document)
        preludes, plugins = workspace.shared(_configuration)
        marked = []
        for path in changes:
            folder, _, name = path.rpartition("/")
            if _configures(path, preludes, plugins):
                self._trees[""] = path
            elif name in MARKS_OF_OTHER_TREES and folder:  # It hides its folder, or did.
                self._trees.setdefault(folder, path)
                marked.append(folder)
            elif is_build_file(name) and not (workspace.root / path).is_dir():
                self._build_files.setdefault(folder, path)
                if not self._above(folder, self._trees) and self._may_set_defaults(path):
                    self._trees[folder] = path
        self.folders = [*changes.folders, *marked]
        """Those in which any file may have come or gone."""
        for folder in self.folders:
            if globs.matches_below(folder, preludes) or any(plugin.startswith(f"{folder}/") for plugin in plugins):
                self._trees.setdefault("", folder)

    def of_target(self, target: Target) -> str | None:
        declared_in = target.location.rpartition(":")[0]
        return declared_in if declared_in in self._changed else self._above(target.folder, self._trees)

    def of_path(self, path: str) -> str | None:
        """Any BUILD file in a folder above may have declared an owner of `path`."""
        return self._above(path, self._build_files) or self._above(path, self._trees)

    @cached_property
    def _changed(self) -> frozenset[str]:
        return frozenset(self._changes)

    @staticmethod
    def _above(path: str, causes: dict[str, str]) -> str | None:
        while causes and path and path not in causes:
            path = path.rpartition("/")[0]
        return causes.get(path)

    def _may_set_defaults(self, path: str) -> bool:
        files = self._workspace.files
        now = files.read_text(path, errors="replace") if files.exists(path) else ""
        if not self._setters.isdisjoint(_words(now)):
            return True
        before = None if path in self._changes.causes else self._changes.earlier_text(path)
        return before is None or not self._setters.isdisjoint(_words(before))

    @cached_property
    def _setters(self) -> set[str]:
        """`__defaults__`, and the macros that lead to it."""
        files, setters = self._workspace.files, {"__defaults__"}
        preludes, _ = self._workspace.shared(_configuration)
        uses = [use for path in files.glob(preludes) for use in _uses(files.read_text(path))]
        while more := {name for name, used in uses if name not in setters and not setters.isdisjoint(used)}:
            setters |= more
        return setters


def configures_everything(workspace: Workspace, path: str) -> bool:
    """Whether `path` is pants.toml, a prelude, or part of one of the repository's own plugins."""
    return _configures(path, *workspace.shared(_configuration))


def _configures(path: str, preludes: tuple[str, ...], plugins: tuple[str, ...]) -> bool:
    return path == CONFIG_FILE or f"{path}/".startswith(plugins) or globs.matches_globs(path, preludes)


def _configuration(workspace: Workspace) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The globs of the preludes, and the paths of plugins with a `/` added: local ones, and editable installs."""
    paths = list(workspace.host_settings.local_plugins)
    for module in workspace.plugins.modules.values():
        package = sys.modules.get(getattr(module, "__name__", "").partition(".")[0])
        places = getattr(package, "__path__", None) or filter(None, [getattr(package, "__file__", None)])
        paths += [os.path.relpath(os.path.realpath(place), workspace.root) for place in places]
    plugins = tuple(f"{posixpath.normpath(path)}/" for path in paths)
    return tuple(pants_list(workspace.document, "build_file_prelude_globs")), plugins


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _uses(prelude: str) -> Iterator[tuple[str, set[str]]]:
    """Each name that a macro file defines, with the names that its statement uses."""
    import ast

    for statement in ast.parse(prelude).body:
        nodes = list(ast.walk(statement))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        defined = [node.name for node in nodes if isinstance(node, (ast.FunctionDef, ast.ClassDef))]
        if not isinstance(statement, ast.FunctionDef):
            defined += [name.id for name in names if isinstance(name.ctx, ast.Store)]
        yield from ((name, {used.id for used in names}) for name in defined)
