"""Keep the cache within its bound, even while other builds use it."""

from __future__ import annotations

import os
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from toolkit.engine.cache_folder import RECORDS_PREFIX, RUN_ID_DIGITS, CacheFolder, blobs_of
from toolkit.engine.locks import is_locked
from toolkit.engine.trees import remove_tree

_MOST_TALLY_LINES = 1000


class CacheUsage(NamedTuple):
    results: int
    size: int


def usage(cache: CacheFolder) -> CacheUsage:
    results = cache.files("results")
    parts = (results, cache.files("blobs"), cache.files("drafts"))
    count = sum(not key.startswith(RECORDS_PREFIX) for key in results)
    return CacheUsage(count, sum(status.st_size for files in parts for status in files.values()))


def keep_within(cache: CacheFolder, limit: int) -> None:
    """Prune if the tally has passed `limit`. The cache is listed only then, or if the tally cannot be trusted."""
    tally = _read_tally(cache)
    if tally is not None and tally <= limit:
        return
    with cache.lock(to_prune=True):
        in_use = _clear_killed_runs(cache)
        if (size := usage(cache).size) > limit:
            size = _drop_oldest(cache, limit * 9 // 10, in_use)  # Some room, or every build would prune.
        _write_tally(cache, size)


def prune(cache: CacheFolder, limit: int) -> None:
    """Drop the least recently used results until `limit` bytes remain, beside what running builds use."""
    with cache.lock(to_prune=True):
        _write_tally(cache, _drop_oldest(cache, limit, _clear_killed_runs(cache)))


def _clear_killed_runs(cache: CacheFolder) -> set[str]:
    """Remove what they left, and return the blobs that the other runs use."""
    live, in_use = set(), set()
    for run in cache.files("runs"):
        path = f"{cache.path}/runs/{run}"
        if is_locked(path):
            live.add(run)
            with suppress(FileNotFoundError), open(path, errors="replace") as stream:
                in_use.update(stream.read().split())
        else:
            remove_tree(path)
    for temp in cache.files("drafts"):
        if temp[:RUN_ID_DIGITS] not in live:
            remove_tree(f"{cache.path}/drafts/{temp}")
    return in_use


def _drop_oldest(cache: CacheFolder, limit: int, in_use: set[str]) -> int:
    """Return the size that is left."""
    results, blobs = cache.files("results"), cache.files("blobs")
    uses = {key: blobs_of(cache.read_result(key) or {}) & blobs.keys() for key in results}
    users = Counter(digest for digests in uses.values() for digest in digests)
    size = sum(status.st_size for status in results.values()) + sum(blobs[d].st_size for d in users)
    for key in sorted(results, key=lambda key: results[key].st_mtime_ns):
        if size <= limit:
            break
        remove_tree(cache.result(key))
        users.subtract(uses[key])
        size -= results[key].st_size + sum(blobs[d].st_size for d in uses[key] if not users[d])
    unused = {digest for digest in blobs if not users[digest]}
    for digest in unused - in_use:
        remove_tree(cache.blob(digest))
    return size + sum(blobs[digest].st_size for digest in unused & in_use)


def _read_tally(cache: CacheFolder) -> int | None:
    """None if it is damaged, was never begun by a count, or lacks what a killed run added."""
    if not all(is_locked(f"{cache.path}/runs/{run}") for run in cache.files("runs")):
        return None
    with suppress(OSError, ValueError), open(cache.tally) as stream:
        first, *added = stream.read().split()
        if first.isdecimal() and len(added) < _MOST_TALLY_LINES:
            return int(first) + sum(map(int, added))
    return None


def _write_tally(cache: CacheFolder, size: int) -> None:
    with suppress(FileNotFoundError):
        os.unlink(cache.tally)  # It may be another user's.
    with suppress(OSError), open(cache.open(cache.tally), "w") as stream:
        stream.write(f"{size}\n")
