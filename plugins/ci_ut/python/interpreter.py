"""The Python that runs pytest."""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from toolkit import TkError

_DESCRIBE = """
import importlib.util, os, sys
del sys.path[0]
print(*[name for name in ("pytest", "xdist") if importlib.util.find_spec(name)])
folders = [folder for folder in sys.path if os.path.isdir(folder)]
print(sys.version, sorted(name for folder in folders for name in os.listdir(folder) if name.endswith("-info")))
"""


class Interpreter(NamedTuple):
    program: str
    has_xdist: bool
    identity: str
    """A digest of its version and of the packages that it has."""


def find_interpreter(chosen: str, root: Path) -> Interpreter:
    """`chosen` is a program on PATH or a path from `root`; if empty, tk's own Python."""
    program = chosen or sys.executable
    if "/" in program:
        program = os.path.join(root, os.path.expanduser(program))
    fix = "or name another Python in [tk.plugins.ci_ut] python"
    try:
        said = subprocess.run([program, "-E", "-c", _DESCRIBE], capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        raise TkError(f"cannot run {program}: {getattr(error, 'strerror', 'it failed')}; install it, {fix}") from None
    modules = said.partition(b"\n")[0].split()
    if b"pytest" not in modules:
        raise TkError(f"python_tests need pytest, which {program} lacks; pip install pytest pytest-xdist, {fix}")
    return Interpreter(program, b"xdist" in modules, hashlib.sha256(said).hexdigest()[:16])
