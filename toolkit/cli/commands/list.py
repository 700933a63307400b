"""`tk list`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from toolkit.commands import Report
from toolkit.logs import log
from toolkit.text import format_table
from toolkit.workspace.targets import Target, chips_of
from toolkit.workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("specs", nargs="*", metavar="SPEC", help="::, dir::, dir:name or an op; by default all")
    parser.add_argument("--chip", action="append", metavar="CHIPS", help="only what is for these chips")
    parser.add_argument("--ops", action="store_true", help="list the op registry in place of targets")


def run(workspace: Workspace, options: Namespace) -> Report:
    selection = workspace.select(options.specs or ["::"])
    wanted = {chip.name for chip in workspace.chips.select(options.chip or ())}
    targets = [target for target in selection.targets if not wanted or wanted & set(chips_of(target))]
    named = selection.ops if options.specs else workspace.ops.values()
    ops = [op for op in named if not wanted or wanted & set(op.chips)]
    if options.json:
        listed = [{"op": op.id, **asdict(op)} for op in ops]
        return Report(data={"targets": [_describe(workspace, target) for target in targets], "ops": listed})

    rows = [] if options.ops else [(t.address, t.type_name, ",".join(chips_of(t))) for t in targets]
    shown = ops if options.ops else [op for op in ops if op.directory and not op.address]
    rows += [(op.id, op.directory or "-", "library" if op.is_library else ",".join(op.chips)) for op in shown]
    if not rows:
        log.info("nothing to list: no BUILD file declares such a target, and no plugin found such an op")
    return Report(format_table((), rows))


def _describe(workspace: Workspace, target: Target) -> dict[str, object]:
    return {
        "address": target.address,
        "type": target.type_name,
        "location": target.location,
        "chips": chips_of(target),
        "tags": target.tags,
        "sources": workspace.targets.sources(target),
        "dependencies": [other.address for other in workspace.targets.dependencies(target)],
    }
