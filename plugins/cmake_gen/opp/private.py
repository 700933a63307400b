"""Give a build an OPP of its own, so that only `tk install` changes CANN."""

from __future__ import annotations

import os
import subprocess
from functools import cache
from pathlib import Path

from cmake_gen.packaged import packaged_text
from toolkit import TkError

BASH_ENV_FILE = "/.tk-cann.env"
"""How the path ends of the file that private.sh makes every bash read."""


def with_private_opp(script: str, name: str, *arguments: str) -> tuple[str, ...]:
    """The command that runs the text of a bash script with an OPP that has all of CANN's but its vendors."""
    return ("bash", "-c", packaged_text("opp/private.sh") + script, name, *arguments)


@cache
def private_copy(opp: str, folder: Path) -> str:
    """Make one in `folder`, for a command that tk does not start itself."""
    argv = with_private_opp('printf %s "$ASCEND_OPP_PATH"', "private_opp")
    env = {"PATH": os.environ.get("PATH", os.defpath), "ASCEND_OPP_PATH": opp}
    done = subprocess.run(argv, cwd=folder, env=env, capture_output=True)
    if done.returncode:
        raise TkError(f"cannot make a private OPP in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout)
