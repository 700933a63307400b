"""Where a kernel is built. Keys and stored texts hold a mark in place of that path, so another checkout gets hits."""

from __future__ import annotations

import filecmp
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

ROOT, BUILD, PYTHON = "@TK_ROOT@", "@TK_BUILD@", "@TK_PYTHON@"

_BEFORE = r"((?<![\w./+~-])(?:-[\w-]*)?|\x1b\[[\d;]*[mK])"
"""What may come right before a path: the start of a word, a flag such as -I, or a colour."""
_AFTER = r"(?![^/:;,\s'\"])"
_BUILD_ENVIRONMENT = re.compile(r"(?:^|:)(/[^:]*?/(?:(?:pip-)?build-env-\w{8}|builds-v\d+/\.tmp\w+))/")


@dataclass(frozen=True)
class BuildSite:
    root: str
    build: str
    """Usually in the root. pip makes one elsewhere, with a new name each time."""
    python: str = ""
    """The environment in which pip, build or uv makes a wheel. It too has a new name each time."""
    alias: str = ""
    """How the build spells the root, if it reaches that through a link."""
    around: str = ""
    """The git checkout or the sandbox that the root is a part of, if any."""

    @property
    def places(self) -> dict[str, str]:
        """The mark for each path."""
        outside = {} if is_in(self.build, self.root) or is_in(self.root, self.build) else {self.build: BUILD}
        outside |= {self.python: PYTHON} if self.python else {}
        return {**outside, self.alias or self.root: ROOT, self.root: ROOT}

    def holds(self, path: str) -> bool:
        return is_in(path, self.root) or self.in_build(path)

    def in_build(self, path: str) -> bool:
        return is_in(path, self.build)

    def marked(self, text: str) -> str:
        for path, mark in self.places.items():
            if path in text:
                text = re.sub(f"{_BEFORE}{re.escape(path)}{_AFTER}", rf"\1{mark}", text)
        return text

    def unmarked(self, text: str) -> str:
        return text.replace(ROOT, self.alias or self.root).replace(BUILD, self.build).replace(PYTHON, self.python)

    def name(self, path: str) -> str:
        """Of a file, in a key."""
        return self.marked(path).removeprefix(f"{ROOT}/")

    def escaped(self, escape: Callable[[str], str]) -> BuildSite:
        return BuildSite(*map(escape, (self.root, self.build, self.python, self.alias)))

    def reached_by(self, paths: Iterable[str]) -> BuildSite:
        """With the alias that these paths use, if any."""
        linked = (Path(path) for path in paths if not is_in(path, self.root))
        folders = (str(folder) for path in linked for folder in (path, *path.parents))
        return replace(self, alias=next((path for path in folders if os.path.realpath(path) == self.root), ""))

    def with_original_paths(self, log: str) -> str:
        """Builds compile copies of the sources. Name the files that the user should edit."""
        named = set(re.findall(rf"{re.escape(self.build)}/[^\s:'\"]+", log))
        copies = [path for path in named if os.path.isfile(path)]
        originals: dict[str, list[str]] = {copy: [] for copy in copies}
        for folder, folders, names in os.walk(self.root) if copies else ():
            folders[:] = [name for name in folders if name[0] != "." and name != "dist"]
            folders[:] = [name for name in folders if f"{folder}/{name}" != self.build]
            for copy in copies:
                original = f"{folder}/{(name := os.path.basename(copy))}"
                if name in names and os.path.isfile(original) and filecmp.cmp(copy, original, shallow=False):
                    originals[copy].append(original)
        for copy in sorted(copies, key=len, reverse=True):
            log = log.replace(copy, originals[copy][0]) if len(originals[copy]) == 1 else log
        return log


def is_in(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def build_environment(env: Mapping[str, str]) -> str:
    """For `BuildSite.python`; empty unless the command runs in one."""
    return found[1] if (found := _BUILD_ENVIRONMENT.search(env.get("PATH", ""))) else ""


def git_top(folder: str) -> str:
    """Empty outside git."""
    return next(iter(folders_with(".git", folder)), "")


def folders_with(name: str, start: str) -> list[str]:
    """Of `start` and the folders above it, the nearest first."""
    return [str(folder) for folder in (Path(start), *Path(start).parents) if os.path.exists(f"{folder}/{name}")]
