"""Start an execution on the server, and follow it to its end."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass

from grpc import StatusCode

from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.backoff import Backoff
from toolkit.engine.remote.blobs import Digest
from toolkit.engine.remote.connection import REAPI, Connection
from toolkit.engine.remote.errors import RpcError, raise_for
from toolkit.logs import log

_SERVICE = f"{REAPI}.Execution"
_CANCEL = "/google.longrunning.Operations/CancelOperation"
_STEADY_SECONDS = 5
"""A stream that lasted this long was not refused but cut, for example by a proxy's idle limit."""


class NoWorker(RpcError):
    """The action waited for too long in the server's queue, or for a place in it."""


@dataclass(eq=False)
class _Operation:
    request: pb.ExecuteRequest
    name: str = ""
    queued_since: float | None = None
    refused_since: float | None = None
    has_run: bool = False


class Operations:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._settings = connection.settings
        self._running: set[_Operation] = set()
        self._first_refusal = threading.Lock()

    def execute(self, action: Digest, *, skip_cache: bool) -> pb.ExecuteResponse:
        request = pb.ExecuteRequest(
            instance_name=self._settings.instance, action_digest=action.message(), skip_cache_lookup=skip_cache
        )
        operation = _Operation(request)
        self._running.add(operation)
        try:
            while (response := self._follow_or_retry(operation)) is None:
                pass
            return response
        except RpcError:
            self._cancel([operation])
            raise
        finally:
            self._running.discard(operation)

    def cancel_all(self) -> None:
        self._cancel(list(self._running.copy()))

    def _cancel(self, operations: list[_Operation]) -> None:
        self._connection.notify(_CANCEL, [pb.OperationRequest(name=each.name) for each in operations if each.name])

    def _follow_or_retry(self, operation: _Operation) -> pb.ExecuteResponse | None:
        backoff = self._connection.backoff()
        while True:
            try:
                return self._follow(operation)
            except RpcError as error:
                if error.busy:
                    self._wait_for_room(operation, error, backoff)
                else:
                    backoff.retry(error)

    def _wait_for_room(self, operation: _Operation, error: RpcError, backoff: Backoff) -> None:
        if error.unreachable:  # A server that is down and one that has no free worker give the same code.
            self._connection.check_reachable()
        limit, now = self._settings.queue_timeout, time.monotonic()
        operation.refused_since = operation.refused_since or now
        if (left := operation.refused_since + limit - now) <= 0:
            advice = f"it had no room for {limit:g} s; try later, or raise [tk.remote] queue_timeout"
            raise NoWorker(error.code, error.detail, advice=advice)
        if not operation.name and self._first_refusal.acquire(blocking=False):
            answer = self._connection.describe(RpcError(error.code, error.detail))
            log.info(f"{self._connection.url} is busy ({answer}); waiting for up to {limit:g} s")
        backoff.pause(error, left)

    def _follow(self, operation: _Operation) -> pb.ExecuteResponse | None:
        """The outcome; or None if the stream was cut, and should be resumed."""
        resumed, started, heard = bool(operation.name), time.monotonic(), False
        method = f"{_SERVICE}/{'WaitExecution' if resumed else 'Execute'}"
        request = pb.OperationRequest(name=operation.name) if resumed else operation.request
        try:
            for update in self._connection.receive(method, request, pb.Operation, lambda: self._check(operation)):
                if update.done:
                    operation.name = ""
                    raise_for(update.error)
                    response = update.response.value
                    # If it has run, the action itself may be what exhausts or kills a worker.
                    if not operation.has_run and (refusal := RpcError.of(response.status)).busy:
                        raise refusal
                    return response
                operation.name, heard = update.name, True
                stage = update.metadata.value.stage
                if stage == pb.ExecuteOperationMetadata.EXECUTING and operation.name:
                    operation.has_run, operation.refused_since = True, None
                queued = stage == pb.ExecuteOperationMetadata.QUEUED
                operation.queued_since = (operation.queued_since or time.monotonic()) if queued else None
            raise RpcError(StatusCode.UNAVAILABLE, "the server hung up before the action ended")
        except RpcError as error:
            if resumed and error.code in (StatusCode.NOT_FOUND, StatusCode.UNIMPLEMENTED):
                operation.name = ""  # Start again.
                raise RpcError(StatusCode.ABORTED, "the server has forgotten the action") from None
            if type(error) is RpcError and error.code == StatusCode.FAILED_PRECONDITION:
                # A missing input, which servers report either here or in the response.
                return pb.ExecuteResponse(status=pb.Status(code=error.code.value[0], message=error.detail))
            if error.retryable and heard and operation.name and time.monotonic() - started > _STEADY_SECONDS:
                return None
            raise

    def _check(self, operation: _Operation) -> None:
        """A silent stream may be a long compile, or a server that hangs."""
        limit = self._settings.queue_timeout
        if operation.queued_since and time.monotonic() - operation.queued_since > limit:
            advice = "check its platform properties, or raise [tk.remote] queue_timeout"
            raise NoWorker(StatusCode.FAILED_PRECONDITION, f"no worker took it within {limit:g} s", advice=advice)
        self._connection.check_reachable()
