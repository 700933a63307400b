"""Answer one call of the kernel compiler: from the cache, from the build farm, or by running it."""

from __future__ import annotations

import os
import shutil
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from cmake_gen.kernel_cache import farm, launcher, toolchain
from cmake_gen.kernel_cache.checkout import Checkout
from cmake_gen.kernel_cache.farm import OUT
from cmake_gen.kernel_cache.files import FileCache, Reads, digest
from cmake_gen.kernel_cache.key import KernelKey, kernel_key
from cmake_gen.kernel_cache.misses import History, Version
from cmake_gen.kernel_cache.opc.call import Call, Uncacheable, parse_call
from cmake_gen.kernel_cache.opc.tiling import TilingLibraries
from cmake_gen.kernel_cache.opc.vendors import loaded_files, with_private_opp
from cmake_gen.kernel_cache.script_run import ScriptRun
from cmake_gen.kernel_cache.server import Reply, Request
from cmake_gen.kernel_cache.slots import slot
from cmake_gen.kernel_cache.tally import Tally
from toolkit import Action, ActionCache, ChipTable, TkError

_NO_TILING_KEY = b"None of the given tiling keys are in the supported list"
"""With --tiling_key, the compiler says this and exits 1 for some dtypes. The scripts then go on."""
_FORMAT = "2"
"""Raise it when the same key would mean another result."""


@dataclass(frozen=True)
class _Kernel:
    """A call that is understood."""

    request: Request
    compiler: str
    call: Call
    env: Mapping[str, str]
    checkout: Checkout
    key: KernelKey
    action: Action
    version: Version
    cause: str
    reads: tuple[Reads, ...]

    @property
    def name(self) -> str:
        return f"{self.call.op} ({', '.join(self.call.binaries)})"


class Compiler:
    def __init__(
        self,
        cache: ActionCache,
        chips: ChipTable,
        run_of: Callable[[str], ScriptRun | None],
        *,
        state: Path,
        jobs: int,
        force: bool,
        verify: bool,
    ) -> None:
        """`run_of` finds the run of build.sh that wrote a file."""
        self.tally = Tally()
        self._cache = cache
        self._chips = chips
        self._run_of = run_of
        self._state = state
        self._jobs = jobs
        self._force = force
        self._verify = verify
        self._files = FileCache()
        self._history = History(state)
        self._libraries = TilingLibraries(cache.scratch, self._files)
        self._started_ns = time.time_ns()
        self._toolchains: dict[tuple[str, tuple[str, ...]], toolchain.Toolchain] = {}
        self._lock = threading.Lock()

    def finish(self) -> None:
        """Call it when the command has ended."""
        self.tally.stale_structs += self._libraries.finish()

    def answer(self, request: Request) -> Reply:
        compilers = launcher.programs(request.name, request.env.get("PATH", ""))
        if not compilers:
            return Reply(127, errors=f"{request.name}: command not found; source CANN's set_env.sh\n".encode())
        argv, env, reads = [compilers[0], *request.arguments], request.env, Reads(self._files)
        op = op_type = request.name
        if not any(word.endswith(".py") for word in request.arguments):  # Such as --help.
            return Reply(request.run(argv, request.cwd, env))
        with TemporaryDirectory(dir=self._cache.scratch, ignore_cleanup_errors=True) as folder:
            try:
                call = parse_call(request.arguments, request.cwd, reads)
                op, op_type, run = call.op, call.op_type, self._run_of(call.op_script)
                self.tally.binaries.update(call.binaries)
                checkout = Checkout(run.root, run.build) if run else _guess_checkout(call.op_script)
                env = with_private_opp(env, checkout)
                return self._provide(self._understand(request, compilers[0], call, env, checkout, reads), Path(folder))
            except (Uncacheable, TkError, OSError) as why:
                reply = self._run(request, argv, request.cwd, env, Path(folder))
                if reply.status:
                    return self._failed(op, op_type, reply)
                self.tally.add("uncached", op, str(why))
                return reply

    def _understand(
        self, request: Request, compiler: str, call: Call, env: Mapping[str, str], checkout: Checkout, reads: Reads
    ) -> _Kernel:
        loaded = loaded_files(call.op_script, env, checkout, self._started_ns)
        tiling = self._libraries.ask(call, loaded.libraries, env)
        call.check()
        place = toolchain.locate(compiler, env, checkout.root)
        with self._lock:
            if place not in self._toolchains:
                self._toolchains[place] = toolchain.describe(*place, self._state)
        tools, soc = self._toolchains[place], call.flags["soc_version"]
        chip = self._chips.find(soc)
        lists = [
            file for file in loaded.op_lists if self._chips.find(Path(file).parent.name) in (chip, None) or not chip
        ]
        key = kernel_key(call, env, checkout, tools, loaded._replace(op_lists=lists), tiling, reads)
        if tiling.why_bytes:
            self.tally.warnings[
                f"cannot ask the tiling library for its structs ({tiling.why_bytes}), "
                "so any host edit compiles every kernel again"
            ] = None
        self.tally.read.update(key.sources.digests)
        for vendor in loaded.installed:
            self.tally.warnings[f"the compiler also loads the installed vendor {vendor}, which may be older"] = None
        version = Version(call.op_type, soc, key.shared, digest(soc, sorted(key.shared.items())))
        action = Action(
            name=f"kernel {call.op}",
            argv=(request.name, _FORMAT, version.digest, key.own),
            outputs=(OUT,),
            strip_prefix=OUT,
            platform=chip.name if chip else "",
            sandboxed=bool(self._cache.remote_jobs) and farm.can_send(call, key, checkout),
        )
        cause = "--force" if self._force else self._history.cause(version)
        return _Kernel(
            request, compiler, call, env, checkout, key, action, version, cause, (reads, tools.reads, tiling.files)
        )

    def _provide(self, kernel: _Kernel, folder: Path) -> Reply:
        op, output = kernel.call.op, Path(kernel.call.flags["output"])
        hit = self._cache.restore(kernel.action, folder / "cached" if self._verify else output)
        if hit and not self._verify:
            self._history.save(kernel.version)
            self.tally.add("cached", op)
            return Reply()

        (folder / OUT).mkdir()
        remote = self._compile_remotely(kernel, folder) if kernel.action.sandboxed else None
        reply = remote or self._compile(kernel, folder)
        shutil.copytree(folder / OUT, output, dirs_exist_ok=True, copy_function=shutil.copy)
        if reply.status or not any((folder / OUT).rglob("*.o")):
            return self._failed(kernel.name, kernel.call.op_type, reply)
        if edited := next(filter(None, map(Reads.changed, kernel.reads)), None):
            self.tally.add("uncached", op, f"{os.path.basename(edited)} changed during the compile")
            return reply
        if remote or not kernel.action.sandboxed:  # A fallback must not pass for a worker's result.
            self._save(kernel, folder)
        if hit and _contents(folder / "cached") != _contents(folder / OUT):
            self.tally.mismatches.append(kernel.name)
            self.tally.add("compiled", op, "the cached kernel differs")
        elif hit:
            self.tally.add("cached", op, also=["verified"])
        else:
            self.tally.add("compiled", op, kernel.cause, also=["remote"] if remote else [])
        return reply

    def _save(self, kernel: _Kernel, folder: Path) -> None:
        try:
            self._cache.save(kernel.action, folder)
            self._history.save(kernel.version)
        except (TkError, OSError) as error:
            self.tally.warnings[f"kernels could not be cached: {getattr(error, 'strerror', error)}"] = None

    def _compile(self, kernel: _Kernel, folder: Path) -> Reply:
        """In private folders: an op's calls share `--output`, and their files cannot be told apart by name."""
        (folder / "work").mkdir()
        argv = [kernel.compiler, *kernel.call.arguments(str(folder / OUT))]
        return self._run(kernel.request, argv, str(folder / "work"), kernel.env, folder)

    def _compile_remotely(self, kernel: _Kernel, folder: Path) -> Reply | None:
        request, log = kernel.request, folder / "remote.log"
        job = farm.farm_job(request.name, kernel.call, kernel.key, request.env, kernel.checkout, kernel.action.platform)
        if (result := self._cache.execute(*job, folder, log)) is None:
            return None
        error = f"{result.error}\n".encode() if result.error else b""
        return Reply(0 if result.ok else result.exit_code or 1, log.read_bytes(), error)

    def _run(self, request: Request, argv: list[str], cwd: str, env: Mapping[str, str], folder: Path) -> Reply:
        logs = [folder / "stdout", folder / "stderr"]
        with slot(self._state, self._jobs):
            status = request.run(argv, cwd, env, logs)
        return Reply(status, *(log.read_bytes() for log in logs))

    def _failed(self, name: str, op_type: str, reply: Reply) -> Reply:
        if reply.status == 1 and _NO_TILING_KEY in reply.out + reply.errors:
            self.tally.skip(op_type)
        else:
            self.tally.fail(name, reply.out + reply.errors)
        return reply


def _guess_checkout(script: str) -> Checkout:
    """For a build that tk did not see start, such as a bare `make`."""
    path = Path(script).resolve()
    build = next((folder for folder in path.parents if folder.name in ("build", "build_out")), path.parent.parent)
    return Checkout(str(build.parent), str(build))


def _contents(folder: Path) -> dict[Path, bytes]:
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
