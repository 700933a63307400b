"""Identify the machine and its tools, for cache keys."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from toolkit.engine.inputs import DigestCache
from toolkit.secret_values import fingerprint
from toolkit.workspace.files import WorkspaceFiles

if TYPE_CHECKING:
    from toolkit.workspace.cann import Cann
    from toolkit.workspace.python import Python


class Toolchain:
    """`workspace.toolchain`. A `path` argument is a value of PATH; by default, the one that actions get."""

    def __init__(
        self,
        files: WorkspaceFiles,
        digests: DigestCache,
        *,
        getenv: Callable[[str], str | None],
        path: str,
        tools: Sequence[str],
        code: Callable[[], tuple[Iterable[str], object]],
    ) -> None:
        """`code` gives the files of tk and its plugins, and their settings."""
        self._files = files
        self._digests = digests
        self._getenv = getenv
        self._path = path
        self._tools = tools
        self._code = code
        self._names: dict[str, frozenset[str] | None] = {}
        self._identities: dict[tuple[str, str | None], str] = {}
        self._described: dict[tuple[tuple[str, ...], str | None], dict[str, str]] = {}

    def describe(self, tools: Iterable[str] = (), path: str | None = None) -> dict[str, str]:
        """The OS, the machine, and a digest of `tools` and of `[tk] tools`. Missing tools are left out."""
        wanted = tuple(tools)
        if (wanted, path) not in self._described:
            names = sorted({*self._tools, *wanted})
            found = {name: identity for name in names if (identity := self._identify(name, path))}
            self._described[wanted, path] = {**self._machine, **found}
        return self._described[wanted, path]

    def which(self, tool: str, path: str | None = None) -> list[str]:
        """Every program of this name on PATH, links resolved."""
        if os.path.isabs(tool):
            candidates = [tool] if self._files.exists(tool) and _is_program(tool) else []
        else:
            folders = filter(os.path.isabs, (path or self._path).split(":"))
            candidates = [f"{folder}/{tool}" for folder in folders if self._may_hold(folder, tool)]
        return list(dict.fromkeys(map(os.path.realpath, filter(_is_program, map(self._files.observe, candidates)))))

    def digest(self, folder: str) -> str:
        """A digest of all that a folder outside the workspace holds, such as a header-only library."""
        entries = [(name, self._digests.entry(path)) for name, path in self._files.contents(folder)]
        return fingerprint(entries)

    def cann(self) -> Cann:
        """The vendor's toolkit. `cann=True` gives an action its variables, and puts it in the key."""
        return self._cann

    def python(self, program: str, modules: Sequence[str] = (), pythonpath: str = "") -> Python:
        """Ask a Python, on PATH or at a path from the root, what it has and where these top-level `modules` are."""
        from toolkit.workspace.python import find_python

        return find_python(self._files, self._getenv, program, modules, pythonpath)

    @cached_property
    def code(self) -> str:
        """A digest of tk, its plugins and their settings. It is in the key of every function action."""
        files, settings = self._code()
        return fingerprint((list(map(self._digests.entry, files)), settings))

    def _may_hold(self, folder: str, tool: str) -> bool:
        """Most words of a command are no programs, and one listing answers for them all."""
        if folder not in self._names:
            unlistable = os.path.isdir(folder) and not os.access(folder, os.R_OK)
            self._names[folder] = None if unlistable else frozenset(self._files.names(folder))
        names = self._names[folder]
        return names is None or "/" in tool or tool in names

    def _identify(self, tool: str, path: str | None) -> str:
        # All matches count, as the first is often a wrapper (ccache, a shim) that runs a later one.
        if (tool, path) not in self._identities:
            entries = [self._digests.entry(file) for file in self.which(tool, path) if os.access(file, os.R_OK)]
            self._identities[tool, path] = "+".join(entry[1][:16] for entry in entries if entry)
        return self._identities[tool, path]

    @cached_property
    def _cann(self) -> Cann:
        from toolkit.workspace.cann import find_cann

        return find_cann(self._files, self._getenv)

    @cached_property
    def _machine(self) -> dict[str, str]:
        files = self._files
        release = files.read_text("/etc/os-release", errors="replace") if files.exists("/etc/os-release") else ""
        words = re.findall(r"""^(?:ID|VERSION_ID)=["']?([^"'\n]*)""", release, re.MULTILINE)
        return {
            "os": " ".join(sorted(words, reverse=True)) or os.uname().sysname,
            "machine": os.uname().machine,
        }


def _is_program(path: str) -> bool:
    return os.access(path, os.X_OK) and os.path.isfile(path)
