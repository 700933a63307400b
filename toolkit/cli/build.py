"""`tk build`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial

from toolkit.cli import running
from toolkit.cli.changes import add_change_arguments, changed_paths
from toolkit.cli.shortcut.issue import issue_receipt
from toolkit.cli.summary import result_json, summarise
from toolkit.commands import Report
from toolkit.engine.action import Action
from toolkit.errors import TkError
from toolkit.goals.build import Build
from toolkit.logs import log
from toolkit.text import plural
from toolkit.workspace.targets import Target, chips_of
from toolkit.workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    running.add_selection_arguments(parser)
    add_change_arguments(parser)
    running.add_run_arguments(parser)
    parser.add_argument("-k", "--keep-going", action="store_true", help="after a failure, build all that still can be")


def run(workspace: Workspace, options: Namespace) -> Report:
    build = running.start_build(workspace, options)
    changed = changed_paths(workspace, options)
    actions = plan(build, options.specs, changed)
    # A repeat must do and say the same, which it cannot if git, a file or a message is part of this run.
    one_off = changed is not None or options.dry_run or options.force or options.trace or log.structured or log.count
    finish = None if one_off else partial(issue_receipt, options.invocation, workspace, as_json=options.json)
    results = running.execute(build, actions, options, keep_going=options.keep_going, finish=finish)

    if results:
        text = summarise(results, options.invocation.seconds)
    elif changed is not None:
        text = f"nothing to build: {plural(len(changed), 'changed file')}, and no target that builds uses any"
    else:
        text = "nothing to build: none of these targets has outputs; `tk list` shows them"
    data = {"actions": [result_json(result) for result in results]} if options.json else {}
    return Report(text, data, ok=all(result.status != "failed" for result in results))


def plan(build: Build, specs: Sequence[str], changed: Sequence[str] | None = None) -> list[Action]:
    """The actions of the targets that `specs` name, and of all that they depend on."""
    workspace = build.workspace
    selection = workspace.select(specs or ["::"])
    targets: Sequence[Target] = selection.targets
    if not targets and not workspace.document and not (workspace.root / "pants.toml").exists():
        raise TkError(f"{workspace.root} has no pants.toml, and so no targets to build; run `tk init`")
    if specs and not targets:
        raise TkError(f"no BUILD target declares {', '.join(specs)}, so tk cannot build it")
    _check_chips(build, targets)
    if changed is not None:
        from toolkit.goals.affected import affected_targets

        affected = affected_targets(workspace, changed)
        targets = [target for target in targets if target.address in affected]
    wanted = [chip.name for chip in build.chips]
    build._planner.plan(
        (target, chip)
        for target in targets
        for chip in chips_of(target) or (None,)
        if chip is None or not wanted or chip in wanted
    )
    return build._planner.actions()


def _check_chips(build: Build, targets: Sequence[Target]) -> None:
    offered = dict.fromkeys(chip for target in targets for chip in chips_of(target))
    for chip in build.chips:
        if chip.name not in offered:
            others = f"they are for {', '.join(offered)}" if offered else "they name no chips"
            raise TkError(f"none of the chosen targets is built for {chip.name}: {others}; add it to their `chips`")
