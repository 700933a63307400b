"""Ask questions of `tk pants`."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from typing import Any

from pants.base.build_environment import get_buildroot

PROTOCOL = 1


class TkFailure(Exception):
    """tk is missing, or refused a request."""


def command_line(question: str, env: Mapping[str, str]) -> tuple[str, ...]:
    program = shutil.which("tk", path=env.get("PATH"))
    if program is None:
        raise TkFailure(
            "the backend tk_pants needs `tk` on PATH; install it as its README says, or activate its environment"
        )
    return (os.path.abspath(program), "-C", get_buildroot(), "--json", "pants", f"--protocol={PROTOCOL}", question)


def read_answer(stdout: bytes, stderr: bytes) -> Any:
    try:
        answer = json.loads(stdout)
    except ValueError:
        raise TkFailure(f"tk gave no answer:\n{stderr.decode(errors='replace')}") from None
    if "error" in answer:
        raise TkFailure(f"tk: {answer['error']}")
    return answer


def ask(question: str, env: Mapping[str, str]) -> Any:
    """Outside Pants' engine, for what must be known before it can run a process."""
    done = subprocess.run(command_line(question, env), env=dict(env), stdin=subprocess.DEVNULL, capture_output=True)
    return read_answer(done.stdout, done.stderr)


SCHEMA = ask("schema", os.environ)
"""The target types and `[tk]` keys of tk and of every plugin that it has here."""
