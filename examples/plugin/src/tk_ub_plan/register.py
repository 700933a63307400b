"""The hooks of ub_plan."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tk_ub_plan.plan import Layout, Settings, UbPlan, lay_out
from toolkit import (
    Action,
    Build,
    Chip,
    Command,
    Config,
    Generator,
    Pass,
    Target,
    Test,
    TestPlan,
    TestRequest,
    hookimpl,
    write_text,
)

TK_API = 1
TK_TRACKS_READS = True

_HEADER = "ub_plan.h"


@hookimpl
def tk_config(config: Config) -> None:
    config.add_settings(Settings)
    config.add_chip("Small", npu_arch=2201, socs={"Small1": {"ub_kib": 64}})


@hookimpl
def tk_target_types() -> list[type[Target]]:
    return [UbPlan]


@hookimpl
def tk_build(build: Build, target: Target, chip: Chip | None) -> Iterator[Action]:
    if isinstance(target, UbPlan) and chip:
        layout = lay_out(build.workspace, target, chip)
        # tk cannot look into a function, so `argv` must spell out all that the result depends on.
        yield build.action(target, chip, argv=[repr(layout)], function=partial(_write, layout), outputs=[_HEADER])


@hookimpl
def tk_test(request: TestRequest) -> TestPlan:
    tests = []
    for target, reason in request.targets(UbPlan):
        for chip in filter(None, request.chips_of(target)):
            layout = lay_out(request.workspace, target, chip)
            action = request.action(target, chip, argv=[repr(layout)], function=partial(_check, layout))
            tests.append(Test(action, reason))
    return TestPlan(tests)


@hookimpl
def tk_codegen() -> Iterator[Generator]:
    summary, example = "a ub_plan target as a C++ header", "tk codegen ub-plan ops/add:ub --chip A2"
    yield Generator("ub-plan", Command.from_module("ub-plan", summary, "tk_ub_plan.header_command", example=example))


@hookimpl
def tk_optimise() -> Iterator[Pass]:
    from tk_ub_plan.dead_nodes import drop_dead_nodes

    yield Pass("dead-nodes", "drop nodes that no output needs", drop_dead_nodes, before=("alignment",))


@hookimpl
def tk_commands() -> Iterator[Command]:
    yield Command.from_module("ub", "show how full each UB is", "tk_ub_plan.usage_command", example="tk ub ops::")


def _write(layout: Layout, folder: Path) -> None:
    write_text(folder / _HEADER, layout.header())


def _check(layout: Layout, folder: Path) -> None:
    layout.require_fit()
