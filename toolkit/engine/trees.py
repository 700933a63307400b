"""Make and remove trees of files."""

from __future__ import annotations

import errno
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
        if stat.S_ISDIR(os.lstat(path).st_mode):
            import shutil

            shutil.rmtree(path, onerror=lambda _, failed, details: _retry_removal(failed, details[1]))
        else:
            os.unlink(path)
    except OSError as error:
        if error.errno == errno.EMFILE:
            _remove_deep_tree(path)
        else:
            _retry_removal(path, error)
    except RecursionError:
        _remove_deep_tree(path)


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


def _retry_removal(path: str, error: BaseException) -> None:
    if isinstance(error, PermissionError) and (make_writable(_parent(path)) or make_writable(path)):
        remove_tree(path)
    elif not isinstance(error, (FileNotFoundError, NotADirectoryError)):
        raise error


def _remove_deep_tree(path: str) -> None:
    """`shutil.rmtree` needs an open file for each level and, before Python 3.13, a call. `rm` has no such limit."""
    import subprocess

    script = 'command -p chmod -R u+rwX -- "$1"; command -p rm -rf -- "$1"'
    if subprocess.run(["/bin/sh", "-c", script, "sh", path], capture_output=True).returncode:
        raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY), path)


def _parent(path: str) -> str:
    return os.path.realpath(os.path.dirname(path))


def make_writable(folder: str) -> bool:
    """Whether it was a folder that its owner could not change."""
    mode = os.lstat(folder).st_mode
    if not stat.S_ISDIR(mode) or mode & stat.S_IRWXU == stat.S_IRWXU:
        return False
    os.chmod(folder, stat.S_IMODE(mode) | stat.S_IRWXU)
    return True
