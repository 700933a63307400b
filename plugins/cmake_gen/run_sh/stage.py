"""Keep each chip's stage whole: a config.ini that names the vendors which tk has put there."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cmake_gen.opp.config import CONFIG, config_text
from cmake_gen.opp.vendor import vendors_folder
from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendOp
from toolkit import format_list, log

if TYPE_CHECKING:
    from toolkit import Build, Workspace


def check(build: Build) -> None:
    """Refuse before building, and in a dry run, if a config.ini that must be written is someone else's."""
    workspace = build.workspace
    targets = build.selection.targets if build.specs else workspace.targets  # A selection would load the op registry.
    offered = {chip for op in targets if isinstance(op, AscendOp) for chip in op.chips}
    chips = (chip.name for chip in build.chips or workspace.chips if chip.name in offered)
    configs = list(filter(os.path.lexists, (f"{vendors_folder(workspace, chip)}/{CONFIG}" for chip in chips)))
    workspace.outputs.reload()  # There is no lock yet, and a tk notes a file before it writes it.
    for config in configs:
        workspace.outputs.check(config)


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
