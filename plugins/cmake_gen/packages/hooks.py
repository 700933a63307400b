"""The hooks of package builds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from toolkit import hookimpl

if TYPE_CHECKING:
    from argparse import ArgumentParser

    from cmake_gen.packages.discovery import Packages
    from toolkit import Action, Build, Op, Scaffold, Workspace


@hookimpl(specname="tk_ops")
def tk_ops_of_projects(workspace: Workspace) -> list[Op]:
    return [project.op for project in _packages(workspace).projects]


@hookimpl
def tk_affected_ops(workspace: Workspace, changed: Sequence[str]) -> dict[str, tuple[str, ...]]:
    return _packages(workspace).affected_ops(changed)


@hookimpl(specname="tk_build_ops")
def tk_build_packages(build: Build) -> Iterator[Action]:
    return _packages(build.workspace).plan(build)


@hookimpl
def tk_add_arguments(command: str, parser: ArgumentParser) -> None:
    if command == "build":
        from cmake_gen.kernel_cache.command import add_verify_argument
        from cmake_gen.packages import flags

        add_verify_argument(parser)
        flags.add_arguments(parser)


@hookimpl(specname="tk_init")
def tk_init_packages(workspace: Workspace, scaffold: Scaffold) -> None:
    if found := _packages(workspace).found:
        scaffold.notes.append(f"found {found}; `tk build` makes the packages, and needs no BUILD file")


def _packages(workspace: Workspace) -> Packages:
    from cmake_gen.packages.discovery import Packages

    return workspace.shared(Packages)
