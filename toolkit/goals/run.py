"""Run planned actions, and assemble their outputs."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from toolkit.engine.action import Action, Result
from toolkit.engine.action_logs import file_name
from toolkit.engine.options import RunOptions
from toolkit.errors import TkError
from toolkit.goals.build import Build, plan_build
from toolkit.goals.describe import CODE
from toolkit.goals.output_owners import OutputOwners, build_log_name, import_old_record
from toolkit.logs import log
from toolkit.machine import default_jobs
from toolkit.output_flags import check_output_file
from toolkit.progress import progress_display
from toolkit.workspace.settings import parse_size
from toolkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from argparse import Namespace

    from toolkit.engine.run import Run

FINISH = "the end of the build"
"""The reader of what `tk_build_finished` reads."""


@dataclass(frozen=True, kw_only=True)
class RunFlags:
    """What the command line says about a run."""

    dist: str | None = None
    jobs: int | None = None
    dry_run: bool = False
    force: bool = False
    keep_going: bool = False
    keep_sandbox: bool = False
    stream: bool = False
    timeout: float | None = None
    trace: str | None = None
    remote: str | None = None
    remote_exec: bool | None = None
    remote_read_only: bool | None = None

    @staticmethod
    def of(options: Namespace | None) -> RunFlags:
        return RunFlags(**{field.name: getattr(options, field.name, field.default) for field in fields(RunFlags)})  # type: ignore[arg-type]


def run_build(
    workspace: Workspace, specs: Sequence[str] = (), *, chips: Sequence[str] = (), options: Namespace | None = None
) -> list[Result]:
    """Do what `tk build SPEC... --chip CHIPS` does, with its progress on stderr.

    `options` may hold the flags of `add_run_arguments`. A failed action is a result, not an exception.
    """
    flags = RunFlags.of(options)
    build = start_build(workspace, options, specs, chips)
    return execute(build, plan_build(build), flags)


def start_build(workspace: Workspace, options: Namespace | None, specs: Sequence[str], chips: Sequence[str]) -> Build:
    workspace.require()
    flags = RunFlags.of(options)
    if flags.trace:
        check_output_file("--trace", flags.trace, mark='"traceEvents"')
    if flags.dist:
        workspace.dist_dir = Path(os.path.abspath(flags.dist))
    if workspace.root.is_relative_to(workspace.dist_dir.resolve()):
        raise TkError(f"the output folder {workspace.dist_dir} holds the workspace; choose another")
    import_old_record(workspace)
    chosen = workspace.chips.select(chips)
    if chips and not chosen:
        raise TkError("--chip is empty; name a chip, or leave the flag out")
    return Build(workspace, chips=chosen, jobs=flags.jobs or workspace.host_settings.jobs, specs=specs, options=options)


def run_options(workspace: Workspace, flags: RunFlags) -> RunOptions:
    from toolkit.goals.remote import remote_settings

    return RunOptions(
        root=str(workspace.root),
        state_dir=str(workspace.state_dir),
        cache_dir=str(workspace.cache_dir),
        cache_limit=parse_size(workspace.host_settings.cache_max_size),
        build_log=build_log_name(workspace),
        jobs=flags.jobs or workspace.host_settings.jobs or default_jobs(),
        outputs=workspace.outputs,
        keep_going=flags.keep_going,
        dry_run=flags.dry_run,
        force=flags.force,
        keep_sandbox=flags.keep_sandbox,
        remote=remote_settings(workspace, flags.remote, flags.remote_exec, flags.remote_read_only),
    )


class FinishedRun(NamedTuple):
    """A run that is over, as seen while the workspace is still locked."""

    run: Run
    assembled: list[str]
    """The paths that `tk_build_finished` maintains."""
    messages: list[tuple[str, str]]
    """What it logged."""


def execute(
    build: Build,
    actions: Sequence[Action],
    flags: RunFlags,
    *,
    finish: Callable[[FinishedRun], None] | None = None,
) -> list[Result]:
    """Run `actions`, which include all that they need."""
    from toolkit.engine.run import Run, workspace_lock  # `tk test --dry-run` does without the engine.
    from toolkit.goals import leftovers

    workspace = build.workspace
    options = run_options(workspace, flags)
    actions = [_completed(workspace, action, flags) for action in actions]
    assembled: list[str] = []
    with workspace_lock(options.root, options.state_dir), workspace.reads.by(FINISH):
        run, owners = Run(options, workspace.digests), OutputOwners(workspace)
        owners.claim(build.planner, dry_run=flags.dry_run)
        if not flags.dry_run:
            leftovers.note_request(build)
            if build.changed is not None:
                leftovers.remove_outdated(build, owners, options, partial(_completed, workspace, flags=flags))
        try:
            with progress_display(actions, options, stream=flags.stream) as listener:
                run.execute(actions, listener)
        finally:
            shown = len(log.shown)
            if not flags.dry_run:
                assembled = workspace.plugins.collect("tk_build_finished", build=build, results=run.results)
                owners.finish(assembled, actions)
            if flags.trace:
                from toolkit.engine.trace import write_trace

                write_trace(flags.trace, run.results)
        if finish:
            finish(FinishedRun(run, assembled, log.shown[shown:]))
    return [result for result in run.results if result.action.listed or result.status == "failed"]


def _completed(workspace: Workspace, action: Action, flags: RunFlags) -> Action:
    """With what the core adds to every action, even to one that a plugin made by hand."""
    if action.function and CODE not in action.toolchain:
        action = replace(action, toolchain={**action.toolchain, CODE: workspace.toolchain.code})
    if action.reports and not action.dest:
        action = replace(action, dest=f"{workspace.state_dir}/reports/{file_name(action.name)}")
    return replace(action, timeout=flags.timeout) if flags.timeout else action
