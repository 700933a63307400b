"""What one of the user's Pythons has installed."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from toolkit.errors import TkError
from toolkit.secret_values import fingerprint
from toolkit.workspace.files import WorkspaceFiles

_PROBE = os.path.join(os.path.dirname(__file__), "python_probe.py")
_CHOOSING_VARIABLES = ("PATH", "HOME", "PYENV_VERSION", "PYTHONUSERBASE")


@dataclass(frozen=True)
class Python:
    program: str
    """The path that was given; or, for a name on PATH, the one behind any shim."""
    identity: str
    """For an action's `toolchain`: a digest of its version and of its `packages`."""
    packages: Sequence[str]
    """Such as `torch-2.7.1.dist-info`."""
    modules: Mapping[str, str]
    """The folder of each that was asked about and is there."""
    include: str
    """The folder of Python.h."""
    editable: bool
    """Whether it can import from the workspace, as after `pip install -e .`."""
    editable_roots: Sequence[str]
    """The absolute folders in which those installs lie."""
    pytest_plugins: Sequence[str]
    """The modules of those installs that pytest loads unasked."""


def find_python(
    files: WorkspaceFiles, getenv: Callable[[str], str | None], program: str, modules: Sequence[str], pythonpath: str
) -> Python:
    if "/" in program:
        program = files.observe(os.path.expanduser(program))
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    env |= {name: value for name in _CHOOSING_VARIABLES if (value := getenv(name)) is not None}
    env |= {"PYTHONPATH": pythonpath} if pythonpath else {}
    try:
        argv = [program, _PROBE, files.root, *modules]
        done = subprocess.run(argv, env=env, cwd=files.root, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        said = json.loads(done.stdout.rstrip().rpartition(b"\n")[2])
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        why = getattr(error, "strerror", "it failed, or is older than 3.7")
        raise TkError(f"cannot run {program}: {why}") from None
    if "/" in program:  # It may be a wrapper, which must stay.
        said["program"] = program
    for path in (said["program"], *said.pop("folders")):
        files.observe(path)
    return Python(identity=fingerprint((said.pop("version"), said["packages"])), **said)
