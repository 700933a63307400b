"""Move blobs between this machine and the server: small ones in batches, large ones in streams."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial

from grpc import StatusCode

from toolkit.engine.digests import FILE
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.blobs import Blobs, Digest, chunks_of
from toolkit.engine.remote.bytestream import read_blob, write_blob
from toolkit.engine.remote.connection import REAPI, Connection
from toolkit.engine.remote.errors import RpcError, Unusable, raise_for
from toolkit.engine.store import Store

_SERVICE = f"{REAPI}.ContentAddressableStorage"
_BATCH_BYTES = 1 << 20
"""Far below gRPC's 4 MiB, since every thread may hold a few copies of a batch."""
_MOST_TRANSFERS = 8
_BYTES_PER_ENTRY = 128
_DIGESTS_PER_QUESTION = 10_000
_LOST = (StatusCode.NOT_FOUND, StatusCode.DATA_LOSS)


class Cas:
    def __init__(self, connection: Connection, store: Store) -> None:
        self._connection = connection
        self._instance = connection.settings.instance
        self._store = store
        self._pool = ThreadPoolExecutor(min(connection.settings.jobs, _MOST_TRANSFERS))
        self._streaming: dict[Digest, threading.Lock] = {}
        self._streamed_at: dict[Digest, float] = {}

    def upload(self, blobs: Blobs) -> None:
        """Send those that the server lacks."""
        asked_at = time.monotonic()
        missing = self._missing(blobs)
        limit = self._connection.capabilities().cache_capabilities.max_cas_blob_size_bytes
        if limit and (size := max((digest.size for digest in missing), default=0)) > limit:
            raise Unusable(f"a file of {size} bytes is larger than the server's limit of {limit}")
        batches, large = self._divide(missing)
        self._transfer(
            *(partial(self._connection.retrying, partial(self._write_batch, batch, blobs)) for batch in batches),
            *(partial(self._write_stream, digest, blobs[digest], asked_at) for digest in large),
        )

    def download(self, digests: Iterable[Digest]) -> None:
        """Put these in the store, each checked against its digest."""
        batches, large = self._divide(digest for digest in dict.fromkeys(digests) if not self._is_stored(digest))
        try:
            self._transfer(
                *(partial(self._connection.retrying, partial(self._read_batch, batch)) for batch in batches),
                *(partial(self._read_stream, digest) for digest in large),
            )
        except RpcError as error:
            if error.code in _LOST:
                raise Unusable(f"the server has lost a blob ({error})") from None
            raise

    def fetch(self, digest: Digest) -> str:
        """The path of one blob in the store."""
        self.download([digest])
        return self._store.blob_path(digest.hash)

    def read(self, digest: Digest) -> bytes:
        with open(self.fetch(digest), "rb") as stream:
            return stream.read()

    def _transfer(self, *transfers: Callable[[], None]) -> None:
        """Several at once, since a small one spends most of its time waiting for the answer."""
        if len(transfers) == 1:
            return transfers[0]()
        futures = [self._pool.submit(copy_context().run, transfer) for transfer in transfers]
        try:
            for future in futures:
                future.result()
        finally:
            wait([future for future in futures if not future.cancel()])
        return None

    def _one_stream_of(self, digest: Digest) -> threading.Lock:
        """The builds of one op for several chips often want the same large blob at the same time."""
        return self._streaming.setdefault(digest, threading.Lock())

    def _is_stored(self, digest: Digest) -> bool:
        if digest == Digest.of(b""):  # A server need not serve it.
            self._store.put_chunks([], *digest)
        whole = self._store.contains({"": (FILE, *digest)})
        return whole and os.path.getsize(self._store.blob_path(digest.hash)) == digest.size

    def _missing(self, digests: Iterable[Digest]) -> list[Digest]:
        asked = [digest for digest in digests if digest.size]
        missing: set[Digest] = set()
        for start in range(0, len(asked), _DIGESTS_PER_QUESTION):
            some = [digest.message() for digest in asked[start : start + _DIGESTS_PER_QUESTION]]
            request = pb.FindMissingBlobsRequest(instance_name=self._instance, blob_digests=some)
            answer = self._connection.call(f"{_SERVICE}/FindMissingBlobs", request, pb.FindMissingBlobsResponse)
            missing.update(map(Digest.read, answer.missing_blob_digests))
        return [digest for digest in asked if digest in missing]

    def _divide(self, digests: Iterable[Digest]) -> tuple[list[list[Digest]], list[Digest]]:
        """Batches of the blobs that fit in one, and the rest."""
        advertised = self._connection.capabilities().cache_capabilities.max_batch_total_size_bytes
        limit = min(_BATCH_BYTES, advertised or _BATCH_BYTES)
        batches: list[list[Digest]] = []
        large, room = [], 0
        for digest in digests:
            cost = digest.size + _BYTES_PER_ENTRY
            if cost > limit:
                large.append(digest)
                continue
            if cost > room:
                batches.append([])
                room = limit
            batches[-1].append(digest)
            room -= cost
        return batches, large

    def _batch_timeout(self, batch: list[Digest]) -> float:
        return self._connection.settings.timeout * (1 + 2 * sum(digest.size for digest in batch) / _BATCH_BYTES)

    def _write_batch(self, batch: list[Digest], blobs: Blobs) -> None:
        request = pb.BatchUpdateBlobsRequest(instance_name=self._instance)
        for digest in batch:
            request.requests.add(digest=digest.message(), data=b"".join(chunks_of(digest, blobs[digest])))
        method, timeout = f"{_SERVICE}/BatchUpdateBlobs", self._batch_timeout(batch)
        for response in self._connection.call_once(method, request, pb.BatchUpdateBlobsResponse, timeout).responses:
            raise_for(response.status)

    def _read_batch(self, batch: list[Digest]) -> None:
        request = pb.BatchReadBlobsRequest(instance_name=self._instance, digests=[d.message() for d in batch])
        method, timeout = f"{_SERVICE}/BatchReadBlobs", self._batch_timeout(batch)
        received = {}
        for response in self._connection.call_once(method, request, pb.BatchReadBlobsResponse, timeout).responses:
            raise_for(response.status)
            data = response.data
            received[Digest.of(data)] = data
        for digest in batch:
            if digest not in received:
                raise RpcError(StatusCode.DATA_LOSS, f"what it sent does not match {digest}")
            self._store.put_chunks([received[digest]], *digest)

    def _write_stream(self, digest: Digest, source: bytes | str, missing_at: float) -> None:
        with self._one_stream_of(digest):
            if self._streamed_at.get(digest, missing_at) <= missing_at:
                write_blob(self._connection, digest, source)
                self._streamed_at[digest] = time.monotonic()

    def _read_stream(self, digest: Digest) -> None:
        with self._one_stream_of(digest):
            if not self._is_stored(digest):
                self._store.put_chunks(read_blob(self._connection, digest), *digest)
