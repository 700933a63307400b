"""Write the stamp of a command that has succeeded."""

from __future__ import annotations

import json
import marshal
import os
import pickle
import re
import sys
from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING

from toolkit.cli.fast_path.stamp import Invocation, Stamp
from toolkit.cli.views.summary import result_json
from toolkit.engine.action import Result
from toolkit.engine.signatures import EVERYTHING, settled_signature, signature
from toolkit.goals.planner import OPS
from toolkit.goals.run import FINISH
from toolkit.hookspecs import NOT_IN_BUILDS
from toolkit.locations import CONFIG_FILE, STATE_DIR
from toolkit.secret_values import fingerprint

if TYPE_CHECKING:
    from toolkit import Workspace
    from toolkit.cli.fast_path.narrowing import BuildPlan, Entry
    from toolkit.goals.run import FinishedRun

_MOST_STAMPS = 200  # The generated CMake file makes one call for each op and chip.
_MOST_EDITED = 100


def tracks_reads(workspace: Workspace) -> bool:
    """Whether every plugin that takes part in a build has promised that its reads show."""
    plugins = workspace.plugins
    return all(
        getattr(module, "TK_TRACKS_READS", False) or NOT_IN_BUILDS.issuperset(plugins.hooks_of(name))
        for name, module in plugins.modules.items()
    )


def record_help(invocation: Invocation, workspace: Workspace, text: str) -> None:
    promised = all(getattr(module, "TK_TRACKS_READS", False) for module in workspace.plugins.modules.values())
    if invocation.wants_help and promised:
        stamp = Stamp(invocation.key)
        stamp.read, stamp.reply = _start_up_files(invocation, workspace), text.removesuffix("\n")
        _save(stamp, invocation.stamp_path(""))


def record_build(invocation: Invocation, plan: BuildPlan, finished: FinishedRun, *, as_json: bool) -> None:
    """Call it under the workspace's lock. After a part of a build, the old stamp is still valid for the rest."""
    if not all(result.ok for result in finished.run.results):
        return
    workspace = plan.build.workspace
    stamp = plan.last or Stamp(invocation.key)
    stamp.edited = sorted(invocation.changed)[:_MOST_EDITED]
    used_by = workspace.reads.used_by
    for name in invocation.changed if plan.last else ():  # Those that still matter are noted again below.
        for table in (stamp.read, stamp.listings, stamp.files):
            table.pop(name, None)
        if name.startswith("?"):
            stamp.existence.pop(name[1:], None)
    if not plan.last:
        stamp.own_names = (f"{STATE_DIR}/", f"{os.path.relpath(workspace.dist_dir, workspace.root)}/")
        stamp.read = _start_up_files(invocation, workspace)
        used_by[EVERYTHING].update(stamp.read)
    _note_reads(stamp, workspace)
    _note_actions(stamp, plan, finished)

    known = plan.map
    for name, new in workspace.reads.readers().items():
        known.readers[name] = tuple(new.union(known.readers[name]) if name in known.readers else new)
    if workspace.reads.variables_in_targets:  # No stamp may hold a variable's value.
        known.packages = b""
    elif not known.packages:
        with suppress(Exception):  # A field may hold anything, and then every build plans in full.
            known.packages = pickle.dumps(workspace.packages, pickle.HIGHEST_PROTOCOL)
    stamp.plan, stamp.messages = marshal.dumps(vars(known)), known.messages + finished.messages
    entries = plan.entries()
    if as_json:
        stamp.reply = f'{{"ok": true, "actions": [{", ".join(text for _, text, _ in entries)}]}}'
    else:
        tally = f"{len(entries)} action{'s' * (len(entries) != 1)}: {len(entries)} up to date"
        stamp.reply, stamp.timed = "\n".join([*(note for _, _, notes in entries for note in notes), tally]), True
    _save(stamp, invocation.stamp_path(str(workspace.root)))


def _note_reads(stamp: Stamp, workspace: Workspace) -> None:
    """An older signature is kept, because the targets that were not planned again still depend on it."""
    reads = workspace.reads
    stamp.variables |= {name: fingerprint(value) for name, value in workspace.variables_read.items()}
    stamp.existence = reads.existence | stamp.existence
    for path, names in reads.names.items():
        if stamp.listings.setdefault(path, listing := stamp.listing(path, names)) == listing:
            stamp.read[path] = reads.signatures[path]
    stamp.read = reads.signatures | stamp.read


def _note_actions(stamp: Stamp, plan: BuildPlan, finished: FinishedRun) -> None:
    workspace, run = plan.build.workspace, finished.run
    used_by, seen, start = workspace.reads.used_by, workspace.digests.signatures, f"{workspace.root}/"
    ran = {result.action.name: result for result in run.results}
    actions = [result.action for result in run.results]
    units: dict[str, str] = {}
    entries: defaultdict[str, dict[str | None, list[Entry]]] = defaultdict(dict)
    always = set()

    for (address, chip), planned in plan.planned.items():
        unit = OPS if address.startswith(OPS) else address
        listed = entries[unit].setdefault(None if unit == OPS else chip, [])
        for action in (ran[action.name].action for action in planned):
            units[action.name] = unit
            used_by[unit].update(action.inputs)
            for path, real in run.followed_links.get(action.name, {}).items():
                stamp.read.setdefault(path, seen[real])
                used_by[unit].add(path)
            record = run.build_log.get(action.name)
            result = Result(action=action, status="cached", source="up-to-date", outputs=ran[action.name].outputs)
            result = action.inspect(result) if action.inspect else result
            if record and record.digest and result.ok and (action.dest or not action.outputs):
                dest = (action.dest or "").removeprefix(start)
                outputs = {f"{dest}/{path}": value for path, value in record.signatures.items()}
                stamp.files |= outputs
                used_by[unit].update(outputs)
            else:
                always.add(unit)
            if action.listed:
                listed.append((action.name, json.dumps(result_json(result)), result.notes))
    for action in actions:
        used_by[units[action.name]].update({units[name] for name, _ in action.needs})
    used_by[EVERYTHING].update(seen.keys() - {path for action in actions for path in action.inputs})
    observed = run.observer.disk  # Any change to what the commands read by themselves leads to a whole plan.
    stamp.read, stamp.existence = observed.signatures | stamp.read, observed.existence | stamp.existence
    used_by[EVERYTHING].update([*observed.signatures, *(f"?{path}" for path in observed.existence)])
    stamp.files = seen | stamp.files
    stamp.files |= {path: signature(path) for path in finished.assembled}
    used_by[FINISH].update(finished.assembled)
    stamp.existence[workspace.outputs.record_path] = os.path.exists(workspace.outputs.record_path)
    used_by[EVERYTHING].update([f"?{workspace.outputs.record_path}"])
    stamp.always = sorted(always)
    plan.map.entries |= {unit: entries.get(unit, {}) for unit in plan.stale} if plan.last else entries


def _start_up_files(invocation: Invocation, workspace: Workspace) -> dict[str, int]:
    """What was read before anything kept track: the configuration, the list of packages, and the code."""
    root = invocation.configured_root or invocation.cwd
    # `python -m` puts the current folder on the path, where files come and go but no package is installed.
    packages = {os.path.abspath(folder) for folder in sys.path} - {invocation.cwd, root}
    paths = [f"{root}/{CONFIG_FILE}", *packages, *workspace.plugins.files()]
    if not (invocation.configured_root or invocation.wants_help):  # One of these could become a workspace.
        paths += [str(folder) for folder in (workspace.cwd, *workspace.cwd.parents) if workspace.root in folder.parents]
    return {path: settled_signature(path, invocation.started_ns) for path in paths}


def _save(stamp: Stamp, path: str) -> None:
    stamp.save(path)
    folder = os.path.dirname(path)
    with suppress(OSError):
        paths = [f"{folder}/{name}" for name in os.listdir(folder) if re.fullmatch(r"[0-9a-f]{8}\.v\d+-py\d+", name)]
        if len(paths) > _MOST_STAMPS:
            for old in sorted(paths, key=os.path.getmtime)[: -_MOST_STAMPS // 2]:
                os.unlink(old)
