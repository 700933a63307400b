"""Blobs as they are named on the wire."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from toolkit.engine.digests import digest_bytes
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.errors import Unusable

CHUNK_BYTES = 256 << 10
_SHA256 = re.compile(r"[0-9a-f]{64}")


class Digest(NamedTuple):
    hash: str
    size: int

    @staticmethod
    def of(data: bytes) -> Digest:
        return Digest(digest_bytes(data), len(data))

    @staticmethod
    def read(message: pb.Digest) -> Digest:
        """Check a digest from the server: its hash becomes a file's name."""
        if not _SHA256.fullmatch(message.hash) or message.size_bytes < 0:
            raise Unusable(f"{message.hash!r:.80} of {message.size_bytes} bytes is no SHA-256 digest")
        return Digest(message.hash, message.size_bytes)

    def message(self) -> pb.Digest:
        return pb.Digest(hash=self.hash, size_bytes=self.size)

    def __str__(self) -> str:
        return f"{self.hash}/{self.size}"


Blobs = dict[Digest, bytes | str]
"""What to upload: each blob itself, or the path of a file that should hold it."""


def add_blob(blobs: Blobs, data: bytes) -> Digest:
    digest = Digest.of(data)
    blobs[digest] = data
    return digest


def chunks_of(digest: Digest, source: bytes | str, offset: int = 0) -> Iterator[bytes]:
    """The blob's bytes from `offset` on. If its file is no longer what was hashed, the last chunk is never given."""
    hasher, left = sha256(), digest.size
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as stream:
            while left:
                to_skip = max(offset - (digest.size - left), 0)
                chunk = stream.read(min(to_skip or left, CHUNK_BYTES))
                hasher.update(chunk)
                left -= len(chunk)
                if not chunk or (not left and hasher.hexdigest() != digest.hash):
                    raise Unusable(f"{source!s} changed during the build; build again")
                if not to_skip:
                    yield chunk
    except OSError as error:
        raise Unusable(f"cannot read {source!s}: {error.strerror}") from None
