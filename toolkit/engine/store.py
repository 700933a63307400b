"""The cache as one run uses it: blobs by their hash, and the outputs of each action key.

Nothing is trusted on the way out, so nothing need be synced on the way in: damage is a miss.
"""

from __future__ import annotations

import errno
import fcntl
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from toolkit.engine import pruning
from toolkit.engine.cache_folder import RUN_ID_DIGITS, CacheFolder, blobs_of, encode_result
from toolkit.engine.digests import Entry, Manifest, stream_file
from toolkit.engine.trees import remove_tree
from toolkit.errors import TkError
from toolkit.logs import log
from toolkit.machine_errors import writing

_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


class LostBlob(Exception):
    """The store lacks a blob, or held a damaged copy, which it has now dropped."""


class Store:
    """Use it within `in_use`, from any thread. If the cache is read-only, what is new goes to `state_dir`."""

    def __init__(self, cache_dir: str, state_dir: str | None = None) -> None:
        self._cache = CacheFolder(cache_dir)
        self._read_only: CacheFolder | None = None
        self._state_dir = state_dir
        self._id = _random_digits()
        self._pin_file: int | None = None
        self._pinned: set[str] = set()
        self._added = 0
        self._lock = threading.Lock()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Until it ends, no other tk prunes a blob that this store has added or looked at."""
        path = self._start()
        try:
            yield
        finally:
            with self._lock:
                descriptor, self._pin_file = self._pin_file, None
            try:
                # If the tally cannot be written, the file stays, and has the next build count the cache anew.
                with suppress(OSError), self._cache.lock():
                    if self._added:
                        with open(self._cache.open(self._cache.tally), "a") as tally:
                            tally.write(f"+{self._added}\n")
                    os.unlink(path)
            finally:
                if descriptor is not None:
                    os.close(descriptor)

    def keep_within(self, limit: int) -> None:
        """Call it after `in_use`."""
        if not self._added:
            return
        if self._read_only:
            log.info(f"the cache {self._read_only.top} is read-only, so new results are kept in {self._cache.top}")
        try:
            pruning.keep_within(self._cache, limit)
        except OSError as error:
            log.warning(f"cannot prune the cache: {error.filename}: {error.strerror}")

    def blob_path(self, digest: str) -> str:
        path = self._cache.blob(digest)
        return self._read_only.blob(digest) if self._read_only and not os.path.exists(path) else path

    def temp_path(self) -> str:
        """A fresh path on the store's file system."""
        return f"{self._cache.path}/drafts/{self._id}{_random_digits()}"

    def put_file(self, source: str) -> tuple[str, int]:
        """Copy a file in, and return its hash and size."""
        with self._temp_file() as temp:
            digest, size = stream_file(source, temp)
            self.adopt(temp, digest, size)
        return digest, size

    def put_chunks(self, chunks: Iterable[bytes], digest: str, size: int) -> None:
        """Add a blob. `chunks` must raise an error before its end if it is not what `digest` names."""
        with self._temp_file() as temp:
            with open(temp, "xb") as stream:
                stream.writelines(chunks)
            self.adopt(temp, digest, size)

    def adopt(self, temp: str, digest: str, size: int) -> None:
        """Take over a temp file whose hash the caller has checked."""
        self._pin({digest})
        self._add(temp, self._cache.blob(digest), size)

    def fetch(self, entry: Entry, to: str) -> None:
        """Copy a blob to the new file `to`. Never a link: a write to the copy would reach the store."""
        self._pin({entry[1]})
        blob = self.blob_path(entry[1])
        if not (os.path.isfile(blob) and os.access(blob, os.R_OK)):
            raise LostBlob(entry[1])
        with writing(to):
            copied = stream_file(blob, to, entry[0])
        if copied != entry[1:]:
            os.unlink(to)
            remove_tree(self._cache.blob(entry[1]))
            raise LostBlob(entry[1])

    def contains(self, outputs: Manifest) -> bool:
        """Whether every blob of `outputs` is here and whole."""
        self._pin(digests := blobs_of(outputs))
        try:
            return all(stream_file(self.blob_path(digest))[0] == digest for digest in digests)
        except OSError:
            return False

    def get(self, key: str) -> Manifest | None:
        path = self._cache.result(key)
        if self._read_only and not os.path.exists(path):
            return self._read_only.read_result(key)
        with suppress(OSError):
            os.utime(path)  # Pruning goes by it.
        return self._cache.read_result(key)

    def put(self, key: str, outputs: Manifest) -> None:
        self._write_result(key, encode_result(key, outputs))

    def delete(self, key: str) -> None:
        remove_tree(self._cache.result(key))
        if self._read_only and self._read_only.read_result(key) is not None:
            self._write_result(key, b"")  # It hides the one that we cannot delete.

    def _start(self) -> str:
        """Lock this run's file in the cache, and return its path."""
        try:
            try:
                self._cache.prepare()
            except OSError as error:
                if not (error.errno in _READ_ONLY and self._state_dir and os.path.isdir(self._cache.top)):
                    raise
                self._read_only, self._cache = self._cache, CacheFolder(f"{self._state_dir}/cache")
                self._cache.prepare()
            path = f"{self._cache.path}/runs/{self._id}"
            with self._cache.lock():
                self._pin_file = self._cache.open(path)
                fcntl.flock(self._pin_file, fcntl.LOCK_EX)
        except OSError as error:
            place = error.filename or self._cache.path
            raise TkError(f"cannot use the cache: {place}: {error.strerror}; set TK_CACHE_DIR") from None
        return path

    def _pin(self, digests: set[str]) -> None:
        """Call it before looking for a blob: one that is there afterwards stays."""
        with self._lock:
            if self._pin_file is not None and (new := digests - self._pinned):
                with self._cache.lock(), suppress(OSError):  # A full disk can still give hits.
                    os.write(self._pin_file, "".join(f"{digest}\n" for digest in new).encode())
                self._pinned |= new

    def _write_result(self, key: str, data: bytes) -> None:
        with self._temp_file() as temp:
            with open(temp, "xb") as stream:
                stream.write(data)
            self._add(temp, self._cache.result(key), len(data))

    def _add(self, temp: str, final: str, size: int) -> None:
        self._cache.move_in(temp, final)
        with self._lock:
            self._added += size

    @contextmanager
    def _temp_file(self) -> Iterator[str]:
        temp = self.temp_path()
        try:
            with writing(f"the cache {self._cache.top}"):
                yield temp
        except BaseException:
            remove_tree(temp)
            raise


def _random_digits() -> str:
    return os.urandom(RUN_ID_DIGITS // 2).hex()
