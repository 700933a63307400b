"""What a Python file needs from the workspace: its imports, its packages and its conftest.py files."""

from __future__ import annotations

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from toolkit import TkError, matches_globs

if TYPE_CHECKING:
    from toolkit import Target, Workspace

_DEFAULT_ROOTS = ("/", "src", "src/python", "src/py")  # As in Pants.
_MODULE_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*").fullmatch
_IMPORTING_CALLS = ("import_module", "__import__", "importorskip")


class PythonImports:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._files = workspace.files
        self._imports: dict[str, list[str]] = {}

    @cached_property
    def source_roots(self) -> list[str]:
        """The folders that Pants' `[source] root_patterns` name; the workspace root is `""`."""
        table = self._workspace.document.get("source", {})
        patterns = table.get("root_patterns", _DEFAULT_ROOTS) if isinstance(table, dict) else None
        if isinstance(patterns, dict):
            patterns = [p for p in (*_DEFAULT_ROOTS, *patterns.get("add", ())) if p not in patterns.get("remove", ())]
        if not isinstance(patterns, (list, tuple)) or not all(isinstance(pattern, str) for pattern in patterns):
            raise TkError(f"pants.toml: [source] root_patterns must be a list of strings, not {patterns!r}")
        globs = tuple(p.strip("/") if p.startswith("/") else f"**/{p.strip('/')}" for p in patterns if p != "/")
        owned = {
            folder
            for target in self._workspace.targets
            for path in self._python_files(target)
            for folder in folders_above(path)
        }
        named = {glob for glob in globs if "*" not in glob}
        return ([""] if "/" in patterns else []) + sorted(f for f in owned | named if f and matches_globs(f, globs))

    def of(self, path: str) -> list[str]:
        """Every path at which something that `path` imports could be, whether or not a file is there."""
        if path not in self._imports:
            found = [posixpath.join(folder, "__init__.py") for folder in folders_above(path) if folder]
            if self._files.exists(path):
                roots = [*self.source_roots, self._base(path)]
                for level, module in _imported(self._files.observe(path)):
                    bases = folders_above(path)[level - 1 : level] if level else roots
                    found += [file for base in bases for file in _module_files(base, module)]
            self._imports[path] = [file for file in dict.fromkeys(found) if file != path]
        return self._imports[path]

    def _base(self, path: str) -> str:
        """The first folder up that is no package. Python and pytest put it on the path of a script or a test."""
        return next((f for f in folders_above(path) if "__init__.py" not in self._files.listing(f).files), "")

    def _python_files(self, target: Target) -> list[str]:
        return [path for path in self._workspace.targets.sources(target) if path.endswith(".py")]


def folders_above(path: str) -> list[str]:
    """From the file's own up to the root."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in reversed(range(len(parts)))]


def _module_files(base: str, module: str) -> Iterator[str]:
    """Importing `a.b` runs `a` as well."""
    for part in filter(None, module.split(".")):
        base = posixpath.join(base, part)
        yield from (f"{base}.py", f"{base}/__init__.py")


def _imported(file: str) -> Iterator[tuple[int, str]]:
    """The level (0 if absolute) and the dotted name of each import, wherever it stands."""
    try:
        with open(file, "rb") as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            source = stream.read()
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):  # Broken, or for a newer Python: pytest will say which.
        yield from _imported_roughly(source.decode(errors="replace"))
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, f"{node.module or ''}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and "." in node.value:
            yield from _named_in(node)  # As in mock.patch("a.b.c"), or a table of modules to load lazily.
        elif isinstance(node, ast.Assign) and any(getattr(t, "id", "") == "pytest_plugins" for t in node.targets):
            yield from _named_in(node.value)
        elif isinstance(node, ast.Call) and node.args:
            called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
            if called in _IMPORTING_CALLS:
                yield from _named_in(node.args[0])


def _named_in(expression: ast.expr) -> Iterator[tuple[int, str]]:
    for node in ast.walk(expression):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and len(node.value) < 200:
            name = node.value.lstrip(".")
            if _MODULE_NAME(name):
                yield len(node.value) - len(name), name


def _imported_roughly(source: str) -> Iterator[tuple[int, str]]:
    for dots, module, names in re.findall(r"^[ \t]*(?:from +(\.*)([\w.]*) +)?import +(\([^()]*\)|.*)", source, re.M):
        yield from ((len(dots), f"{module}.{name}") for name in re.findall(r"[\w.]+", names))
