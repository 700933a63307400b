"""What a workspace contributes to a plan."""

from __future__ import annotations

from toolkit import TkError, Workspace

DEFAULT_HCCL_BUFFSIZE = 200


def hccl_buffsize(workspace: Workspace) -> int:
    """The size of HCCL's window in MiB, from the variable that HCCL itself reads."""
    written = (workspace.getenv("HCCL_BUFFSIZE") or "").strip() or str(DEFAULT_HCCL_BUFFSIZE)
    if not (written.isdecimal() and len(written) < 10 and int(written) > 0):
        raise TkError(f"HCCL_BUFFSIZE is {written!r:.40}; set it to a whole number of MiB, such as 200, or unset it")
    return int(written)
