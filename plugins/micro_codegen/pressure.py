"""How many registers a function needs at once."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

from micro_codegen.api import DATA_REGISTERS, MASK_REGISTERS
from micro_codegen.memory import ALL_LANES, FIRST_LANE
from micro_codegen.program import Program, Statement
from toolkit.ir import Node


def spill_warnings(program: Program) -> Iterator[str]:
    statements = program.in_order()
    data = {register._name for register in program.registers}
    masks = {ALL_LANES, FIRST_LANE, program.tail_mask, *(mask._name for mask in program.masks)}
    for noun, names, limit in (("data", data, DATA_REGISTERS), ("mask", masks, MASK_REGISTERS)):
        count, node = _peak(statements, names, program)
        if count > limit:
            yield (
                f"{count} {noun} registers are live at node {node.name!r}, and there are {limit}: "
                "the rest spill to the unified buffer, which is slower; split the graph"
            )


def _peak(statements: Sequence[Statement], names: Collection[str], program: Program) -> tuple[int, Node]:
    """A register is live from the statement that writes it up to its last reader, whose result may replace it."""
    loop_start = next((i for i, statement in enumerate(statements) if statement.depth == program.depth), 0)
    born = {ALL_LANES: (0, 0), FIRST_LANE: (0, 0), program.tail_mask: (loop_start, program.depth)}
    dies: dict[str, int] = {}
    for index, statement in enumerate(statements):
        for name in statement.reads:
            if name in names:
                # What a deeper loop reads is read again on its next round.
                dies[name] = len(statements) if statement.depth > born[name][1] else index
        born[statement.writes] = (index, statement.depth)

    changes = [0] * (len(statements) + 1)
    for name, end in dies.items():
        changes[born[name][0]] += 1
        changes[end] -= 1
    live = list(accumulate(changes[:-1]))
    return max(live), statements[live.index(max(live))].node
