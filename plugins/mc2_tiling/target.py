"""The target type `mc2_call`. Every build imports this, so the planner loads only when an action runs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mc2_tiling.ops.environment import Environment
from toolkit import Target, TkError, Workspace

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit import ActionFields

_PLANS = ".tk-plans"


@dataclass(frozen=True, kw_only=True)
class Mc2Call(Target):
    """Files of MC2 calls, which `tk build` plans and `tk test` checks."""

    alias = "mc2_call"

    def __post_init__(self) -> None:
        if not self.sources:
            raise TkError('it needs files of calls, as in sources=["calls.toml"]')


def action_fields(workspace: Workspace, target: Target, *, write_plans: bool) -> ActionFields:
    """The fields of an action that checks the target's calls and, if asked, writes their plans."""
    from hashlib import sha256

    sources, chips, environment = (
        workspace.targets.sources(target),
        workspace.chips,
        Environment().with_variables(workspace.getenv),
    )

    def run(sandbox: Path) -> str:
        from mc2_tiling.target_jobs import check_calls, write_plan_files

        by_file, summary = check_calls(sandbox, target.folder, sources, chips, environment)
        if write_plans:
            write_plan_files(sandbox / _PLANS, by_file)
        return summary

    variables = [f"{name}={value}" for name, value in environment._asdict().items()]
    fields: ActionFields = {
        "argv": ("mc2_call", "plan" if write_plans else "check", *variables, *sources),
        "toolchain": {"chip table": sha256(repr(list(chips)).encode()).hexdigest()[:16]},
        "function": run,
    }
    return {**fields, "outputs": [_PLANS], "strip_prefix": _PLANS} if write_plans else fields
