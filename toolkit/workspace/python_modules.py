"""Which of the workspace's files a Python module needs."""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from toolkit.engine.trees import folders_above
from toolkit.errors import TkError
from toolkit.globs import matches_globs
from toolkit.sources.python_imports import EVERY_MODULE, PythonSource, read_python
from toolkit.workspace.build_search import MARKS_OF_OTHER_TREES
from toolkit.workspace.files import join
from toolkit.workspace.settings import pants_list

if TYPE_CHECKING:
    from toolkit import Workspace

_DEFAULT_ROOTS = ("/", "src", "src/python", "src/py")  # As in Pants.
_GENERATED = ("build", "_skbuild", "node_modules", "site-packages")


class PythonModules:
    """A changed path counts as present, so that a deleted module still leads to those that import it."""

    PYTEST_SETTINGS = (
        *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
        *("pyproject.toml", "tox.ini", "setup.cfg"),
    )
    """In the order in which pytest tries them."""
    folders_above = staticmethod(folders_above)

    def __init__(
        self, workspace: Workspace, changed: Collection[str] = (), roots: Sequence[str] = (), whole: Sequence[str] = ()
    ) -> None:
        """Modules are found in Pants' source roots and in `roots`. A package in one of `whole` comes with its data."""
        self._workspace = workspace
        self._files = workspace.files
        self._changed = frozenset(changed)
        self._roots = roots
        self._whole = whole
        self._changed_in: dict[str, set[str]] = {}
        for path in changed:
            for folder in folders_above(path):
                self._changed_in.setdefault(folder, set()).add(path.removeprefix(f"{folder}/").partition("/")[0])
        self.source = cache(self._source)
        self._names_in = cache(self._list)
        self._from_roots = cache(self._in_roots)
        self._from_folder = cache(lambda base, name: tuple(self._files_of(base, name)))
        self._extensions = cache(self._extensions_in)

    @cached_property
    def source_roots(self) -> list[str]:
        """The folders that Pants' `[source] root_patterns` name, and `roots`."""
        graph = self._workspace.targets
        owned = {posixpath.dirname(path) for target in graph for path in graph.sources(target) if path.endswith(".py")}
        patterns = pants_list(self._workspace.document, "root_patterns", _DEFAULT_ROOTS, section="source")
        globs = tuple(p.strip("/") if p.startswith("/") else f"**/{p.strip('/')}" for p in patterns if p != "/")
        folders = {above for folder in owned for above in folders_above(f"{folder}/")} | self._changed_in.keys()
        folders |= {glob for glob in globs if "*" not in glob}
        named = ([""] if "/" in patterns else []) + sorted(f for f in folders if f and matches_globs(f, globs))
        return list(dict.fromkeys([*named, *self._roots]))

    def around(self, test: str) -> list[str]:
        """What pytest reads beside a test file: each conftest.py and file of settings above it."""
        names = ("conftest.py", *self.PYTEST_SETTINGS)
        above = folders_above(test)
        return [join(folder, name) for folder in above for name in names if name in self._names_in(folder)]

    def base(self, path: str) -> str:
        """The first folder up that is no package. Python and pytest put it on the path of a script or a test."""
        return next((f for f in folders_above(path) if "__init__.py" not in self._files.listing(f).files), "")

    def needed_by(self, path: str) -> Iterator[str]:
        """The files that importing `path` runs or reads. A name that ends in `/` is a whole package."""
        above, base, source = folders_above(path), self.base(path), self.source(path)
        yield from (f"{folder}/__init__.py" for folder in above if folder and "__init__.py" in self._names_in(folder))
        for name in (*source.imports, *source.mentions):
            absolute = name.lstrip(".")
            if level := len(name) - len(absolute):
                if level <= len(above) and (absolute != EVERY_MODULE or base != above[0]):
                    yield from self._from_folder(above[level - 1], absolute)
                continue
            yield from (found := (*self._from_roots(name), *self._from_folder(base, name)))
            if (source.changes_path or not found) and name in source.imports:
                yield from self._anywhere(name, above, source)

    def closure(self, paths: Iterable[str]) -> list[str]:
        """`paths`, and then all that they need."""
        found = dict.fromkeys(paths)
        pending = list(found)
        for path in pending:
            new = sorted(set(self.needed_by(path)) - found.keys()) if path.endswith(".py") else []
            found |= dict.fromkeys(new)
            pending += new
        return pending

    def named(self, module: str) -> tuple[str, ...]:
        """As `needed_by`, for the import of one module."""
        return self._from_roots(module)

    def in_package(self, folder: str) -> list[str]:
        """All its files, data and compiled modules too."""
        below = (join(sub, name) for sub, listing in self._files.walk(folder) for name in listing.files)
        return [*below, *(path for path in self._changed if not folder or path.startswith(f"{folder}/"))]

    def exists(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return name in self._files.listing(folder).files

    def text(self, path: str) -> str:
        """It is empty if the file is deleted, or is a dangling link."""
        try:
            return self._files.read_text(path, errors="replace")
        except TkError:
            if self._files.exists(path):
                raise
            return ""

    def _source(self, path: str) -> PythonSource:
        return PythonSource(*self._workspace.index.read(read_python, path))

    def _list(self, folder: str) -> set[str]:
        listing = self._files.listing(folder)
        return {*listing.files, *listing.folders, *self._changed_in.get(folder, ())}

    def _in_roots(self, module: str) -> tuple[str, ...]:
        found = [path for root in self.source_roots for path in self._files_of(root, module)]
        top = module.partition(".")[0]
        for root in (root for root in self._whole if root not in self.source_roots):
            found += self._files_of(root, module)
            if top in self._names_in(root):  # No BUILD file says what it needs, so it comes whole, as a wheel would.
                found.append(posixpath.join(root, top, ""))
        return tuple(found)

    def _anywhere(self, module: str, above: Sequence[str], importer: PythonSource) -> Iterator[str]:
        """Any folder may be on `sys.path`. Those that the importer names, or lies in, rule out the others."""
        top = module.partition(".")[0]
        if top in sys.stdlib_module_names and not importer.changes_path:
            return
        found = {
            folder: files
            for folder in self._holders.get(top, ())
            if importer.changes_path or folder in above or "__init__.py" not in self._names_in(folder)
            if (files := self._from_folder(folder, module))
        }
        words = {part for string in importer.strings for part in string.split("/")} if len(found) > 1 else set()
        likely = [folder for folder in found if folder in above or posixpath.basename(folder) in words]
        yield from (file for folder in likely or found for file in found[folder])

    @cached_property
    def _holders(self) -> dict[str, list[str]]:
        """For each name, the folders that have a module or a folder of that name."""
        holders: dict[str, list[str]] = {}
        folders = [""]
        for folder in folders:
            names = self._names_in(folder)
            if folder and not MARKS_OF_OTHER_TREES.isdisjoint(names):
                continue
            below = {*self._files.listing(folder).folders, *(n for n in names if join(folder, n) in self._changed_in)}
            for name in (*below, *(name[:-3] for name in names if name.endswith(".py"))):
                holders.setdefault(name, []).append(folder)
            folders += sorted(join(folder, name) for name in below if name not in _GENERATED)
        return holders

    def _files_of(self, folder: str, module: str) -> Iterator[str]:
        """Importing `a.b` runs `a` as well."""
        for part in module.split("."):
            names, path = self._names_in(folder), join(folder, part)
            if part == EVERY_MODULE:
                yield from (file for file in self.in_package(folder) if re.search(r"/(?!test_)[^/]*\.py$", file))
            elif part == "*" and "__init__.py" in names:  # It imports the submodules that `__all__` lists.
                listed = filter(str.isidentifier, self.source(join(folder, "__init__.py")).strings)
                yield from (file for name in listed for file in self._files_of(folder, name))
            if f"{part}.py" in names:
                yield f"{path}.py"
            yield from self._extensions(folder).get(part, ())
            if part not in names:
                return
            if path in self._changed:  # A submodule or a link, which may be gone.
                yield path
            if "__init__.py" in self._names_in(path):
                yield f"{path}/__init__.py"
            folder = path

    def _extensions_in(self, folder: str) -> dict[str, list[str]]:
        compiled: dict[str, list[str]] = {}
        for name in sorted(name for name in self._names_in(folder) if name.endswith(".so")):
            compiled.setdefault(name.partition(".")[0], []).append(join(folder, name))
        return compiled
