"""Write the stamp of a command that went the long way."""

from __future__ import annotations

import json
import os
import re
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from toolkit.cli.fast_path.stamp import Invocation, Stamp, describe_names
from toolkit.engine.signatures import settled_signature, signature
from toolkit.locations import CONFIG_FILE, STATE_DIR

if TYPE_CHECKING:
    from collections.abc import Sequence

    from toolkit import Action, Workspace
    from toolkit.engine.build_log import BuildLog
    from toolkit.engine.run import Run

_MOST_STAMPS = 200  # The generated CMake file makes one call for each op and chip.


def record_build(
    invocation: Invocation, workspace: Workspace, run: Run, assembled: list[str], *, as_json: bool
) -> None:
    """Call it under the workspace's lock. It writes nothing unless every later change is sure to show."""
    root = str(workspace.root)
    actions = [result.action for result in run.results]
    if not (_all_track_reads(workspace) and actions and invocation.root == root) or run.followed_links:
        return
    outputs = installed(actions, run.build_log, root) if all(result.ok for result in run.results) else None
    if outputs is None:
        return

    own_names = (f"{STATE_DIR}/", *([f"{workspace.dist_dir.name}/"] * (workspace.dist_dir.parent == workspace.root)))
    listed = workspace.files.names_listed
    watched = {**workspace.digests.signatures, **outputs, **{path: signature(path) for path in assembled}}
    report = {"ok": True, "actions": [{**a.labels, "status": "cached", "source": "up-to-date"} for a in actions]}
    Stamp(
        key=invocation.key,
        variables=workspace.variables_read,
        planned_from={**workspace.files.observed, **_start_up_files(invocation, workspace)},
        listings={path: describe_names(names, own_names if path == "./" else ()) for path, names in listed.items()},
        own_names=own_names,
        paths=list(watched),
        signatures=list(watched.values()),
        count=len(actions),
        reply=json.dumps(report) if as_json else None,
    ).save(invocation)
    _drop_oldest(invocation.folder)


def record_help(invocation: Invocation, workspace: Workspace, text: str) -> None:
    if invocation.wants_help and _all_track_reads(workspace):
        planned_from = _start_up_files(invocation, workspace)
        Stamp(key=invocation.key, variables={}, planned_from=planned_from, listings={}, reply=text).save(invocation)
        _drop_oldest(invocation.folder)


def _all_track_reads(workspace: Workspace) -> bool:
    return all(getattr(module, "TK_TRACKS_READS", False) for module in workspace.plugins.modules.values())


def _start_up_files(invocation: Invocation, workspace: Workspace) -> dict[str, int]:
    """What was read before anything kept track: the configuration, the list of packages, and the code."""
    # `python -m` puts the current folder on the path, where files come and go but no package is installed.
    packages = {os.path.abspath(folder) for folder in sys.path} - {invocation.cwd, invocation.root}
    paths = (f"{invocation.root or invocation.cwd}/{CONFIG_FILE}", *packages, *workspace.plugins.files())
    return {path: settled_signature(path, invocation.started_ns) for path in paths}


def installed(actions: Sequence[Action], build_log: BuildLog, root: str) -> dict[str, int] | None:
    signatures = {}
    for action in actions:
        record = build_log.get(action.name)
        if not (record and record.digest) or (action.outputs and not action.dest) or action.inspect:
            return None
        dest = (action.dest or "").removeprefix(f"{root}/")
        signatures.update({f"{dest}/{path}": value for path, value in record.signatures.items()})
    return signatures


def _drop_oldest(folder: str) -> None:
    with suppress(OSError):
        paths = [f"{folder}/{name}" for name in os.listdir(folder) if re.fullmatch(r"[0-9a-f]{8}\.v\d+-py\d+", name)]
        if len(paths) > _MOST_STAMPS:
            for path in sorted(paths, key=os.path.getmtime)[: -_MOST_STAMPS // 2]:
                os.unlink(path)
