"""Folders that actions keep between runs in `.tk/work/`, such as a work copy of the checkout."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from toolkit.engine.run import workspace_lock
from toolkit.engine.trees import remove_tree
from toolkit.locations import state_dir_of

if TYPE_CHECKING:
    from toolkit import Workspace


def work_dir(workspace: Workspace) -> str:
    return f"{state_dir_of(str(workspace.root))}/work"


def work_sizes(workspace: Workspace) -> dict[str, int]:
    """The bytes in each, from the most to the least recently used."""
    try:
        with os.scandir(work_dir(workspace)) as entries:
            folders = sorted(entries, key=lambda entry: -entry.stat(follow_symlinks=False).st_mtime_ns)
    except FileNotFoundError:
        return {}
    return {folder.path: folder_size(folder.path) for folder in folders}


def prune_work(workspace: Workspace, limit: int) -> dict[str, int]:
    """Remove whole folders until the rest fit, and return those removed. It waits for a run that uses them."""
    kept, removed = 0, dict[str, int]()
    if not os.path.isdir(work_dir(workspace)):
        return removed
    with workspace_lock(str(workspace.root), str(workspace.state_dir)):
        for folder, size in work_sizes(workspace).items():
            if limit and kept + size <= limit:
                kept += size
            else:
                remove_tree(folder)
                removed[folder] = size
    return removed


def folder_size(top: str) -> int:
    total, pending = 0, [top]
    for folder in pending:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                total += entry.stat(follow_symlinks=False).st_size
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
    return total
