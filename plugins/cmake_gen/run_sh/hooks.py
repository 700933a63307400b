"""The hooks of ops that have a run.sh."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from toolkit import hookimpl

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit import Action, Build, Chip, Op, Target, Workspace


@hookimpl
def tk_target_types() -> list[type[Target]]:
    from cmake_gen.run_sh.targets import AscendAdapter, AscendOp, AscendPackage, AscendTests

    return [AscendOp, AscendAdapter, AscendPackage, AscendTests]


@hookimpl
def tk_is_workspace(folder: Path) -> bool:
    from cmake_gen.run_sh.layout import LAYOUTS

    return any((folder / layout.cmake_file).is_file() for layout in LAYOUTS.values() if layout.cmake_file)


@hookimpl
def tk_ops(workspace: Workspace) -> Iterator[Op]:
    from cmake_gen.run_sh.targets import declared_ops

    yield from declared_ops(workspace)


@hookimpl
def tk_inputs(workspace: Workspace, target: Target) -> Sequence[str] | None:
    if target.type_name != "ascend_op":
        return None
    from cmake_gen.run_sh.op_action import input_globs
    from cmake_gen.run_sh.project import Project

    return input_globs(workspace.shared(Project), target)


@hookimpl
def tk_build(build: Build, target: Target, chip: Chip | None) -> Iterator[Action] | None:
    if not (chip and target.type_name == "ascend_op"):
        return None
    from cmake_gen.run_sh.op_action import plan_op

    return plan_op(build, target, chip)


@hookimpl(specname="tk_build_ops", tryfirst=True)
def tk_check_stage(build: Build) -> None:
    from cmake_gen.run_sh import stage
    from cmake_gen.run_sh.project import Project

    stage.check(build)
    if build.workspace.shared(Project).layout.cmake_file:
        from cmake_gen.run_sh.importer.drift import check_drift

        check_drift(build)


@hookimpl
def tk_build_finished(build: Build) -> Iterator[str]:
    from cmake_gen.run_sh.stage import assemble

    return assemble(build.workspace)
