"""`tk why`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from toolkit.cli import running
from toolkit.cli.build import plan
from toolkit.cli.progress import brief, progress_display
from toolkit.cli.summary import result_json
from toolkit.commands import Report
from toolkit.engine.run import Run, workspace_lock
from toolkit.workspace.workspace import Workspace

_MOST_REASONS = 20


def add_arguments(parser: ArgumentParser) -> None:
    running.add_selection_arguments(parser)


def run(workspace: Workspace, options: Namespace) -> Report:
    build = running.start_build(workspace, options)
    actions = plan(build, options.specs)
    settings = running.run_options(build, keep_going=True, dry_run=True)
    with (
        workspace_lock(settings.root, settings.state_dir),
        progress_display(len(actions), quiet=True) as listener,
    ):
        trial = Run(settings, workspace.digests)
        trial.execute(actions, listener)

    lines, entries = [], []
    for result in trial.results:
        name, last = result.action.name, trial.ledger.get(result.action.name)
        entries.append(result_json(result) | {"last_reasons": last.reasons if last else ()})
        if result.source == "up-to-date" and last:
            lines.append(f"{name} is up to date; the reason for its last build: {brief(last.reasons)}")
            continue
        lines.append(f"{name} will be {'restored from the cache' if result.ok else 'built'}:")
        reasons = result.reasons or (result.error,)
        lines += [f"  {reason}" for reason in reasons[:_MOST_REASONS]]
        if reasons[_MOST_REASONS:]:
            lines.append(f"  and {len(reasons) - _MOST_REASONS} more, which --json lists")
    return Report("\n".join(lines) or "those targets build nothing", {"actions": entries})
