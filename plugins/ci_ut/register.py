"""The hooks of ci_ut."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toolkit import hookimpl

if TYPE_CHECKING:
    from argparse import ArgumentParser
    from collections.abc import Callable, Iterator

    from toolkit import Config, Op, Target, TestPlan, TestRequest, Workspace

TK_API = 1
TK_TRACKS_READS = True


@hookimpl
def tk_config(config: Config) -> None:
    from ci_ut.settings import TestingSettings

    config.set_repository(**config.add_settings(TestingSettings).repository_keys)


@hookimpl
def tk_target_types() -> list[type[Target]]:
    from ci_ut.steps import TestStep

    return [TestStep]


@hookimpl
def tk_ops(workspace: Workspace) -> Iterator[Op]:
    from ci_ut.op_ut import registry

    return registry.entries(workspace)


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


@hookimpl(optionalhook=True)
def tk_wrap_command(workspace: Workspace) -> Callable[[], None] | None:
    from ci_ut.op_ut.registry import has_op_uts
    from ci_ut.python.found.builds import watch_build

    return watch_build(workspace) if workspace.exists and not has_op_uts(workspace) else None


@hookimpl
def tk_doctor(workspace: Workspace) -> Iterator[tuple[str, bool, str]]:
    from ci_ut.op_ut.doctor import checks
    from ci_ut.op_ut.registry import has_op_uts
    from ci_ut.python import doctor

    yield from checks(workspace)
    yield from doctor.checks(workspace, has_op_uts=has_op_uts(workspace))


@hookimpl
def tk_next_steps(workspace: Workspace) -> Iterator[tuple[str, str]]:
    from ci_ut.op_ut.doctor import next_steps
    from ci_ut.op_ut.registry import has_op_uts
    from ci_ut.python import doctor

    yield from next_steps(workspace)
    yield from () if has_op_uts(workspace) else doctor.next_steps(workspace)
