"""Recognise an operator repository, and name its categories. Every build asks, so this reads little."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from ci_ut.settings import Settings

if TYPE_CHECKING:
    from toolkit import Workspace

OP_MARKS = frozenset({"op_kernel", "op_host"})
"""A directory that holds one of these is an op."""


def categories_of(workspace: Workspace) -> list[str]:
    return categories(workspace.files.observe, workspace.settings(Settings))


def categories(locate: Callable[[str], str], settings: Settings) -> list[str]:
    """Those of the settings, else of CMake's list, else the folders that hold ops; elsewhere, none.

    `locate` makes a path from the root absolute.
    """
    if settings.categories:
        return list(settings.categories)
    if listed := _listed(locate(settings.category_file)):
        return [name for name in listed if name not in settings.not_categories]
    if not os.path.isfile(locate(settings.build_script)):
        return []

    def holds_ops(folder: str) -> bool:
        marks = (f"{folder}/{op}/{mark}" for op in subfolders(locate(folder)) for mark in OP_MARKS)
        return any(os.path.isdir(locate(mark)) for mark in marks)

    skipped = {*settings.not_categories, *settings.trees}
    found = ((top, name) for top in (".", *settings.trees) for name in subfolders(locate(top)) if name not in skipped)
    return sorted({name for top, name in found if holds_ops(f"{top}/{name}")})


def subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for entry in entries if entry.name[0] != "." and entry.is_dir())
    except OSError:
        return []


def _listed(file: str) -> list[str]:
    if not os.path.isfile(file):
        return []
    from ci_ut.repo import cmake
    from toolkit import read_text

    commands = cmake.parse_commands(read_text(file, errors="replace"))
    values = cmake.values_of("OP_CATEGORY_LIST", commands) or cmake.values_of("OPS_CATEGORY_LIST", commands)
    items = cmake.list_items(values, commands)
    return [name for item in items for name in item.split() if "$" not in name]
