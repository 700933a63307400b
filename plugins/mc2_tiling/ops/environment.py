"""The variables of HCCL that change a plan."""

from __future__ import annotations

from typing import NamedTuple

from toolkit import TkError, Workspace

DEFAULT_HCCL_BUFFSIZE = 200


class Environment(NamedTuple):
    buffsize: int = DEFAULT_HCCL_BUFFSIZE
    """The size of HCCL's window, in MiB."""
    deterministic: bool = False


def read_environment(workspace: Workspace) -> Environment:
    size = (workspace.getenv("HCCL_BUFFSIZE") or "").strip() or str(DEFAULT_HCCL_BUFFSIZE)
    if not (size.isdecimal() and len(size) < 10 and int(size) > 0):
        raise TkError(f"HCCL_BUFFSIZE is {size!r:.40}; set it to a whole number of MiB, such as 200, or unset it")
    # As in tiling, any other word is false.
    return Environment(int(size), (workspace.getenv("HCCL_DETERMINISTIC") or "").lower() == "true")
