"""Fixtures for testing plugins through the real `tk`. Put `pytest_plugins = ["toolkit.testing"]` in conftest.py."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

__all__ = ["Outcome", "Repo", "repo"]

_TIMEOUT_SECONDS = 300
_LEAKY_PREFIXES = ("TK_", "ASCEND_", "RECSDK_", "FBGEMM_", "GIT_", "PYTEST_")


@dataclass(frozen=True)
class Outcome:
    """What one `tk` call did."""

    status: int
    stdout: str
    stderr: str

    @cached_property
    def json(self) -> Any:
        return json.loads(self.stdout)

    def actions(self, status: str) -> list[str]:
        """The sorted actions of a build that ended so, each as `op (chip)` or `address (chip)`."""
        return sorted(
            (entry.get("op") or entry["target"]) + (f" ({entry['chip']})" if entry.get("chip") else "")
            for entry in self.json["actions"]
            if entry["status"] == status
        )

    @property
    def built(self) -> list[str]:
        return self.actions("built")


class Repo:
    """A scratch workspace with a cache of its own. Change `env` to change what tk sees."""

    _run_process: Callable[..., subprocess.CompletedProcess[Any]] = staticmethod(subprocess.run)

    def __init__(self, root: Path, cache: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self.root = root
        self.cache = cache
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(_LEAKY_PREFIXES)}
        self.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        self.env["TK_CACHE_DIR"] = str(cache)
        self.env["GIT_CONFIG_GLOBAL"] = os.devnull
        if disabled := os.environ.get("TK_DISABLED_PLUGINS"):
            self.env["TK_DISABLED_PLUGINS"] = disabled

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Write files by path. Text is dedented, and one that starts with `#!` is made executable."""
        for name, content in files.items():
            data = textwrap.dedent(content).lstrip("\n").encode() if isinstance(content, str) else content
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            if data.startswith(b"#!"):
                path.chmod(0o755)

    def append(self, path: str, text: str = "// edit\n") -> None:
        with (self.root / path).open("a", encoding="utf-8") as stream:
            stream.write(text)

    def read(self, path: str) -> str:
        return (self.root / path).read_text(encoding="utf-8")

    def tk(self, *arguments: object, status: int | None = 0, text: bool = False, **options: Any) -> Outcome:
        """Run `tk`, with `--json` unless `text`. It takes the options of `run`."""
        __tracebackhide__ = True
        flags = () if text else ("--json",)
        return self.run(sys.executable, "-m", "toolkit", *flags, *arguments, status=status, **options)

    def run(self, *argv: object, status: int | None = 0, stdin: str | bytes = "", cwd: str = "") -> Outcome:
        """Run any program in the folder `cwd`, and fail unless it exits with `status`; None takes any."""
        __tracebackhide__ = True  # pytest then shows the test's own line, and the output.
        words = [str(word) for word in argv]
        done = self._run_process(
            words,
            cwd=self.root / cwd,
            env=self.env,
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
        outcome = Outcome(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))
        if status is not None and outcome.status != status:
            pytest.fail(f"{words} exited {outcome.status}, not {status}\n{outcome.stdout}\n{outcome.stderr}")
        return outcome

    def start(self, *arguments: object) -> subprocess.Popen[str]:
        """Start `tk` without waiting for it."""
        argv = [sys.executable, "-m", "toolkit", *map(str, arguments)]
        pipe = subprocess.PIPE
        return subprocess.Popen(argv, cwd=self.root, env=self.env, stdout=pipe, stderr=pipe, text=True)

    def git(self, *arguments: object) -> str:
        identity = ("-c", "user.name=tk tests", "-c", "user.email=tests@example.invalid")
        return self.run("git", *identity, *arguments).stdout

    def commit(self, message: str = "change") -> None:
        """Commit everything, starting a repository on the branch `main` if there is none."""
        if not (self.root / ".git").exists():
            self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)


@pytest.fixture
def repo(tmp_path: Path) -> Repo:
    """An empty workspace: a `pants.toml` and nothing else."""
    made = Repo(tmp_path / "repo", tmp_path / "cache")
    made.write({"pants.toml": "[tk]\n"})
    return made
