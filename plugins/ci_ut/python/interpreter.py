"""The Python that runs pytest."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

from toolkit import Python, TkError, Workspace, log

_FIX = "name another Python in [tk.plugins.ci_ut] python"
_MODULES = ("pytest", "xdist")


def find_interpreter(workspace: Workspace, chosen: str, pythonpath: str) -> Python:
    """`chosen` is a program on PATH or a path from the root. If it is empty: the user's Python, or else tk's own."""
    programs = [chosen] if chosen else _candidates(workspace.root)
    for program in programs:
        try:
            python = workspace.toolchain.python(program, _MODULES, pythonpath)
        except TkError as error:
            if program == programs[-1]:
                raise TkError(f"{error}; install it, or {_FIX}") from None
            continue
        if "pytest" in python.modules:
            if program != programs[0]:
                log.info(f"{programs[0]} has no pytest, so the tests run with tk's own Python; or {_FIX}")
            return python
    raise TkError(f"the tests need pytest, which {programs[-1]} lacks; pip install pytest there, or {_FIX}")


def _candidates(root: Path) -> list[str]:
    """The user's Python comes first, since tk's own may lack their packages; but not if tk lies in the workspace."""
    users = shutil.which("python3")
    if users is None or root in Path(sys.executable).parents or Path(users).parent == Path(sys.executable).parent:
        return [sys.executable]
    return [users, sys.executable]


def folder_in(root: Path, path: str) -> str | None:
    """`path` from `root`, which is `""`; None if it lies outside."""
    relative = os.path.relpath(os.path.realpath(path), root)
    return None if f"{relative}/".startswith("../") else "" if relative == "." else relative
