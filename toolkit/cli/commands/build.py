"""`tk build`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial

from toolkit.cli import running
from toolkit.cli.changes import add_change_arguments, changed_paths
from toolkit.cli.fast_path.record import record_build
from toolkit.cli.views.summary import result_json, summarise
from toolkit.commands import Report
from toolkit.goals.build import plan_build
from toolkit.goals.run import RunFlags, execute, start_build
from toolkit.logs import log
from toolkit.text import plural
from toolkit.workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    running.add_selection_arguments(parser)
    add_change_arguments(parser)
    running.add_run_arguments(parser)
    parser.add_argument("-k", "--keep-going", action="store_true", help="after a failure, build all that still can be")


def run(workspace: Workspace, options: Namespace) -> Report:
    flags = RunFlags.of(options)
    build = start_build(workspace, flags, options.specs, options.chip or ())
    build.changed = changed = changed_paths(workspace, options)
    actions = plan_build(build)
    # A repeat must do and say the same, which it cannot if git, a file or a message is part of this run.
    one_off = changed is not None or options.dry_run or options.force or options.trace or log.structured or log.shown
    finish = None if one_off else partial(record_build, options.invocation, workspace, as_json=options.json)
    results = execute(build, actions, flags, finish)

    if results:
        text = summarise(results, options.invocation.seconds)
    else:
        text = f"nothing to build: {plural(len(changed or ()), 'changed file')}, and nothing that builds uses any"
    data = {"actions": [result_json(result) for result in results]} if options.json else {}
    return Report(text, data, ok=all(result.status != "failed" for result in results))
