"""Which modules may read a file that they do not import."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ci_ut.python.found.checkout import DOCUMENTS
from toolkit import PythonModules

if TYPE_CHECKING:
    from ci_ut.python.found.checkout import Checkout

SCRIPTS = (".py", ".sh")

_WORKS_WITH_PATHS = re.compile(r"__file__|\b(?:open|glob|rglob|listdir|iterdir|walk|Path)\(").search
_SEARCHES = re.compile(r"rglob\(|os\.walk\(|\*\*/|\*/\*").search
_TAKES_PATH = re.compile(r"(?i)(?:environ|getenv|getoption)\W.{0,40}(?:path|file|dir|config|yaml|json)").search
_UNCERTAIN_START = re.compile(r"(?:^|/)(?:\.\.?|[^/]*\}[^/]*)(?=/)")


class ChangedData:
    def __init__(self, checkout: Checkout, modules: PythonModules, changed: Sequence[str]) -> None:
        self._modules = modules
        self._listing = checkout.workspace.files.listing
        self._packages = tuple(f"{package}/" for package in checkout.packages)
        self._by_tail: dict[str, str] = {}
        self._by_folder: dict[str, str] = {}
        self._kinds: dict[tuple[str, str], str] = {}
        """One path for each folder and suffix, of those that a module may read without naming them."""
        for path in reversed(changed):
            # A Python file in no package may be a script, which a test finds by listing its folder.
            if path.endswith(".py") and (
                modules.base(path) != posixpath.dirname(path) or checkout.settings.collects(path)
            ):
                continue
            parts = path.split("/")
            self._by_tail |= {"/" + "/".join(parts[start:]): path for start in range(len(parts))}
            self._by_folder |= {f"/{folder}": path for folder in PythonModules.folders_above(path)[:-1]}
            if not (path.endswith((".py", *DOCUMENTS)) or checkout.is_native(path)):
                self._kinds[posixpath.dirname(path), posixpath.splitext(path)[1][1:]] = path

    def read_by(self, module: str) -> str:
        """One of the files that it may read; empty if there is none."""
        return (self._named_by(module) or self._found_by(module)) if self._by_tail else ""

    def _named_by(self, module: str) -> str:
        """By the end of its path, or by a folder of it as seen from a folder above the module."""
        tails = list(map(certain_part, strings_in(self._modules, module)))
        if path := next(filter(None, map(self._by_tail.get, tails)), None):
            return path
        starts = [f"/{folder}".rstrip("/") for folder in PythonModules.folders_above(module)]
        path = next(filter(None, (self._by_folder.get(start + tail) for start in starts for tail in tails)), "")
        # A folder's name is often an ordinary word too.
        return path if path and _WORKS_WITH_PATHS(self._modules.text(module)) else ""

    def _found_by(self, module: str) -> str:
        own, top = posixpath.dirname(module), module.partition("/")[0]
        for (folder, suffix), path in self._kinds.items():
            if path.startswith(self._packages):
                found = own == next(filter(self._has_modules, PythonModules.folders_above(path)))
            elif not path.startswith(f"{top}/"):
                found = False
            else:  # It lies beside the file, searches below its own folder, or is told where such a file is.
                text = self._modules.text(module)
                searches = path.startswith(f"{own}/") and _SEARCHES(text)
                found = bool(own == folder or searches or (suffix in text and _TAKES_PATH(text)))
            if found:
                return path
        return ""

    def _has_modules(self, folder: str) -> bool:
        return any(name.endswith(".py") for name in self._listing(folder).files)


def strings_in(modules: PythonModules, path: str) -> Sequence[str]:
    """A Python file's strings, or a shell script's words with `{}` for each variable."""
    if path.endswith(".py"):
        return modules.source(path).strings
    return re.findall(r"[\w./*{}-]{1,300}", re.sub(r"\$\w+|\$\([^()]*\)", "{}", modules.text(path)))


def certain_part(string: str) -> str:
    """The last names of a path that hold no `..`, variable or wildcard: `/a/b` for `{root}/a/b/{op}/*.bin`."""
    for piece in reversed(_UNCERTAIN_START.split(string)):
        parts = piece.strip("/").split("/")
        count = next((number for number, part in enumerate(parts) if "*" in part or "{" in part), len(parts))
        if names := "/".join(parts[:count]):
            return f"/{names}"
    return "/"
