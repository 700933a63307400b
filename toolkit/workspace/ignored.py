"""The files that git ignores and a build or a test may read. A clean checkout lacks them, so they count as new."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from toolkit import globs
from toolkit.engine.trees import lineage
from toolkit.repo.source_tree import SourceTree
from toolkit.sources.cpp import CPP_SUFFIXES
from toolkit.workspace.files import join

if TYPE_CHECKING:
    from toolkit.workspace.workspace import Workspace

_LEFT_BY_TOOLS = re.compile(
    r"""(?:^|/) (?: \.[^/]* | build | dist | output | node_modules | third_?party | kernel_meta[^/]* | [^/]*\.egg-info
        | [^/]*(?:\.(?:o|a|so[.\d]*|pyc|log|whl)|~) ) (?:/|$)""",
    re.VERBOSE,
).search
_PACKAGING = ("setup.py", "setup.cfg", "pyproject.toml")


class IgnoredInputs:
    def __init__(self, workspace: Workspace, skipped: Callable[[str], bool]) -> None:
        """No file counts in a folder that is `skipped`."""
        self._workspace = workspace
        self._skipped = skipped
        self._has_targets = any(workspace.targets)

    def among(self, ignored: Iterable[str]) -> Iterator[str]:
        """`ignored` may hold folders, and also files in those."""
        files, paths = self._workspace.files, {path.rstrip("/") for path in ignored}
        pending = sorted(path for path in paths if paths.isdisjoint(lineage(path.rpartition("/")[0])))
        for path in pending:
            folder, _, name = path.rpartition("/")
            listing = files.listing(folder)
            if name in listing.files and self._is_read(path, is_folder=False):
                yield path
            elif name in listing.folders and not self._skipped(path) and self._is_read(path, is_folder=True):
                pending += (join(path, name) for names in files.listing(path) for name in names)

    def _is_read(self, path: str, *, is_folder: bool) -> bool:
        for folder, patterns in self._globs:
            inside = path.removeprefix(folder)
            matches = globs.matches_below if is_folder else globs.matches_globs
            if f"{path}/" == folder[: len(path) + 1] or (path.startswith(folder) and matches(inside, patterns)):
                return True
        repository = self._workspace.repository
        if repository and path.startswith(repository.prefix):
            is_code = is_folder or path.endswith((*CPP_SUFFIXES, ".cmake", "CMakeLists.txt"))
            if path.startswith(("test/", "tests/")):
                return not _LEFT_BY_TOOLS(path)
            return self._sources.is_source(path) and bool(
                is_code or repository.owner(path) or self._sources.is_named(path)
            )
        # A Python test may import any module. Where no target declares its data, it may read anything.
        if _LEFT_BY_TOOLS(path) or self._is_generated(path):
            return False
        return is_folder or path.endswith(".py") or not self._has_targets

    @cached_property
    def _globs(self) -> set[tuple[str, tuple[str, ...]]]:
        """Each with the folder that it starts from."""
        graph = self._workspace.targets
        own = {(f"{target.folder}/".lstrip("/"), tuple(target.sources)) for target in graph if target.sources}
        return own | {("", patterns) for target in graph for patterns in graph.extra_globs(target)}

    @cached_property
    def _sources(self) -> SourceTree:
        repository = self._workspace.repository
        assert repository
        return SourceTree(self._workspace.files, repository.index, repository.folder, repository.kind, with_tests=True)

    def _is_generated(self, path: str) -> bool:
        """A project's packaging names the private files that it writes from tracked ones, such as `_version.py`."""
        files, (folder, _, name) = self._workspace.files, path.rpartition("/")
        places = (join(above, each) for above in ("", *lineage(folder)) for each in _PACKAGING if name[0] == "_")
        return any(files.exists(place) and name in files.read_text(place, errors="replace") for place in places)
