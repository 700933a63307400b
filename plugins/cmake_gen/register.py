"""The hooks of cmake_gen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from toolkit import Command, hookimpl

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit import Action, Build, Chip, Config, Generator, Op, Scaffold, Target, Workspace

TK_API = 1
TK_TRACKS_READS = True


@hookimpl
def tk_config(config: Config) -> None:
    from cmake_gen.settings import Settings

    config.add_settings(Settings)


@hookimpl
def tk_target_types() -> list[type[Target]]:
    from cmake_gen.targets import AscendAdapter, AscendOp

    return [AscendOp, AscendAdapter]


@hookimpl
def tk_ops(workspace: Workspace) -> Iterator[Op]:
    from cmake_gen.targets import declared_ops

    return declared_ops(workspace)


@hookimpl
def tk_inputs(workspace: Workspace, target: Target) -> tuple[str, ...] | None:
    if target.type_name != "ascend_op":
        return None
    from cmake_gen.project import Project

    return workspace.shared(Project).shared_globs(target)


@hookimpl
def tk_build(build: Build, target: Target, chip: Chip | None) -> Iterator[Action] | None:
    if target.type_name != "ascend_op" or chip is None:
        return None
    from cmake_gen.op_action import plan_op

    return plan_op(build, target, chip)


@hookimpl
def tk_build_ops(build: Build) -> None:
    from cmake_gen import stage

    stage.check(build)


@hookimpl
def tk_build_finished(build: Build) -> Iterator[str]:
    from cmake_gen.stage import assemble

    return assemble(build.workspace)


@hookimpl
def tk_codegen(workspace: Workspace) -> Iterator[Generator]:
    from cmake_gen.project import Project
    from toolkit import Generator

    summary = "write a drop-in RecOps.cmake or FbgemmAscend.cmake from the BUILD files"
    example = "tk codegen cmake -o RecOps.cmake\ntk codegen cmake --check"
    command = Command.from_module("cmake", summary, "cmake_gen.dropin.command", example=example)
    yield Generator("cmake", command, default_output=workspace.shared(Project).layout.cmake_file or "RecOps.cmake")


@hookimpl
def tk_commands() -> Iterator[Command]:
    summary = "build one chip's ops and install them into this machine's CANN"
    yield Command.from_module("install", summary, "cmake_gen.install", example="tk install --chip A2")


@hookimpl
def tk_is_workspace(folder: Path) -> bool:
    from cmake_gen.layout import LAYOUTS

    return any(layout.cmake_file and (folder / layout.cmake_file).is_file() for layout in LAYOUTS.values())


@hookimpl
def tk_init(workspace: Workspace, scaffold: Scaffold) -> None:
    from cmake_gen.importer.scaffold import import_project

    import_project(workspace, scaffold)


@hookimpl
def tk_doctor(workspace: Workspace) -> Iterator[tuple[str, bool, str]]:
    from cmake_gen.doctor import checks

    return checks(workspace)
