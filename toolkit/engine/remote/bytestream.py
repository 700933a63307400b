"""Stream one large blob, a chunk at a time. A stream that is cut goes on from where it stopped."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from hashlib import sha256

from grpc import StatusCode

from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.blobs import CHUNK_BYTES, Digest, chunks_of
from toolkit.engine.remote.connection import Connection
from toolkit.engine.remote.errors import RpcError, Unusable

_SERVICE = "/google.bytestream.ByteStream"


class _Progress:
    """A stream must move a chunk between two checks, so that even a trickle ends in bounded time."""

    def __init__(self, offset: int = 0) -> None:
        self.offset = self._at_last_check = offset

    def check(self) -> None:
        if self.offset - self._at_last_check < CHUNK_BYTES:
            raise RpcError(StatusCode.DEADLINE_EXCEEDED, "a transfer has stalled")
        self._at_last_check = self.offset


def read_blob(connection: Connection, digest: Digest) -> Iterator[bytes]:
    """The blob's chunks. Trust them only once the last has come with no RpcError."""
    name = _resource(connection, f"blobs/{digest}")
    hasher, progress, backoff = sha256(), _Progress(), connection.backoff()
    while progress.offset < digest.size:
        request = pb.ReadRequest(resource_name=name, read_offset=progress.offset)
        try:
            for response in connection.receive(f"{_SERVICE}/Read", request, pb.ReadResponse, progress.check):
                chunk = response.data
                progress.offset += len(chunk)
                if progress.offset > digest.size:
                    break
                hasher.update(chunk)
                yield chunk
            break
        except RpcError as error:
            backoff.retry(error, reached=progress.offset)
    if (hasher.hexdigest(), progress.offset) != digest:
        raise RpcError(StatusCode.DATA_LOSS, f"what it sent does not match {digest}")


def write_blob(connection: Connection, digest: Digest, source: bytes | str) -> None:
    name, offset, backoff = "", 0, connection.backoff()
    while True:
        name = name if offset else _resource(connection, f"uploads/{uuid.uuid4()}/blobs/{digest}")
        try:
            return _write_from(connection, name, offset, digest, source)
        except RpcError as error:
            status = _status_of(connection, name) if error.retryable else pb.QueryWriteStatusResponse()
            if status.complete:
                return None
            kept = status.committed_size if 0 < status.committed_size < digest.size else 0
            cannot_resume = bool(offset) and kept <= offset and not error.unreachable
            offset = 0 if cannot_resume else kept
            backoff.retry(error, reached=offset, anyway=cannot_resume)


def _write_from(connection: Connection, name: str, offset: int, digest: Digest, source: bytes | str) -> None:
    progress = _Progress(offset)
    unreadable: list[Unusable] = []

    def requests() -> Iterator[pb.WriteRequest]:
        try:
            for chunk in chunks_of(digest, source, offset):
                start, progress.offset = progress.offset, progress.offset + len(chunk)
                last = progress.offset == digest.size
                yield pb.WriteRequest(resource_name=name, write_offset=start, finish_write=last, data=chunk)
        except Unusable as problem:  # This runs on a thread of grpc's, which would only print it.
            unreadable.append(problem)

    try:
        committed = connection.send(f"{_SERVICE}/Write", requests(), pb.WriteResponse, progress.check).committed_size
    finally:
        if unreadable:
            raise unreadable[0]
    if committed != digest.size:
        raise RpcError(StatusCode.ABORTED, f"the server kept {committed} bytes of {digest}")


def _status_of(connection: Connection, name: str) -> pb.QueryWriteStatusResponse:
    request = pb.QueryWriteStatusRequest(resource_name=name)
    try:
        return connection.call(f"{_SERVICE}/QueryWriteStatus", request, pb.QueryWriteStatusResponse)
    except RpcError as error:
        if error.unreachable:
            raise
        return pb.QueryWriteStatusResponse()  # It has kept nothing, or cannot say.


def _resource(connection: Connection, name: str) -> str:
    instance = connection.settings.instance
    return f"{instance}/{name}" if instance else name
