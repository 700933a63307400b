"""The hooks of cmake_gen."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

from cmake_gen import hookspecs
from toolkit import Command, hookimpl

if TYPE_CHECKING:
    from argparse import ArgumentParser
    from pathlib import Path

    from cmake_gen.run_sh.targets import AscendPackage
    from toolkit import Action, Build, Chip, Config, Generator, Op, Scaffold, Target, TestPlan, TestRequest, Workspace

TK_API = 1
TK_TRACKS_READS = True
TK_HOOKSPECS = hookspecs


@hookimpl
def tk_config(config: Config) -> None:
    from cmake_gen.settings import Settings

    config.add_settings(Settings)


@hookimpl
def tk_target_types() -> list[type[Target]]:
    from cmake_gen.run_sh.targets import AscendAdapter, AscendOp, AscendPackage, AscendTests

    return [AscendOp, AscendAdapter, AscendPackage, AscendTests]


@hookimpl
def tk_ops(workspace: Workspace) -> Iterator[Op]:
    from cmake_gen.packages.discovery import Packages
    from cmake_gen.run_sh.targets import declared_ops

    yield from declared_ops(workspace)
    yield from (project.op for project in workspace.shared(Packages).projects)


@hookimpl
def tk_affected_ops(workspace: Workspace, changed: Sequence[str]) -> dict[str, tuple[str, ...]]:
    from cmake_gen.packages.discovery import Packages

    return workspace.shared(Packages).affected_ops(changed)


@hookimpl
def tk_inputs(workspace: Workspace, target: Target) -> Sequence[str] | None:
    if target.type_name == "ascend_op":
        from cmake_gen.run_sh.op_action import input_globs
        from cmake_gen.run_sh.project import Project

        return input_globs(workspace.shared(Project), target)
    if target.type_name == "ascend_adapter":
        from cmake_gen.pytorch.adapter import Adapters

        return workspace.shared(Adapters).header_globs(target)
    return cast("AscendPackage", target).globs if target.type_name == "ascend_package" else None


@hookimpl
def tk_build(build: Build, target: Target, chip: Chip | None) -> Iterator[Action] | None:
    if chip and target.type_name == "ascend_op":
        from cmake_gen.run_sh.op_action import plan_op

        return plan_op(build, target, chip)
    if chip and target.type_name == "ascend_package":
        from cmake_gen.pytorch.package import plan_package

        return plan_package(build, target, chip)
    return None


@hookimpl
def tk_build_ops(build: Build) -> Iterator[Action]:
    from cmake_gen.packages.discovery import Packages
    from cmake_gen.run_sh import stage
    from cmake_gen.run_sh.project import Project
    from cmake_gen.settings import Settings

    stage.check(build)
    if build.workspace.shared(Project).layout.cmake_file:
        from cmake_gen.run_sh.importer.drift import warn_of_drift

        warn_of_drift(build.workspace)
    yield from build.workspace.shared(Packages).plan(build)
    if build.changed is not None:
        from cmake_gen.pytorch.package import plan_changed

        plan_changed(build)
    if database := build.workspace.settings(Settings).compile_commands:
        from cmake_gen.pytorch.for_cmake import plan_objects

        yield from plan_objects(build, database)


@hookimpl
def tk_test(request: TestRequest) -> TestPlan | None:
    if not (targets := [target for target in request.workspace.targets if target.type_name == "ascend_tests"]):
        return None
    from cmake_gen.pytorch.op_tests import OpTests

    return OpTests(request).plan(targets)


@hookimpl
def tk_wrap_test(
    request: TestRequest, target: Target, chip: Chip | None, dependencies: Sequence[Target]
) -> Callable[[Action], Action] | None:
    from cmake_gen.run_sh.targets import has_ops

    if not request.workspace.shared(has_ops):
        return None
    from cmake_gen.pytorch.staging import with_stage

    return partial(with_stage, request, target, dependencies, chip)


@hookimpl
def tk_build_finished(build: Build) -> Iterator[str]:
    from cmake_gen.run_sh.stage import assemble

    return assemble(build.workspace)


@hookimpl
def tk_codegen(workspace: Workspace) -> Iterator[Generator]:
    from cmake_gen.run_sh.project import Project
    from toolkit import Generator

    summary = "write a drop-in RecOps.cmake or FbgemmAscend.cmake from the BUILD files"
    example = "tk codegen cmake -o RecOps.cmake\ntk codegen cmake --check"
    command = Command.from_module("cmake", summary, "cmake_gen.run_sh.dropin.command", example=example)
    yield Generator("cmake", command, default_output=workspace.shared(Project).layout.cmake_file or "RecOps.cmake")


@hookimpl
def tk_commands() -> Iterator[Command]:
    summary = "build one chip's ops and install them into this machine's CANN"
    yield Command.from_module("install", summary, "cmake_gen.install", example="tk install --chip A2")
    summary = "run any build command with the kernel cache under it"
    example = "tk wrap -- pip install -e .\ntk wrap -- bash build.sh --pkg --ops=rms_norm"
    yield Command.from_module("wrap", summary, "cmake_gen.kernel_cache.command", example=example)


@hookimpl
def tk_add_arguments(command: str, parser: ArgumentParser) -> None:
    if command == "build":
        from cmake_gen.kernel_cache.command import add_verify_argument
        from cmake_gen.packages import flags

        add_verify_argument(parser)
        flags.add_arguments(parser)


@hookimpl
def tk_is_workspace(folder: Path) -> bool:
    from cmake_gen.run_sh.layout import LAYOUTS

    cmake_files = (folder / layout.cmake_file for layout in LAYOUTS.values() if layout.cmake_file)
    return any(file.is_file() for file in cmake_files)


@hookimpl
def tk_init(workspace: Workspace, scaffold: Scaffold) -> None:
    from cmake_gen.packages.discovery import Packages
    from cmake_gen.pytorch.scaffold import add_package_and_tests
    from cmake_gen.run_sh.importer.scaffold import import_project

    if found := workspace.shared(Packages).found:
        scaffold.notes.append(f"found {found}; `tk build` makes the packages, and needs no BUILD file")
    if imported := import_project(workspace, scaffold):
        add_package_and_tests(workspace, scaffold, imported)
        scaffold.notes += imported.summary


@hookimpl
def tk_doctor(workspace: Workspace) -> Iterator[tuple[str, bool, str]]:
    from cmake_gen.doctor import checks

    return checks(workspace)


@hookimpl
def tk_next_steps(workspace: Workspace) -> Iterator[tuple[str, str]]:
    from cmake_gen.doctor import next_steps

    return next_steps(workspace)
