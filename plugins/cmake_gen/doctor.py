"""This plugin's part of `tk doctor`."""

from __future__ import annotations

from collections.abc import Iterator

from cmake_gen.op_action import script_arguments
from cmake_gen.project import Project
from toolkit import TkError, Workspace


def checks(workspace: Workspace) -> Iterator[tuple[str, bool, str]]:
    yield (
        "CANN",
        True,
        workspace.toolchain.cann().version or "not found; source its set_env.sh before building ops that use it",
    )
    project = workspace.shared(Project)
    if not project.ops_by_chip:
        return
    try:
        for chip in map(workspace.chips.get, project.variants):
            project.check_transform(chip)
            for op in project.ops_by_chip[chip.name]:
                script_arguments(project, op, chip, project.core(chip))
    except TkError as error:
        yield "ascend ops", False, str(error)
    else:
        counts = ", ".join(f"{len(project.ops_by_chip[chip])} for {chip}" for chip in project.variants)
        yield "ascend ops", True, f"{counts}; layout {project.layout_name}"
