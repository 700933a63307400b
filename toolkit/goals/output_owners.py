"""Which target made each folder in `dist`, so that none outlives it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from toolkit.engine.build_log import BuildLog
from toolkit.engine.journal import Journal
from toolkit.engine.outputs import is_intact
from toolkit.engine.trees import remove_tree
from toolkit.errors import TkError
from toolkit.goals.planner import OPS
from toolkit.locations import state_dir_of
from toolkit.logs import log
from toolkit.state import FORMAT
from toolkit.text import format_list
from toolkit.workspace.targets import ForeignTarget, chips_of

if TYPE_CHECKING:
    from toolkit import Action, Workspace
    from toolkit.goals.planner import Planner, Variant


class OutputOwners:
    """Use it under the workspace's lock."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._outputs = workspace.outputs
        self._outputs.reload()
        self._dist = f"{workspace.dist_dir}/"
        self._here = os.path.relpath(workspace.root, workspace.dist_dir)
        """Several checkouts may share one output folder, and each looks after its own part."""

    def claim(self, planner: Planner, *, dry_run: bool) -> None:
        """Remove what nothing makes any more, and say what this plan will make."""
        planned, private = planner.planned, f"{self._workspace.state_dir}/"
        claims = [(a.dest, variant) for variant, actions in planned.items() for a in actions if a.dest]
        claims = [(path, variant) for path, variant in claims if not path.startswith(private)]
        self._outputs.owners.update((path, [self._here, *variant]) for path, variant in claims)
        if planner.partial:  # The targets are those of the last build, so only the planned ones can have changed.
            addresses = {address for address, _ in planned}
            written = self._outputs.written().items()
            if self._outputs.owners == {p: o for p, o in written if type(o) is list and o[1:] and o[1] in addresses}:
                return
        kept, orphans = [], []
        for path, variant in self._owned():
            if variant and path not in self._outputs.owners:
                if variant in planned or not self._is_declared(*variant):
                    orphans.append(path)
                else:
                    kept.append((path, variant))
        self._check(claims + kept)
        if not dry_run:
            self.remove(orphans)

    def finish(self, assembled: Iterable[str], actions: Iterable[Action]) -> None:
        """Note what `tk_build_finished` maintains, and the owners of folders that were up to date."""
        written = self._outputs.written()
        for path in filter(os.path.lexists, assembled):
            if not (os.path.isdir(path) and any(other.startswith(f"{path}/") for other in written)):
                self._outputs.note(path)
        dests = {action.dest: action.name for action in actions if action.dest in self._outputs.owners and action.dest}
        for dest in dests.keys() & written.keys():
            if written[dest] != self._outputs.owners[dest]:
                self._outputs.reassign(dest)
        if lost := list(filter(os.path.isdir, dests.keys() - written.keys())):  # Someone has removed the record.
            build_log = BuildLog(str(self._workspace.state_dir), build_log_name(self._workspace))
            for dest in lost:
                if (last := build_log.get(dests[dest])) and is_intact(dest, last.signatures):
                    self._outputs.note(dest)
        self._outputs.tidy(dest for dest in dests if dest not in written)

    def unclaimed(self) -> list[tuple[str, Variant]]:
        """The outputs of actions that are not in this plan."""
        others = ((path, variant) for path, variant in self._owned() if path not in self._outputs.owners)
        return [(path, variant) for path, variant in others if variant and os.path.lexists(path)]

    def remove_all(self) -> list[str]:
        paths = [path for path, _ in self._owned()]
        present = [path for path in paths if os.path.lexists(path)]
        self.remove(paths)
        return present

    def _owned(self) -> Iterable[tuple[str, Variant | None]]:
        for path, owner in self._outputs.written().items():
            match owner:
                case [self._here, str(address), str() | None as chip] if address != "?":  # 0.2.0 wrote ? for a guess.
                    yield path, (address, chip)
                case None:
                    yield path, None

    def _is_declared(self, address: str, chip: str | None) -> bool:
        if address.startswith(OPS):
            disabled = self._workspace.disabled_plugins  # One of them may be what finds the op.
            return (
                address.partition("#")[0] == OPS or bool(disabled) or address.removeprefix(OPS) in self._workspace.ops
            )
        target = self._workspace.targets.get(address)
        if isinstance(target, ForeignTarget):
            return True  # Its plugin is only disabled.
        return target is not None and chip in (chips_of(target) or (None,))

    def remove(self, paths: Sequence[str]) -> None:
        if left := [os.path.relpath(file) for path in paths for file in self._outputs.remove(path)]:
            log.warning(f"tk removed its old outputs, but left {format_list(left)}, which it did not write")
        if paths:
            self._outputs.tidy(paths)

    def _check(self, claims: list[tuple[str, Variant]]) -> None:
        for path, (address, _) in claims:
            if not path.startswith(self._dist) or "/../" in f"{path}/":
                raise TkError(f"{address} would write to {path}, outside {self._dist}")
        for (outer, first), (inner, second) in pairwise(sorted((f"{p}/", owner[0]) for p, owner in claims)):
            if inner.startswith(outer) and first == second:
                raise TkError(f"two actions of {first} would write in {outer}; the plugin of one must pass kind=")
            if inner.startswith(outer):
                raise TkError(f"{first} and {second} would both write in {outer}; rename one of them")

    def _import(self, state_dir: str, name: str) -> None:
        # Its log has absolute paths, and the checkout may have been copied since.
        dist = re.compile(f"(?<=/){re.escape(self._workspace.dist_dir.name)}/")
        records = BuildLog(state_dir, build_log_name(self._workspace)).records()
        files = {r.dest[at.end() :]: list(r.outputs) for r in records if r.dest for at in dist.finditer(r.dest)}
        for folder, owner in Journal(state_dir, name).entries.items():
            path = self._dist + folder
            if owner and (folder in files or os.path.isfile(path)) and os.path.lexists(path):
                self._outputs.owners[path] = [self._here, *owner] if owner[0] else None
                self._outputs.note(path, files.get(folder, [""]))
                del self._outputs.owners[path]
        remove_tree(f"{state_dir}/{name}.{FORMAT}")


def import_old_record(workspace: Workspace) -> None:
    """tk 0.1 kept the owners in `.tk/`, and the files in its build log. Call it before a plugin asks who owns what."""
    state_dir, name = state_dir_of(str(workspace.root)), f"products-{dist_id(workspace)}"
    if os.path.exists(f"{state_dir}/{name}.{FORMAT}"):
        from toolkit.engine.run import workspace_lock

        with workspace_lock(str(workspace.root), state_dir):
            OutputOwners(workspace)._import(state_dir, name)


def build_log_name(workspace: Workspace) -> str:
    return f"actions-{dist_id(workspace)}"


def dist_id(workspace: Workspace) -> str:
    """Tells apart the records of several output folders."""
    from toolkit.engine.digests import digest_bytes

    return digest_bytes(os.fsencode(os.path.relpath(workspace.dist_dir, workspace.root)))[:8]
