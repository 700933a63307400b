"""Calls to one server, each of which ends in bounded time."""

from __future__ import annotations

import random
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import grpc
from google.protobuf.message import DecodeError, Message
from grpc import StatusCode

from toolkit import __version__
from toolkit.engine.process import Cancelled
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.credentials import auth_header, tls_credentials
from toolkit.engine.remote.errors import RpcError
from toolkit.engine.remote.settings import HEADER_VARIABLE, RemoteSettings, parse_url
from toolkit.logs import log

T = TypeVar("T")
M = TypeVar("M", bound=Message)

REAPI = "/build.bazel.remote.execution.v2"

_BACKOFF_SECONDS = (0.1, 0.2, 0.4, 0.8)
_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", 16 << 20),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 400),
    # A fixed window: left to size it, grpc buffers as much of a download as a fast link can deliver.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 2 << 20),
)
_ADVICE = {
    StatusCode.UNAUTHENTICATED: f"; check {HEADER_VARIABLE}",
    StatusCode.PERMISSION_DENIED: f"; check {HEADER_VARIABLE}, or pass --remote-read-only if you may only read",
    StatusCode.DEADLINE_EXCEEDED: "; if it is only far away, raise [tk.remote] timeout",
}


def _encode(message: Message) -> bytes:
    return message.SerializeToString()


class Connection:
    """Calls raise RpcError, or Cancelled once it is closed. Only `call` retries by itself."""

    def __init__(self, settings: RemoteSettings) -> None:
        self.settings = settings
        self._header = auth_header()
        about = pb.RequestMetadata(
            tool_details=pb.RequestMetadata.ToolDetails(tool_name="tk", tool_version=__version__),
            tool_invocation_id=str(uuid.uuid4()),
        )
        self._metadata: tuple[tuple[str, str | bytes], ...] = (
            *self._header,
            (f"{REAPI[1:]}.requestmetadata-bin", about.SerializeToString()),
        )
        target, tls = parse_url(settings.url)
        if tls:
            self._channel = grpc.secure_channel(f"dns:///{target}", tls_credentials(settings), _CHANNEL_OPTIONS)
        else:
            self._channel = grpc.insecure_channel(f"dns:///{target}", _CHANNEL_OPTIONS)
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._capabilities: pb.ServerCapabilities | RpcError | None = None

    def capabilities(self) -> pb.ServerCapabilities:
        """Asked for once, so that all threads share one wait for a server that is down."""
        with self._lock:
            if self._capabilities is None:
                try:
                    self._capabilities = self.ping()
                except RpcError as fault:
                    self._capabilities = fault
        if isinstance(self._capabilities, RpcError):
            raise self._capabilities
        functions = self._capabilities.cache_capabilities.digest_functions
        if functions and pb.ServerCapabilities.SHA256 not in functions:
            raise RpcError(StatusCode.UNIMPLEMENTED, "the server does not name blobs by SHA-256")
        return self._capabilities

    def ping(self) -> pb.ServerCapabilities:
        request = pb.GetCapabilitiesRequest(instance_name=self.settings.instance)
        return self.call(f"{REAPI}.Capabilities/GetCapabilities", request, pb.ServerCapabilities)

    def call(self, method: str, request: Message, answer: type[M]) -> M:
        return self.retrying(lambda: self.call_once(method, request, answer, self.settings.timeout))

    def call_once(self, method: str, request: Message, answer: type[M], timeout: float) -> M:
        with self._translated():
            return answer.FromString(
                self._channel.unary_unary(method, _encode, bytes)(request, timeout, self._metadata)
            )

    def receive(self, method: str, request: Message, answer: type[M], check: Callable[[], object]) -> Iterator[M]:
        """A stream of answers. `check` is called once each timeout, and raises RpcError to end the call."""
        with self._translated():
            call = self._channel.unary_stream(method, _encode, bytes)(request, metadata=self._metadata)
            with self._watched(call.cancel, check):
                yield from map(answer.FromString, call)

    def send(self, method: str, requests: Iterable[Message], answer: type[M], check: Callable[[], object]) -> M:
        """A stream of requests, watched as in `receive`."""
        with self._translated():
            call = self._channel.stream_unary(method, _encode, bytes).future(iter(requests), metadata=self._metadata)
            with self._watched(call.cancel, check):
                return answer.FromString(call.result())

    def notify(self, method: str, requests: Iterable[Message]) -> None:
        """Make calls whose answers do not matter, all within a second."""
        with suppress(RpcError, Cancelled), self._translated():
            stub = self._channel.unary_unary(method, _encode, bytes)
            for call in [stub.future(request, 1, self._metadata) for request in requests]:
                call.exception()

    def tries(self) -> Iterator[None]:
        """Yields for each try that a passing fault deserves, with a longer pause each time."""
        yield
        for seconds in _BACKOFF_SECONDS:
            if self._closed.wait(seconds * random.uniform(0.75, 1.25)):
                raise Cancelled
            yield

    def retrying(self, work: Callable[[], T]) -> T:
        for _ in self.tries():
            try:
                return work()
            except RpcError as fault:
                if not fault.retryable:
                    raise
                log.debug("a call to the server failed", fault=self.describe(fault))
                last = fault
        raise last

    def redact(self, text: str) -> str:
        """A server may quote the header that it refuses."""
        for _, value in self._header:
            text = text.replace(value, "***").replace(value.split()[-1], "***")
        return text

    def describe(self, problem: Exception) -> str:
        """One line that is safe to show."""
        line = "".join(c if c.isprintable() else " " for c in self.redact(str(problem))[:400]).strip()
        return line + (_ADVICE.get(problem.code, "") if isinstance(problem, RpcError) else "")

    def close(self) -> None:
        """End every call, at once."""
        self._closed.set()
        self._channel.close()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._closed.is_set():
                raise Cancelled from None
            if isinstance(error, grpc.RpcError):
                raise RpcError(error.code(), error.details() or "") from None
            if isinstance(error, DecodeError):
                raise RpcError(StatusCode.DATA_LOSS, "its answer is malformed") from None
            raise

    @contextmanager
    def _watched(self, cancel: Callable[[], object], check: Callable[[], object]) -> Iterator[None]:
        """A stream can have no deadline, as it may rightly last for hours."""
        over = threading.Event()
        faults: list[Exception] = []

        def watch() -> None:
            try:
                while not over.wait(self.settings.timeout):
                    check()
            except (RpcError, Cancelled) as fault:
                faults.append(fault)
                cancel()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        except (grpc.RpcError, grpc.FutureCancelledError):
            if faults:
                raise faults[0] from None
            raise
        finally:
            over.set()
            cancel()
