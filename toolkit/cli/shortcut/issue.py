"""Write the receipt of a command that went the long way."""

from __future__ import annotations

import json
import marshal
import os
import sys
from contextlib import suppress
from operator import attrgetter
from typing import TYPE_CHECKING

from toolkit.cli.shortcut.receipt import Invocation, Receipt, describe_names
from toolkit.cli.shortcut.replay import FIELDS, installed
from toolkit.engine.signatures import settled_signature, signature
from toolkit.locations import CONFIG_FILE, STATE_DIR

if TYPE_CHECKING:
    from collections.abc import Sequence

    from toolkit import Action, Workspace
    from toolkit.cli.running import Finished

_MOST_RECEIPTS = 200  # The generated CMake file makes one call for each op and chip.


def issue_receipt(invocation: Invocation, workspace: Workspace, finished: Finished, *, as_json: bool) -> None:
    """Call it under the workspace's lock. It writes nothing unless every later change is sure to show."""
    run, root = finished.run, str(workspace.root)
    actions = [result.action for result in run.results]
    if not (_all_track_reads(workspace) and actions and invocation.root == root) or run.followed_links:
        return
    outputs = installed(actions, run.ledger, root) if all(result.ok for result in run.results) else None
    if outputs is None:
        return

    own_names = (f"{STATE_DIR}/", *([f"{workspace.dist_dir.name}/"] * (workspace.dist_dir.parent == workspace.root)))
    listed = workspace.files.names_listed
    watched = {**workspace.digests.signatures, **outputs, **{path: signature(path) for path in finished.watched}}
    report = {"ok": True, "actions": [{**a.labels, "status": "cached", "source": "up-to-date"} for a in actions]}
    Receipt(
        key=invocation.key,
        variables=workspace.variables_read,
        planned_from={**workspace.files.observed, **_start_up_files(invocation, workspace)},
        listings={path: describe_names(names, own_names if path == "./" else ()) for path, names in listed.items()},
        own_names=own_names,
        paths=list(watched),
        signatures=list(watched.values()),
        count=len(actions),
        reply=json.dumps(report) if as_json else None,
        plan=_pack(actions, finished),
    ).save(invocation)
    _drop_oldest(invocation.folder)


def issue_help(invocation: Invocation, workspace: Workspace, text: str) -> None:
    if invocation.wants_help and _all_track_reads(workspace):
        planned_from = _start_up_files(invocation, workspace)
        Receipt(key=invocation.key, variables={}, planned_from=planned_from, listings={}, reply=text).save(invocation)
        _drop_oldest(invocation.folder)


def _all_track_reads(workspace: Workspace) -> bool:
    return all(getattr(module, "TK_TRACKS_READS", False) for module in workspace.plugins.modules.values())


def _start_up_files(invocation: Invocation, workspace: Workspace) -> dict[str, int]:
    """What was read before anything kept track: the configuration, the list of packages, and the code."""
    # `python -m` puts the current folder on the path, where files come and go but no package is installed.
    packages = {os.path.abspath(folder) for folder in sys.path} - {invocation.cwd, invocation.root}
    paths = (f"{invocation.root or invocation.cwd}/{CONFIG_FILE}", *packages, *workspace.plugin_files())
    return {path: settled_signature(path, invocation.started_ns) for path in paths}


def _pack(actions: Sequence[Action], finished: Finished) -> bytes | None:
    if finished.assembled or finished.options.remote:
        return None
    rows = [list(row) for row in map(attrgetter(*FIELDS), actions)]
    pool = FIELDS.index("pool")
    for row in rows:
        row[pool] = row[pool] and tuple(row[pool])
    try:
        return marshal.dumps((tuple(finished.options), rows))  # type: ignore[arg-type]
    except ValueError:
        return None  # An action is a plugin's function.


def _drop_oldest(folder: str) -> None:
    with suppress(OSError):
        paths = [f"{folder}/{name}" for name in os.listdir(folder)]
        if len(paths) > _MOST_RECEIPTS:
            for path in sorted(paths, key=os.path.getmtime)[: -_MOST_RECEIPTS // 2]:
                os.unlink(path)
