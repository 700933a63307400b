"""What cmake_gen offers. Each of its jobs keeps its own hooks, which import the rest only when it is needed."""

# ruff: noqa: F401

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from cmake_gen import hookspecs
from cmake_gen.packages.hooks import (
    tk_add_arguments,
    tk_affected_ops,
    tk_build_packages,
    tk_init_packages,
    tk_ops_of_projects,
)
from cmake_gen.pytorch.hooks import (
    tk_build_adapters,
    tk_build_torch,
    tk_init,
    tk_inputs_of_torch,
    tk_test,
    tk_wrap_test,
)
from cmake_gen.run_sh.hooks import (
    tk_build,
    tk_build_finished,
    tk_check_stage,
    tk_inputs,
    tk_is_workspace,
    tk_ops,
    tk_target_types,
)
from toolkit import Command, hookimpl

if TYPE_CHECKING:
    from toolkit import Config, Generator, Workspace

TK_API = 1
TK_TRACKS_READS = True
TK_HOOKSPECS = hookspecs


@hookimpl
def tk_config(config: Config) -> None:
    from cmake_gen.settings import OpBuildSettings

    config.add_settings(OpBuildSettings)


@hookimpl
def tk_codegen(workspace: Workspace) -> Iterator[Generator]:
    from cmake_gen.run_sh.project import Project
    from toolkit import Generator

    summary = "write a drop-in RecOps.cmake or FbgemmAscend.cmake from the BUILD files"
    example = "tk codegen cmake -o RecOps.cmake\ntk codegen cmake --check"
    command = Command.from_module("cmake", summary, "cmake_gen.dropin.command", example=example)
    yield Generator("cmake", command, default_output=workspace.shared(Project).layout.cmake_file or "RecOps.cmake")


@hookimpl
def tk_commands() -> Iterator[Command]:
    summary = "build one chip's ops and install them into this machine's CANN"
    yield Command.from_module("install", summary, "cmake_gen.install", example="tk install --chip A2")
    summary = "run any build command with the kernel cache under it"
    example = "tk wrap -- pip install -e .\ntk wrap -- bash build.sh --pkg --ops=rms_norm"
    yield Command.from_module("wrap", summary, "cmake_gen.kernel_cache.command", example=example)


@hookimpl
def tk_doctor(workspace: Workspace) -> Iterator[tuple[str, bool, str]]:
    from cmake_gen.doctor import checks

    return checks(workspace)


@hookimpl
def tk_next_steps(workspace: Workspace) -> Iterator[tuple[str, str]]:
    from cmake_gen.doctor import next_steps

    return next_steps(workspace)
