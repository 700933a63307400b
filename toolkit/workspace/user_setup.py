"""The part of a user's setup that a build needs, although its HOME is private: mirrors, proxies and ccache."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Callable

from toolkit.workspace.files import WorkspaceFiles

_PROXIES = ("http_proxy", "https_proxy", "no_proxy", "all_proxy", "grpc_proxy", "no_grpc_proxy")
_PASSED = (*_PROXIES, *map(str.upper, _PROXIES), "SSH_AUTH_SOCK", "SSL_CERT_FILE", "MAX_JOBS", "USER")
_GIT_KEYS = r"^(url\..*\.insteadof|http\.(.*\.)?proxy(authmethod)?)$"


def user_setup(files: WorkspaceFiles, getenv: Callable[[str], str | None]) -> dict[str, str]:
    """Variables that say where things come from, and not what is built. So they are in no key, and go to no farm."""
    passed = {name: value for name, value in os.environ.items() if name in _PASSED or name.startswith("CCACHE_")}
    return {**_ccache(), **_git(), **_python(files, getenv), **passed}


def _git() -> dict[str, str]:
    """No other setting is passed: hooks, filters and credentials would change the build, or give it too much."""
    entries = filter(None, _ask("git", "config", "--null", "--get-regexp", _GIT_KEYS).split("\0"))
    # `git -c` sets this variable. The documented GIT_CONFIG_COUNT needs git 2.31, which many CANN images lack.
    words = ["'" + entry.replace("\n", "=", 1).replace("'", r"'\''") + "'" for entry in entries]
    return {"GIT_CONFIG_PARAMETERS": " ".join(words)} if words else {}


def _ccache() -> dict[str, str]:
    """ccache finds its cache and its settings from HOME."""
    if "CCACHE_DIR" in os.environ or not (folder := _ask("ccache", "--get-config", "cache_dir").strip()):
        return {}
    config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    files = filter(os.path.isfile, (os.path.expanduser("~/.ccache/ccache.conf"), f"{config}/ccache/ccache.conf"))
    return {"CCACHE_DIR": folder, **({"CCACHE_CONFIGPATH": file} if (file := next(files, "")) else {})}


def _python(files: WorkspaceFiles, getenv: Callable[[str], str | None]) -> dict[str, str]:
    """CANN's Python tools need what `pip install --user` has installed."""
    base = getenv("PYTHONUSERBASE") or f"{getenv('HOME') or ''}/.local"
    return {"PYTHONUSERBASE": base} if files.exists(f"{base}/lib") else {}


def _ask(program: str, *arguments: str) -> str:
    if not shutil.which(program):
        return ""
    # From `/`, so that git reads the user's settings and no repository's.
    return os.fsdecode(subprocess.run([program, *arguments], cwd="/", input=b"", capture_output=True).stdout)
