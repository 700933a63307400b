"""Find the BUILD files of a workspace."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from toolkit import globs
from toolkit.locations import CONFIG_FILE, STATE_DIR
from toolkit.logs import log
from toolkit.workspace.files import WorkspaceFiles, join
from toolkit.workspace.git import checkout_of, index_file, tracked_files
from toolkit.workspace.reads import Reads
from toolkit.workspace.settings import pants_list

MARKS_OF_OTHER_TREES = frozenset({CONFIG_FILE, "CMakeCache.txt", "pyvenv.cfg"})
"""A folder with one of these is another workspace, or is generated."""
_OTHER_TOOLS_SUFFIXES = (".bazel", ".gn", ".md", ".txt", ".orig", ".rej", ".bak")


def build_file_matcher(document: Mapping[str, Any]) -> Callable[[str], bool]:
    """Whether a file's name is that of a BUILD file."""
    patterns = [globs.matcher(pattern) for pattern in pants_list(document, "build_patterns", ("BUILD", "BUILD.*"))]
    return lambda name: any(accepts(name) for accepts in patterns) and not name.endswith(_OTHER_TOOLS_SUFFIXES)


class BuildSearch:
    """Git-ignored folders and generated trees hold copies and others' files, so there only what git tracks counts."""

    def __init__(self, files: WorkspaceFiles, reads: Reads, document: Mapping[str, Any]) -> None:
        self._files = files
        self._reads = reads
        self._is_build_file = build_file_matcher(document)
        gitignore = files.read_text(".gitignore", errors="replace").split("\n") if files.exists(".gitignore") else []
        self._git_ignores = globs.Ignore(gitignore)
        self._left_out = globs.Ignore(pants_list(document, "build_ignore"))

    def __iter__(self) -> Iterator[tuple[str, list[str]]]:
        """Each folder, parents first, with the names of its BUILD files."""
        pending = [("", False)]
        while pending:
            folder, only_tracked = pending.pop()
            listing = self._files.listing(folder)
            marks = MARKS_OF_OTHER_TREES.intersection(listing.files if folder else ())
            if CONFIG_FILE in marks:
                continue
            names = [name for name in listing.files if self._is_build_file(name)]
            names = [name for name in names if not self._left_out(join(folder, name))]
            if marks or only_tracked:
                tracked = self._tracked_in(folder)
                for name in (name for name in names if name not in tracked and not only_tracked):
                    log.warning(
                        f"{folder}/{name} is skipped, as {min(marks)} is beside it; delete that, or `git add` this"
                    )
                names, only_tracked = [name for name in names if name in tracked], True
            yield folder, names
            self._warn_of_hidden(folder, listing.folders)
            for below in (join(folder, name) for name in reversed(listing.folders)):
                restricted = only_tracked or self._git_ignores(f"{below}/")
                if not self._left_out(f"{below}/") and (not restricted or self._tracked_in(below)):
                    pending.append((below, restricted))

    def _warn_of_hidden(self, folder: str, shown: list[str]) -> None:
        hidden = (name[:-1] for name in self._files.names(folder) if name[0] == "." and name[-1] == "/")
        for below in (join(folder, name) for name in hidden if name not in (*shown, ".git", STATE_DIR)):
            if not self._left_out(f"{below}/") and (found := min(self._tracked_in(below), default=None)):
                log.warning(
                    f"{below}/{found} is skipped, as its folder is hidden; in [GLOBAL], add '!/{below}/' to "
                    f"pants_ignore to read it, or '/{below}/' to build_ignore"
                )

    def _tracked_in(self, folder: str) -> set[str]:
        """The paths from there."""
        if self.tracked is None:
            for place, _, names in os.walk(f"{self._files.root}/{folder}"):
                if any(map(self._is_build_file, names)):
                    tracked_files(Path(place))  # Its error says how to mend git. Only now does tk need the answer.
            return set()
        first, last = (bisect_left(self.tracked, folder + mark) for mark in "/0")  # `0` follows `/`.
        return {path[len(folder) + 1 :] for path in self.tracked[first:last]}

    @cached_property
    def tracked(self) -> list[str] | None:
        """The BUILD files that git tracks, sorted; None if git fails."""
        root = Path(self._files.root)
        if not (index := index_file(root)):
            return None if checkout_of(root) else []
        self._files.observe(index)
        found = [path for path in tracked_files(root) if self._is_build_file(path.rpartition("/")[2])]
        self._reads.names[index] = found  # As a folder's listing: most changes to the index leave it the same.
        return found
