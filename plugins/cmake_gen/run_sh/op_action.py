"""The action that builds one op for one chip."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from cmake_gen.opp.private import with_private_opp
from cmake_gen.opp.vendor import SET_ENV, vendors_folder
from cmake_gen.packaged import packaged_text
from cmake_gen.run_sh import cann
from cmake_gen.run_sh.job import OpJob
from cmake_gen.run_sh.op_files import OpFiles
from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendOp
from toolkit import Pool, matches_globs

if TYPE_CHECKING:
    from toolkit import Action, Build, Chip, Target, Workspace


def action_name(op: AscendOp, chip: Chip) -> str:
    return f"{op.name} ({chip.name})"


def plan_op(build: Build, op: Target, chip: Chip) -> Iterator[Action]:
    assert isinstance(op, AscendOp)
    workspace, project = build.workspace, build.workspace.shared(Project)
    if not (build.chips or project.wants(chip) or workspace.targets.dependents(op)):
        return
    project.check_transform(chip)
    staged = f".tk-stage/vendors/{op.vendor_name}"
    arguments = script_arguments(project, op, chip, project.core(chip))
    vendors = (
        vendors_folder(workspace, chip.name) if op.shipped else f"{workspace.dist_dir}/test_opp/{chip.name}/vendors"
    )
    job = OpJob(build)
    action = build.action(
        op,
        chip,
        name=action_name(op, chip),
        labels={"op": op.name, "chip": chip.name},
        argv=with_private_opp(packaged_text("run_sh/scripts/build_op.sh"), "build_op", *arguments),
        supervise=job.supervise if workspace.shared(cann.may_compile) else None,
        inspect=job.inspect,
        cacheable=not getattr(build.options, "verify_cache", False),
        env=workspace.variables((*cann.VARIABLES, *op.env)),
        unkeyed_env=workspace.shared(cann.unkeyed_env),
        tools=cann.TOOLS,
        cann=True,
        toolchain=workspace.shared(cann.libraries),
        outputs=(staged,),
        strip_prefix=staged,
        dest=f"{vendors}/{op.vendor_name}",
        relocate=(SET_ENV,),
        pool=Pool("ascend_op", project.ops_at_once(build.jobs)),
    )
    files, work = workspace.shared(OpFiles), arguments[0]
    inside = [path for path in action.inputs if not path.startswith("../")]
    needed = files.needed(op, work, inside, adapter_beside=project.layout.adapter_beside)
    outside = tuple(outside_globs(project, op, work))
    # A glob such as `../*/include/**` comes back into the workspace.
    above = (path for path in action.inputs if matches_globs(path, outside) and _is_above(workspace, path))
    action = replace(action, inputs=(*needed, *above))
    cann.keep_stage(workspace, action)
    yield action


def outside_globs(project: Project, op: AscendOp, work: str) -> list[str]:
    """What the run.sh in `work` reads above the workspace."""
    return [*project.outside_globs, *project.workspace.shared(OpFiles).outside(op, work)]


def input_globs(project: Project, op: Target) -> list[str]:
    """What the op's build reads beyond its `sources`, for any of its chips."""
    assert isinstance(op, AscendOp)
    files, chips = project.workspace.shared(OpFiles), project.workspace.chips.select(op.chips)
    works = dict.fromkeys(filter(None, (files.work_folder(op, chip) for chip in chips)))
    return [*(glob for work in works for glob in outside_globs(project, op, work)), *project.shared_globs(op)]


def _is_above(workspace: Workspace, path: str) -> bool:
    return posixpath.relpath(workspace.root / path, workspace.root).startswith("../")


def script_arguments(project: Project, op: AscendOp, chip: Chip, core: str) -> tuple[str, ...]:
    """For build_op.sh. The first is the folder of run.sh."""
    if not (chip.build_ver and core):
        raise op.error(f"{chip.name} has no build_ver or no ai_core; set both in [tk.chips.{chip.name}]")
    work = project.workspace.shared(OpFiles).work_folder(op, chip)
    if work is None:
        script = posixpath.join(op.folder, chip.build_ver, "run.sh")
        raise op.error(f"{script} does not exist; add it, or take {chip.name} out of chips")
    style = project.layout.arguments if op.arguments == "auto" and work != "." else op.arguments
    families = " ".join(project.families(chip, core)) if op.check_kernel else ""
    extract = project.extract_script and posixpath.relpath(project.extract_script, op.folder or ".")
    return (work, core, style, op.project_name, op.vendor_name, families, extract)
