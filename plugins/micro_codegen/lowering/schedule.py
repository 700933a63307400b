"""Choose the loops of a function, and give each instruction its place and its register.

Every instruction goes in the outermost loop that it can be in. A reduction has loops of its own, and nothing is
kept in memory between two loops: the later one computes again what it needs, from the inputs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from micro_codegen.cpp.api import MAX_ITERATIONS, MAX_NESTED_LOOPS, VECTOR_BYTES
from micro_codegen.lowering.loops import takes_every_other
from micro_codegen.lowering.program import Accumulate, Axes, Dataflow, Fold, Instruction, LoadFrom, StoreTo
from micro_codegen.lowering.statements import Loop, Spot, Statement
from micro_codegen.lowering.tile import Buffer
from toolkit import TkError
from toolkit.ir import DType, get_dtype

MAX_REPEATED = 50_000
"""Of statements that are there only because they are computed again."""


@dataclass
class LoopNest:
    program: Dataflow
    buffers: Sequence[Buffer]
    """Those that the function takes a pointer to."""
    widest: DType
    """As wide as the slots of a register."""
    outer_axes: Sequence[int]
    """Those that are left to the caller's loops."""
    inner_axes: Sequence[int]
    body: list[Statement | Loop] = field(default_factory=list)
    registers: dict[str, DType] = field(default_factory=dict)
    masks: list[str] = field(default_factory=list)
    statements: int = 0
    repeated: dict[str, int] = field(default_factory=dict)
    """The reductions that sit in a loop which does not change their result: the node's name, and the loop's axis."""

    @property
    def lanes(self) -> int:
        return VECTOR_BYTES // self.widest.size


class _TooDeep(Exception):
    pass


def schedule(program: Dataflow) -> LoopNest:
    stores = [instruction for instruction in program.instructions if isinstance(instruction, StoreTo)]
    live = _needed(stores, {}, Axes())
    accessed = {one.buffer.name for one in live if isinstance(one, (LoadFrom, StoreTo))}
    buffers = [buffer for buffer in program.tile.buffers if buffer.name in accessed]
    doubled = [get_dtype(f"uint{2 * buffer.node.dtype.bits}") for buffer in buffers if takes_every_other(buffer)]
    widest = max([*(one.dtype for one in live if one.kind == "vector"), *doubled], key=lambda dtype: dtype.size)
    reduced = Axes().union(*(one.reduced for one in live if isinstance(one, Fold)))
    axes = sorted(reduced.union(*(store.axes for store in stores)))
    spare = [axis for axis in axes if axis not in reduced and axis != program.vector_axis]

    for count in range(max(0, len(axes) - MAX_NESTED_LOOPS), len(spare) + 1):
        result = LoopNest(program, buffers, widest, spare[:count], [axis for axis in axes if axis not in spare[:count]])
        try:
            result.body = _Scheduler(result).block(stores, Spot(widest, program.vector_axis, {}, {}), 0)
        except _TooDeep:
            continue
        _check_trip_counts(result)
        return result
    raise TkError(f"its reductions need more than {MAX_NESTED_LOOPS} nested loops; split the graph after one of them")


class _Scheduler:
    def __init__(self, result: LoopNest) -> None:
        self._result = result
        self._vector_loops = 0

    def block(self, goals: Sequence[Instruction], scope: Spot, depth: int) -> list[Statement | Loop]:
        """What achieves `goals` inside `depth` loops: what can be done here, and then loops for the rest."""
        bound = Axes((*self._result.outer_axes, *scope.loops))
        # A stage is what can be done before the next reductions. Those of one stage share their loops.
        stages: defaultdict[int, list[Instruction]] = defaultdict(list)
        stage_after: dict[Instruction, int] = {}
        # What must wait for a deeper loop, each with the last reductions before it that wait too.
        waiting: dict[Instruction, frozenset[Instruction]] = {}
        for one in _needed(goals, scope.registers, bound):
            stage = max((stage_after.get(source, 0) for source in one.sources), default=0)
            is_fold, is_here = isinstance(one, Fold), one.axes <= bound
            stage_after[one] = stage + (is_fold and is_here)
            if is_here:
                stages[stage].append(one)
            else:
                before = [[one]] if is_fold else [waiting.get(source, ()) for source in one.sources]
                waiting[one] = frozenset[Instruction]().union(*before)

        body: list[Statement | Loop] = []
        for _, instructions in sorted(stages.items()):
            body += [self._place(one, scope) for one in instructions]
            body += self._folds([one for one in instructions if isinstance(one, Fold)], scope, depth)

        deeper: defaultdict[int, list[Instruction]] = defaultdict(list)
        for goal in goals:
            if goal in waiting:
                deeper[_next_axis(goal.axes - bound, waiting[goal])].append(goal)
        return body + [self._loop(axis, inner, scope, depth) for axis, inner in deeper.items()]

    def _place(self, instruction: Instruction, scope: Spot) -> Statement:
        result = self._result
        result.statements += 1
        if result.statements > len(result.program.instructions) + MAX_REPEATED:
            raise TkError(f"its reductions compute more than {MAX_REPEATED} statements again; split the graph")
        if instruction.kind == "mask":
            name = scope.registers[instruction] = f"mask_reg_{len(result.masks)}"
            result.masks.append(name)
        elif not isinstance(instruction, (StoreTo, Accumulate)):
            name = scope.registers[instruction] = f"vreg_{len(result.registers)}"
            result.registers[name] = instruction.dtype
        return scope.statement(instruction)

    def _folds(self, folds: Sequence[Fold], scope: Spot, depth: int) -> list[Statement | Loop]:
        steps: defaultdict[Axes, list[Instruction]] = defaultdict(list)
        for fold in folds:
            axes = fold.axes | fold.reduced
            step = Accumulate(fold.node, fold.dtype, axes, fold.operands[:1], fold.name, scope.registers[fold])
            step.position = fold.position
            steps[fold.reduced].append(step)
            if idle := scope.loops.keys() - fold.axes:
                self._result.repeated[fold.node.name] = min(idle)

        finished = {one: name for one, name in scope.registers.items() if one not in folds} if folds else {}
        body: list[Statement | Loop] = []
        for reduced, goals in steps.items():
            # If a loop around us walks a reduced axis too, its values are of no use in the new loop.
            loops = {axis: loop for axis, loop in scope.loops.items() if axis not in reduced}
            registers = {one: name for one, name in finished.items() if not one.axes & reduced}
            body += self.block(goals, replace(scope, loops=loops, registers=registers), depth)
        return body

    def _loop(self, axis: int, goals: Sequence[Instruction], scope: Spot, depth: int) -> Loop:
        if depth == MAX_NESTED_LOOPS:
            raise _TooDeep
        loop = Loop(axis, self._result.inner_axes.index(axis), f"z{depth}", None)
        if axis == scope.vector_axis:
            loop.number = loop.index + self._vector_loops
            self._vector_loops += 1
        inner = replace(scope, loops={**scope.loops, axis: loop}, registers=dict(scope.registers))
        loop.body = self.block(goals, inner, depth + 1)
        return loop


def _needed(goals: Sequence[Instruction], done: dict[Instruction, str], bound: Axes) -> list[Instruction]:
    """The goals and what they depend on, in order. A reduction along a `bound` axis computes its own operands."""
    found = dict.fromkeys(goals)
    pending = list(goals)
    while pending:
        one = pending.pop()
        if isinstance(one, Fold) and one.reduced & bound:
            continue
        for source in one.sources:
            if source not in found and source not in done:
                found[source] = None
                pending.append(source)
    return sorted(found, key=lambda one: one.position)


def _next_axis(free: Axes, reductions: Collection[Instruction]) -> int:
    """The outermost; but first those on which reductions vary, as they would be repeated along any other."""

    def urgency(axis: int) -> tuple[int, int, int]:
        positions = [fold.position for fold in reductions if axis in fold.axes]
        return max(positions, default=-1), len(positions), -axis

    return max(free, key=urgency)


def _check_trip_counts(result: LoopNest) -> None:
    for position in result.inner_axes:
        axis = result.program.tile.axes[position]
        most = MAX_ITERATIONS * (result.lanes if position == result.program.vector_axis else 1)
        if (axis.size.number or 0) > most:
            raise TkError(
                f"the loop over {axis.name} covers {axis.size} elements, and its 16-bit counter reaches {most}; "
                "tile the graph, and name the axes of one tile in vectorized_axis"
            )
