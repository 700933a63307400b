"""Make and remove trees of files."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator


def lineage(path: str) -> Iterator[str]:
    """`path`, then each folder above it."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def make_parents(base: str, paths: Iterable[str]) -> list[str]:
    """Make the folders above each of `paths` in the empty folder `base`, and return them."""
    made: dict[str, None] = {}
    for path in paths:
        missing = []
        while (path := path.rpartition("/")[0]) and path not in made:
            missing.append(path)
        for folder in reversed(missing):
            os.mkdir(f"{base}/{folder}")
            made[folder] = None
    return list(made)


def remove_tree(path: str) -> None:
    """Remove a file, link or folder if it is there, even one that an installer left read-only."""
    try:
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            _unlink(path)
            return
    except (FileNotFoundError, NotADirectoryError):
        return
    folders = [path]
    for folder in folders:
        try:
            entries = list(os.scandir(folder))
        except PermissionError:
            os.chmod(folder, 0o700)
            entries = list(os.scandir(folder))
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            else:
                _unlink(entry.path)
    for folder in reversed(folders):
        try:
            os.rmdir(folder)
        except PermissionError:
            _make_writable(os.path.dirname(folder))
            os.rmdir(folder)


def make_folder(path: str) -> None:
    """Make `path` and the folders above it, even where the user's tools left the parent read-only."""
    try:
        os.mkdir(path)
    except FileNotFoundError:
        make_folder(os.path.dirname(path))
        os.makedirs(path, exist_ok=True)
    except FileExistsError:
        if not os.path.isdir(path):
            raise
    except PermissionError:
        _make_writable(os.path.dirname(path))
        os.mkdir(path)


def _unlink(path: str) -> None:
    try:
        os.unlink(path)
    except PermissionError:
        _make_writable(os.path.dirname(path))
        os.unlink(path)


def _make_writable(folder: str) -> None:
    os.chmod(folder, stat.S_IMODE(os.stat(folder).st_mode) | 0o700)
