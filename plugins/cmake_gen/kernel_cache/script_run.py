"""The runs of a checkout's build.sh under one command, each from the moment that tk sees it start."""

from __future__ import annotations

import os
import shlex
import tempfile
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cmake_gen.kernel_cache.server import Reply, Request
from toolkit import BuildFolder, TkError

if TYPE_CHECKING:
    from toolkit import ActionCache, Watch, Workspace
    from toolkit.repo import RepositoryKind

_DEEPEST_SCRIPT = 3


class ScriptRun(NamedTuple):
    root: str
    kind: RepositoryKind
    build: str
    """The real path of its build folder."""

    def unseen_kernels(self, seen: Collection[str]) -> list[str]:
        """The binaries whose names start with none of `seen`."""
        binaries = Path(self.root, self.kind.kernel_dir).rglob("*.o")
        names = {file.stem for file in binaries if file.with_suffix(".json").exists()}
        return sorted(name for name in names if not any(name[:end] in seen for end in range(len(name), 0, -1)))


class ScriptRuns:
    """Checkouts stay locked until `close`."""

    def __init__(self, workspace: Workspace, cache: ActionCache) -> None:
        self._workspace = workspace
        self._cache = cache
        self._runs: dict[str, ScriptRun] = {}
        self._running: dict[str, ExitStack] = {}
        self._locks = ExitStack()
        self._starting = threading.Lock()

    @property
    def script_names(self) -> list[str]:
        repository = self._workspace.repository
        kinds = [*self._workspace.kinds.values(), *([repository.kind] if repository else [])]
        return sorted({os.path.basename(kind.script) for kind in kinds})

    def __iter__(self) -> Iterator[ScriptRun]:
        return iter(list(self._runs.values()))

    def of(self, path: str) -> ScriptRun | None:
        """The run in whose build folder `path` lies."""
        real = os.path.realpath(path)
        return next((run for run in self if real.startswith(f"{run.build}/")), None)

    def start(self, request: Request, watch: Watch | None) -> Reply:
        """Make the build folder fit for this run. The reply is code for the script's shell."""
        script, *arguments = request.arguments
        try:
            with self._starting:
                run = self._run_of_script(Path(request.cwd, script).resolve())
                if run is None or not {"-h", "--help"}.isdisjoint(arguments):
                    return Reply()
                if run.root not in self._runs:
                    self._locks.enter_context(BuildFolder.locked(run.root))
                self._runs[run.root] = run
                # A project's script empties its own folder.
                return Reply(out=b"" if run.kind.one_op else os.fsencode(self._prepare(run, request, watch)))
        except (TkError, OSError) as error:
            return Reply(1, errors=os.fsencode(f"tk: error: cannot clear the stale files of {script}: {error}\n"))

    def finish(self) -> None:
        """Call it when the command has ended, however it ended."""
        with self._starting:
            while self._running:
                self._running.popitem()[1].close()

    def close(self) -> None:
        self._locks.close()

    def _run_of_script(self, script: Path) -> ScriptRun | None:
        for root in script.parents[:_DEEPEST_SCRIPT]:
            if (kind := self._workspace.kind_of(str(root))) and (root / kind.script).resolve() == script:
                return ScriptRun(str(root), kind, os.path.realpath(root / kind.build_dir))
        return None

    def _prepare(self, run: ScriptRun, request: Request, watch: Watch | None) -> str:
        running = self._running.setdefault(run.root, ExitStack())
        running.close()  # The same command has run this script before.
        folder = BuildFolder(self._workspace, run.root, run.kind)
        env, first = dict(request.env), ""
        if watch is None:  # Only the script is observed, and not all that the user's command does around it.
            scope, private = folder.scope(request.env), tempfile.mkdtemp(dir=self._cache.scratch)
            watch = running.enter_context(self._cache.observer.watch(scope, private))
            env, first = watch.env(env, "/bin/sh"), "/bin/sh -c :"  # This shell has started already.
        env |= running.enter_context(folder.running(request.arguments[1:], request.env, watch))
        changed = sorted(env.items() - request.env.items())
        return "".join(f"export {shlex.quote(f'{name}={value}')}\n" for name, value in changed) + first
