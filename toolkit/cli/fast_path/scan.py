"""Compare many signatures with the disk, on several cores. Threads would only wait for each other in Python."""

from __future__ import annotations

import marshal
import os

from toolkit.engine.signatures import MISSING, identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_LEAST_SHARE = 3000  # Fewer paths take less time than a fork.
_MOST_PROCESSES = 4


def processes_for(paths: int) -> int:
    return max(1, min(paths // _LEAST_SHARE, len(os.sched_getaffinity(0)), _MOST_PROCESSES))


def differing(signatures: dict[str, int], *, follow: bool, spare_cores: int = 0) -> list[str]:
    """The paths whose signature is no longer the one given."""
    count = max(1, processes_for(len(signatures)) - spare_cores)
    paths, old, size = list(signatures), list(signatures.values()), len(signatures) // count + 1

    def share(start: int) -> Callable[[], list[str]]:
        return lambda: _compare(paths[start : start + size], old[start : start + size], follow)

    answers = [share(0), *(in_child(share(number * size)) for number in range(1, count))]
    return [path for answer in answers for path in answer()]


def in_child(work: Callable[[], list[str]]) -> Callable[[], list[str]]:
    """Start `work` in a child, and return what waits for it. That does the work itself if the child could not."""
    reader, writer = os.pipe()
    try:
        child = os.fork()
    except OSError:
        child = None
    if child == 0:
        try:
            os.close(reader)
            with open(writer, "wb") as stream:
                marshal.dump(work(), stream)
        finally:
            os._exit(0)
    os.close(writer)

    def answer() -> list[str]:
        with open(reader, "rb") as stream:
            data = stream.read()
        try:
            return list(marshal.loads(data)) if child and os.waitpid(child, 0) else work()
        except (EOFError, ChildProcessError):
            return work()

    return answer


def _compare(paths: list[str], old: list[int], follow: bool) -> list[str]:
    rest, stat = iter(paths), os.stat if follow else os.lstat
    now: list[int] = []
    while len(now) < len(paths):
        try:
            now.extend(map(hash, map(identity, map(stat, rest))))  # No Python code runs for each file.
        except (OSError, ValueError):
            now.append(MISSING)
    return [] if now == old else [path for path, was, new in zip(paths, old, now, strict=True) if new != was]
