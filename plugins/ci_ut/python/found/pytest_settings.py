"""Which files pytest would collect."""

from __future__ import annotations

import configparser
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from toolkit import PythonModules, TkError, matches_globs

if TYPE_CHECKING:
    from toolkit import Workspace

_PYTHON_FILES = ("test_*.py", "*_test.py")
_NORECURSEDIRS = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")
_COLLECT_IGNORE = re.compile(r"^collect_ignore(?:_glob)?\s*\+?=\s*\[([^\]]*)\]", re.MULTILINE)


class PytestSettings:
    def __init__(self, workspace: Workspace) -> None:
        self._files = workspace.files
        self._table = cache(self._read)
        self._ignored_by = cache(lambda folder: list(self._ignored(folder)))

    def folder_of(self, test: str) -> str:
        """That of the settings which pytest reads for this file."""
        return next((folder for folder in PythonModules.folders_above(test) if self._table(folder) is not None), "")

    def words(self, folder: str, key: str) -> list[str]:
        value = (self._table(folder) or {}).get(key, ())
        try:
            return shlex.split(value) if isinstance(value, str) else [str(item) for item in value]
        except (TypeError, ValueError):
            raise TkError(f"pytest's {key} in {folder or '.'}/ is {value!r}; write it as a list of strings") from None

    def paths(self, folder: str, key: str) -> list[str]:
        return [_join(folder, path) for path in self.words(folder, key)]

    def collects(self, path: str) -> bool:
        nearest, above = self.folder_of(path), PythonModules.folders_above(path)
        if not _matches(path, self.words(nearest, "python_files") or _PYTHON_FILES):
            return False
        skipped = self.words(nearest, "norecursedirs") or _NORECURSEDIRS
        for folder in above:
            starts = tuple(posixpath.join(start, "**") for start in self.paths(folder, "testpaths"))
            if starts and not (matches_globs(path, starts) or matches_globs(f"{path}/x", starts)):
                return False
            # A folder that testpaths names is entered, whatever its name.
            if folder and _matches(folder, skipped) and folder not in self.paths(nearest, "testpaths"):
                return False
            if any(fnmatchcase(place, pattern) for pattern in self._ignored_by(folder) for place in (path, *above)):
                return False
        return True

    def _ignored(self, folder: str) -> Iterator[str]:
        options = " ".join(map(shlex.quote, self.words(folder, "addopts")))
        words = shlex.split(re.sub(r"(--ignore(?:-glob)?)=", r"\1 ", options))
        names = [name for flag, name in pairwise(words) if flag.startswith("--ignore")]
        if self._files.exists(conftest := posixpath.join(folder, "conftest.py")):
            lists = _COLLECT_IGNORE.findall(self._files.read_text(conftest, errors="replace"))
            names += re.findall(r"""["']([^"']+)["']""", re.sub("#.*", "", "\n".join(lists)))
        return (_join(folder, name) for name in names)

    def _read(self, folder: str) -> Mapping[str, Any] | None:
        """None if the folder has no settings."""
        for name in filter(self._files.listing(folder).files.__contains__, PythonModules.PYTEST_SETTINGS):
            path = posixpath.join(folder, name)
            try:
                table = _parse(name, self._files.read_text(path, errors="replace"))
            except (ValueError, configparser.Error) as error:
                raise TkError(f"{path}: {str(error).splitlines()[0]}; pytest cannot read that either") from None
            if table is not None or "pytest" in name:
                return table or {}
        return None


def _parse(name: str, text: str) -> Mapping[str, Any] | None:
    if "pytest" not in text:
        return None
    if name.endswith(".toml"):
        import tomli

        table: Any = tomli.loads(text)
        for key in ("tool", "pytest") if name == "pyproject.toml" else ("pytest",):
            table = table.get(key) if isinstance(table, dict) else None
        table = table.get("ini_options", table) if isinstance(table, dict) else None
        return table if isinstance(table, dict) else None
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    section = "tool:pytest" if name == "setup.cfg" else "pytest"
    return parser[section] if parser.has_section(section) else None


def _join(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def _matches(path: str, patterns: Iterable[str]) -> bool:
    """As in pytest, a pattern with no `/` is for the last name alone."""
    name = posixpath.basename(path)
    return any(fnmatchcase(f"/{path}", f"*/{glob}") if "/" in glob else fnmatchcase(name, glob) for glob in patterns)
