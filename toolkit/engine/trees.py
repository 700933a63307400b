"""List, make and remove trees of files."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator

_LONGEST_FOLDER = 3800
"""The paths in a deeper folder could pass the system's limit of 4,096 bytes."""


def lineage(path: str) -> Iterator[str]:
    """`path`, then each folder above it."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def folders_above(path: str) -> list[str]:
    """From the file's own up to the root, which is `""`."""
    return [*lineage(path.rpartition("/")[0]), ""]


def files_below(top: str) -> Iterator[str]:
    """All but folders. Links are not followed."""
    pending = [""]
    for folder in pending:
        try:
            entries = list(os.scandir(f"{top}/{folder}"))
        except (FileNotFoundError, NotADirectoryError):
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{folder}{entry.name}/")
            else:
                yield folder + entry.name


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
    """Remove a file, link or folder if it is there, even one that an installer left read-only.

    `shutil.rmtree` would fail on a deep tree, as it needs an open file and a call for each level.
    """
    top, pending, emptied = path, [path], set()
    while pending:
        path = pending[-1]
        try:
            if not stat.S_ISDIR(os.lstat(path).st_mode):
                os.unlink(path)
            elif path in emptied:
                os.rmdir(path)
            elif len(os.fsencode(path)) > _LONGEST_FOLDER and len(path) > len(top) + 20:
                os.rename(path, higher := f"{top}/{os.urandom(8).hex()}")
                pending[-1] = higher
                continue
            else:
                pending += [f"{path}/{name}" for name in os.listdir(path)]
                emptied.add(path)
                continue
        except (FileNotFoundError, NotADirectoryError):
            pass
        except PermissionError:
            if make_writable(_parent(path)) or make_writable(path):
                continue
            raise
        pending.pop()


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
        make_writable(_parent(path))
        os.mkdir(path)


def _parent(path: str) -> str:
    return os.path.realpath(os.path.dirname(path))


def make_writable(folder: str) -> bool:
    """Whether it was a folder that its owner could not change."""
    mode = os.lstat(folder).st_mode
    if not stat.S_ISDIR(mode) or mode & stat.S_IRWXU == stat.S_IRWXU:
        return False
    os.chmod(folder, stat.S_IMODE(mode) | stat.S_IRWXU)
    return True
