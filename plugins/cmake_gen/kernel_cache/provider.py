"""Provide the files of one kernel: from the cache, from the build farm, or by running the compiler."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cmake_gen.kernel_cache import farm
from cmake_gen.kernel_cache.files import KeyedFiles
from cmake_gen.kernel_cache.kernel import OUT, RESULT, STDERR, STDOUT, Compilation
from cmake_gen.kernel_cache.results import FIRST_BUILD, Found, Results, binaries, holds_path, mark_paths, printed
from cmake_gen.kernel_cache.server import Reply, Request
from cmake_gen.kernel_cache.slots import slot
from cmake_gen.kernel_cache.tally import Tally
from toolkit import ActionCache, Record, Scope, TkError, remove_tree

_CLOCK = re.compile(rb"__(?:DATE|TIME|TIMESTAMP)__")

Observed = Callable[[Compilation, Found, Scope], None]
"""Is told what a kernel was made from, before its files appear."""


@dataclass(frozen=True)
class _Compiled:
    status: int
    found: Found
    remote: bool = False
    written: str = ""
    """A file that it wrote outside the result."""


@dataclass(frozen=True, kw_only=True)
class Provider:
    cache: ActionCache
    tally: Tally
    state: Path
    jobs: int
    force: bool
    verify: bool
    _op_changes: dict[tuple[str, str], str] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def provide(self, request: Request, kernel: Compilation, folder: Path, observed: Observed) -> tuple[Reply, bool]:
        """Also say whether it has compiled. `folder` is empty and private."""
        files = farm.files_to_send(kernel) if self.cache.remote_jobs else None
        results = Results(self.cache, kernel, on_farm=files is not None)
        cached, fresh = folder / "cached", folder / RESULT

        def deliver(result: Path, found: Found, status: int = 0) -> Reply:
            observed(kernel, found, results.scope)
            kernel.deliver(result)
            return Reply(status, *printed(result, kernel.checkout))

        op_change, hit = self._change_of_op(kernel, results), results.restore(cached)
        if hit and not self.verify:
            reply = deliver(cached, hit)
            self.tally.add("cached", kernel.subject)
            return reply, True

        cause = "--force" if self.force else results.cause_of_miss()
        cause = op_change if cause is None else cause
        done = self._compile_on_farm(kernel, files, folder) if files is not None else None
        done = done or self._compile(request, kernel, results.scope, folder)
        if done.status or not kernel.is_whole(fresh):
            return deliver(fresh, done.found, done.status), False
        doubt = _why_uncacheable(kernel, done, fresh)
        # A kernel that was meant for the farm but compiled here must not be stored under the farm's key.
        if not doubt and (done.remote or files is None or done.found.holds_path):
            self._save(results, folder, done.found)
        reply = deliver(fresh, done.found)
        if doubt:
            self.tally.add("uncached", kernel.subject, doubt)
        elif hit and binaries(cached) != binaries(fresh):
            self.tally.mismatches.append(kernel.subject.name)
            self.tally.add("compiled", kernel.subject, "the cached kernel differs")
        elif hit:
            self.tally.add("cached", kernel.subject, also=["verified"])
        else:
            cause = cause or ("it holds the checkout's path" if done.found.holds_path else "not in the cache")
            self.tally.add("compiled", kernel.subject, cause, also=["remote"] if done.remote else [])
        return reply, True

    def run(self, request: Request, argv: list[str], cwd: str, env: Mapping[str, str], logs: Path) -> int:
        """The real compiler, when its turn has come. What it prints goes in the folder `logs`."""
        with slot(self.state, self.jobs):
            # ccache misses a header that only the device reads, and tk would then store its wrong answer.
            return request.run(argv, cwd, {**env, "CCACHE_DISABLE": "1"}, [logs / STDOUT, logs / STDERR])

    def _change_of_op(self, kernel: Compilation, results: Results) -> str:
        """The cause for a kernel that has no history: scripts name it by a digest of the op's definition."""
        if kernel.subject.noun != "op":
            return FIRST_BUILD
        with self._lock:
            if (op := (kernel.subject.name, kernel.chip)) not in self._op_changes:
                self._op_changes[op] = results.note_op()
            return self._op_changes[op]

    def _compile(self, request: Request, kernel: Compilation, scope: Scope, folder: Path) -> _Compiled:
        result, work = folder / RESULT, folder / "work"
        remove_tree(str(result))
        (result / OUT).mkdir(parents=True)
        work.mkdir()
        argv = [kernel.compiler, *kernel.arguments(str(result))]
        with self.cache.observer.watch(scope, folder) as watch:
            status = self.run(request, argv, kernel.cwd or str(work), watch.env(kernel.env, kernel.compiler), result)
            record, written = watch.finish(), watch.written() if kernel.cwd else []
        mark_paths(result, kernel.checkout)
        found = Found(record, kernel.keeps_paths or holds_path(result, kernel.checkout))
        return _Compiled(status, found, written=next(filter(kernel.checkout.holds, written), ""))

    def _compile_on_farm(self, kernel: Compilation, files: list[str], folder: Path) -> _Compiled | None:
        (folder / RESULT / OUT).mkdir(parents=True)
        done = farm.compile_on_farm(self.cache, kernel, files, folder)
        # With __FILE__, say, only a compile on this machine gives what the build would have got.
        if done is None or holds_path(folder / RESULT, done.checkout):
            return None
        mark_paths(folder / RESULT, done.checkout)
        return _Compiled(done.status, Found(Record(), holds_path=False), remote=True)

    def _save(self, results: Results, folder: Path, found: Found) -> None:
        try:
            results.save(folder, found)
        except (TkError, OSError) as error:
            self.tally.warn(f"kernels could not be cached: {getattr(error, 'strerror', error)}")


def _why_uncacheable(kernel: Compilation, done: _Compiled, result: Path) -> str:
    record = done.found.record
    if edited := next(filter(None, map(KeyedFiles.changed, kernel.reads)), None) or kernel.toolchain.changed():
        return f"{os.path.basename(edited)} changed during the compile"
    if record.unstable:
        return record.unstable.rpartition("/")[2]
    if record.blind and kernel.sources.may_read_more:  # Otherwise the key holds all its includes.
        return f"its includes cannot all be followed, and {record.blind}"
    if "SOURCE_DATE_EPOCH" not in kernel.env:
        for path in kernel.sources.digests:
            if found := _CLOCK.search(Path(path).read_bytes()):
                return f"{os.path.basename(path)} uses {found[0].decode()}"
    if written := kernel.side_effect(result) or done.written:
        return f"the compiler also writes {os.path.basename(written)}"
    return ""
