"""`tk why`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from toolkit.cli import running
from toolkit.cli.views.summary import result_json
from toolkit.commands import Report
from toolkit.engine.build_log import BuildLog
from toolkit.goals.build import plan_build
from toolkit.goals.run import RunFlags, execute, run_options, start_build
from toolkit.progress import brief
from toolkit.workspace.workspace import Workspace

_MOST_REASONS = 20
_MOST_UP_TO_DATE = 10


def add_arguments(parser: ArgumentParser) -> None:
    running.add_selection_arguments(parser)


def run(workspace: Workspace, options: Namespace) -> Report:
    options.dry_run = options.keep_going = True
    flags = RunFlags.of(options)
    build = start_build(workspace, options, running.specs_of(options), options.chip or ())
    results = execute(build, plan_build(build), flags)
    settings = run_options(workspace, flags)
    build_log = BuildLog(settings.state_dir, settings.build_log)

    lines, entries, current = [], [], []
    for result in results:
        name, last = result.action.name, build_log.get(result.action.name)
        entries.append(result_json(result) | {"last_reasons": last.reasons if last else ()})
        if result.source == "up-to-date" and last:
            current.append(f"{name} is up to date; the reason for its last build: {brief(last.reasons)}")
            continue
        lines.append(f"{name} will be {'restored from the cache' if result.ok else 'built'}:")
        reasons = result.reasons or (result.error,)
        lines += [f"  {reason}" for reason in reasons[:_MOST_REASONS]]
        if reasons[_MOST_REASONS:]:
            lines.append(f"  and {len(reasons) - _MOST_REASONS} more, which --json lists")
    if current[_MOST_UP_TO_DATE:] and not running.specs_of(options):  # They would hide the few that are not.
        current = [f"{len(current)} actions are up to date; name one to see the reason for its last build"]
    return Report("\n".join([*current, *lines]), {"actions": entries})
