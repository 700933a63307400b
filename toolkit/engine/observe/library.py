"""Compile the preload library on first use, and load it into a command."""

from __future__ import annotations

import os
import stat
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from toolkit.engine.digests import stream_file
from toolkit.engine.locks import locked
from toolkit.engine.scratch import SHORT_FOLDER, temporary_folder
from toolkit.errors import TkError
from toolkit.secret_values import fingerprint

SOURCES = os.path.join(os.path.dirname(os.path.abspath(__file__)), "preload")
LOG, REDIRECT, PRELOAD = "_TK_LOG", "_TK_REDIRECT", "LD_PRELOAD"
COMPILER = "TK_OBSERVE_CC"
"""The variable that names another C compiler."""

# AddressSanitizer stops a program unless the first library that it loaded has this text in its name.
_SUFFIX = "-before-libasan.so"
_FLAGS = ("-shared", "-fPIC", "-O2", "-std=gnu11", "-fvisibility=hidden", "-U_FORTIFY_SOURCE", "-Wall", "-Wextra")
_LINKING = ("-Wl,--version-script=versions.map", "-Wl,-z,noseparate-code", "-ldl")  # Fewer mappings load faster.


class Preload(NamedTuple):
    path: str
    problem: str = ""
    """Why there is no `path`."""

    def loaded(self, env: Mapping[str, str], **variables: str) -> dict[str, str]:
        """`env` with this library, after those of the user."""
        if not self.path:
            return dict(env)
        old = env.get(PRELOAD, "")
        preload = old if self.path in old else f"{old}:{self.path}".removeprefix(":")
        return {**env, **variables, PRELOAD: preload}


def user_folder() -> str:
    """A folder that only this user can write in; empty if there is none.

    The library cannot live in the cache: other users may write there, and LD_PRELOAD cannot hold a path with spaces.
    """
    for parent in (SHORT_FOLDER, temporary_folder()):
        folder = f"{parent}/tk-user-{os.geteuid()}"
        with suppress(OSError):
            if os.statvfs(parent).f_flag & (os.ST_NOEXEC | os.ST_RDONLY):
                continue
            with suppress(FileExistsError):
                os.mkdir(folder, 0o700)
            status = os.lstat(folder)
            if stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o022:
                return folder
    return ""


def compile_command(compiler: str, output: str) -> list[str]:
    """Run it in `SOURCES`."""
    sources = sorted(name for name in os.listdir(SOURCES) if name.endswith(".c"))
    return [compiler, *_FLAGS, *sources, *_LINKING, "-o", output]


def find_library() -> Preload:
    if not (folder := user_folder()):
        return Preload("", "no temporary folder can hold the observer; set TMPDIR to one that allows programs")
    try:
        libc = os.confstr("CS_GNU_LIBC_VERSION")
    except (OSError, ValueError):
        return Preload("", "the observer needs glibc")
    chosen = os.environ.get(COMPILER, "")
    path = f"{folder}/{fingerprint((_sources(), _FLAGS, libc, os.uname().machine, chosen))[:16]}{_SUFFIX}"
    if not os.path.exists(path):
        try:
            with locked(f"{folder}/lock", waiting_for="another tk that is compiling the observer"):
                if not os.path.exists(path):
                    _compile(chosen, path)
        except (TkError, OSError) as error:
            return Preload("", str(error))
    return Preload(path)


@cache
def _sources() -> list[tuple[str, int]]:
    return [stream_file(f"{SOURCES}/{name}") for name in sorted(os.listdir(SOURCES))]


def _compile(chosen: str, path: str) -> None:
    import shutil

    # The system's own compiler comes first, since one on PATH may be a wrapper or build for another glibc.
    env = {"PATH": f"{os.defpath}:{os.environ.get('PATH', '')}", "TMPDIR": os.path.dirname(path)}
    names = [chosen] if chosen else ["cc", "gcc", "clang"]
    if not (compiler := next(filter(None, (shutil.which(name, path=env["PATH"]) for name in names)), None)):
        raise TkError(f"there is no C compiler ({', '.join(names)}); install one, or name it in {COMPILER}")
    draft = f"{path}.draft"
    steps = {
        f"{compiler} cannot compile the observer": (compile_command(os.path.abspath(compiler), draft), env),
        f"the observer that {compiler} compiled does not load": (["/bin/sh", "-c", ":"], {PRELOAD: draft}),
    }
    for failure, (argv, variables) in steps.items():
        done = subprocess.run(argv, cwd=SOURCES, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode or (PRELOAD in variables and done.stderr):
            lines = done.stderr.decode(errors="replace").splitlines()
            raise TkError(f"{failure}: {next((line for line in lines if 'error' in line.lower()), ''.join(lines))}")
    with open(draft, "rb") as stream:
        os.fsync(stream.fileno())  # A library that a power cut has damaged would stop every build.
    os.replace(draft, path)
