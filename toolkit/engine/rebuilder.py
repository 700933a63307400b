"""Decide whether an action must run, and bring its outputs up to date."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import count

from toolkit.engine import outputs as output_files
from toolkit.engine.action import Action, Result
from toolkit.engine.action_logs import ActionLogs
from toolkit.engine.build_log import BuildLog, Record
from toolkit.engine.digests import FOLDER, LINK, DigestCache, Manifest, digest_bytes, file_contains, stream_file
from toolkit.engine.executor import Attempt, Job, LocalExecutor
from toolkit.engine.inputs import snapshot
from toolkit.engine.key import ActionKey
from toolkit.engine.options import RunOptions
from toolkit.engine.output_folder import InTheWay
from toolkit.engine.remote.protocol import WORKERS, Remote, RunLocally
from toolkit.engine.signatures import UNSETTLED, signature
from toolkit.engine.store import LostBlob, Store
from toolkit.engine.trees import lineage
from toolkit.errors import TkError
from toolkit.logs import log
from toolkit.machine_errors import describe_error
from toolkit.secret_values import mask_file, secrets_in

Execute = Callable[[Job, int], Attempt]


class Rebuilder:
    """`check` is quick and runs on the scheduler's thread; `ask_remote` and `run` are slow and run on any."""

    def __init__(
        self, options: RunOptions, digests: DigestCache, build_log: BuildLog, store: Store, executor: LocalExecutor
    ) -> None:
        self._options = options
        self._digests = digests
        self._build_log = build_log
        self._store = store
        self._executor = executor
        self._logs = ActionLogs(options.state_dir)
        self._remote: Remote | None = None
        self.followed_links: dict[str, dict[str, str]] = {}
        """For each action, where the links among its inputs led."""

    def check(self, action: Action, done: Mapping[str, Result]) -> Result | Job:
        """The result, if no work is needed; `done` holds that of each action that this one needs."""
        try:
            return self._check(action, done)
        except (TkError, OSError) as error:
            return self._failure(action, (), error)

    def connect(self) -> None:
        """Call it before `ask_remote`, on the scheduler's thread. A build that never does so never imports grpc."""
        if self._remote is None and self._options.remote:
            from toolkit.engine.remote.client import Client

            self._remote = Client(self._options.remote, self._options, self._store)

    def ask_remote(self, job: Job) -> Result | Job:
        """The result from the shared cache or from a worker; or else the job, for `run`."""
        assert self._remote and self._options.remote
        started = time.time()
        try:
            cached = self._remote.get(job) if job.action.cacheable and not self._options.force else None
            if cached is not None and (result := self._restore_shared(job, cached)):
                return replace(result, started=started, seconds=time.time() - started)
            if self._options.dry_run or not self._options.remote.execute:
                return job
            return self.run(job, self._remote.execute)
        except RunLocally:
            return job
        except (TkError, OSError) as error:
            return self._failure(job.action, job.reasons, error)

    def run(self, job: Job, execute: Execute | None = None) -> Result:
        started = time.time()
        try:
            result = self._run(job, execute or self._executor.execute)
        except (TkError, OSError, LostBlob) as error:
            result = self._failure(job.action, job.reasons, error)
        return replace(result, started=started, seconds=time.time() - started)

    def skip(self, action: Action, why: str, reasons: tuple[str, ...] = ()) -> Result:
        self._discard(action)
        return Result(action=action, status="skipped", error=why, reasons=reasons)

    def cancel(self) -> None:
        self._executor.processes.cancel()
        if self._remote:
            self._remote.cancel()

    def close(self) -> None:
        if self._remote:
            self._remote.close()

    def _check(self, action: Action, done: Mapping[str, Result]) -> Result | Job:
        built = _outputs_of_needs(action, done)
        sources, followed = snapshot(self._digests, action.inputs)
        if followed:
            self.followed_links[action.name] = followed
        if built:  # A leftover of an in-place build yields to the real thing.
            sources = {path: entry for path, entry in sources.items() if path not in built}
        key = ActionKey.of(action, {**sources, **built} if built else sources, self._options.root)
        if self._options.remote and (workers := self._options.remote.workers_of(action, self._options.root)):
            key.toolchain[WORKERS] = workers
        digest, last = key.digest(), self._build_log.get(action.name)
        digests = (digest, self._local_digest(digest))
        reusable = action.cacheable and not self._options.force
        if last is None:
            reasons: tuple[str, ...] = ("first run",)
        elif last.digest not in digests:
            reasons = key.differences(last.key) or ("its last result cannot be used again",)
        elif not reusable:
            reasons = ("--force was given" if action.cacheable else "it is never cached",)
        elif last.dest != action.dest or not output_files.is_intact(action.dest, last.signatures):
            reasons = ("its outputs were changed or removed",)
        elif not (action.dest or self._store.contains(last.outputs)):
            reasons = ("its outputs have left the cache",)
        elif result := self._hit(Result(action=action, status="cached", source="up-to-date", outputs=last.outputs)):
            return result
        else:
            reasons = ("its last result no longer counts as a pass",)

        if action.dest:
            self._options.outputs.check(action.dest)
        job = Job(action, sources, built, key, digest, reasons)
        for name in digests[: 1 + key.names_root()] if reusable else ():
            cached = self._store.get(name)
            if cached is not None and (result := self._restore(replace(job, digest=name), cached, "local-cache")):
                return result
        if not self._options.dry_run:
            for name, _ in action.needs:
                self._reimport_outputs(done[name])
        return job

    def _hit(self, result: Result) -> Result | None:
        """A cached result as the action's `inspect` sees it; None if that turns it down."""
        if result.action.inspect and not self._options.dry_run:
            result = result.action.inspect(result)
        return result if result.ok and result.cacheable else None

    def _restore(self, job: Job, outputs: Manifest, source: str) -> Result | None:
        """Install outputs that the store should hold; None if it has lost some."""
        try:
            if (self._options.dry_run or job.action.dest is None) and not self._store.contains(outputs):
                return None
            if not self._options.dry_run:
                self._record(job, job.key, job.digest, outputs, self._install(job.action, outputs))
        except LostBlob as lost:
            log.debug("the cache has lost a blob", action=job.action.name, blob=str(lost))
            return None
        return self._hit(
            Result(action=job.action, status="cached", source=source, reasons=job.reasons, outputs=outputs)
        )

    def _restore_shared(self, job: Job, outputs: Manifest) -> Result | None:
        if self._options.dry_run:
            return Result(
                action=job.action, status="cached", source="remote-cache", reasons=job.reasons, outputs=outputs
            )
        self._store.put(job.digest, outputs)
        return self._restore(job, outputs, "remote-cache")

    def _reimport_outputs(self, need: Result) -> None:
        """An up-to-date output may since have left the cache; take it back from where it is installed."""
        dest = need.action.dest
        if need.source != "up-to-date" or dest is None:
            return
        for path, entry in need.outputs.items():
            if entry[0] not in (LINK, FOLDER) and not self._store.contains({path: entry}):
                temp = self._store.temp_path()
                stream_file(f"{dest}/{path}", temp)
                if path in need.action.relocate:
                    output_files.substitute(temp, output_files.quoted_dest(dest), output_files.DEST_MARK)
                self._store.adopt(temp, *stream_file(temp))

    def _run(self, job: Job, execute: Execute) -> Result:
        action = job.action
        log_file = self._logs.add(action)
        with open(log_file, "ab", buffering=0) as stream:
            stream.truncate(0)
            for attempts in count(1):
                self._discard(action)
                try:
                    attempt = execute(job, stream.fileno())
                finally:  # A script that fails often prints its environment, and CI publishes the log.
                    mask_file(log_file, secrets_in({**action.env, **action.unkeyed_env}))
                signatures = self._install(action, attempt.outputs) if attempt.outputs or not attempt.error else {}
                result = _inspected(job, attempt, attempts, log_file)
                if result.ok or attempts > action.retries:
                    break
                stream.write(os.fsencode(f"\n[tk] {result.error}; attempt {attempts + 1} follows\n"))
        if not result.ok:
            self._invalidate(job)
            if not attempt.error and action.outputs:
                self._discard(action)
            return result

        key, digest = job.key, job.digest
        if attempt.sources != job.sources:
            log.warning(f"the inputs of {action.name} changed during the build; build again to be sure")
            key = key._replace(inputs={**attempt.sources, **job.built})
            digest = key.digest()
        if key.names_root() and self._holds_root(action, attempt.outputs):
            digest = self._local_digest(digest)
        # A flaky pass is no promise about the next run.
        if action.cacheable and result.cacheable and result.attempts == 1 and self._ran_on_its_inputs(job):
            self._store.put(digest, attempt.outputs)
            if self._remote and digest == job.digest:
                self._remote.put(job, attempt)
        else:
            digest = ""
        self._record(job, key, digest, attempt.outputs, signatures)
        return result

    def _local_digest(self, digest: str) -> str:
        """The key of a result that is good for this checkout alone."""
        return digest_bytes(os.fsencode(digest + self._options.root))

    def _holds_root(self, action: Action, outputs: Manifest) -> bool:
        reports = set(action.reports)
        blobs = (entry[1] for path, entry in outputs.items() if entry[2] and reports.isdisjoint(lineage(path)))
        return any(file_contains(self._store.blob_path(blob), os.fsencode(self._options.root)) for blob in blobs)

    def _ran_on_its_inputs(self, job: Job) -> bool:
        """A sandbox holds copies; in the checkout, an input may have been edited under the command."""
        if job.action.sandboxed:
            return True
        root, before = self._options.root, self._digests.signatures
        touched = {path for path in job.action.inputs if signature(os.path.join(root, path)) != before[path]}
        # Even an edit that was undone may have been read. But some builds copy one of their sources over another.
        originals = {entry for path, entry in job.sources.items() if path not in touched}
        for path in sorted(touched):
            entry, absolute = job.sources.get(path), os.path.join(root, path)
            may_be_same = entry and (before[path] == UNSETTLED or entry in originals) and os.path.isfile(absolute)
            if not (entry and may_be_same and stream_file(absolute) == entry[1:]):
                log.warning(f"{path} changed while {job.action.name} ran; build again to be sure")
                return False
        return True

    def _invalidate(self, job: Job) -> None:
        """What has just failed under `--force` must not come back as a cached pass."""
        digests = (job.digest, self._local_digest(job.digest))
        for digest in digests:
            self._store.delete(digest)
        if self._remote:
            self._remote.delete(job)
        if (last := self._build_log.get(job.action.name)) and last.digest in digests:
            self._build_log.set(job.action.name, last._replace(digest=""))

    def _install(self, action: Action, outputs: Manifest) -> dict[str, int]:
        return output_files.install(action, outputs, self._store, self._options.outputs)

    def _record(self, job: Job, key: ActionKey, digest: str, outputs: Manifest, signatures: dict[str, int]) -> None:
        self._build_log.set(
            job.action.name, Record(digest, outputs, job.action.dest, signatures, key.pack(), job.reasons)
        )

    def _discard(self, action: Action) -> None:
        """Outputs that are known to be out of date do not stay to be shipped."""
        if action.dest and not self._options.dry_run and os.path.lexists(action.dest):
            self._options.outputs.remove(action.dest)

    def _failure(self, action: Action, reasons: tuple[str, ...], error: Exception) -> Result:
        message = str(error)
        if isinstance(error, LostBlob):
            message = "an input was lost from the cache during the build; build again"
        elif isinstance(error, OSError):
            message = describe_error(error)
        try:
            if not isinstance(error, InTheWay):  # A refusal changes nothing.
                self._discard(action)
        except (OSError, TkError) as stuck:
            message += f"; and the old outputs in {action.dest} cannot be removed: {stuck}"
        return Result(action=action, status="failed", reasons=reasons, error=message)


def _inspected(job: Job, attempt: Attempt, attempts: int, log_file: str) -> Result:
    """A command that exited 0 may still have failed, as its `inspect` sees it."""
    result = Result(
        action=job.action,
        status="failed" if attempt.error else "built",
        source=attempt.source,
        reasons=job.reasons,
        error=attempt.error,
        exit_code=attempt.exit_code,
        attempts=attempts,
        log=log_file,
        kept_sandbox=attempt.kept_sandbox,
        outputs=attempt.outputs,
    )
    return job.action.inspect(result) if job.action.inspect else result


def _outputs_of_needs(action: Action, done: Mapping[str, Result]) -> Manifest:
    built: Manifest = {}
    for name, folder in action.needs:
        for path, entry in done[name].outputs.items():
            place = f"{folder}/{path}" if folder else path
            if built.setdefault(place, entry) != entry:
                raise TkError(f"two of its dependencies write {place}; rename one of those outputs")
    return built
