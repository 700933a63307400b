"""The files that each UT read when it last ran in this checkout, beside those that tk had expected."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from toolkit import TkError, load_state, save_state

if TYPE_CHECKING:
    from toolkit import Workspace

Reads = Mapping[tuple[str, str, str], Collection[str]]
"""By an op's id, a layer and a chip."""

_FILE = "ut-reads"


def save_reads(workspace: Workspace, reads: Reads) -> None:
    if reads:
        known = {**(load_state(workspace.state_dir / _FILE) or {}), **reads}
        save_state(workspace.state_dir / _FILE, {ut: paths for ut, paths in known.items() if paths})


def readers_of(workspace: Workspace, changed: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """The op and the layer of each UT that has read one of these paths, with that path."""
    with suppress(TkError):  # A read-only checkout has no state folder.
        for (op, layer, _), paths in (load_state(workspace.state_dir / _FILE) or {}).items():
            if found := paths.intersection(changed):
                yield op, layer, min(found)
