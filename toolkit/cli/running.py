"""What `tk build` and `tk test` share: their flags, running actions, and reporting results."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from toolkit.cli.parser import positive
from toolkit.cli.progress import progress_display
from toolkit.cli.remote import add_remote_arguments, remote_settings
from toolkit.engine.action import Action, Result
from toolkit.engine.options import RunOptions, usable_cores
from toolkit.errors import TkError
from toolkit.goals.build import Build
from toolkit.goals.products import Products, dist_id
from toolkit.workspace.settings import parse_size
from toolkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from toolkit.engine.run import Run


class Finished(NamedTuple):
    """A run that is over, as seen while its lock is still held."""

    run: Run
    options: RunOptions
    assembled: bool
    """Whether a plugin put something together from the outputs."""
    watched: list[str]
    """Paths, other than outputs, whose change calls for another run."""


def add_selection_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("specs", nargs="*", metavar="SPEC", help="::, dir::, dir:name or an op; by default all")
    parser.add_argument("--chip", action="append", metavar="CHIPS", help="only these chips, as in A2,A3")
    parser.add_argument("--dist", metavar="DIR", help="put outputs here, not in dist/")


def add_run_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-j", "--jobs", type=positive(int), metavar="N", help="run N actions at a time")
    add("-n", "--dry-run", action="store_true", help="say what would run, and run nothing")
    add("--force", action="store_true", help="run even what is cached")
    add("--timeout", type=positive(float), metavar="SECONDS", help="end any action that takes longer")
    add("--keep-sandbox", action="store_true", help="keep the sandbox of a failed action")
    add("--trace", metavar="FILE", help="write a timeline for Perfetto")
    add_remote_arguments(parser)


def start_build(workspace: Workspace, options: Namespace) -> Build:
    workspace.require()
    if options.dist:
        workspace.dist_dir = Path(os.path.abspath(options.dist))
    if workspace.root.is_relative_to(workspace.dist_dir.resolve()):
        raise TkError(f"the output folder {workspace.dist_dir} holds the workspace; choose another")
    chips = workspace.chips.select(options.chip or ())
    if options.chip and not chips:
        raise TkError("--chip is empty; name a chip, or leave the flag out")
    return Build(workspace, chips=chips, jobs=getattr(options, "jobs", None) or workspace.host_settings.jobs)


def run_options(build: Build, options: Namespace | None = None, *, keep_going: bool, **flags: bool) -> RunOptions:
    workspace = build.workspace
    return RunOptions(
        root=str(workspace.root),
        state_dir=str(workspace.state_dir),
        cache_dir=str(workspace.cache_dir),
        cache_limit=parse_size(workspace.host_settings.cache_max_size),
        ledger=f"actions-{dist_id(workspace)}",
        jobs=build.jobs or usable_cores(),
        keep_going=keep_going,
        remote=remote_settings(workspace, options),
        **flags,
    )


def execute(
    build: Build,
    actions: Sequence[Action],
    options: Namespace,
    *,
    keep_going: bool,
    finish: Callable[[Finished], None] | None = None,
) -> list[Result]:
    """Run `actions`, which include all that `build` has planned, and assemble their outputs."""
    from toolkit.engine.run import Run, workspace_lock  # `tk test --dry-run` does without the engine.

    workspace = build.workspace
    flags = {name: getattr(options, name) for name in ("dry_run", "force", "keep_sandbox")}
    settings = run_options(build, options, keep_going=keep_going, **flags)
    if options.timeout:
        actions = [replace(action, timeout=options.timeout) for action in actions]
    with workspace_lock(settings.root, settings.state_dir):
        run, products = Run(settings, workspace.digests), Products(workspace)
        if not options.dry_run:
            products.claim(build._planner.planned)
        try:
            with progress_display(len(actions), quiet=options.dry_run) as listener:
                run.execute(actions, listener)
        finally:
            if not options.dry_run:
                assembled = workspace.plugins.collect("tk_build_finished", build=build, results=run.results)
                products.claim_assembled(assembled)
            if options.trace:
                from toolkit.cli.trace import write_trace

                write_trace(options.trace, run.results)
        if finish:
            finish(Finished(run, settings, bool(assembled), [*assembled, products.record_path]))
    return run.results
