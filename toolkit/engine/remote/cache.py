"""The shared cache. Whatever is wrong with it costs a warning and a bounded delay, never the build."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress

from grpc import StatusCode

from toolkit.engine.digests import Manifest
from toolkit.engine.outputs import accept
from toolkit.engine.process import Cancelled
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.blobs import Digest
from toolkit.engine.remote.cas import Cas
from toolkit.engine.remote.connection import REAPI, Connection
from toolkit.engine.remote.errors import RpcError, Unusable
from toolkit.engine.remote.metadata import calls_for
from toolkit.engine.remote.request import EncodedJob
from toolkit.engine.remote.results import decode_result, encode_result, file_digests
from toolkit.engine.store import Store
from toolkit.errors import TkError
from toolkit.logs import log
from toolkit.text import plural

_SERVICE = f"{REAPI}.ActionCache"
_FOR_EVERY_ACTION = (
    StatusCode.UNAVAILABLE,
    StatusCode.DEADLINE_EXCEEDED,
    StatusCode.UNAUTHENTICATED,
    StatusCode.PERMISSION_DENIED,
    StatusCode.UNIMPLEMENTED,
)
_MOST_ERRORS_IN_A_ROW = 5
"""Of those that may be about one action, but cost the time of their retries."""


class LatencyBudget:
    """Runs out on a server that answers in time, but so slowly that thousands of calls would add up."""

    def __init__(self, timeout: float) -> None:
        self._slow = timeout / 10
        self._budget = 2 * timeout
        self._spent = self._counted_until = 0.0
        self._lock = threading.Lock()

    def waited_since(self, started: float) -> None:
        with self._lock:
            now = time.monotonic()
            if now - started > self._slow:
                self._spent += now - max(started, self._counted_until)  # Waits that overlap count once.
                self._counted_until = now
            if self._spent > self._budget:
                raise RpcError(StatusCode.DEADLINE_EXCEEDED, f"slow answers have cost {self._spent:.0f} s")


class SharedCache:
    def __init__(self, connection: Connection, cas: Cas, store: Store) -> None:
        self._connection = connection
        self._settings = connection.settings
        self._cas = cas
        self._store = store
        self._reading = True
        self._writing = not self._settings.read_only
        self._budget = LatencyBudget(self._settings.timeout)
        self._errors_in_a_row = {True: 0, False: 0}
        """Of reading, and of writing."""
        self._warnings: Counter[type] = Counter()
        self._lock = threading.Lock()
        self._uploader = ThreadPoolExecutor(self._settings.jobs)
        self._uploads: list[Future[bool]] = []
        self.absent: set[str] = set()
        """The keys of jobs for which the server has no entry at all, not even a bad one."""

    def get(self, request: EncodedJob, *, download: bool) -> Manifest | None:
        action = request.job.action
        if not (self._reading and self._is_usable()):
            return None
        with self._calls(request, f"the remote cache's result for {action.name} is not used", reading=True):
            result = self._look_up(request)
            if result is not None and not result.exit_code:  # Some servers keep failures.
                outputs = accept(action, decode_result(action, result, self._cas.read))
                if download:
                    self._cas.download(file_digests(outputs).values())
                return outputs
        return None

    def put(self, entries: Sequence[tuple[EncodedJob, Manifest]]) -> None:
        """In order, and up to the first that fails."""
        if self._writing:
            self._uploads.append(self._uploader.submit(lambda: all(self._upload(*entry) for entry in entries)))

    def finish_uploads(self) -> None:
        if waiting := wait(self._uploads, timeout=1).not_done:
            log.info(f"waiting for {plural(len(waiting), 'upload')} to {self._settings.url}")
        for upload in self._uploads:
            with suppress(Cancelled):
                upload.result()
        self._uploader.shutdown()
        if (more := self._warnings[Unusable] - 1) > 0:
            log.info(f"{plural(more, 'more transfer')} failed too; -v shows why")

    def stop(self) -> None:
        self._reading = self._writing = False

    def warn(self, consequence: str, problem: Exception) -> None:
        """Once about the server and once about single results, so that neither hides the other."""
        kind = RpcError if isinstance(problem, RpcError) else Unusable
        with self._lock:
            self._warnings[kind] += 1
            first = self._warnings[kind] == 1
        (log.warning if first else log.debug)(f"{consequence}: {self._connection.describe(problem)}")

    def _is_usable(self) -> bool:
        try:
            self._connection.capabilities()
        except RpcError as error:
            self._give_up(error, also_reading=True)
            return False
        return True

    def _look_up(self, request: EncodedJob) -> pb.ActionResult | None:
        started = time.monotonic()
        # A timeout cannot change a pass, so we leave it out; but a worker's result is filed with it.
        for timeout in dict.fromkeys((None, request.job.action.timeout)):
            digest, _ = request.action(timeout=timeout)
            question = pb.GetActionResultRequest(instance_name=self._settings.instance, action_digest=digest.message())
            try:
                return self._connection.call(f"{_SERVICE}/GetActionResult", question, pb.ActionResult)
            except RpcError as error:
                if error.code != StatusCode.NOT_FOUND:
                    raise
        self.absent.add(request.job.digest)
        self._budget.waited_since(started)
        return None

    def _upload(self, request: EncodedJob, outputs: Manifest) -> bool:
        if not (self._writing and self._is_usable()):
            return False
        with self._calls(request, f"{request.job.action.name} is not added to the remote cache", reading=False):
            digest, blobs = request.action()
            result, trees = encode_result(request.job.action, outputs)
            files: dict[Digest, str] = {d: self._store.blob_path(d.hash) for d in file_digests(outputs).values()}
            self._cas.upload({**files, **trees, **blobs})
            started = time.monotonic()
            update = pb.UpdateActionResultRequest(
                instance_name=self._settings.instance, action_digest=digest.message(), action_result=result
            )
            self._connection.call(f"{_SERVICE}/UpdateActionResult", update, pb.ActionResult)
            self._budget.waited_since(started)
            return True
        return False

    @contextmanager
    def _calls(self, request: EncodedJob, consequence: str, *, reading: bool) -> Iterator[None]:
        """The calls for one action. An error ends the block with a warning."""
        try:
            with calls_for(request.job.action, request.action()[0]):
                yield
            self._errors_in_a_row[reading] = 0
        except (Unusable, TkError) as problem:
            self.warn(consequence, problem)
        except RpcError as error:
            with self._lock:
                self._errors_in_a_row[reading] += error.retryable
                too_many = self._errors_in_a_row[reading] >= _MOST_ERRORS_IN_A_ROW
            if too_many or error.code in _FOR_EVERY_ACTION:
                # One that is full, or that will not let us write, can still be read.
                self._give_up(error, also_reading=reading or error.code == StatusCode.DEADLINE_EXCEEDED)
            else:
                self.warn(consequence, Unusable(str(error)))

    def _give_up(self, error: RpcError, *, also_reading: bool) -> None:
        self._reading &= not also_reading
        self._writing = False
        outcome = "adding nothing more to" if self._reading else "going on without"
        self.warn(f"{outcome} the remote cache {self._settings.url}", error)
