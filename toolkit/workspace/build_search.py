"""Find the BUILD files of a workspace."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from toolkit.locations import CONFIG_FILE
from toolkit.workspace import globs
from toolkit.workspace.settings import pants_list

MARKS_OF_OTHER_TREES = frozenset({CONFIG_FILE, "CMakeCache.txt", "pyvenv.cfg"})
"""A folder with one of these is another workspace, or is generated."""
_OTHER_TOOLS_SUFFIXES = (".bazel", ".gn", ".md", ".txt", ".orig", ".rej", ".bak")


def build_file_matcher(document: Mapping[str, Any]) -> Callable[[str], bool]:
    """Whether a file's name is that of a BUILD file."""
    patterns = [globs.matcher(pattern) for pattern in pants_list(document, "build_patterns", ("BUILD", "BUILD.*"))]
    return lambda name: any(accepts(name) for accepts in patterns) and not name.endswith(_OTHER_TOOLS_SUFFIXES)
