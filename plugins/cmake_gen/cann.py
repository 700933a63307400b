"""What an op's build needs beside the CANN that the host describes."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolkit import Workspace

VARIABLES = ("CATLASS_HOME",)
TOOLS = ("g++", "cmake", "make", "msopgen", "bisheng", "ccec")


def libraries(workspace: Workspace) -> dict[str, str]:
    if not (catlass := workspace.getenv("CATLASS_HOME")):
        return {}
    headers = f"{catlass}/include"
    return {"CATLASS": workspace.toolchain.digest(headers if workspace.files.exists(headers) else catlass)}


def user_site(workspace: Workspace) -> dict[str, str]:
    """HOME is private, yet CANN's Python tools need what `pip install --user` put under the real one."""
    base = workspace.getenv("PYTHONUSERBASE") or f"{workspace.getenv('HOME') or ''}/.local"
    return {"PYTHONUSERBASE": base} if workspace.files.exists(f"{base}/lib") else {}
