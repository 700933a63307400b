"""`tk build`."""

from __future__ import annotations

import json
from argparse import SUPPRESS, ArgumentParser, Namespace
from functools import partial

from toolkit.cli import running
from toolkit.cli.changes import add_change_arguments, changed_paths
from toolkit.cli.fast_path.narrowing import BuildPlan
from toolkit.cli.fast_path.record import record_build, tracks_reads
from toolkit.cli.views.summary import result_json, summarise
from toolkit.commands import Report
from toolkit.goals.run import RunFlags, execute, start_build
from toolkit.logs import log
from toolkit.text import plural
from toolkit.workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    running.add_selection_arguments(parser)
    parser.add_argument("--soc", action="append", dest="chip", help=SUPPRESS)  # As build.sh spells it.
    add_change_arguments(parser)
    running.add_run_arguments(parser)
    parser.add_argument("-k", "--keep-going", action="store_true", help="after a failure, build all that still can be")


def run(workspace: Workspace, options: Namespace) -> Report:
    flags = RunFlags.of(options)
    build = start_build(workspace, options, running.specs_of(options), options.chip or ())
    build.changed = changed = changed_paths(workspace, options)
    # A repeat must do and say the same, which it cannot if git or a file is part of this run.
    one_off = changed is not None or options.dry_run or options.force or options.trace or log.structured
    repeatable = not one_off and tracks_reads(workspace)
    plan = BuildPlan(build, options.invocation if repeatable else None)
    finish = partial(record_build, options.invocation, plan, as_json=options.json) if repeatable else None
    results = execute(build, plan.actions, flags, finish=finish)

    ok = all(result.status != "failed" for result in results)
    if options.json:
        ran = {result.action.name: result_json(result) for result in results}
        known = [ran.pop(name, None) or json.loads(text) for name, text, _ in plan.entries()]
        return Report(data={"actions": [*known, *ran.values()]}, ok=ok)
    names = {result.action.name for result in results}
    rest = sum(name not in names for name, _, _ in plan.entries())
    if results or rest:
        return Report(summarise(results, options.invocation.seconds, also_up_to_date=rest), ok=ok)
    return Report(f"nothing to build: {plural(len(changed or ()), 'changed file')}, and nothing that builds uses any")
