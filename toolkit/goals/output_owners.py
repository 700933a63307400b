"""The folders that tk has filled in `dist`, so that none outlives the target that made it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING

from toolkit.engine.journal import Journal
from toolkit.engine.trees import remove_tree
from toolkit.errors import TkError
from toolkit.goals.planner import OPS
from toolkit.workspace.targets import ForeignTarget, chips_of

if TYPE_CHECKING:
    from toolkit import Action, Workspace
    from toolkit.goals.planner import Variant

_ASSEMBLED = ("", None)
"""The owner of what `tk_build_finished` maintains."""


class OutputOwners:
    """Use it under the workspace's lock."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._dist = f"{workspace.dist_dir}/"
        self._journal = Journal(str(workspace.state_dir), f"products-{dist_id(workspace)}")

    def claim(self, planned: Mapping[Variant, Sequence[Action]]) -> None:
        """Remove what nothing makes any more, and note what this plan will make before it does."""
        claims = [(a.dest, variant) for variant, actions in planned.items() for a in actions if a.dest]
        owners = dict(claims)
        kept = []
        for path, owner in self._owned():
            if path in owners or owner == _ASSEMBLED:
                continue
            if owner in planned or not self._is_declared(*owner):
                self._remove(path)
            else:
                kept.append((path, owner))
        self._check(claims + kept)
        for path, owner in claims:
            self._journal.set(path.removeprefix(self._dist), owner)
        self._journal.save()

    def claim_assembled(self, paths: Iterable[str]) -> None:
        for path in paths:
            if path.startswith(self._dist):
                self._journal.set(path.removeprefix(self._dist), _ASSEMBLED)
        self._journal.save()

    def remove_all(self) -> list[str]:
        present = [path for path, _ in self._owned() if os.path.lexists(path)]
        for path, _ in self._owned():
            self._remove(path)
        self._journal.save()
        return present

    def _owned(self) -> list[tuple[str, Variant]]:
        return [(self._dist + path, owner) for path, owner in self._journal.entries.items() if owner]

    def _is_declared(self, address: str, chip: str | None) -> bool:
        if address.startswith(OPS):
            return address == OPS or address.removeprefix(OPS) in self._workspace.ops
        target = self._workspace.targets.get(address)
        if isinstance(target, ForeignTarget):
            return True  # Its plugin is only disabled.
        return target is not None and chip in (chips_of(target) or (None,))

    def _remove(self, path: str) -> None:
        remove_tree(path)
        self._journal.set(path.removeprefix(self._dist), None)
        with suppress(OSError):
            while f"{(path := os.path.dirname(path))}/".startswith(self._dist):
                os.rmdir(path)

    def _check(self, claims: list[tuple[str, Variant]]) -> None:
        for path, (address, _) in claims:
            if not path.startswith(self._dist) or "/../" in f"{path}/":
                raise TkError(f"{address} would write to {path}, outside {self._dist}")
        for (outer, first), (inner, second) in pairwise(sorted((f"{p}/", owner[0]) for p, owner in claims)):
            if inner.startswith(outer):
                raise TkError(f"{first} and {second} would both write in {outer}; rename one of them")


def dist_id(workspace: Workspace) -> str:
    """Tells apart the records of several output folders."""
    from toolkit.engine.digests import digest_bytes

    return digest_bytes(os.fsencode(os.path.relpath(workspace.dist_dir, workspace.root)))[:8]
