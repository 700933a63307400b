"""What a checkout holds: its pytest files, its Python packages, and the sources of their compiled parts."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
import subprocess
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from ci_ut.python.found.pytest_settings import PytestSettings
from toolkit import PythonModules
from toolkit.sources import CPP_SUFFIXES, HEADER_SUFFIXES

if TYPE_CHECKING:
    from toolkit import Workspace

PACKAGING = ("setup.py", "setup.cfg", "pyproject.toml")
DOCUMENTS = (".md", ".rst", ".po")
is_binary = re.compile(r"\.(?:o|so(?:\.\d+)*)$").search

_OF_OTHERS = re.compile(r"(?:^|/)(?:third_?party|3rd_?party|site-packages)/").search
_NOT_BUILT = re.compile(r"(?:^|/)(?:tests?|examples?|docs?|benchmarks?)/").search
_BUILT_WHOLE = re.compile(r"(?:^|/)(?:csrc|cmake|op_kernel|op_host)/").search
_BUILD_FILES = ("CMakeLists.txt", "build.sh", "setup.py")
_GENERATED_TREES = {"pyvenv.cfg", "CMakeCache.txt"}


class Checkout:
    """Use it as `workspace.shared(Checkout)`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.settings = PytestSettings(workspace)

    @cached_property
    def tests(self) -> list[str]:
        """There are none if a target declares tests: then the BUILD files say what runs."""
        if any("test" in target.type_name for target in self.workspace.targets):
            return []
        own = (path for path in self.files if path.endswith(".py") and not self.is_of_others(path))
        return list(filter(self.settings.collects, own))

    @cached_property
    def files(self) -> list[str]:
        """Without what a build has left: what git ignores, and whole trees that are generated."""
        listed = self.tracked and self.tracked | self._git("--others", "--exclude-standard")
        wanted = {folder for path in listed for folder in PythonModules.folders_above(path)}
        found, folders = [], [""]
        for folder in folders:
            listing = self.workspace.files.listing(folder)
            if not folder or {*_GENERATED_TREES, "pants.toml"}.isdisjoint(listing.files):
                found += [posixpath.join(folder, name) for name in listing.files]
                below = (posixpath.join(folder, name) for name in listing.folders)
                folders += [path for path in below if path in wanted or not listed]
        return sorted(path for path in found if path in listed or not listed)

    @cached_property
    def tracked(self) -> set[str]:
        return self._git("--cached", "--recurse-submodules")

    @cached_property
    def projects(self) -> list[str]:
        """The root, and the folders whose packaging installs a package."""
        places = (posixpath.split(path) for path in self.files if not self.is_of_others(path))
        folders = {folder for folder, name in places if name in PACKAGING and not _NOT_BUILT(f"{folder}/")}
        return sorted({"", *filter(self._roots_in, folders)})

    @cached_property
    def roots(self) -> list[str]:
        """The folders from which its packages are imported, once they are installed."""
        return [root for project in self.projects for root in self._roots_in(project)]

    @cached_property
    def packages(self) -> list[str]:
        return [package for root in self.roots for package in self._packages_in(root)]

    @cached_property
    def native_sources(self) -> list[str]:
        """What the compiled parts are built from. Without C++ there are none."""
        sources = list(filter(self.is_native, self.files))
        return sources if any(path.endswith(CPP_SUFFIXES) for path in sources) else []

    def is_native(self, path: str) -> bool:
        """Whether a build may read it. It need not exist."""
        if path.endswith(DOCUMENTS) or _NOT_BUILT(path) or (is_binary(path) and path not in self.tracked):
            return False
        if path.endswith((*CPP_SUFFIXES, ".cmake")) or posixpath.basename(path) in _BUILD_FILES or _BUILT_WHOLE(path):
            return True
        return not path.endswith(".py") and path in self._named_by_build

    def installed_among(self, paths: Iterable[str]) -> set[str]:
        """The ignored headers and CANN vendors in its packages. A build put them there, from the native sources."""
        packages = tuple(f"{package}/" for package in self.packages)
        made = {p for p in paths if p.startswith(packages) and ("/vendors/" in p or p.endswith(HEADER_SUFFIXES))}
        return set(filter(self.workspace.files.exists, made.difference(self.files))) if made else made

    def is_of_others(self, path: str) -> bool:
        return bool(_OF_OTHERS(path)) or path.startswith(self._submodules)

    @cached_property
    def build_command(self) -> str:
        """The usual way to build its packages in place."""
        has = self.workspace.files.exists
        if has("build.sh") and not has("setup.py"):
            return "bash build.sh"
        files = (posixpath.join(folder, name) for name in ("setup.py", "pyproject.toml") for folder in self.projects)
        folder = posixpath.dirname(next(filter(has, files), ""))
        return f"pip install --no-build-isolation -e {shlex.quote(folder or '.')}"

    def _roots_in(self, project: str) -> list[str]:
        folders = (posixpath.join(project, name).rstrip("/") for name in ("", "src", "python"))
        return [folder for folder in folders if not folder or self._packages_in(folder)]

    def _packages_in(self, root: str) -> list[str]:
        files = self.workspace.files
        folders = (posixpath.join(root, name) for name in files.listing(root).folders)
        return [f for f in folders if not _NOT_BUILT(f"{f}/") and "__init__.py" in files.listing(f).files]

    @cached_property
    def _named_by_build(self) -> set[str]:
        files = self.workspace.files
        text = "\n".join(files.read_text(name, errors="replace") for name in _BUILD_FILES if files.exists(name))
        paths = (word.split("/") for word in re.findall(r"[\w./-]+\.\w+", text))
        return {"/".join(parts[start:]) for parts in paths for start in range(len(parts))}

    @cached_property
    def _submodules(self) -> tuple[str, ...]:
        files = self.workspace.files
        text = files.read_text(".gitmodules", errors="replace") if files.exists(".gitmodules") else ""
        return tuple(f"{path}/" for path in re.findall(r"^\s*path\s*=\s*(.*\S)", text, re.MULTILINE))

    def _git(self, *flags: str) -> set[str]:
        """Empty if git cannot say. Every file then counts."""
        try:
            argv = ["git", "ls-files", "-z", *flags]
            done = subprocess.run(argv, cwd=self.workspace.root, stdin=subprocess.DEVNULL, capture_output=True)
        except OSError:
            return set()
        return set(os.fsdecode(done.stdout).split("\0")[:-1])
