"""Decide whether an action must run, and bring its outputs up to date."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

from toolkit.engine import outputs as output_files
from toolkit.engine.action import Action, Result
from toolkit.engine.action_logs import ActionLogs
from toolkit.engine.build_log import BuildLog, LastBuild
from toolkit.engine.digests import FOLDER, LINK, Manifest, file_contains, stream_file
from toolkit.engine.executor import Attempt, Job, LocalExecutor
from toolkit.engine.inputs import DigestCache, snapshot
from toolkit.engine.key import ActionKey
from toolkit.engine.observe.observer import Observer
from toolkit.engine.observe.record import Record
from toolkit.engine.observe.scope import Scope
from toolkit.engine.observe.shelf import Hit, Shelf
from toolkit.engine.options import RunOptions
from toolkit.engine.output_folder import InTheWay
from toolkit.engine.remote.settings import WORKERS, RunLocally
from toolkit.engine.signatures import UNSETTLED, signature
from toolkit.engine.store import LostBlob, Store
from toolkit.engine.trees import lineage
from toolkit.errors import TkError
from toolkit.logs import log
from toolkit.machine_errors import describe_error
from toolkit.secret_values import mask_file, secrets_in

if TYPE_CHECKING:
    from toolkit.engine.remote.client import Client

Execute = Callable[[Job, int], Attempt]
_ALL_READS = Scope()


class Rebuilder:
    """`check` is quick and runs on the scheduler's thread; `ask_remote` and `run` are slow and run on any."""

    def __init__(
        self,
        options: RunOptions,
        digests: DigestCache,
        build_log: BuildLog,
        store: Store,
        executor: LocalExecutor,
        observer: Observer,
    ) -> None:
        self._options = options
        self._digests = digests
        self._build_log = build_log
        self._store = store
        self._executor = executor
        self._observer = observer
        self._shelf = Shelf(store, observer, root=options.root, state_dir=lambda: None)
        self._said: set[str] = set()
        self._logs = ActionLogs(options.state_dir)
        self._remote: Client | None = None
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
            for hit in self._shared_hits(job) if job.action.cacheable and not self._options.force else ():
                if result := self._restore_shared(job, hit):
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
        return replace(result, started=started, seconds=result.seconds or time.time() - started)

    def skip(self, action: Action, why: str, reasons: tuple[str, ...] = ()) -> Result:
        self._discard(action)
        return Result(action=action, status="skipped", error=why, reasons=reasons)

    def cancel(self) -> None:
        self._executor.processes.cancel()
        if self._remote:
            self._remote.cancel()

    def close(self) -> None:
        self._shelf.close()
        if self._remote:
            self._remote.close()

    def _check(self, action: Action, done: Mapping[str, Result]) -> Result | Job:
        built = _outputs_of_needs(action, done)
        sources, followed = snapshot(self._digests, action.inputs)
        if followed:
            self.followed_links[action.name] = followed
        if built:  # A dependency's output replaces an old copy of it in the checkout.
            sources = {path: entry for path, entry in sources.items() if path not in built}
        key = ActionKey.of(action, {**sources, **built} if built else sources, self._options.root)
        if self._options.remote and (workers := self._options.remote.workers_of(action, self._options.root)):
            key.toolchain[WORKERS] = workers
        digest, last = key.digest(), self._build_log.get(action.name)
        scope = _scope_of(action, key, self._options.root)
        reusable = action.cacheable and not self._options.force
        if last is None or not last.observed:
            reasons: tuple[str, ...] = ("first run",)
        elif last.digest != digest and last.digest != self._shelf.local_digest(digest):
            reasons = key.differences(last.key) or ("its last result cannot be used again",)
        elif not reusable:
            reasons = ("--force was given" if action.cacheable else "it is never cached",)
        elif changes := self._changes_since(last, scope):
            reasons = changes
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
        job = Job(action, sources, built, key, digest, reasons, scope)
        for hit in self._shelf.find(job, scope) if reusable else ():
            if result := self._restore(job, hit, "local-cache"):
                return result
        if not self._options.dry_run:
            for name, _ in action.needs:
                self._reimport_outputs(done[name])
        return job

    def _changes_since(self, last: LastBuild, scope: Scope) -> tuple[str, ...]:
        """Among what the last build read beside its declared inputs."""
        record = self._shelf.load(last.observed)
        return self._observer.differences(record, scope) if record else ("the record of what it read is lost",)

    def _shared_hits(self, job: Job) -> Iterator[Hit]:
        assert self._remote and self._options.remote
        if WORKERS not in job.key.toolchain:
            yield from self._shelf.find_shared(job, job.scope, self._remote)
        # The server files a worker's result under the declared key. It read nothing from this machine.
        trusted = self._options.remote.trusts_workers(job.action, self._options.root)
        if trusted and (outputs := self._remote.get(job)) is not None:
            yield Hit(outputs, Record(), job.digest)

    def _hit(self, result: Result) -> Result | None:
        """A cached result as the action's `inspect` sees it; None if that turns it down."""
        if result.action.inspect and not self._options.dry_run:
            result = result.action.inspect(result)
        return result if result.ok and result.cacheable else None

    def _restore(self, job: Job, hit: Hit, source: str) -> Result | None:
        """Install outputs that the store should hold; None if it has lost some."""
        outputs = hit.outputs
        try:
            if (self._options.dry_run or job.action.dest is None) and not self._store.contains(outputs):
                return None
            if not self._options.dry_run:
                self._note_build(job, hit, self._install(job.action, outputs))
        except LostBlob as lost:
            log.debug("the cache has lost a blob", action=job.action.name, blob=str(lost))
            return None
        return self._hit(
            Result(action=job.action, status="cached", source=source, reasons=job.reasons, outputs=outputs)
        )

    def _restore_shared(self, job: Job, hit: Hit) -> Result | None:
        if self._options.dry_run:
            return Result(
                action=job.action, status="cached", source="remote-cache", reasons=job.reasons, outputs=hit.outputs
            )
        self._shelf.put(job, hit.record, hit.outputs)
        return self._restore(job, hit, "remote-cache")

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
        with open(log_file, "a+b", buffering=0) as stream:
            stream.truncate(0)
            for attempts in count(1):
                self._discard(action)
                try:
                    attempt = execute(job, stream.fileno())
                finally:  # A script that fails often prints its environment, and CI publishes the log.
                    mask_file(log_file, secrets_in(action.env, action.unkeyed_env))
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

        return self._keep(job, attempt, result, signatures)

    def _keep(self, job: Job, attempt: Attempt, result: Result, signatures: dict[str, int]) -> Result:
        """Cache a pass, unless the next run might give another result."""
        action, record, digest = job.action, attempt.record, ""
        remote = self._remote if attempt.source == "local" else None
        if attempt.sources != job.sources:
            log.warning(f"the inputs of {action.name} changed during the build; build again to be sure")
            key = job.key._replace(inputs={**attempt.sources, **job.built})
            job, remote = replace(job, key=key, digest=key.digest()), None
        if action.cacheable and result.cacheable and result.attempts == 1 and self._ran_on_its_inputs(job):
            blind = record.blind and f"tk cannot see all that it read: {record.blind}"
            if doubt := record.unstable or (job.scope.strict and blind):
                result = replace(result, notes=(*result.notes, f"{action.name} is not cached: {doubt}"))
            else:
                local = result.holds_root or self._holds_root(job, attempt.outputs)
                digest = self._shelf.put(job, record, attempt.outputs, remote, local=local)
                self._explain(job, record, blind)
                if self._remote and attempt.source != "local":
                    self._remote.put(job, attempt)  # This clears the mark that an earlier failure may have left.
        self._note_build(job, Hit(attempt.outputs, record if digest else Record(), digest), signatures)
        return result

    def _explain(self, job: Job, record: Record, blind: str) -> None:
        name = job.action.name
        if blind and blind not in self._said:
            self._said.add(blind)
            log.warning(f"{name} is cached by its declared inputs, since {blind}")
        if self._remote and record.private.answers:
            path = self._observer.paths(Record(private=record.private), job.scope)[0]
            log.info(f"{name} is not shared, since it used {path}, which may be private")

    def _holds_root(self, job: Job, outputs: Manifest) -> bool:
        if not job.scope.checkout:
            return False
        reports = set(job.action.reports)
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
        self._shelf.forget(job, job.scope, self._remote)
        digests = (job.digest, self._shelf.local_digest(job.digest))
        if (last := self._build_log.get(job.action.name)) and last.digest in digests:
            self._build_log.set(job.action.name, last._replace(digest=""))

    def _install(self, action: Action, outputs: Manifest) -> dict[str, int]:
        return output_files.install(action, outputs, self._store, self._options.outputs)

    def _note_build(self, job: Job, hit: Hit, signatures: dict[str, int]) -> None:
        observed = self._shelf.keep(hit.record)
        last = LastBuild(hit.digest, hit.outputs, job.action.dest, signatures, job.key.pack(), job.reasons, observed)
        self._build_log.set(job.action.name, last)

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


def _scope_of(action: Action, key: ActionKey, root: str) -> Scope:
    """For a sandboxed command that is not given the checkout's path, the checkout is a folder like any other."""
    given, in_checkout = action.scope or _ALL_READS, not action.sandboxed or action.local or key.names_root()
    return replace(
        given,
        checkout=root if in_checkout else "",
        env={**action.env, **action.unkeyed_env},
        declared={*action.inputs, *given.declared} if in_checkout else given.declared,
        strict=given.strict or not (action.sandboxed and action.outputs),
    )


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
