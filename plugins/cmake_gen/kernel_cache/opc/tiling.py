"""Ask the build's tiling library for an op's structs.

The compiler takes them from that library, and no include shows it. The library's own bytes would do for a key, but
they change with any host edit of any op.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from cmake_gen.kernel_cache.files import KeyedFiles, digest
from cmake_gen.kernel_cache.opc import probe
from cmake_gen.kernel_cache.opc.call import OpcCall
from toolkit.sources import FileFacts

STRUCT, BYTES = "the tiling struct", "the tiling library"
"""The two parts, of which a kernel's key holds one."""
_NO_STRUCT = "{}"


class Tiling(NamedTuple):
    part: str
    value: str
    files: KeyedFiles
    """The library, and those that it links."""
    why_bytes: str = ""


class _Probe:
    """One running probe.py."""

    def __init__(self, library: str, env: Mapping[str, str], folder: Path, facts: FileFacts) -> None:
        self.files = KeyedFiles(facts)
        self.files.exists(library)
        self.error = ""
        self._answers: dict[str, str] = {}
        self._log = TemporaryFile(dir=folder)  # noqa: SIM115
        argv, pipe = [sys.executable, "-I", "-S", probe.__file__, library], subprocess.PIPE
        self._child = subprocess.Popen(argv, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=self._log)
        for path in json.loads(self._receive() or "[]"):
            self.files.exists(path)

    def structs(self, op_type: str) -> str:
        """As JSON; empty after an error."""
        if op_type not in self._answers and not self.error:
            assert self._child.stdin
            with suppress(BrokenPipeError):
                os.write(self._child.stdin.fileno(), f"{json.dumps(op_type)}\n".encode())
            self._answers[op_type] = self._receive()
        return self._answers.get(op_type, "")

    def close(self) -> None:
        with self._child, self._log:
            self._child.kill()

    def _receive(self) -> str:
        assert self._child.stdout
        if not (line := self._child.stdout.readline()).endswith(b"\n"):
            status = self._child.wait()
            self._log.seek(0)
            last = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            self.error = last if status > 0 and last else f"it crashed, or gave no answer in {probe.SECONDS} s"
        return "" if self.error else line.decode().strip()


class _Use(NamedTuple):
    call: OpcCall
    libraries: Sequence[str]
    env: Mapping[str, str]
    tiling: Tiling


class TilingLibraries:
    """For one build, from any thread. No answer outlives the build, since what a library links may change."""

    def __init__(self, folder: Path, facts: FileFacts) -> None:
        self._folder = folder
        self._facts = facts
        self._probes: dict[tuple[str, str], _Probe] = {}
        self._uses: dict[tuple[str, ...], _Use] = {}
        self._lock = threading.Lock()

    def ask(self, call: OpcCall, libraries: Sequence[str], env: Mapping[str, str]) -> Tiling:
        """`libraries` are the build's own."""
        with self._lock:
            tiling = self._ask(call.op_type, libraries, env)
            self._uses[(call.flags["output"], *call.binaries)] = _Use(call, libraries, env, tiling)
        return tiling

    def finish(self) -> set[str]:
        """Ask again, and give the ops whose kernels were made for a struct that the library no longer has.

        ops-cv links the library after the kernels, if an older one was there for them to use.
        """
        with self._lock:
            self._close_probes()
            stale = set()
            for call, libraries, env, then in self._uses.values():
                if libraries and all(map(os.path.isfile, libraries)):
                    now = self._ask(call.op_type, libraries, env)
                    # With no struct, it is the library of a later build in the same folder, for other ops.
                    if now.part == then.part and now.value not in (then.value, _NO_STRUCT):
                        stale.add(call.op)
            self._uses.clear()
            self._close_probes()
        return stale

    def _ask(self, op_type: str, libraries: Sequence[str], env: Mapping[str, str]) -> Tiling:
        files = KeyedFiles(self._facts)
        real = list(dict.fromkeys(map(os.path.realpath, filter(files.exists, libraries))))
        if not real:
            return Tiling(STRUCT, _NO_STRUCT, files)
        why = "the build has several"
        if len(real) == 1 or len(set(map(files.digest, real))) == 1:
            child = self._probe(real[0], env)
            if structs := child.structs(op_type):
                files.seen |= child.files.seen
                return Tiling(STRUCT, structs, files)
            why = child.error
        return Tiling(BYTES, digest(list(map(files.digest, real))), files, why)

    def _probe(self, library: str, env: Mapping[str, str]) -> _Probe:
        place = (library, env.get("LD_LIBRARY_PATH", ""))
        if place in self._probes and self._probes[place].files.changed():
            self._probes.pop(place).close()
        if place not in self._probes:
            self._probes[place] = _Probe(library, env, self._folder, self._facts)
        return self._probes[place]

    def _close_probes(self) -> None:
        while self._probes:
            self._probes.popitem()[1].close()
