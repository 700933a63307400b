"""Compare many signatures with the disk, on several cores. Threads would only wait for each other in Python."""

import marshal
import os

from toolkit.engine.signatures import MISSING, identity

_LEAST_SHARE = 3000  # Fewer paths take less time than a fork.
_MOST_PROCESSES = 4


def differing(signatures: dict[str, int], *, follow: bool) -> list[str]:
    """The paths whose signature is no longer the one given."""
    count = max(1, min(len(signatures) // _LEAST_SHARE, len(os.sched_getaffinity(0)), _MOST_PROCESSES))
    paths, old, size = list(signatures), list(signatures.values()), len(signatures) // count + 1
    own, *others = ((paths[n * size : (n + 1) * size], old[n * size : (n + 1) * size], follow) for n in range(count))
    children = [_start(*share) for share in others]
    found = _compare(*own)
    for child, share in zip(children, others, strict=True):
        answer = _answer(*child)
        found += _compare(*share) if answer is None else answer
    return found


def _compare(paths: list[str], old: list[int], follow: bool) -> list[str]:
    rest, stat = iter(paths), os.stat if follow else os.lstat
    now: list[int] = []
    while len(now) < len(paths):
        try:
            now.extend(map(hash, map(identity, map(stat, rest))))  # No Python code runs for each file.
        except (OSError, ValueError):
            now.append(MISSING)
    return [] if now == old else [path for path, was, new in zip(paths, old, now, strict=True) if new != was]


def _start(paths: list[str], old: list[int], follow: bool) -> tuple[int | None, int]:
    """A child's id, which is None if the machine allows no more processes, and the pipe that it answers on."""
    reader, writer = os.pipe()
    try:
        child = os.fork()
    except OSError:
        child = None
    if child == 0:
        try:
            os.close(reader)
            with open(writer, "wb") as stream:
                marshal.dump(_compare(paths, old, follow), stream)
        finally:
            os._exit(0)
    os.close(writer)
    return child, reader


def _answer(child: int | None, reader: int) -> list[str] | None:
    """None unless the child lived to say it all."""
    with open(reader, "rb") as stream:
        data = stream.read()
    try:
        return marshal.loads(data) if child and os.waitpid(child, 0) else None
    except (EOFError, ChildProcessError):
        return None
