"""Small BUILD files and observations that the engine's tests share."""

import os
import subprocess
import time
from pathlib import Path

import pytest


def step(name, command="cat in > out", sources=("in",), outputs=("out",), **fields):
    extra = "".join(f", {key}={value!r}" for key, value in fields.items())
    return f"build_step(name={name!r}, command={command!r}, sources={list(sources)}, outputs={list(outputs)}{extra})\n"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def in_namespace(*argv):
    """`argv` with user and mount namespaces of its own, in which it may mount or stop being root."""
    prefix = ("unshare", "--mount", *argv)
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not allow user namespaces")
    return prefix


def settle(repo, *arguments):
    """Build until the next build can take the fast path, which trusts only files that have been still."""
    for _ in range(2):
        time.sleep(0.02)
        repo.tk("build", *arguments)


def tree_of(root):
    return {
        str(path.relative_to(root)): (
            os.readlink(path) if path.is_symlink() else (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        )
        for path in root.rglob("*")
        if (path.is_symlink() or path.is_file()) and path.name not in (".tk-outputs", ".gitignore")
    }
