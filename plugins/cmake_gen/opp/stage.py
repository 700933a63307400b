"""Keep each chip's stage whole: a config.ini that names the vendors which tk has put there."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendOp
from toolkit import format_list, log, read_text, split_list, write_text

if TYPE_CHECKING:
    from toolkit import Build, Workspace

CONFIG = "config.ini"

_PRIORITY = re.compile(r"^[ \t]*load_priority[ \t]*=(.*)\n?", re.MULTILINE)


def vendors_folder(workspace: Workspace, chip: str) -> str:
    return f"{workspace.dist_dir}/custom_opp/{chip}/vendors"


def config_text(vendors: Iterable[str]) -> str:
    return f"load_priority={','.join(vendors)}\n"


def check(build: Build) -> None:
    """Refuse before building, and in a dry run, if a config.ini that must be written is someone else's."""
    workspace = build.workspace
    offered = {chip for op in build.selection.targets if isinstance(op, AscendOp) for chip in op.chips}
    for chip in build.chips or workspace.chips:
        if chip.name in offered:
            workspace.outputs.check(f"{vendors_folder(workspace, chip.name)}/{CONFIG}")


def assemble(workspace: Workspace) -> Iterator[str]:
    """Bring every stage in line, and give the paths maintained."""
    outputs = workspace.outputs
    for chip in workspace.chips if os.path.isdir(workspace.dist_dir / "custom_opp") else ():
        folder = vendors_folder(workspace, chip.name)
        if not os.path.isdir(folder):
            continue
        found = set(os.listdir(folder)) - {CONFIG}
        ours = {name for name in found if outputs.owns(f"{folder}/{name}")}
        ops = workspace.shared(Project).load_order(workspace.targets.of_type(AscendOp), chip.name)
        rank = {op.vendor_name: number for number, op in enumerate(ops)}
        if not ours:
            outputs.remove(f"{folder}/{CONFIG}")
            outputs.tidy([f"{folder}/{CONFIG}"])
            continue
        outputs.write_text(f"{folder}/{CONFIG}", config_text(sorted(ours, key=lambda n: (rank.get(n, len(rank)), n))))
        if foreign := sorted(found - ours):  # The wheel's loader exposes every folder here.
            log.warning(f"{os.path.relpath(folder)} also holds {format_list(foreign)}, which tk did not build")
        yield f"{folder}/{CONFIG}"


def read_config(path: str) -> list[str]:
    """The vendors that a config.ini names."""
    found = _PRIORITY.search(read_text(path, errors="replace")) if os.path.isfile(path) else None
    return split_list(found[1]) if found else []


def put_first(path: str, vendors: Iterable[str]) -> None:
    """In a config.ini that may be missing, or hold other lines too."""
    line = config_text(dict.fromkeys([*vendors, *read_config(path)]))
    text = read_text(path) if os.path.isfile(path) else ""
    changed, count = _PRIORITY.subn(lambda _: line, text, count=1)
    write_text(path, changed if count else "".join(f"{other}\n" for other in text.splitlines()) + line)
