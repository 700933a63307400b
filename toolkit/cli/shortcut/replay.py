"""Bring a saved plan up to date, giving the engine only the actions that the changed paths reach."""

from __future__ import annotations

import json
import marshal
import os
from collections.abc import Iterator, Sequence
from typing import Any

from toolkit.cli.progress import progress_display
from toolkit.cli.shortcut.receipt import Invocation, Receipt
from toolkit.cli.summary import result_json, summarise
from toolkit.engine.action import Action, Pool
from toolkit.engine.digests import DigestCache
from toolkit.engine.ledger import Ledger
from toolkit.engine.options import RunOptions
from toolkit.engine.run import Run

FIELDS: tuple[str, ...] = Action.__slots__
Row = tuple[Any, ...]
"""An action's fields, in that order."""
_NAME, _INPUTS, _NEEDS, _DEST = map(FIELDS.index, ("name", "inputs", "needs", "dest"))


def replay(invocation: Invocation, receipt: Receipt, changed: set[str]) -> int | None:
    if receipt.plan is None:
        return None
    settings, rows = marshal.loads(receipt.plan)
    options = RunOptions(*settings)
    reached = _reached(rows, changed, options.root)
    if reached is None:
        return None
    actions = [_action(row) for row in rows if row[_NAME] in reached]
    digests = DigestCache(options.root, None)
    run = Run(options, digests)
    os.chdir(invocation.cwd)
    with progress_display(len(actions)) as listener:
        run.execute(actions, listener)

    ok = all(result.ok for result in run.results)
    if ok and not run.followed_links and (made := installed(actions, run.ledger, options.root)) is not None:
        # Only what was seen to change: every action that reads it has now been checked.
        fresh = {path: digests.signatures[path] for path in changed & digests.signatures.keys()}
        kept = dict(zip(receipt.paths, receipt.signatures, strict=True))
        for path in changed:
            del kept[path]
        kept |= fresh | made
        receipt.paths, receipt.signatures = list(kept), list(kept.values())
        receipt.save(invocation)

    if receipt.reply is None:
        print(summarise(run.results, invocation.seconds, also_up_to_date=len(rows) - len(actions)))
    else:
        ran = {result.action.name: result_json(result) for result in run.results}
        entries = zip(rows, json.loads(receipt.reply)["actions"], strict=True)
        print(json.dumps({"ok": ok, "actions": [ran.get(row[_NAME], entry) for row, entry in entries]}))
    return 0 if ok else 1


def installed(actions: Sequence[Action], ledger: Ledger, root: str) -> dict[str, int] | None:
    """The signature of every output of `actions`; None if one of them cannot be vouched for that way."""
    signatures = {}
    for action in actions:
        record = ledger.get(action.name)
        if not (record and record.key) or (action.outputs and not action.dest):
            return None
        dest = from_root(action.dest or "", root)
        signatures.update({f"{dest}/{path}": value for path, value in record.signatures.items()})
    return signatures


def from_root(path: str, root: str) -> str:
    return path.removeprefix(f"{root}/")


def _reached(rows: list[Row], changed: set[str], root: str) -> set[str] | None:
    """The actions to check, with all that they need; None if a change belongs to no action, as a tool's does."""
    unexplained, above = set(changed), {folder for path in changed for folder in _folders_above(path)}
    dirty: set[str] = set()
    for row in rows:
        dest = row[_DEST] and from_root(row[_DEST], root)
        if not changed.isdisjoint(row[_INPUTS]):
            dirty.add(row[_NAME])
            unexplained.difference_update(row[_INPUTS])
        if dest in above:
            dirty.add(row[_NAME])
    dests = {from_root(row[_DEST], root) for row in rows if row[_NAME] in dirty and row[_DEST]}
    if any(dests.isdisjoint(_folders_above(path)) for path in unexplained):
        return None
    needs = {row[_NAME]: [name for name, _ in row[_NEEDS]] for row in rows if row[_NEEDS]}
    dependents: dict[str, list[str]] = {}
    for name, needed in needs.items():
        for other in needed:
            dependents.setdefault(other, []).append(name)
    return _closure(_closure(dirty, dependents), needs)


def _closure(names: set[str], edges: dict[str, list[str]]) -> set[str]:
    found, frontier = set(names), names
    while frontier := {other for name in frontier for other in edges.get(name, ())} - found:
        found |= frontier
    return found


def _folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _action(row: Row) -> Action:
    fields = dict(zip(FIELDS, row, strict=True))
    return Action(**{**fields, "pool": fields["pool"] and Pool(*fields["pool"])})
