"""The Python that runs pytest."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from toolkit import TkError, log

_HERE = Path(__file__).parent
_FIX = "name another Python in [tk.plugins.ci_ut] python"


@dataclass(frozen=True)
class Interpreter:
    program: str
    has_xdist: bool
    identity: str
    """A digest of its version and of the packages that it has."""
    roots: tuple[str, ...]
    """The folders of the workspace in which its editable installs lie."""
    plugins: tuple[str, ...]
    """The modules of those installs that pytest loads unasked."""
    guard: str | None
    """If it has such installs: a folder for the front of PYTHONPATH, which leads them into the sandbox."""


def find_interpreter(chosen: str, root: Path, pythonpath: str) -> Interpreter:
    """`chosen` is a program on PATH or a path from `root`. If it is empty: the user's Python, or else tk's own."""
    if "/" in chosen:
        chosen = os.path.join(root, os.path.expanduser(chosen))
    programs = [chosen] if chosen else _candidates(root)
    for program in programs:
        if found := _probe(program, root, pythonpath, required=program == programs[-1]):
            if program != programs[0]:
                log.info(f"{programs[0]} has no pytest, so python_tests run with tk's own Python; or {_FIX}")
            return found
    raise TkError(f"python_tests need pytest, which {programs[-1]} lacks; pip install pytest there, or {_FIX}")


def _candidates(root: Path) -> list[str]:
    """An isolated tk has none of the user's packages. One that is installed in the workspace was put there for it."""
    users = shutil.which("python3")
    if users is None or root in Path(sys.executable).parents or Path(users).parent == Path(sys.executable).parent:
        return [sys.executable]
    return [users, sys.executable]


def _probe(program: str, root: Path, pythonpath: str, *, required: bool) -> Interpreter | None:
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    env |= {"PYTHONPATH": pythonpath} if pythonpath else {}
    try:
        done = subprocess.run([program, _HERE / "probe.py", root], env=env, capture_output=True, check=True)
        said = json.loads(done.stdout.rstrip().rpartition(b"\n")[2])
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        if not required:
            return None
        why = getattr(error, "strerror", "it failed, or is older than 3.7")
        raise TkError(f"cannot run {program}: {why}; install it, or {_FIX}") from None
    if "pytest" not in said["has"]:
        return None
    return Interpreter(
        program,
        "xdist" in said["has"],
        hashlib.sha256(repr(said["identity"]).encode()).hexdigest()[:16],
        tuple(folder for path in said["roots"] if (folder := folder_in(root, path)) is not None),
        tuple(said["plugins"]),
        str(_HERE / "guard") if said["editable"] else None,
    )


def folder_in(root: Path, path: str) -> str | None:
    """`path` from `root`, which is `""`; None if it lies outside."""
    relative = os.path.relpath(os.path.realpath(path), root)
    return None if f"{relative}/".startswith("../") else "" if relative == "." else relative
