"""Run one action on the server's workers."""

from __future__ import annotations

import os
import shutil
from functools import partial

from grpc import StatusCode

from toolkit.engine.executor import Attempt, Job, describe_exit
from toolkit.engine.outputs import accept
from toolkit.engine.remote import reapi_pb2 as pb
from toolkit.engine.remote.blobs import Blobs, Digest
from toolkit.engine.remote.cas import Cas
from toolkit.engine.remote.connection import Connection
from toolkit.engine.remote.errors import RpcError, Unusable
from toolkit.engine.remote.metadata import calls_for
from toolkit.engine.remote.operations import Operations
from toolkit.engine.remote.request import EncodedJob
from toolkit.engine.remote.results import decode_result, file_digests
from toolkit.engine.store import Store
from toolkit.errors import TkError

_TIMED_OUT = StatusCode.DEADLINE_EXCEEDED.value[0]


class Workers:
    """A command that fails is an Attempt with an error; a server that fails raises RpcError or Unusable."""

    def __init__(self, scheduler: Connection, cas: Cas, store: Store, root: str) -> None:
        self._connection = scheduler
        self._cas = cas
        self._store = store
        self._root = root
        self.operations = Operations(scheduler)

    def run(self, request: EncodedJob, log: int, *, cacheable: bool, skip_cache: bool) -> Attempt:
        if not self._connection.capabilities().execution_capabilities.exec_enabled:
            advice = "leave out --remote-exec, or name the scheduler in [tk.remote] execution_url"
            raise RpcError(StatusCode.UNIMPLEMENTED, "this server is only a cache", advice=advice)
        job = request.job
        digest, blobs = request.action(timeout=job.action.timeout, cacheable=cacheable)
        with calls_for(job.action, digest):
            response = self._execute(digest, {**self._input_files(job), **request.for_workers, **blobs}, skip_cache)
            self._copy_log(response, log)
            return self._attempt(job, response)

    def _attempt(self, job: Job, response: pb.ExecuteResponse) -> Attempt:
        action, status = job.action, None
        if response.status.code == _TIMED_OUT:
            error = describe_exit(None, action.timeout) if action.timeout else "timed out at the server's own limit"
        elif response.HasField("result"):
            status = response.result.exit_code
            error = f"exit status {status}" if status else ""
        else:
            raise Unusable("the server answered with no result")
        outcome = partial(Attempt, job.sources, exit_code=status, source="remote")
        if error and not action.reports:
            return outcome(error=error)
        try:
            outputs = accept(action, decode_result(action, response.result, self._cas.read), failed=bool(error))
        except TkError as problem:
            return outcome(error=error or str(problem))
        self._cas.download(file_digests(outputs).values())
        return outcome(outputs=outputs, error=error)

    def _input_files(self, job: Job) -> Blobs:
        files: Blobs = {digest: f"{self._root}/{path}" for path, digest in file_digests(job.sources).items()}
        return files | {digest: self._store.blob_path(digest.hash) for digest in file_digests(job.built).values()}

    def _execute(self, action: Digest, inputs: Blobs, skip_cache: bool) -> pb.ExecuteResponse:
        """A worker may die, or an input be evicted before it is fetched; so each try uploads what is missing."""
        backoff = self._connection.backoff()
        while True:
            self._cas.upload(inputs)
            response = self.operations.execute(action, skip_cache=skip_cache)
            if response.status.code in (0, _TIMED_OUT):
                return response
            error = RpcError.of(response.status)
            backoff.retry(error, anyway=error.code == StatusCode.FAILED_PRECONDITION)

    def _copy_log(self, response: pb.ExecuteResponse, log: int) -> None:
        result = response.result
        with open(log, "ab", closefd=False) as stream:
            for inline, digest in (
                (result.stdout_raw, result.stdout_digest),
                (result.stderr_raw, result.stderr_digest),
            ):
                if inline or not digest.size_bytes:
                    stream.write(inline)
                    continue
                try:
                    with open(self._cas.fetch(Digest.read(digest)), "rb") as text:
                        shutil.copyfileobj(text, stream)
                except Unusable as problem:
                    stream.write(os.fsencode(f"[tk] no log: {self._connection.describe(problem)}\n"))
            if response.message:
                stream.write(os.fsencode(f"[server] {self._connection.redact(response.message)}\n"))
