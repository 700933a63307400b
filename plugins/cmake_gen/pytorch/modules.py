"""The files of an `ascend_tests` target that one of its test files reads."""

from __future__ import annotations

import posixpath
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolkit import Workspace

_READ_BY_PYTEST = ("conftest.py", "__init__.py", "pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t](?:[^\n(]*\([^)]*\)|.*)", re.MULTILINE)


class Modules:
    def __init__(self, workspace: Workspace, folder: str) -> None:
        self._files = workspace.files
        self._all = workspace.files.glob(["**", "!**/BUILD", "!**/*.md"], folder)

    def reads(self, test: str, changed: list[str]) -> list[str]:
        """The test, the modules that it imports, pytest's configuration, and the data in and below its folder.

        Paths in `changed` count even if they are gone.
        """
        folder = posixpath.dirname(test)
        known = list(dict.fromkeys([*self._all, *changed]))
        around = (posixpath.join(above, name) for above in _folders_above(test) for name in _READ_BY_PYTEST)
        found = [test, *(path for path in around if path in changed or self._files.exists(path))]
        for path in found:
            if path.endswith(".py") and self._files.exists(path):
                words = set(
                    re.findall(r"\w+", " ".join(_IMPORT.findall(self._files.read_text(path, errors="replace"))))
                )
                found += [module for module in known if module not in found and _is_named(module, path, words)]
        below = (path for path in known if path.startswith(f"{folder}/" if folder else ""))
        data = (path for path in below if not path.endswith((".py", ".md", "/BUILD")))
        return list(dict.fromkeys([*found, *data]))


def _is_named(module: str, importer: str, words: set[str]) -> bool:
    """Whether import statements with these `words` can mean `module`. Each folder may have its own `common`."""
    if not module.endswith(".py"):
        return False
    folder, name = posixpath.split(module.removesuffix(".py").removesuffix("/__init__"))
    return name in words and (folder in _folders_above(importer) or posixpath.basename(folder) in words)


def _folders_above(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts))]
