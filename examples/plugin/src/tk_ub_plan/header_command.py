"""`tk codegen ub-plan`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from tk_ub_plan.plan import UbPlan, lay_out
from toolkit import Report, TkError, Workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="a ub_plan target")
    parser.add_argument("--chip", required=True, help="the chip to lay it out for")


def run(workspace: Workspace, options: Namespace) -> Report:
    plans = [target for target in workspace.select([options.spec]).targets if isinstance(target, UbPlan)]
    if len(plans) != 1:
        raise TkError(f"{options.spec!r} names {len(plans)} ub_plan targets; name exactly one, from `tk ub`")
    return Report(lay_out(workspace, plans[0], workspace.chips.get(options.chip)).header())
