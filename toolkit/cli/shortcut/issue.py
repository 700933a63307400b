"""Write the receipt of a build that went the long way."""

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
    promised = all(getattr(module, "TK_TRACKS_READS", False) for module in workspace.plugins.modules.values())
    if not (promised and actions and invocation.root == root) or run.followed_links:
        return
    outputs = installed(actions, run.ledger, root) if all(result.ok for result in run.results) else None
    if outputs is None:
        return

    before_start = (CONFIG_FILE, *filter(None, sys.path), *workspace.plugin_files())
    planned_from = {path: settled_signature(os.path.join(root, path), invocation.started_ns) for path in before_start}
    planned_from.pop(root, None)  # `python -m` puts it on the path; its listing is watched anyway.
    own_names = (f"{STATE_DIR}/", *([f"{workspace.dist_dir.name}/"] * (workspace.dist_dir.parent == workspace.root)))
    listed = workspace.files.names_listed
    watched = {**workspace.digests.signatures, **outputs, **{path: signature(path) for path in finished.watched}}
    report = {"ok": True, "actions": [{**a.labels, "status": "cached", "source": "up-to-date"} for a in actions]}
    Receipt(
        key=invocation.key,
        variables=workspace.variables_read,
        planned_from={**workspace.files.observed, **planned_from},
        listings={path: describe_names(names, own_names if path == "./" else ()) for path, names in listed.items()},
        own_names=own_names,
        paths=list(watched),
        signatures=list(watched.values()),
        count=len(actions),
        json=json.dumps(report) if as_json else None,
        plan=_pack(actions, finished),
    ).save(invocation)
    _drop_oldest(invocation.folder)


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
