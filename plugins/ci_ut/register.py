"""The hooks of ci_ut."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toolkit import hookimpl

if TYPE_CHECKING:
    from argparse import ArgumentParser
    from collections.abc import Iterator
    from pathlib import Path

    from toolkit import Config, Op, Target, TestPlan, TestRequest, Workspace

TK_API = 1
TK_TRACKS_READS = True


@hookimpl
def tk_config(config: Config) -> None:
    from ci_ut.settings import Settings

    config.add_settings(Settings)


@hookimpl
def tk_is_workspace(folder: Path) -> bool:
    from ci_ut.repo.layout import categories
    from ci_ut.settings import Settings

    return bool(categories(lambda path: f"{folder}/{path}", Settings()))


@hookimpl
def tk_target_types() -> list[type[Target]]:
    from ci_ut.steps import TestStep

    return [TestStep]


@hookimpl
def tk_ops(workspace: Workspace) -> Iterator[Op]:
    from ci_ut.repo.layout import categories_of

    if workspace.shared(categories_of):
        from ci_ut.repo.repository import Repository

        yield from workspace.shared(Repository).registry_entries()


@hookimpl
def tk_inferred_dependencies(workspace: Workspace) -> dict[str, list[str]]:
    from ci_ut.python.graph import inferred_dependencies

    return inferred_dependencies(workspace)


@hookimpl
def tk_add_arguments(command: str, parser: ArgumentParser) -> None:
    if command == "test":
        from ci_ut.arguments import add_arguments

        add_arguments(parser)


@hookimpl
def tk_test(request: TestRequest) -> Iterator[TestPlan]:
    from ci_ut.plan import plan_tests

    return plan_tests(request)


@hookimpl
def tk_doctor(workspace: Workspace) -> Iterator[tuple[str, bool, str]]:
    from ci_ut.repo.layout import categories_of

    if workspace.shared(categories_of):
        from ci_ut.op_ut.doctor import checks

        yield from checks(workspace)


@hookimpl
def tk_next_steps(workspace: Workspace) -> Iterator[tuple[str, str]]:
    from ci_ut.repo.layout import categories_of

    if workspace.shared(categories_of):
        yield "tk test --changed --layer all", "run the UTs that this branch affects; --dry-run needs no CANN"
