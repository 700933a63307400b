"""A vendor's folder, and the one file in it that holds the folder's own path."""

from __future__ import annotations

from pathlib import Path

from toolkit import Workspace, read_text, write_text

SET_ENV = "bin/set_env.bash"
DEST = "@TK_DEST@"
"""Stands for an action's `dest` in the scripts that the action names in `relocate`."""


def vendors_folder(workspace: Workspace, chip: str) -> str:
    """The stage of a chip."""
    return f"{workspace.dist_dir}/custom_opp/{chip}/vendors"


def relocate(home: Path, old: str, new: str) -> None:
    """Change the path in the set_env.bash of the vendor in `home`, if it has one."""
    if (script := home / SET_ENV).is_file():
        script.parent.chmod(script.parent.stat().st_mode | 0o700)  # Installers leave folders read-only.
        write_text(script, read_text(script).replace(old, new))


def ops_with_kernels(home: Path, soc: str) -> set[str]:
    """The ops and op types that have a binary. A binary's name starts with the type."""
    binaries = (home / "op_impl/ai_core/tbe/kernel" / soc).rglob("*.o")
    return {name for file in binaries for name in (file.parent.name, file.name.partition("_")[0])}
