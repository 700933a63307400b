"""Where the workspace's Python modules are."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from ci_ut.python.imports import imported_names
from toolkit import TkError, matches_globs, pants_list

if TYPE_CHECKING:
    from toolkit import Workspace

_DEFAULT_ROOTS = ("/", "src", "src/python", "src/py")  # As in Pants.


class Modules:
    """A changed path counts as present, so that a deleted module still leads to those that import it."""

    def __init__(self, workspace: Workspace, changed: Collection[str], installed: Sequence[str]) -> None:
        """`installed` are the folders of the workspace in which the tests' Python finds modules by itself."""
        self._workspace = workspace
        self._files = workspace.files
        self._changed = frozenset(changed)
        self._installed = installed
        self._changed_in: dict[str, set[str]] = {}
        for path in changed:
            for folder in folders_above(path):
                self._changed_in.setdefault(folder, set()).add(path.removeprefix(f"{folder}/").partition("/")[0])
        self.names_in = cache(self._names_in)
        self.exists = cache(self._exists)
        self._from_roots = cache(self._in_roots)
        self._from_folder = cache(lambda base, name: tuple(self._files_of(base, name)))
        self._extensions = cache(self._extensions_in)

    @cached_property
    def source_roots(self) -> list[str]:
        """The folders that Pants' `[source] root_patterns` name; the workspace root is `""`."""
        graph = self._workspace.targets
        owned = {posixpath.dirname(path) for target in graph for path in graph.sources(target) if path.endswith(".py")}
        patterns = pants_list(self._workspace.document, "root_patterns", _DEFAULT_ROOTS, section="source")
        globs = tuple(p.strip("/") if p.startswith("/") else f"**/{p.strip('/')}" for p in patterns if p != "/")
        folders = {above for folder in owned for above in folders_above(f"{folder}/")} | self._changed_in.keys()
        folders |= {glob for glob in globs if "*" not in glob}
        return ([""] if "/" in patterns else []) + sorted(f for f in folders if f and matches_globs(f, globs))

    def needed_by(self, path: str) -> Iterator[str]:
        """The files that importing `path` runs or reads. A name that ends in `/` is a whole package."""
        above = folders_above(path)
        yield from (f"{folder}/__init__.py" for folder in above if folder and "__init__.py" in self.names_in(folder))
        # Python and pytest put the first folder up that is no package on the path of a script or a test.
        base = next((folder for folder in above if "__init__.py" not in self._files.listing(folder).files), "")
        for name in dict.fromkeys(imported_names(self._text(path))):
            absolute = name.lstrip(".")
            if level := len(name) - len(absolute):
                yield from self._from_folder(above[level - 1], absolute) if level <= len(above) else ()
            else:
                yield from (*self._from_roots(name), *self._from_folder(base, name))

    def named(self, module: str) -> tuple[str, ...]:
        """As `needed_by`, for the import of one module."""
        return self._from_roots(module)

    def in_package(self, folder: str) -> list[str]:
        """All its files, data and compiled modules too."""
        below = (posixpath.join(sub, name) for sub, listing in self._files.walk(folder) for name in listing.files)
        return [*below, *(path for path in self._changed if path.startswith(f"{folder}/"))]

    def _exists(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return name in self._files.listing(folder).files

    def _names_in(self, folder: str) -> set[str]:
        listing = self._files.listing(folder)
        return {*listing.files, *listing.folders, *self._changed_in.get(folder, ())}

    def _in_roots(self, module: str) -> tuple[str, ...]:
        found = [path for root in self.source_roots for path in self._files_of(root, module)]
        top = module.partition(".")[0]
        for root in (root for root in self._installed if root not in self.source_roots):
            found += self._files_of(root, module)
            if top in self.names_in(root):  # No BUILD file says what it needs, so it comes whole, as a wheel would.
                found.append(posixpath.join(root, top, ""))
        return tuple(found)

    def _files_of(self, folder: str, module: str) -> Iterator[str]:
        """Importing `a.b` runs `a` as well."""
        for part in module.split("."):
            names, path = self.names_in(folder), f"{folder}/{part}" if folder else part
            if part == "*" and "__init__.py" in names:  # It imports the submodules that `__all__` lists.
                listed = re.findall(r"""["'](\w+)["']""", self._text(posixpath.join(folder, "__init__.py")))
                yield from (file for name in listed for file in self._files_of(folder, name))
            if f"{part}.py" in names:
                yield f"{path}.py"
            yield from self._extensions(folder).get(part, ())
            if part not in names:
                return
            if path in self._changed:  # A submodule or a link, which may be gone.
                yield path
            if "__init__.py" in self.names_in(path):
                yield f"{path}/__init__.py"
            folder = path

    def _extensions_in(self, folder: str) -> dict[str, list[str]]:
        compiled: dict[str, list[str]] = {}
        for name in sorted(name for name in self.names_in(folder) if name.endswith(".so")):
            compiled.setdefault(name.partition(".")[0], []).append(posixpath.join(folder, name))
        return compiled

    def _text(self, path: str) -> str:
        try:
            return self._files.read_text(path, errors="replace")
        except TkError:
            if self._files.exists(path):
                raise
            return ""  # Deleted, or a dangling link.


def folders_above(path: str) -> list[str]:
    """From the file's own up to the root."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in reversed(range(len(parts)))]
