"""The further names that symlinks give to changed files. A key follows links, so selection must too."""

from __future__ import annotations

import os
import posixpath
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from toolkit.engine.trees import folders_above
from toolkit.repo.changes import Changes


def find_links(root: str, skipped: Callable[[str], bool]) -> Iterator[str]:
    """The symlinks below `root`, outside the folders that are `skipped`."""
    pending = [""]
    while pending:
        folder = pending.pop()
        with suppress(OSError), os.scandir(f"{root}/{folder}") as entries:
            for entry in entries:
                if entry.is_symlink():
                    yield folder + entry.name
                elif entry.is_dir() and not skipped(folder + entry.name):
                    pending.append(f"{folder}{entry.name}/")


def add_linked_paths(changes: Changes, root: str, links: Iterable[str]) -> None:
    """Add each link that leads to a changed path, and the name that the path has below a linked folder."""
    leading_to: dict[str, list[str]] = {}
    passing: dict[str, list[str]] = {}
    for link in links:
        for target in _targets(root, link):
            leading_to.setdefault(target, []).append(link)
            for folder in folders_above(target):
                passing.setdefault(folder, []).append(link)
    if not leading_to:
        return
    known, folders = set(changes), set(changes.folders)
    pending = deque((path, frozenset[str]()) for path in changes)

    def add(path: str, cause: str, used: frozenset[str] | None, *, is_folder: bool = False) -> None:
        is_folder = is_folder and path not in folders
        if is_folder:
            folders.add(path)
            changes.folders.append(path)
        if used is not None and (is_folder or path not in known):
            pending.append((path, used))
        if path not in known:
            known.add(path)
            changes.append(path)
            changes.causes[path] = cause

    while pending:
        path, used = pending.popleft()
        for link in (*leading_to.get(path, ()), *(passing.get(path, ()) if path in folders else ())):
            add(link, path, used, is_folder=path in folders)
        for folder in folders_above(path):
            for link in leading_to.get(folder, ()):
                if link in used:  # Links may form a circle.
                    continue
                # A link to a folder above itself gives endless names; the first is the one that `sources` use.
                further = None if link.startswith(f"{folder}/") or not folder else used | {link}
                add(f"{link}/{path.removeprefix(f'{folder}/')}", path, further, is_folder=path in folders)
                add(link, path, further)


def _targets(root: str, link: str) -> list[str]:
    """Where it leads within the workspace: at the next step, which may be another link, and in the end."""
    try:
        step = os.path.join(root, posixpath.dirname(link), os.readlink(f"{root}/{link}"))
    except OSError:
        return []
    paths = (os.path.relpath(path, root) for path in (step, os.path.realpath(step)))
    return ["" if path == "." else path for path in dict.fromkeys(paths) if not f"{path}/".startswith("../")]
