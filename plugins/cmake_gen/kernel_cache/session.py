"""Run one command with the kernel cache under it."""

from __future__ import annotations

import fcntl
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from cmake_gen.kernel_cache.compiler import Compiler
from cmake_gen.kernel_cache.script_run import ScriptRun
from cmake_gen.kernel_cache.server import BUILD_SCRIPT, Reply, Request, serve
from cmake_gen.kernel_cache.slots import MEMORY_PER_COMPILE
from toolkit import ActionCache, TkError, default_jobs, format_list, plural

if TYPE_CHECKING:
    from argparse import Namespace

    from toolkit import Workspace


class Session:
    def __init__(self, workspace: Workspace, options: Namespace, cache: ActionCache) -> None:
        most = os.environ.get("MAX_JOBS", "")
        self.jobs = options.jobs or (int(most) if most.isdecimal() else 0) or default_jobs(MEMORY_PER_COMPILE)
        """How many kernels compile on this machine at once."""
        self.remote_jobs = cache.remote_jobs
        self._folder = cache.scratch
        self._runs: dict[str, ScriptRun] = {}
        self._locks = ExitStack()
        self._say: Callable[[str], object] = print
        self._starting = threading.Lock()
        self._kind_of = workspace.kind_of
        state = workspace.cache_dir / "kernels"
        with suppress(OSError):
            state.mkdir(exist_ok=True)
        self._compiler = Compiler(
            cache,
            workspace.chips,
            self._run_of,
            state=state if os.access(state, os.W_OK) else cache.scratch,
            jobs=self.jobs,
            force=options.force,
            verify=options.verify_cache,
        )
        self.tally = self._compiler.tally

    @staticmethod
    @contextmanager
    def open(workspace: Workspace, options: Namespace) -> Iterator[Session]:
        """`options` holds `jobs`, `force`, `verify_cache` and the remote flags. Checkouts stay locked until it ends."""
        with ActionCache.open(workspace, options) as cache:
            session = Session(workspace, options, cache)
            with session._locks:
                yield session

    @contextmanager
    def serving(
        self, env: Mapping[str, str], say: Callable[[str], object], status_seconds: float = 1
    ) -> Iterator[dict[str, str]]:
        """Give `env`, changed so that a command's kernels pass through the cache. `say` takes lines of progress."""
        self._say, over = say, threading.Event()
        progress = threading.Thread(target=self._show_progress, args=(over, status_seconds), daemon=True)
        progress.start()
        try:
            with serve(self._folder, env, self._answer) as changed:
                yield changed
        finally:
            over.set()
            progress.join()
            self._compiler.finish()
        for run in self._runs.values():
            if unseen := run.unseen_kernels(self.tally.binaries):
                self.tally.warnings[
                    f"{plural(len(unseen), 'kernel')} did not pass through the cache ({format_list(unseen)}); "
                    "a script calls the compiler by its full path, or has reset PATH and BASH_ENV"
                ] = None

    def _show_progress(self, over: threading.Event, seconds: float) -> None:
        shown = 0
        while not over.wait(seconds):
            if shown != self.tally.done:
                shown = self.tally.done
                self._say(self.tally.progress())

    def _answer(self, request: Request) -> Reply:
        if request.name != BUILD_SCRIPT:
            return self._compiler.answer(request)
        script, *arguments = request.arguments
        root = os.path.dirname(os.path.realpath(os.path.join(request.cwd, script)))
        try:
            with self._starting:
                self._start(root, arguments)
        except (TkError, OSError) as error:
            return Reply(1, errors=os.fsencode(f"tk: cannot clear the stale files of {root}: {error}\n"))
        return Reply()

    def _start(self, root: str, arguments: Sequence[str]) -> None:
        if (kind := self._kind_of(root)) is None or not {"-h", "--help"}.isdisjoint(arguments):
            return
        if root not in self._runs:
            self._lock(root)
        self._runs[root] = ScriptRun(root, kind)
        self._runs[root].clear_stale()

    def _lock(self, root: str) -> None:
        """On the folder itself, as `tk wrap` has no workspace, and vllm-ascend's csrc/ lies in two."""
        descriptor = os.open(root, os.O_RDONLY)
        self._locks.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._say(f"waiting for another build in {root}")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError as error:  # NFS locks only files that are open for writing.
            self.tally.warnings[f"cannot lock {root} ({error.strerror}); run one build at a time there"] = None

    def _run_of(self, path: str) -> ScriptRun | None:
        real = os.path.realpath(path)
        return next((run for run in list(self._runs.values()) if real.startswith(f"{run.build}/")), None)
