"""What can go wrong between tk and a server."""

from __future__ import annotations

from contextlib import suppress

from google.protobuf.message import DecodeError
from grpc import StatusCode

from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.secret_values import HEADER_VARIABLE

_CODES = {code.value[0]: code for code in StatusCode}
_BUSY = (StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED)
_RETRYABLE = (
    *_BUSY,
    StatusCode.ABORTED,
    StatusCode.INTERNAL,
    StatusCode.UNKNOWN,
    StatusCode.CANCELLED,  # By a server that is shutting down; our own cancelling raises Cancelled.
)
_ADVICE = {
    StatusCode.UNAUTHENTICATED: f"check {HEADER_VARIABLE}",
    StatusCode.PERMISSION_DENIED: f"check {HEADER_VARIABLE}, or pass --remote-read-only if you may only read",
    StatusCode.DEADLINE_EXCEEDED: "if it is only far away, raise [tk.remote] timeout",
}


class RpcError(Exception):
    """A call failed. `retry_after` is the pause that the server asked for, if it did."""

    def __init__(self, code: StatusCode, detail: str, *, advice: str = "", retry_after: float | None = None) -> None:
        super().__init__(f"{code.name}: {detail}" if detail else code.name)
        self.code = code
        self.detail = detail
        self.advice = advice or _ADVICE.get(code, "")
        self.retry_after = retry_after

    @staticmethod
    def of(status: pb.Status) -> RpcError:
        return RpcError(_CODES.get(status.code, StatusCode.UNKNOWN), status.message, retry_after=retry_delay(status))

    @property
    def retryable(self) -> bool:
        return self.code in _RETRYABLE

    @property
    def busy(self) -> bool:
        """Whether waiting may help. gRPC has no code of its own for a message that is too large."""
        return self.code in _BUSY and "larger than max" not in self.detail

    @property
    def unreachable(self) -> bool:
        """Whether it may be that no server answered at all."""
        return self.code in (StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED) and self.retry_after is None


class Unusable(Exception):
    """One action or its result cannot be sent or received, though the server works."""


def retry_delay(status: pb.Status) -> float | None:
    for detail in status.details:
        if detail.type_url.endswith("/google.rpc.RetryInfo"):
            with suppress(DecodeError):
                delay = pb.RetryInfo.FromString(detail.value).retry_delay
                return delay.seconds + delay.nanos / 1e9
    return None


def raise_for(status: pb.Status) -> None:
    if status.code:
        raise RpcError.of(status)
