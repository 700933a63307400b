"""`tk ub`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from tk_ub_plan.plan import UbPlan, lay_out
from toolkit import Report, Workspace, format_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("specs", nargs="*", metavar="SPEC", help="targets or folders; by default all")


def run(workspace: Workspace, options: Namespace) -> Report:
    plans = [target for target in workspace.select(options.specs or ["::"]).targets if isinstance(target, UbPlan)]
    layouts = {
        (plan.address, chip.name): lay_out(workspace, plan, chip)
        for plan in plans
        for chip in workspace.chips.select(plan.chips)
    }
    header = ("target", "chip", "used", "available")
    rows = [(*key, layout.used, layout.available) for key, layout in layouts.items()]
    entries = [dict(zip(header, row, strict=True)) for row in rows]
    return Report(format_table(header, rows), {"plans": entries}, ok=all(layout.fits for layout in layouts.values()))
