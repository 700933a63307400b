"""The action that builds one op for one chip."""

from __future__ import annotations

import math
import os
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from cmake_gen import cann
from cmake_gen.project import Project
from cmake_gen.stage import vendors_folder
from cmake_gen.targets import AscendOp
from toolkit import Pool, default_jobs, read_text

if TYPE_CHECKING:
    from toolkit import Action, Build, Chip, Target, Workspace

CORES_PER_BUILD = 30
"""Each run.sh takes every core and much memory; RecSDK allows one for this many."""


@cache
def packaged_text(name: str) -> str:
    return read_text(os.path.join(os.path.dirname(__file__), name))


def plan_op(build: Build, op: Target, chip: Chip) -> Iterator[Action]:
    assert isinstance(op, AscendOp)
    workspace, project = build.workspace, build.workspace.shared(Project)
    if not (build.chips or chip.name in project.variants or workspace.targets.dependents(op)):
        return
    project.check_transform(chip)
    staged = f".tk-stage/vendors/{op.vendor_name}"
    arguments = script_arguments(project, op, chip, project.core(chip))
    action = build.action(
        op,
        chip,
        name=f"{op.name} ({chip.name})",
        labels={"op": op.name, "chip": chip.name},
        argv=("bash", "-c", packaged_text("build_op.sh"), "build_op", *arguments),
        env=workspace.variables((*cann.VARIABLES, *op.env)),
        unkeyed_env=workspace.shared(cann.user_site),
        tools=cann.TOOLS,
        cann=True,
        toolchain=workspace.shared(cann.libraries),
        outputs=(staged,),
        strip_prefix=staged,
        dest=f"{vendors_folder(workspace, chip.name)}/{op.vendor_name}",
        relocate=("bin/set_env.bash",),
        pool=Pool("ascend_op", 1 if project.serial else build.jobs or _default_jobs()),
    )
    leftovers = tuple(_leftovers(workspace, op))
    yield replace(action, inputs=tuple(path for path in action.inputs if not f"{path}/".startswith(leftovers)))


def script_arguments(project: Project, op: AscendOp, chip: Chip, core: str) -> tuple[str, ...]:
    """For build_op.sh."""
    if not (chip.build_ver and core):
        raise op.error(f"{chip.name} has no build_ver or no ai_core; set both in [tk.chips.{chip.name}]")
    script = posixpath.join(op.folder, chip.build_ver, "run.sh")
    if not project.workspace.files.exists(script):
        raise op.error(f"{script} does not exist; add it, or take {chip.name} out of chips")
    style = project.layout.arguments if op.arguments == "auto" else op.arguments
    families = " ".join(project.families(chip, core)) if op.check_kernel else ""
    extract = project.extract_script and posixpath.relpath(project.extract_script, op.folder or ".")
    return (chip.build_ver, core, style, op.project_name, op.vendor_name, families, extract)


def _default_jobs() -> int:
    # At least two, since much of a script (msopgen, configuring, packing) runs on one core.
    return max(2, math.ceil(default_jobs() / CORES_PER_BUILD))


def _leftovers(workspace: Workspace, op: AscendOp) -> Iterator[str]:
    """What building in place has left in the op's folder, each with a final slash."""
    files = workspace.files
    build_vers = {chip.build_ver for chip in workspace.chips}
    versions = [posixpath.join(op.folder, name) for name in files.listing(op.folder).folders if name in build_vers]
    for version in versions:
        listing = files.listing(version)
        if op.project_name not in listing.folders:
            continue
        yield f"{version}/{op.project_name}/"
        # A script that borrows another version's sources also copies its op definition.
        own = f"{version}/{op.name}.json"
        if "op_kernel" not in listing.folders and files.exists(own):
            lenders = (f"{other}/{op.name}.json" for other in versions if other != version)
            text = files.read_text(own, errors="replace")
            if any(files.exists(path) and files.read_text(path, errors="replace") == text for path in lenders):
                yield f"{own}/"
