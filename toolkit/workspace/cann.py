"""Which CANN this is."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from toolkit.engine.digests import digest_bytes
from toolkit.workspace.files import WorkspaceFiles
from toolkit.workspace.globs import matcher

_HOME_VARIABLES = ("ASCEND_TOOLKIT_HOME", "ASCEND_HOME_PATH", "BASE_LIBS_PATH", "ASCEND_AICPU_PATH")
_VARIABLES = (*_HOME_VARIABLES, "ASCEND_OPP_PATH", "PYTHONPATH")
_DEFAULT_HOME = "/usr/local/Ascend/ascend-toolkit/latest"
_VERSION_FILES = ("version.*", "*/version.*", "*/*_install.info", "share/info/*/version.*")


@dataclass(frozen=True)
class Cann:
    """The vendor's toolkit, as this shell sees it."""

    home: str
    """Its folder; empty if there is none."""
    version: str
    """For people; empty if it is not known."""
    env: Mapping[str, str]
    """The variables of its set_env.sh that an action needs, beside PATH and LD_LIBRARY_PATH."""
    identity: Mapping[str, str]
    """For an action's `toolchain`. CANN is often upgraded behind the same `latest` link, so no path would do."""


def find_cann(files: WorkspaceFiles, getenv: Callable[[str], str | None]) -> Cann:
    env = {name: value for name in _VARIABLES if (value := getenv(name)) is not None}
    named = [*(env.get(name, "") for name in _HOME_VARIABLES), _DEFAULT_HOME]  # Scripts differ in which they take.
    homes = list(dict.fromkeys(home for home in named if os.path.isabs(home) and files.exists(home)))
    opp = env.get("ASCEND_OPP_PATH", "")
    texts = [text for home in homes for text in _version_texts(files, home, _VERSION_FILES)]
    if os.path.isabs(opp):
        texts += [("built-in", str(files.exists(f"{opp}/built-in"))), *_version_texts(files, opp, ("version.*",))]
    ranked = sorted(texts, key=lambda item: not item[0].endswith("toolkit_install.info"))
    lines = (line.strip().partition("=") for _, text in ranked for line in text.splitlines())
    version = next((value for key, _, value in lines if key.lower() == "version"), "")
    identity = {"CANN version": f"{version} {digest_bytes(repr(texts).encode())[:16]}"}
    return Cann(homes[0] if homes else "", version, env, identity)


def _version_texts(files: WorkspaceFiles, home: str, patterns: tuple[str, ...]) -> list[tuple[str, str]]:
    """CANN's folders are often links, which a glob's wildcards would not enter."""
    found = []
    for pattern in patterns:
        paths = [home]
        for part in pattern.split("/"):
            folders = [path for path in paths if os.access(path, os.R_OK)]
            names = ((path, name) for path in folders for kind in files.listing(path) for name in kind)
            paths = [f"{path}/{name}" for path, name in names if matcher(part)(name)]
        readable = (path for path in sorted(paths) if os.path.isfile(path) and os.access(path, os.R_OK))
        found += [(path.removeprefix(home), files.read_text(path, errors="replace")) for path in readable]
    return found
