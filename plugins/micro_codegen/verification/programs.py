"""Compile and run programs on the host model."""

from __future__ import annotations

import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from micro_codegen.verification import include_dir
from micro_codegen.verification.tools import require_tools
from toolkit import TkError

FLAGS: tuple[str, ...] = ("-std=c++17", "-O0", "-fno-strict-aliasing", "-DHOST_MODEL_CHECK_UNUSED_FIELDS=1")
FLAGS += ("-fno-exceptions", "-fno-asynchronous-unwind-tables")  # Nothing throws, and it then compiles sooner.
_TIMEOUT_SECONDS = 600
_MOST_ERRORS = 5


def compile_program(folder: Path, source: str, output: str, flags: Sequence[str]) -> str:
    """Build `output` in `folder`. Returns the compiler's first errors, if there are any."""
    compiler = require_tools()
    done = run_program([*compiler, *FLAGS, *flags, f"-I{include_dir()}", source, "-o", output], cwd=folder)
    if done.returncode == 0:
        return ""
    lines = done.stderr.decode(errors="replace").splitlines()
    errors = [line for line in lines if "error" in line] or lines
    return "\n".join(errors[:_MOST_ERRORS]) or f"{compiler[0]} exited with {done.returncode}"


def run_program(
    argv: Sequence[str], *, stdin: bytes = b"", cwd: Path | None = None
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(argv, input=stdin, cwd=cwd, capture_output=True, timeout=_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise TkError(f"{argv[0]} ran for more than {_TIMEOUT_SECONDS} s; verify a smaller graph") from None
    except OSError as error:
        raise TkError(f"cannot run {argv[0]}: {error.strerror}; check CXX, and that TMPDIR may hold programs") from None


def why_it_stopped(done: subprocess.CompletedProcess[bytes]) -> str:
    status = signal.strsignal(-done.returncode) if done.returncode < 0 else f"exit status {done.returncode}"
    return done.stderr.decode(errors="replace").strip()[:1000] or f"it stopped: {status}"
