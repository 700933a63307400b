"""The hooks of mc2_tiling."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from toolkit import Command, hookimpl

if TYPE_CHECKING:
    from toolkit import Action, Build, Op, Target, TestPlan, TestRequest, Workspace

TK_API = 1
TK_TRACKS_READS = True


@hookimpl
def tk_commands() -> Iterator[Command]:
    summary = "check fused matmuls and MoE deployments, without a cluster"
    example = "tk mc2 plan --m 4096 --k 3584 --n 8192 --dtype bf16 --ranks 8 --chip 910B2"
    yield Command.from_module("mc2", summary, "mc2_tiling.command", example=example)


@hookimpl
def tk_ops(workspace: Workspace) -> Iterator[Op]:
    from mc2_tiling.ops.hardware import platform_of
    from mc2_tiling.ops.moe import MOE_OPS
    from mc2_tiling.ops.prototypes import PROTOTYPES
    from toolkit import Op

    for op in PROTOTYPES:
        chips = tuple(chip.name for chip in workspace.chips if platform_of(chip) in op.ranks)
        yield Op(op.name, chips=chips, aliases=op.aliases)
    for moe in MOE_OPS:
        chips = tuple(chip.name for chip in workspace.chips if platform_of(chip) in moe.platforms)
        yield Op(moe.name, chips=chips, aliases=moe.aliases)


@hookimpl
def tk_target_types() -> list[type[Target]]:
    from mc2_tiling.target import Mc2Call

    return [Mc2Call]


@hookimpl
def tk_build(build: Build, target: Target) -> Iterator[Action]:
    if target.type_name == "mc2_call":
        from mc2_tiling.target import action_fields

        yield build.action(target, None, **action_fields(build.workspace, target, write_plans=True))


@hookimpl
def tk_test(request: TestRequest) -> TestPlan:
    from mc2_tiling.target import action_fields
    from toolkit import Test, TestPlan

    return TestPlan(
        [
            Test(request.action(target, None, **action_fields(request.workspace, target, write_plans=False)), reason)
            for target, reason in request.targets("mc2_call")
        ]
    )
