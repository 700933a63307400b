"""Run one action on this machine."""

from __future__ import annotations

import errno
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from toolkit.engine.action import Action
from toolkit.engine.digests import Manifest, digest_bytes
from toolkit.engine.key import ActionKey
from toolkit.engine.observe.observer import Observer
from toolkit.engine.observe.record import Record
from toolkit.engine.observe.scope import Scope
from toolkit.engine.observe.watch import Watch
from toolkit.engine.outputs import collect
from toolkit.engine.process import RUN_MARK, Processes, kill_orphans
from toolkit.engine.sandbox import Sandbox, Sandboxes
from toolkit.engine.store import Store
from toolkit.errors import TkError
from toolkit.locations import BUSY_FLAG
from toolkit.machine_errors import describe_error, is_machine_error

if TYPE_CHECKING:
    from pathlib import Path


@dataclass(frozen=True, slots=True)
class Job:
    """An action whose inputs are known, and which is not up to date."""

    action: Action
    sources: Manifest
    """Inputs from the checkout."""
    built: Manifest
    """Inputs from other actions, which the store holds."""
    key: ActionKey
    digest: str
    reasons: tuple[str, ...]
    scope: Scope = field(default_factory=Scope)
    batch: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Attempt:
    """One execution. It passed if there is no `error`; its outputs are in the store."""

    sources: Manifest
    """What it really saw."""
    outputs: Manifest = field(default_factory=dict)
    error: str = ""
    exit_code: int | None = None
    kept_sandbox: str | None = None
    source: str = "local"
    record: Record = field(default_factory=Record)
    """What else it read. Only a command on this machine is observed."""


def describe_exit(status: int | None, timeout: float | None) -> str:
    if status is None:
        return f"timed out after {timeout:g} s"
    if status < 0:
        return f"killed by signal {-status} ({signal.strsignal(-status)})"
    return f"exit status {status}" if status else ""


def run_mark(root: str) -> str:
    return f"tk-{os.getuid()}-{digest_bytes(os.fsencode(root))[:10]}"


class LocalExecutor:
    """Use it only while holding the workspace's lock."""

    def __init__(self, root: str, state_dir: str, store: Store, observer: Observer, *, keep_sandbox: bool) -> None:
        self._root = root
        self._state_dir = state_dir
        self._store = store
        self._observer = observer
        self._keep_sandbox = keep_sandbox
        self._mark = run_mark(root)
        self._busy_flag = f"{state_dir}/{BUSY_FLAG}"
        self._sandboxes = Sandboxes(keep_failed=keep_sandbox)
        self._used = False
        self.processes = Processes()
        if os.path.exists(self._busy_flag):  # The last run was killed.
            self._clean_up(after_kill=True)

    def execute(self, job: Job, log: int) -> Attempt:
        if not self._used:
            os.close(os.open(self._busy_flag, os.O_WRONLY | os.O_CREAT, 0o666))
            self._used = True
        action = job.action
        sandbox, kept, status = self._sandboxes.create(action, job.key), None, None
        try:
            if action.sandboxed:
                sources = sandbox.fill(action, self._root, job.sources, job.built, self._store)
                cwd = out = sandbox.work(action)
                env = self._env(action, sandbox.env(action))
            else:
                sources, cwd, out = job.sources, os.path.join(self._root, action.cwd), sandbox.root
                own = {name: os.environ[name] for name in ("HOME", "TMPDIR") if name in os.environ}
                env = self._env(action, own) | {"TK_OUT": out}
            with self._observer.watch(job.scope, sandbox.folders[0].path) as watch:
                try:
                    status = self._start(job, cwd, out, env, log, sandbox, watch)
                    if error := describe_exit(status, action.timeout):
                        error += _full_disk(sandbox.root, self._state_dir)
                except TkError as problem:
                    error = str(problem)
                record = Record() if error or action.function or not action.cacheable else watch.finish()
            try:
                outputs = collect(action, out, self._store, failed=bool(error))
            except TkError as problem:
                error, outputs = error or str(problem), {}
            if error and self._keep_sandbox and action.sandboxed:
                kept = sandbox.keep(action, env)
            return Attempt(sources, outputs, error, status, kept, record=record)
        finally:
            self._sandboxes.release(sandbox)

    def close(self) -> None:
        if self._used:
            self._clean_up(after_kill=False)

    def _clean_up(self, *, after_kill: bool) -> None:
        kill_orphans(self._mark)
        self._sandboxes.close(after_kill=after_kill)
        if os.path.exists(self._busy_flag):
            os.unlink(self._busy_flag)

    def _env(self, action: Action, private: dict[str, str]) -> dict[str, str]:
        return {**private, **action.env, **action.unkeyed_env, RUN_MARK: self._mark}

    def _start(
        self, job: Job, cwd: str, out: str, env: dict[str, str], log: int, sandbox: Sandbox, watch: Watch
    ) -> int | None:
        action = job.action

        def run(argv: Sequence[str], env: Mapping[str, str], cwd: str, watch: Watch) -> int | None:
            if action.cacheable or action.scope:
                env = watch.env(env, argv[0])
            # The command holds the locks too: if tk is killed, no other build gets the folders that it still uses.
            locks = [folder.lock for folder in sandbox.folders]
            return self.processes.run(argv, cwd, env, log, action.timeout, inherit=locks)

        if action.function:
            return _call(action.function, cwd, log)
        if action.supervise:
            from pathlib import Path

            from toolkit.engine.launch import Launch, supervised

            top = Path(sandbox.root if action.sandboxed else self._root)
            launch = Launch(action.argv, env, Path(cwd), Path(out), top, watch, job.batch, log, run)
            return supervised(action.supervise, launch)
        return run(action.argv, env, cwd, watch)


def _full_disk(*folders: str) -> str:
    """A command often does not say which disk is full, and cannot if it is that of its log."""
    for folder in folders:
        with suppress(OSError):
            if (disk := os.statvfs(folder)).f_blocks and not disk.f_bavail:
                return f"; {describe_error(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), folder))}"
    return ""


def _call(function: Callable[[Path], str | None], cwd: str, log: int) -> int:
    import traceback
    from pathlib import Path

    try:
        os.write(log, (function(Path(cwd)) or "").encode(errors="replace"))
    except (TkError, OSError) as error:
        os.write(log, f"{error}\n".encode(errors="replace"))
        raise TkError(str(error).replace(f"{cwd}/", "").partition("\n")[0]) from None
    except Exception as error:
        if is_machine_error(error):
            raise TkError(describe_error(error)) from None
        os.write(log, traceback.format_exc().encode(errors="replace"))
        raise TkError(f"a plugin raised {type(error).__name__}: {error}") from None
    return 0
