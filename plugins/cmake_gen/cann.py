"""The vendor's toolkit as an op's build sees it: which variables pass, and what goes into the key."""

from __future__ import annotations

import os
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolkit import Workspace

VARIABLES = (
    "ASCEND_TOOLKIT_HOME",
    "ASCEND_HOME_PATH",
    "BASE_LIBS_PATH",
    "ASCEND_AICPU_PATH",
    "ASCEND_OPP_PATH",
    "CATLASS_HOME",
    "PYTHONPATH",
)
TOOLS = ("g++", "cmake", "make", "msopgen", "bisheng", "ccec")

_HOME_VARIABLES = VARIABLES[:4]
_DEFAULT_HOME = "/usr/local/Ascend/ascend-toolkit/latest"


def version(workspace: Workspace) -> str:
    """Of each toolkit that a script might find; empty if there is none."""
    homes = [*filter(None, map(workspace.getenv, _HOME_VARIABLES)), _DEFAULT_HOME]
    infos = (f"{home}/{os.uname().machine}-linux/ascend_toolkit_install.info" for home in homes)
    lines = (line.strip() for info in infos for line in _text(workspace, info).splitlines())
    return ", ".join(dict.fromkeys(line.partition("=")[2] for line in lines if "version=" in line))


@lru_cache(maxsize=1)
def toolchain(workspace: Workspace) -> dict[str, str]:
    found = {"CANN version": version(workspace)}
    if opp := workspace.getenv("ASCEND_OPP_PATH"):  # The build reads its built-in ops and tiling libraries.
        built_in = workspace.files.exists(f"{opp}/built-in")
        found["OPP"] = f"built-in={built_in} {_text(workspace, f'{opp}/version.info')}"
    if catlass := workspace.getenv("CATLASS_HOME"):
        headers = f"{catlass}/include"
        found["CATLASS"] = workspace.toolchain.digest(headers if workspace.files.exists(headers) else catlass)
    return found


@lru_cache(maxsize=1)
def user_site(workspace: Workspace) -> dict[str, str]:
    """HOME is private, yet CANN's Python tools need what `pip install --user` put under the real one."""
    base = workspace.getenv("PYTHONUSERBASE") or f"{workspace.getenv('HOME') or ''}/.local"
    return {"PYTHONUSERBASE": base} if workspace.files.exists(f"{base}/lib") else {}


def _text(workspace: Workspace, path: str) -> str:
    return workspace.files.read_text(path, errors="replace") if workspace.files.exists(path) else ""
