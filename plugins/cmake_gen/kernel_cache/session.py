"""Run one command with the kernel cache under it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from cmake_gen.kernel_cache import launcher
from cmake_gen.kernel_cache.checkout import git_top
from cmake_gen.kernel_cache.compiler import CallHandler
from cmake_gen.kernel_cache.direct.call import COMPILERS
from cmake_gen.kernel_cache.provider import Provider
from cmake_gen.kernel_cache.script_run import ScriptRuns
from cmake_gen.kernel_cache.server import BUILD_SCRIPT, Reply, Request, serve
from cmake_gen.kernel_cache.shards import keeping_going
from cmake_gen.kernel_cache.slots import MEMORY_PER_COMPILE
from cmake_gen.kernel_cache.tally import Tally
from toolkit import ActionCache, default_jobs, format_list, plural

if TYPE_CHECKING:
    from argparse import Namespace

    from toolkit import Launch, Shard, Watch, Workspace


class Session:
    def __init__(
        self, workspace: Workspace, options: Namespace, cache: ActionCache, jobs: int | None, shard: Shard | None
    ) -> None:
        most = os.environ.get("MAX_JOBS", "")
        self.jobs = jobs or (int(most) if most.isdecimal() else 0) or default_jobs(MEMORY_PER_COMPILE)
        """How many kernels compile on this machine at once."""
        self.remote_jobs = cache.remote_jobs
        self._folder = cache.scratch
        self._runs = ScriptRuns(workspace, cache)
        state = workspace.cache_dir / "kernels"
        with suppress(OSError):
            state.mkdir(exist_ok=True)
        self.tally = Tally()
        self._provider = Provider(
            cache=cache,
            tally=self.tally,
            state=state if os.access(state, os.W_OK) else cache.scratch,
            jobs=self.jobs,
            force=getattr(options, "force", False),
            verify=getattr(options, "verify_cache", False),
        )
        self._chips = workspace.chips
        self._shard = shard
        self._direct = not getattr(options, "opc_only", False)

    @staticmethod
    @contextmanager
    def open(
        workspace: Workspace, options: Namespace, jobs: int | None = None, shard: Shard | None = None
    ) -> Iterator[Session]:
        """`options` may hold the flags of `tk wrap`. Checkouts stay locked until it ends."""
        with ActionCache.open(workspace, options) as cache:
            session = Session(workspace, options, cache, jobs, shard)
            with closing(session._runs):
                yield session

    def run(self, launch: Launch, argv: Sequence[str] | None = None) -> int:
        """Run an action's command, or a changed one. The action's record gets those of its kernels."""
        with self.serving(launch.env, lambda line: launch.note(f"[tk] {line}"), str(launch.top), launch.watch) as env:
            return launch.run(argv, env)

    @contextmanager
    def serving(
        self,
        env: Mapping[str, str],
        say: Callable[[str], object],
        cwd: str,
        watch: Watch | None = None,
        seconds: float = 1,
    ) -> Iterator[dict[str, str]]:
        """Give `env`, changed so that the kernels of a command in `cwd` pass through the cache.

        `say` takes a line of progress at most every `seconds`.
        """
        over, start = threading.Event(), os.path.realpath(cwd)
        compiler = CallHandler(
            self._provider,
            self._chips,
            start=git_top(start) or start,
            run_of=self._runs.of,
            shard=self._shard,
            watch=watch,
        )
        compiler.start()
        progress = threading.Thread(target=self._show_progress, args=(say, over, seconds), daemon=True)
        progress.start()
        try:
            with serve(self._folder, env, self._runs.script_names, partial(self._answer, compiler, watch)) as changed:
                yield self._redirected(keeping_going(changed, self._folder / "bin") if self._shard else changed)
        finally:
            over.set()
            progress.join()
            compiler.finish()
            self._runs.finish()
        for run in self._runs:
            if unseen := run.unseen_kernels(self.tally.binaries):
                self.tally.warn(
                    f"{plural(len(unseen), 'kernel')} did not pass through the cache ({format_list(unseen)}); "
                    "a script calls the compiler by its full path, or has reset PATH and BASH_ENV"
                )

    def _redirected(self, env: dict[str, str]) -> dict[str, str]:
        """No launcher on PATH would do for bisheng: builds call it by its full path, and CMake would keep ours."""
        if not self._direct:
            return env
        observer = self._provider.cache.observer
        if observer.blind:
            self.tally.warn(f"tk cannot see or cache direct calls of bisheng and ccec: {observer.blind}")
        return observer.redirect(env, str(self._folder / launcher.DIRECT), (*COMPILERS, "ccache"))

    def _show_progress(self, say: Callable[[str], object], over: threading.Event, seconds: float) -> None:
        shown = 0
        while not over.wait(seconds):
            if shown != self.tally.done:
                shown = self.tally.done
                say(self.tally.progress())

    def _answer(self, compiler: CallHandler, watch: Watch | None, request: Request) -> Reply:
        return self._runs.start(request, watch) if request.name == BUILD_SCRIPT else compiler.answer(request)
