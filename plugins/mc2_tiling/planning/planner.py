"""Judge one call, and plan it if tiling accepts it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from mc2_tiling.model.call import Call
from mc2_tiling.model.context import AssemblyError, lay_out
from mc2_tiling.model.hardware import hardware_of, look_up
from mc2_tiling.model.inference import infer_outputs
from mc2_tiling.model.prototypes import PROTOTYPES
from mc2_tiling.model.transfer import transfer
from mc2_tiling.model.workload import Workload, workload_of
from mc2_tiling.planning.cost_model import cost_model
from mc2_tiling.planning.memory import Buffer, Memory, choose_buffer, plan_memory
from mc2_tiling.planning.norm_tiling import NormTiling, tile_norm
from mc2_tiling.planning.split import NO_SPLIT, Split, split_rows
from mc2_tiling.planning.tiling_key import RELEASE, tiling_key
from mc2_tiling.planning.timeline import Timeline, schedule
from mc2_tiling.rules.call_rules import call_violations, exists_on
from mc2_tiling.rules.checks import Violation
from mc2_tiling.rules.tiling_rules import first_tiling_violation
from toolkit import ChipTable, TkError

_NOT_COVERED = "950 (A5) is not covered, so nothing was checked: tk has the rules and the split of A2 and 310P only"
_ATTRIBUTE_NAMES = {op.name: {attribute.name for attribute in op.attributes} for op in PROTOTYPES}


class Plan(NamedTuple):
    split: Split
    buffer: Buffer
    timeline: Timeline | None
    """None if K is 0."""
    key: int | None = None
    memory: Memory | None = None
    """Like the key, None on 310P, where both come from cube tiling."""
    norm_tile: NormTiling | None = None
    norm_tail: NormTiling | None = None


class CheckedCall(NamedTuple):
    call: Call
    soc: str
    status: Literal["ok", "failed", "not_covered"]
    """What tiling says. A call that it accepts may still break call rules."""
    tiling_violation: Violation | None = None
    call_violations: tuple[Violation, ...] = ()
    work: Workload | None = None
    plan: Plan | None = None
    notes: tuple[str, ...] = ()

    @property
    def valid(self) -> bool:
        return self.status == "ok" and not self.call_violations

    @property
    def violations(self) -> list[Violation]:
        first = self.tiling_violation
        return (
            [first, *self.call_violations] if first and first not in self.call_violations else [*self.call_violations]
        )


def check_call(call: Call, chips: ChipTable, hccl_buffsize: int) -> CheckedCall:
    """Raises TkError if the call does not say where it runs, or the chip table cannot describe that."""
    if call.soc is None:
        raise TkError('it names no chip; set soc or chip, such as "910B2", or pass --chip')
    if call.ranks is None:
        raise TkError("it gives no number of devices; set rank_size or ranks, such as 8, or pass --ranks")
    chip, soc = look_up(chips, call.soc)
    if chip == "A5":
        return CheckedCall(call, soc, "not_covered", notes=(_NOT_COVERED,))
    # Tiling takes an A3 for an A2 and goes ahead; only the entry point refuses.
    if chip != "A3" and (message := exists_on(call.op, chip)):
        return CheckedCall(call, soc, "failed", Violation("C1", message), (Violation("C1", message),))

    outputs = infer_outputs(call) if call.outputs is None else call.outputs
    try:
        work = workload_of(call.op, transfer(lay_out(call, outputs)), hardware_of(chips, call.soc), call.ranks)
    except AssemblyError as error:
        return CheckedCall(call, soc, "failed", Violation("G1", str(error)))
    violation = first_tiling_violation(work)
    plan = None if violation else _plan(work, hccl_buffsize)
    broken = call_violations(work)
    notes = (*_notes_on_the_call(call, work), *(_notes_on_the_plan(work, plan) if plan and not broken else ()))
    return CheckedCall(call, soc, "ok" if plan else "failed", violation, broken, work, plan, notes)


def _plan(work: Workload, hccl_buffsize: int) -> Plan:
    split, timeline = NO_SPLIT, None
    if work.k:
        model = cost_model(work)
        split = split_rows(work, model)
        timeline = schedule(split, model)
    buffer = choose_buffer(work, split, hccl_buffsize)
    if work.hardware.is_310p:
        return Plan(split, buffer, timeline)
    norms = [tile_norm(work, rows) for rows in (split.tile_m, split.tail_m) if rows] if work.arn else []
    return Plan(split, buffer, timeline, tiling_key(work, split), plan_memory(work, split), *norms)


def _notes_on_the_call(call: Call, work: Workload) -> Iterator[str]:
    for name in call.attrs:
        if name not in _ATTRIBUTE_NAMES[call.op.name]:
            yield f"{name} is ignored: {call.op.name} has no such attribute"
    if work.arn and 0 in (work.m, work.n):
        yield "with M or N of 0, the aclnn entry point of a fused op succeeds without calling tiling"


def _notes_on_the_plan(work: Workload, plan: Plan) -> Iterator[str]:
    if work.k == 0:
        yield "K is 0, so there is nothing to multiply and no split"
    elif plan.split.tile_m == work.m:
        yield f"M = {work.m} gives a single tile, so the matmul and the all-reduce do not overlap"
    if work.ranks == 1:
        yield "one rank has nothing to exchange, but upstream's model still charges for an all-reduce"
    if work.mmr.pertoken_scale and work.path != "quant":
        yield f"pertoken_scale is ignored on the {work.path} path"
    if work.n >= 1 << 30:
        yield "upstream's 32-bit sizes overflow when N reaches 2^30, so its plan may differ from this one"
    if work.hardware.is_310p:
        yield f"{RELEASE} has this tiling for 310P but does not register the op there; check your CANN release"
        yield "on 310P the tiling key and the workspace come from cube tiling, which is not covered"
