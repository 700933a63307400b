"""One run's use of a server: what is shared, what goes to a worker, and what happens if that fails."""

from __future__ import annotations

import threading

from toolkit.engine.digests import Manifest
from toolkit.engine.executor import Attempt, Job
from toolkit.engine.journal import Journal
from toolkit.engine.options import RunOptions
from toolkit.engine.remote.cache import SharedCache
from toolkit.engine.remote.cas import Cas
from toolkit.engine.remote.connection import Connection
from toolkit.engine.remote.errors import RpcError, Unusable
from toolkit.engine.remote.operations import NoWorker
from toolkit.engine.remote.request import EncodedJob
from toolkit.engine.remote.settings import WORKERS, RemoteSettings, RunLocally, why_local
from toolkit.engine.remote.workers import Workers
from toolkit.engine.store import Store
from toolkit.logs import log


class Client:
    """Use it from any thread. The methods of the cache never fail: they warn."""

    def __init__(self, settings: RemoteSettings, options: RunOptions, store: Store) -> None:
        self._settings = settings
        self._options = options
        self._connection = Connection(settings, settings.url)
        separate = settings.execute and settings.execution_url not in ("", settings.url)
        self._scheduler = Connection(settings, settings.execution_url) if separate else self._connection
        cas = Cas(self._connection, store)
        self._cache = SharedCache(self._connection, cas, store)
        self._workers = Workers(self._scheduler, cas, store, options.root)
        # The protocol cannot delete an entry, so note those that `--force` has shown to be wrong.
        self._invalidated = Journal(options.state_dir, "invalidated")
        self._tried: set[str] = set()
        self._given_up: dict[str | None, RpcError] = {}
        """By the platform that has no workers; by None if the server is down."""
        self._said: set[str] = set()
        self._lock = threading.Lock()

    def get(self, job: Job, *, download: bool = False) -> Manifest | None:
        """The outputs that the cache has for `job`. They are then in the store; in a dry run, only with `download`."""
        request = None if self._invalidated.entries.get(job.digest) else self._shareable(job)
        return self._cache.get(request, download=download or not self._options.dry_run) if request else None

    def put(self, job: Job, attempt: Attempt, *then: tuple[Job, Manifest]) -> None:
        """Share a pass, in the background; `then` are entries that lead to it."""
        for each in (job, *(other for other, _ in then)):
            self._invalidated.set(each.digest, None)
        # The server files what its workers build, and a local fallback must not pass for that.
        if attempt.source == "local" and WORKERS not in job.key.toolchain and (request := self._shareable(job)):
            self._cache.put([(request, attempt.outputs), *((self._request(other), files) for other, files in then)])

    def delete(self, job: Job) -> None:
        if self._options.force and job.action.cacheable:
            self._invalidated.set(job.digest, True)

    def execute(self, job: Job, log_file: int) -> Attempt:
        """Run it on a worker, or raise RunLocally."""
        action = job.action
        if why := why_local(action, self._options.root):
            log.info(f"{action.name} stays on this machine: {why}", action=action.name)
            raise RunLocally
        if action.unkeyed_env:
            self._say_once(f"workers are not sent the unkeyed variables: {', '.join(sorted(action.unkeyed_env))}")
        try:
            return self._run_on_worker(job, log_file)
        except (RpcError, Unusable) as problem:
            cache = "" if self._scheduler is self._connection else f", with the cache {self._connection.url},"
            failure = f"remote execution on {self._scheduler.url}{cache} failed"
            if not self._settings.fallback:
                error = f"{failure}: {self._connection.describe(problem)}; [tk.remote] fallback = true runs it here"
                return Attempt(job.sources, error=error, source="remote")
            self._cache.warn(failure, problem)
        self._say_once("what the workers cannot run is run on this machine")
        raise RunLocally

    def cancel(self) -> None:
        self._cache.stop()
        self._workers.operations.cancel_all()
        self._scheduler.close()
        self._connection.close()

    def close(self) -> None:
        try:
            self._invalidated.save()
            self._cache.finish_uploads()
        finally:
            self.cancel()

    def _run_on_worker(self, job: Job, log_file: int) -> Attempt:
        platform = repr(self._settings.platform_of(job.action))
        if known := self._given_up.get(None) or self._given_up.get(platform):
            raise known
        first = job.action.name not in self._tried  # A pass on a later try is flaky.
        self._tried.add(job.action.name)
        cacheable = job.action.cacheable and first and not self._settings.read_only
        # After a plain miss, the server may join this to the same action of another build.
        skip_cache = not (cacheable and job.digest in self._cache.absent)
        try:
            return self._workers.run(self._request(job), log_file, cacheable=cacheable, skip_cache=skip_cache)
        except NoWorker as error:
            self._given_up[platform] = error
            raise
        except RpcError as error:
            if error.unreachable:
                self._give_up_if_down()
            raise

    def _give_up_if_down(self) -> None:
        """Any other error may be that of one action, so the next is still sent."""
        try:
            for connection in dict.fromkeys((self._scheduler, self._connection)):
                connection.check_reachable()
        except RpcError as error:
            self._given_up[None] = error

    def _request(self, job: Job) -> EncodedJob:
        settings, root = self._settings, self._options.root
        as_on_workers = settings.trusts_workers(job.action, root)
        return EncodedJob(job, settings.platform_of(job.action) if as_on_workers else None)

    def _shareable(self, job: Job) -> EncodedJob | None:
        try:
            return self._request(job)
        except Unusable as problem:
            self._cache.warn(f"{job.action.name} cannot use the remote cache", problem)
            return None

    def _say_once(self, message: str) -> None:
        with self._lock:
            if message not in self._said:
                self._said.add(message)
                log.info(message)
