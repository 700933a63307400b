"""Remove the outputs that a build by changes would leave out of date, as after an edit that has been undone.

The change list cannot name such an edit. So the commands that made the other outputs are planned again, and checked.
"""

from __future__ import annotations

import os
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from toolkit.engine.run import Run
from toolkit.errors import TkError
from toolkit.goals.build import Build, plan_targets
from toolkit.goals.output_owners import OutputOwners, dist_id
from toolkit.goals.planner import OPS, with_needs
from toolkit.logs import log
from toolkit.repo.changes import Changes
from toolkit.state import load_state, save_state
from toolkit.text import format_list

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit import Action, Result, Workspace
    from toolkit.engine.options import RunOptions
    from toolkit.goals.planner import Variant

_HOW_TO_RUN = ("remote", "dry_run", "force", "verify")
"""The flags that are no part of a request. A server's address may hold a password."""
_NO_DIFFERENCE = ("its last result", "its outputs", "it is never cached")
"""The reasons to run an action again that do not say that an input has changed."""


def note_request(build: Build) -> None:
    """Save the request behind each output of `tk_build_ops`. Nothing else says which ops a package holds."""
    planned = build.planner.planned.items()
    if dests := [a.dest for (owner, _), actions in planned if owner.startswith(OPS) for a in actions if a.dest]:
        path = _requests_path(build.workspace)
        known = {dest: old for dest, old in (load_state(path) or {}).items() if os.path.lexists(dest)}
        save_state(path, known | dict.fromkeys(dests, _request(build)))


def remove_outdated(
    build: Build, owners: OutputOwners, options: RunOptions, complete: Callable[[Action], Action]
) -> None:
    """Call it under the workspace's lock, after `owners.claim`. Outputs for chips that were not asked for stay."""
    workspace, chips = build.workspace, {None, *(chip.name for chip in build.chips)}
    others = {path: owner for path, owner in owners.unclaimed() if not build.chips or owner[1] in chips}
    outdated: list[str] = []
    for earlier, dests in _earlier_builds(build, others):
        planned = earlier.planner.actions()
        actions = with_needs(planned, (action.name for action in planned if action.dest in dests))
        run = Run(options._replace(dry_run=True, force=False, keep_going=True, remote=None), workspace.digests)
        run.execute(list(map(complete, actions)), _Silent())
        stale: set[str] = set()
        for result in run.results:
            if _has_changed(result) or any(name in stale for name, _ in result.action.needs):
                stale.add(result.action.name)
        outdated += sorted(set(dests) - {action.dest for action in actions if action.name not in stale})
    if outdated:
        owners.remove(outdated)
        shown = format_list([os.path.relpath(path) for path in outdated])
        log.info(f"removed {shown}, which no longer match their sources; a build without --changed makes them again")


def _earlier_builds(build: Build, others: dict[str, Variant]) -> Iterator[tuple[Build, list[str]]]:
    """Planned again, each with the outputs that it made."""
    workspace = build.workspace
    known = (load_state(_requests_path(workspace)) or {}) if others else {}
    groups: dict[tuple[str | None, Any], list[str]] = defaultdict(list)
    for path, (owner, chip) in others.items():
        groups[chip, known.get(path, ((), None, ())) if owner.startswith(OPS) else None].append(path)
    for (chip, request), dests in groups.items():
        specs, changed, flags = request or ((), None, ())
        if specs and not (specs := [spec for spec in specs if spec == "::" or spec in workspace.ops]):
            yield Build(workspace), dests  # Its ops are gone.
            continue
        earlier = Build(
            workspace,
            chips=[found] if chip and (found := workspace.chips.find(chip)) else [],
            specs=specs,
            changed=None if changed is None else Changes(changed),
            options=Namespace(**dict(flags), dry_run=True),
        )
        try:
            log.silent = True
            if request:
                earlier.planner.plan_ops()
            else:
                plan_targets(earlier, [], [others[path] for path in dests])
        except TkError as error:
            raise TkError(f"cannot check {os.path.relpath(dests[0])}, which `tk clean` would remove: {error}") from None
        finally:
            log.silent = False
        yield earlier, dests


def _request(build: Build) -> object:
    """It can be stored, and be the key of a dict."""
    given = ((name, tuple(value) if isinstance(value, list) else value) for name, value in vars(build.options).items())
    flags = tuple((name, value) for name, value in given if not name.startswith(_HOW_TO_RUN) and _is_plain(value))
    specs = build.specs if build.specs in ((), ("::",)) else tuple(op.id for op in build.selection.ops)
    return specs, None if build.changed is None else tuple(build.changed), flags


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if type(value) is tuple else value is None or type(value) in (str, int, bool)


def _has_changed(result: Result) -> bool:
    waits = {f"{name} would run" for name, _ in result.action.needs}
    return any(not (reason.startswith(_NO_DIFFERENCE) or reason in waits) for reason in result.reasons)


def _requests_path(workspace: Workspace) -> Path:
    return workspace.state_dir / f"requests-{dist_id(workspace)}"


class _Silent:
    def started(self, action: Action) -> None: ...

    def finished(self, result: Result) -> None: ...
