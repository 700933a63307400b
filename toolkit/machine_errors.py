"""Errors that come from the machine, such as a full disk. They are nobody's bug, so they get one line."""

from __future__ import annotations

import errno

STDOUT = "stdout"

_NO_ROOM = "make room on that disk, or use another"
_ADVICE = {
    errno.ENOSPC: _NO_ROOM,
    errno.EDQUOT: _NO_ROOM,
    errno.EACCES: "this user lacks the permission; change its owner or mode, or use another place",
    errno.EROFS: "mount it for writing, or use another place",
    errno.EIO: "check that disk",
    errno.ESTALE: "mount that network folder again",
    errno.EFBIG: "raise `ulimit -f`",
    errno.EMFILE: "raise `ulimit -n`, or run fewer jobs with -j",
    errno.ENOMEM: "allow more memory, or run fewer jobs with -j",
}
_OUT_OF_MEMORY = ("can't start new thread", "can't allocate", "failed to map segment")
"""CPython has no error class for these."""


class writing:
    """A context manager that names `path` in an error which names no file, as that of a full disk does not."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, OSError) and error.filename is None:
            error.filename = self._path


def is_machine_error(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in _ADVICE or error.filename == STDOUT
    if isinstance(error, (RuntimeError, ImportError)):
        return any(words in str(error) for words in _OUT_OF_MEMORY)
    return isinstance(error, MemoryError)


def describe_error(error: BaseException) -> str:
    """One line for an error of the machine, or for any OSError."""
    if not isinstance(error, OSError):
        return f"out of memory{f' ({error})' if str(error) else ''}; {_ADVICE[errno.ENOMEM]}"
    problem = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    return f"{problem}; {_ADVICE[error.errno]}" if error.errno in _ADVICE else problem
