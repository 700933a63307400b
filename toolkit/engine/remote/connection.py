"""Calls to one server, each of which ends in bounded time."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message
from grpc import StatusCode

from toolkit.engine.process import Cancelled
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.backoff import Backoff
from toolkit.engine.remote.credentials import auth_header, tls_credentials
from toolkit.engine.remote.errors import RpcError, retry_delay
from toolkit.engine.remote.metadata import metadata_header
from toolkit.engine.remote.settings import RemoteSettings, parse_url

T = TypeVar("T")
M = TypeVar("M", bound=Message)

REAPI = "/build.bazel.remote.execution.v2"

_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", 16 << 20),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 400),
    # A fixed window: left to size it, grpc buffers as much of a download as a fast link can deliver.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 2 << 20),
)
_PROXY_VARIABLES = ("grpc_proxy", "https_proxy", "http_proxy")
"""grpc uses the first that is set."""


def _encode(message: Message) -> bytes:
    return message.SerializeToString()


def _delay(error: grpc.RpcError) -> float | None:
    trailers: dict[str, Any] = dict(error.trailing_metadata() or ())  # type: ignore[arg-type]
    with suppress(DecodeError):
        return retry_delay(pb.Status.FromString(trailers.get("grpc-status-details-bin", b"")))
    return None


class Connection:
    """Calls raise RpcError, or Cancelled once it is closed. Only `call` retries by itself."""

    def __init__(self, settings: RemoteSettings, url: str) -> None:
        self.settings = settings
        self.url = url
        self._header = auth_header()
        endpoint = parse_url(url)
        # A proxy's own machine is not this one.
        self._proxy = None if endpoint.is_local else next(filter(os.environ.get, _PROXY_VARIABLES), None)
        options = (*_CHANNEL_OPTIONS, ("grpc.enable_http_proxy", int(not endpoint.is_local)))
        if endpoint.tls:
            self._channel = grpc.secure_channel(endpoint.grpc_target, tls_credentials(settings), options)
        else:
            self._channel = grpc.insecure_channel(endpoint.grpc_target, options)
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._capabilities: pb.ServerCapabilities | RpcError | None = None

    def capabilities(self) -> pb.ServerCapabilities:
        """Asked for once, so that all threads share one wait for a server that is down."""
        with self._lock:
            if self._capabilities is None:
                try:
                    self._capabilities = self._ask_capabilities()
                except RpcError as error:
                    self._capabilities = error
        if isinstance(self._capabilities, RpcError):
            raise self._capabilities
        functions = self._capabilities.cache_capabilities.digest_functions
        if functions and pb.ServerCapabilities.SHA256 not in functions:
            raise RpcError(StatusCode.UNIMPLEMENTED, "the server does not name blobs by SHA-256")
        return self._capabilities

    def check_reachable(self) -> None:
        """Raise RpcError if no server answers. Any answer will do, even a refusal."""
        try:
            self._ask_capabilities()
        except RpcError as error:
            if error.unreachable:
                raise

    def call(self, method: str, request: Message, answer: type[M]) -> M:
        return self.retrying(lambda: self.call_once(method, request, answer, self.settings.timeout))

    def call_once(self, method: str, request: Message, answer: type[M], timeout: float) -> M:
        with self._translated(method):
            return answer.FromString(
                self._channel.unary_unary(method, _encode, bytes)(request, timeout, self._metadata())
            )

    def receive(self, method: str, request: Message, answer: type[M], check: Callable[[], object]) -> Iterator[M]:
        """A stream of answers. `check` is called once each timeout, and raises RpcError to end the call."""
        with self._translated(method):
            call = self._channel.unary_stream(method, _encode, bytes)(request, metadata=self._metadata())
            with self._watched(call.cancel, check):
                yield from map(answer.FromString, call)

    def send(self, method: str, requests: Iterable[Message], answer: type[M], check: Callable[[], object]) -> M:
        """A stream of requests, watched as in `receive`."""
        with self._translated(method):
            call = self._channel.stream_unary(method, _encode, bytes).future(iter(requests), metadata=self._metadata())
            with self._watched(call.cancel, check):
                return answer.FromString(call.result())

    def notify(self, method: str, requests: Iterable[Message]) -> None:
        """Make calls whose answers do not matter, all within a second."""
        with suppress(RpcError, Cancelled), self._translated(method):
            stub = self._channel.unary_unary(method, _encode, bytes)
            for call in [stub.future(request, 1, self._metadata()) for request in requests]:
                call.exception()

    def backoff(self) -> Backoff:
        # A build can do without a cache, so it does not wait long for one.
        return Backoff(self._closed, self.settings.queue_timeout if self.settings.execute else self.settings.timeout)

    def retrying(self, work: Callable[[], T]) -> T:
        backoff = self.backoff()
        while True:
            try:
                return work()
            except RpcError as error:
                backoff.retry(error)

    def redact(self, text: str) -> str:
        """A server may quote the header that it refuses."""
        for _, value in self._header:
            text = text.replace(value, "***").replace(value.split()[-1], "***")
        return text

    def describe(self, problem: Exception) -> str:
        """One line that is safe to show."""
        line = "".join(c if c.isprintable() else " " for c in self.redact(str(problem))[:400]).strip()
        return f"{line}; {problem.advice}" if isinstance(problem, RpcError) and problem.advice else line

    def close(self) -> None:
        """End every call, at once."""
        self._closed.set()
        self._channel.close()

    def _ask_capabilities(self) -> pb.ServerCapabilities:
        request = pb.GetCapabilitiesRequest(instance_name=self.settings.instance)
        return self.call(f"{REAPI}.Capabilities/GetCapabilities", request, pb.ServerCapabilities)

    def _metadata(self) -> tuple[tuple[str, str | bytes], ...]:
        return (*self._header, metadata_header())

    def _advice(self, code: StatusCode, method: str) -> str:
        if code == StatusCode.UNIMPLEMENTED:
            return (
                f"{self.url} does not offer {method.rpartition('.')[2]}; [tk.remote] url must name the cache,"
                " and execution_url the scheduler if that has another address"
            )
        if code == StatusCode.UNAVAILABLE and self._proxy:
            return f"{self._proxy} is set; to reach the server without the proxy, list its host in no_proxy"
        return ""

    @contextmanager
    def _translated(self, method: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._closed.is_set():
                raise Cancelled from None
            if isinstance(error, grpc.RpcError):
                code, detail = error.code(), error.details() or ""
                raise RpcError(code, detail, advice=self._advice(code, method), retry_after=_delay(error)) from None
            if isinstance(error, DecodeError):
                raise RpcError(StatusCode.DATA_LOSS, "its answer is malformed") from None
            raise

    @contextmanager
    def _watched(self, cancel: Callable[[], object], check: Callable[[], object]) -> Iterator[None]:
        """A stream can have no deadline, as it may rightly last for hours."""
        over = threading.Event()
        errors: list[Exception] = []

        def watch() -> None:
            try:
                while not over.wait(self.settings.timeout):
                    check()
            except (RpcError, Cancelled) as error:
                errors.append(error)
                cancel()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        except (grpc.RpcError, grpc.FutureCancelledError):
            if errors:
                raise errors[0] from None
            raise
        finally:
            over.set()
            cancel()
