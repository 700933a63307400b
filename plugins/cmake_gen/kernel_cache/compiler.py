"""Answer the calls of the kernel compilers in one build. A call that tk does not understand runs as it is."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from cmake_gen.kernel_cache import launcher
from cmake_gen.kernel_cache.checkout import BuildSite, build_environment, is_in
from cmake_gen.kernel_cache.direct import call as direct_call
from cmake_gen.kernel_cache.direct import kernel as direct
from cmake_gen.kernel_cache.direct.stale_rules import StaleRules
from cmake_gen.kernel_cache.files import KeyedFiles, digest
from cmake_gen.kernel_cache.kernel import STDERR, STDOUT, Compilation, Subject, Uncacheable
from cmake_gen.kernel_cache.opc.call import OpcCall, parse_call
from cmake_gen.kernel_cache.opc.kernel import OpcKernels
from cmake_gen.kernel_cache.provider import Provider
from cmake_gen.kernel_cache.results import Found
from cmake_gen.kernel_cache.server import Reply, Request
from cmake_gen.kernel_cache.shards import is_in_share, leave_out
from cmake_gen.kernel_cache.toolchain import CannSnapshots
from toolkit import Observer, Record, TkError, format_list, plural
from toolkit.sources import FileFacts

if TYPE_CHECKING:
    from cmake_gen.kernel_cache.script_run import ScriptRun
    from toolkit import ChipTable, Scope, Shard, Watch

_NO_TILING_KEY = b"None of the given tiling keys are in the supported list"
"""With --tiling_key, the compiler says this and exits 1 for some dtypes. The scripts then go on."""


class CallHandler:
    def __init__(
        self,
        provider: Provider,
        chips: ChipTable,
        *,
        start: str,
        run_of: Callable[[str], ScriptRun | None],
        shard: Shard | None,
        watch: Watch | None,
    ) -> None:
        """`start` is the command's checkout. `run_of` finds the run of build.sh that wrote a file.

        `watch` observes the command, and so must learn what each kernel was made from.
        """
        self._provider = provider
        self._tally = provider.tally
        self._start = start
        self._run_of = run_of
        self._shard = shard
        self._watch = watch
        self._facts = FileFacts()
        self._toolchains = CannSnapshots(provider.state)
        self._opc = OpcKernels(self._toolchains, chips, self._facts, provider.cache.scratch, self._tally.warn)
        self._rules = StaleRules(provider.state / f"rules-{digest(start)}", self._facts, self._toolchains)

    def start(self) -> None:
        """Call it before the command starts."""
        if touched := sorted(map(os.path.basename, self._rules.touch_sources(in_action=bool(self._watch)))):
            sources = plural(len(touched), "source")
            self._tally.notes.append(f"gave a new mtime to {sources} whose headers changed ({format_list(touched)})")

    def finish(self) -> None:
        """Call it when the command has ended."""
        self._tally.stale_structs += self._opc.libraries.finish()
        self._toolchains.save()

    def answer(self, request: Request) -> Reply:
        with TemporaryDirectory(dir=self._provider.cache.scratch, ignore_cleanup_errors=True) as folder:
            return (self._answer_direct if request.name == launcher.DIRECT else self._answer_opc)(request, Path(folder))

    def _answer_direct(self, request: Request, folder: Path) -> Reply:
        compiler, *arguments = request.arguments
        argv = [os.path.join(request.cwd, compiler), *arguments]
        call = direct_call.parse_call(arguments, request.cwd)
        if not call.is_kernel:
            return Reply(request.run(argv, request.cwd, request.env))
        # A call that is left to another job fails, and that would stop a build that has calls of opc still to make.
        # So direct calls are shared out only where the ops use no opc.
        shard = self._shard if (run := self._run_of(call.absolute(call.output))) and run.kind.plain_ops else None
        try:
            kernel = direct.understand(
                argv[0], call, request.env, self._start, self._toolchains, KeyedFiles(self._facts)
            )
            if shard and not is_in_share(kernel.identity, shard):
                return self._leave_out(None)._replace(status=1)  # So make runs this rule again next time.
            reply, compiled = self._provider.provide(request, kernel, folder, self._note)
        except (Uncacheable, TkError, OSError) as why:
            reply, compiled = self._run_uncached(request, argv, request.env, direct.subject(call), str(why), folder)
        if not compiled:  # It is no error of tk's: the build sees the status, and may only be trying a flag.
            self._tally.count("failed")
        return reply

    def _answer_opc(self, request: Request, folder: Path) -> Reply:
        compilers = launcher.programs(request.name, request.env.get("PATH", ""))
        if not compilers:
            return Reply(127, errors=f"{request.name}: command not found; source CANN's set_env.sh\n".encode())
        argv, env = [compilers[0], *request.arguments], Observer.without_redirect(request.env)
        op_script = next((os.path.join(request.cwd, word) for word in request.arguments if word.endswith(".py")), "")
        if not op_script:  # Such as --help.
            return Reply(request.run(argv, request.cwd, env))
        call, checkout, reads = None, self._checkout_of(op_script, env), KeyedFiles(self._facts)
        try:
            loaded = self._opc.loading(op_script, env, checkout)
        except (TkError, OSError) as error:
            self._tally.fail(request.name, partial(str, error))
            return Reply(1, errors=os.fsencode(f"tk: error: {error}\n"))
        try:
            call = parse_call(request.arguments, request.cwd, reads)
            self._tally.binaries.update(call.binaries)
            if self._shard and not is_in_share(call.identity, self._shard):
                return self._leave_out(call)
            kernel = self._opc.understand(compilers[0], call, loaded, checkout, reads)
            reply, compiled = self._provider.provide(request, kernel, folder, self._note)
        except (Uncacheable, TkError, OSError) as why:
            if self._shard:  # The last job has to compile it in any case.
                return self._leave_out(call)
            subject = Subject("op", call.op if call else request.name)
            reply, compiled = self._run_uncached(request, argv, loaded.env, subject, str(why), folder)
        if call and reply.status == 1 and _NO_TILING_KEY in reply.out + reply.errors:
            self._tally.skip(call.op_type)
        elif not compiled:
            log = (reply.out + reply.errors).decode(errors="replace")
            self._tally.fail(call.op if call else request.name, lambda: checkout.with_original_paths(log))
        return reply

    def _run_uncached(
        self, request: Request, argv: list[str], env: Mapping[str, str], subject: Subject, why: str, folder: Path
    ) -> tuple[Reply, bool]:
        status = self._provider.run(request, argv, request.cwd, env, folder)
        if not status:
            self._tally.add("uncached", subject, why)
        if watch := self._watch:
            watch.local = True  # Its files may hold the checkout's path.
        return Reply(status, (folder / STDOUT).read_bytes(), (folder / STDERR).read_bytes()), not status

    def _leave_out(self, call: OpcCall | None) -> Reply:
        self._tally.count("elsewhere")
        if call:
            leave_out(call)
        return Reply(out=b"tk: this kernel is left to another job\n")

    def _note(self, kernel: Compilation, found: Found, scope: Scope) -> None:
        if watch := self._watch:
            watch.include(found.record, scope)
            # A worker's result has no record.
            covered = (*kernel.reads, kernel.toolchain.reads) if found.record == Record() else kernel.reads
            watch.include_files(path for reads in covered for path in reads.files)
            watch.local |= found.holds_path
        if isinstance(kernel, direct.DirectKernel):
            observer = self._provider.cache.observer
            self._rules.note(kernel, observer.paths(found.record, scope) if kernel.sources.may_read_more else ())

    def _checkout_of(self, op_script: str, env: Mapping[str, str]) -> BuildSite:
        if run := self._run_of(op_script):
            root, build = run.root, run.build
        else:  # tk did not see the build start, as with a bare `make`.
            folders = (*Path(op_script).resolve().parents, Path("/"))
            build = str(next((folder for folder in folders if folder.name in ("build", "build_out")), folders[1]))
            root = os.path.dirname(build)
        around = self._start if is_in(os.path.dirname(root), self._start) else ""
        around = "" if is_in(str(Path.home()), around) else around
        return BuildSite(root, build, build_environment(env), around=around).reached_by([op_script])
