"""What can go wrong between tk and a server."""

from __future__ import annotations

from grpc import StatusCode

from toolkit.engine.remote import reapi_pb2 as pb

_CODES = {code.value[0]: code for code in StatusCode}
_PASSING = (
    StatusCode.UNAVAILABLE,
    StatusCode.RESOURCE_EXHAUSTED,
    StatusCode.ABORTED,
    StatusCode.INTERNAL,
    StatusCode.UNKNOWN,
    StatusCode.CANCELLED,  # By a server that is shutting down; our own cancelling raises Cancelled.
)


class RpcError(Exception):
    """A call failed."""

    def __init__(self, code: StatusCode, detail: str) -> None:
        super().__init__(f"{code.name}: {detail}" if detail else code.name)
        self.code = code
        self.detail = detail

    @staticmethod
    def of(status: pb.Status) -> RpcError:
        return RpcError(_CODES.get(status.code, StatusCode.UNKNOWN), status.message)

    @property
    def retryable(self) -> bool:
        return self.code in _PASSING


class Unusable(Exception):
    """One action or its result cannot cross the wire, though the server is well."""


def raise_for(status: pb.Status) -> None:
    if status.code:
        raise RpcError.of(status)
