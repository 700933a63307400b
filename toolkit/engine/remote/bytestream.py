"""Stream one large blob, a chunk at a time."""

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

    def __init__(self) -> None:
        self.moved = self._at_last_check = 0

    def check(self) -> None:
        if self.moved - self._at_last_check < CHUNK_BYTES:
            raise RpcError(StatusCode.DEADLINE_EXCEEDED, "a transfer has stalled")
        self._at_last_check = self.moved


def read_blob(connection: Connection, digest: Digest) -> Iterator[bytes]:
    """The blob's chunks. Trust them only once the last has come with no RpcError."""
    request = pb.ReadRequest(resource_name=_resource(connection, f"blobs/{digest}"))
    hasher, progress = sha256(), _Progress()
    for response in connection.receive(f"{_SERVICE}/Read", request, pb.ReadResponse, progress.check):
        chunk = response.data
        progress.moved += len(chunk)
        if progress.moved > digest.size:
            break
        hasher.update(chunk)
        yield chunk
    if (hasher.hexdigest(), progress.moved) != digest:
        raise RpcError(StatusCode.DATA_LOSS, f"what it sent does not match {digest}")


def write_blob(connection: Connection, digest: Digest, source: bytes | str) -> None:
    name, progress = _resource(connection, f"uploads/{uuid.uuid4()}/blobs/{digest}"), _Progress()
    unreadable: list[Unusable] = []

    def requests() -> Iterator[pb.WriteRequest]:
        try:
            for chunk in chunks_of(digest, source):
                offset, progress.moved = progress.moved, progress.moved + len(chunk)
                last = progress.moved == digest.size
                yield pb.WriteRequest(resource_name=name, write_offset=offset, finish_write=last, data=chunk)
        except Unusable as problem:  # This runs on a thread of grpc's, which would only print it.
            unreadable.append(problem)

    try:
        committed = connection.send(f"{_SERVICE}/Write", requests(), pb.WriteResponse, progress.check).committed_size
    finally:
        if unreadable:
            raise unreadable[0]
    if committed != digest.size:
        raise RpcError(StatusCode.ABORTED, f"the server kept {committed} bytes of {digest}")


def _resource(connection: Connection, name: str) -> str:
    instance = connection.settings.instance
    return f"{instance}/{name}" if instance else name
