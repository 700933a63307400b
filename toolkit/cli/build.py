"""`tk build`."""

from __future__ import annotations

import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence

from toolkit.cli import running
from toolkit.cli.changes import add_change_arguments, changed_paths
from toolkit.cli.progress import brief
from toolkit.commands import Report
from toolkit.engine.action import Action, Result
from toolkit.engine.scheduler import WOULD_RUN
from toolkit.errors import TkError
from toolkit.goals.build import Build
from toolkit.text import plural
from toolkit.workspace.targets import Target, chips_of
from toolkit.workspace.workspace import Workspace

_SUMMARY_WORDS = {
    "local": "built",
    "remote": "built remotely",
    "local-cache": "from the local cache",
    "remote-cache": "from the remote cache",
    "up-to-date": "up to date",
}


def add_arguments(parser: ArgumentParser) -> None:
    running.add_selection_arguments(parser)
    add_change_arguments(parser)
    running.add_run_arguments(parser)
    parser.add_argument("-k", "--keep-going", action="store_true", help="after a failure, build all that still can be")


def run(workspace: Workspace, options: Namespace) -> Report:
    started = time.monotonic()
    build = running.start_build(workspace, options)
    changed = changed_paths(workspace, options)
    actions = plan(build, options.specs, changed)
    results = running.execute(build, actions, options, keep_going=options.keep_going)

    lines = [f"would build {r.action.name}: {brief(r.reasons)}" for r in results if r.error == WOULD_RUN]
    lines += [f"failed: {r.action.name}: {r.error}" for r in results if r.status == "failed"]
    if results:
        lines.append(f"{plural(len(results), 'action')}: {_tally(results)} ({time.monotonic() - started:.1f} s)")
    elif changed is not None:
        lines.append(f"nothing to build: {plural(len(changed), 'changed file')}, and no target that builds uses any")
    else:
        lines.append("nothing to build: no target here has outputs; `tk list` shows the targets")
    data = {"actions": [running.result_json(result) for result in results]} if options.json else {}
    return Report("\n".join(lines), data, ok=all(result.status != "failed" for result in results))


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


def _tally(results: Sequence[Result]) -> str:
    def word(result: Result) -> str:
        if result.ok:
            return _SUMMARY_WORDS[result.source]
        return "to build" if result.error == WOULD_RUN else result.status

    counts = Counter(map(word, results))
    order = ["to build", *_SUMMARY_WORDS.values(), "failed", "skipped"]
    return ", ".join(f"{counts[word]} {word}" for word in order if counts[word])
