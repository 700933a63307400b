"""Identify the machine and its tools, for cache keys."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from toolkit.engine.digests import digest_bytes

if TYPE_CHECKING:
    from toolkit.workspace.workspace import Workspace


class Toolchain:
    """`workspace.toolchain`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._identities: dict[str, str] = {}
        self._described: dict[tuple[str, ...], dict[str, str]] = {}

    def describe(self, tools: Iterable[str] = ()) -> dict[str, str]:
        """The OS, the machine, and a digest of `tools` and of `[tk] tools`. Missing tools are left out."""
        wanted = tuple(tools)
        if wanted not in self._described:
            names = sorted({*self._workspace.host_settings.tools, *wanted})
            found = {name: identity for name in names if (identity := self._identify(name))}
            self._described[wanted] = {**self._machine, **found}
        return self._described[wanted]

    def which(self, tool: str) -> list[str]:
        """Every program of this name on the actions' PATH, links resolved."""
        folders = [""] if os.path.isabs(tool) else self._path
        candidates = (self._workspace.files.observe(os.path.join(folder, tool)) for folder in folders)
        programs = (path for path in candidates if os.access(path, os.X_OK) and os.path.isfile(path))
        return list(dict.fromkeys(map(os.path.realpath, programs)))

    def digest(self, folder: str) -> str:
        """A digest of all that a folder outside the workspace holds, such as a header-only library."""
        top = os.path.realpath(self._workspace.files.observe(folder))
        paths = self._workspace.files.glob(["**"], top)
        entries = [(path.removeprefix(top), self._workspace.digests.entry(path)) for path in paths]
        return digest_bytes(repr(entries).encode())[:16]

    @cached_property
    def code(self) -> str:
        """A digest of tk, its plugins and their settings: the toolchain of work done in Python."""
        workspace = self._workspace
        files = [workspace.digests.entry(path) for path in workspace.plugin_files()]
        return digest_bytes(repr((files, workspace.configured.settings)).encode())[:16]

    def _identify(self, tool: str) -> str:
        # All matches count, as the first is often a wrapper (ccache, a shim) that runs a later one.
        if tool not in self._identities:
            digests = [self._workspace.digests.entry(path) for path in self.which(tool) if os.access(path, os.R_OK)]
            self._identities[tool] = "+".join(entry[1][:16] for entry in digests if entry)
        return self._identities[tool]

    @cached_property
    def _path(self) -> list[str]:
        keyed, unkeyed = self._workspace.action_env
        return [folder for folder in {**keyed, **unkeyed}.get("PATH", "").split(":") if os.path.isabs(folder)]

    @cached_property
    def _machine(self) -> dict[str, str]:
        files = self._workspace.files
        release = files.read_text("/etc/os-release", errors="replace") if files.exists("/etc/os-release") else ""
        words = re.findall(r"""^(?:ID|VERSION_ID)=["']?([^"'\n]*)""", release, re.MULTILINE)
        return {
            "os": " ".join(sorted(words, reverse=True)) or os.uname().sysname,
            "machine": os.uname().machine,
        }
