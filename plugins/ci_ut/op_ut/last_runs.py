"""What each UT used when it last ran in this checkout, of which neither git nor a rule of selection knows."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from toolkit import TkError, load_state, save_state
from toolkit.repo import THIRD_PARTY

if TYPE_CHECKING:
    from toolkit import Workspace

Ut = tuple[str, str, str]
"""An op's id, a layer and a chip."""

_FILE = "ut-runs"


class LastRuns:
    def __init__(self, workspace: Workspace, third_party: Callable[[], Mapping[str, str]]) -> None:
        """`third_party` gives the digest of each part of that code."""
        self._workspace = workspace
        self._digests = third_party

    def affected(self, changed: Collection[str]) -> Iterator[tuple[str, str, str]]:
        """The op and the layer of each UT that has used something which is now different, with its path."""
        for (op, layer, _), (paths, third_party) in self._load().items():
            if found := paths.intersection(changed) or {name for name, _ in third_party ^ self._third_party}:
                yield op, layer, min(found)

    def save(self, reads: Mapping[Ut, set[str]], passed: Collection[Ut]) -> None:
        """`reads` has the files that each run read beside its inputs. One that failed may have stopped early."""
        known = self._load()
        for ut in {*reads, *passed}:
            paths, third_party = known.get(ut) or (set(), self._third_party)
            known[ut] = (reads.get(ut, paths), self._third_party) if ut in passed else (paths | reads[ut], third_party)
        if reads or passed:
            save_state(self._workspace.state_dir / _FILE, known)

    def _load(self) -> dict[Ut, tuple[set[str], set[tuple[str, str]]]]:
        with suppress(TkError):  # A read-only checkout has no state folder.
            return load_state(self._workspace.state_dir / _FILE) or {}
        return {}

    @cached_property
    def _third_party(self) -> set[tuple[str, str]]:
        return {item for item in self._digests().items() if item[0].startswith(f"{THIRD_PARTY}/")}
