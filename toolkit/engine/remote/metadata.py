"""The header by which a server tells which build, and which action, a call is for."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from toolkit import __version__
from toolkit.engine.action import Action
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.blobs import Digest

_NAME = "build.bazel.remote.execution.v2.requestmetadata-bin"
_INVOCATION = str(uuid.uuid4())


def _encode(**fields: str) -> bytes:
    message = pb.RequestMetadata(tool_invocation_id=_INVOCATION)
    message.tool_details.tool_name, message.tool_details.tool_version = "tk", __version__
    for name, text in fields.items():
        setattr(message, name, text.encode(errors="replace").decode()[:500])  # Servers limit a header's size.
    return message.SerializeToString()


_current = ContextVar("request metadata", default=_encode())  # noqa: B039  Bytes cannot change.


def metadata_header() -> tuple[str, bytes]:
    return _NAME, _current.get()


@contextmanager
def calls_for(action: Action, digest: Digest) -> Iterator[None]:
    """The calls that this thread makes in the block are for `action`."""
    labels = action.labels
    token = _current.set(
        _encode(
            action_id=digest.hash,
            action_mnemonic=labels.get("kind") or ("build" if action.outputs else "test"),
            target_id=labels.get("op") or labels.get("target") or action.name,
            configuration_id=labels.get("chip", ""),
        )
    )
    try:
        yield
    finally:
        _current.reset(token)
