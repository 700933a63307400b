"""How many registers a function needs at once."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

from micro_codegen.cpp.api import DATA_REGISTERS, MASK_REGISTERS, PRECISE_DIVISION
from micro_codegen.lowering.memory import ALL_LANES, FIRST_LANE
from micro_codegen.lowering.schedule import LoopNest
from micro_codegen.lowering.statements import Loop, Statement, walk


def spill_warnings(schedule: LoopNest) -> Iterator[str]:
    items = list(walk(schedule.body))
    statements = [item for item in items if isinstance(item, Statement)]
    masks = {ALL_LANES, FIRST_LANE, *schedule.masks, *(item.mask for item in items if isinstance(item, Loop))}
    lives = _lives(schedule.body)
    # The last number is what the vendor's precise division holds at its peak, beside its operands.
    kinds = (("data", schedule.registers, DATA_REGISTERS, 8), ("mask", masks, MASK_REGISTERS, 2))
    for noun, names, limit, temporaries in kinds:
        live = _live_counts(lives, names, len(statements))
        live = [n + temporaries * (f"&{PRECISE_DIVISION}" in one.text) for n, one in zip(live, statements, strict=True)]
        if (peak := max(live)) > limit:
            yield (
                f"{peak} {noun} registers are live at node {statements[live.index(peak)].node.name!r}, and there are "
                f"{limit}: the rest spill to the unified buffer, which is slower; split the graph"
            )


def _lives(body: Sequence[Statement | Loop]) -> dict[str, range]:
    """A register is live from the statement that writes it up to its last reader, whose result may replace it."""
    born = {ALL_LANES: 0, FIRST_LANE: 0}
    dies: dict[str, int] = {}
    now = 0

    def visit(items: Sequence[Statement | Loop]) -> set[str]:
        """Returns what they read from outside."""
        nonlocal now
        read: set[str] = set()
        own = set()
        for item in items:
            if isinstance(item, Loop):
                born[item.mask] = now
                names = visit(item.body) - {item.mask}
                dies.update(dict.fromkeys(names, now))  # A loop reads them again on its next round.
            else:
                names = set(item.reads)
                dies.update(dict.fromkeys(names, now))
                born[item.writes] = now
                own.add(item.writes)
                now += 1
            read |= names
        return read - own

    visit(body)
    return {name: range(born[name], end) for name, end in dies.items() if name in born}


def _live_counts(lives: dict[str, range], names: Collection[str], length: int) -> list[int]:
    changes = [0] * (length + 1)
    for name, life in lives.items():
        if name in names:
            changes[life.start] += 1
            changes[life.stop] -= 1
    return list(accumulate(changes[:-1]))
