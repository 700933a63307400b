"""Keep each chip's stage whole: only declared vendors, and a config.ini that names those present."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from cmake_gen.project import Project
from toolkit import remove_tree, write_text

if TYPE_CHECKING:
    from toolkit import Workspace

CONFIG = "config.ini"


def vendors_folder(workspace: Workspace, chip: str) -> str:
    return f"{workspace.dist_dir}/custom_opp/{chip}/vendors"


def config_text(vendors: Iterable[str]) -> str:
    return f"load_priority={','.join(vendors)}\n"


def assemble(workspace: Workspace) -> Iterator[str]:
    """Bring every stage in line, and give the paths maintained."""
    if not os.path.isdir(workspace.dist_dir / "custom_opp"):
        return
    ops_by_chip = workspace.shared(Project).ops_by_chip
    for chip in workspace.chips:
        folder = vendors_folder(workspace, chip.name)
        if not os.path.isdir(folder):
            continue
        found = set(os.listdir(folder)) - {CONFIG}
        if found and not ops_by_chip:
            continue  # This workspace has no ops, so the stage is someone else's.
        present = [op.vendor_name for op in ops_by_chip.get(chip.name, ()) if op.vendor_name in found]
        for stranger in found.difference(present):  # The wheel's loader exposes every folder here.
            remove_tree(f"{folder}/{stranger}")
        if present:
            _write_config(f"{folder}/{CONFIG}", config_text(present))
            yield from (folder, f"{folder}/{CONFIG}")
            continue
        remove_tree(folder)
        with suppress(OSError):
            os.rmdir(os.path.dirname(folder))
            os.rmdir(workspace.dist_dir / "custom_opp")


def _write_config(path: str, text: str) -> None:
    with suppress(OSError), open(path, "rb") as stream:
        if stream.read() == text.encode() and not os.path.islink(path):
            return
    if not os.path.isfile(path) or os.path.islink(path) or not os.access(os.path.dirname(path), os.W_OK):
        os.chmod(os.path.dirname(path), 0o755)
        remove_tree(path)
    write_text(path, text)
