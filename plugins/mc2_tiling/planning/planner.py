"""Check one call, and plan it if tiling accepts it."""

from __future__ import annotations

from typing import Literal, NamedTuple

from mc2_tiling.ops.call import MatmulCall
from mc2_tiling.ops.context import AssemblyError, lay_out
from mc2_tiling.ops.environment import Environment
from mc2_tiling.ops.hardware import Platform, hardware_of, look_up
from mc2_tiling.ops.moe import MoeCall
from mc2_tiling.ops.prototypes import V2_OF
from mc2_tiling.ops.transfer import transfer
from mc2_tiling.ops.workload import Workload, workload_of
from mc2_tiling.planning.moe import CheckedMoe, check_moe_call
from mc2_tiling.planning.notes import notes_on_the_call, notes_on_the_plan
from mc2_tiling.planning.plan import TilingPlan, make_plan
from mc2_tiling.planning.timeline import Timeline
from mc2_tiling.rules.checks import Violation
from mc2_tiling.rules.shared import exists_on
from mc2_tiling.rules.violations import Violations, find_violations, not_covered
from toolkit import ChipTable, TkError


class CheckedMatmul(NamedTuple):
    call: MatmulCall
    soc: str
    status: Literal["ok", "failed", "not_covered"]
    """What tiling says. A call that it accepts may still break call rules, and an empty call never reaches it."""
    broken: Violations = Violations()
    work: Workload | None = None
    plan: TilingPlan | None = None
    notes: tuple[str, ...] = ()

    @property
    def valid(self) -> bool:
        return (self.status == "ok" or self.broken.tiling_is_skipped) and not self.broken.call

    @property
    def timeline(self) -> Timeline | None:
        """Only of a valid call."""
        return self.plan.timeline if self.plan and self.valid else None

    @property
    def violations(self) -> list[Violation]:
        tiling = () if self.broken.tiling_is_skipped else self.broken.tiling[-1:]
        return list(dict.fromkeys((*tiling, *self.broken.call)))

    @property
    def problem(self) -> str:
        """The main reason why it is not valid; empty if it is."""
        if self.valid:
            return ""
        return "breaks {}: {}".format(*(*self.broken.call, *self.violations)[0]) if self.violations else self.notes[0]


Checked = CheckedMatmul | CheckedMoe


def check_any_call(call: MatmulCall | MoeCall, chips: ChipTable, environment: Environment) -> Checked:
    if isinstance(call, MoeCall):
        return check_moe_call(call, chips, environment)
    return check_call(call, chips, environment)


def check_call(call: MatmulCall, chips: ChipTable, environment: Environment) -> CheckedMatmul:
    """Raises TkError if the call does not say where it runs, or the chip table cannot describe that."""
    if (chip := call.soc) is None:
        raise TkError('it names no chip; set soc or chip, such as "910B2", or pass --chip')
    if (ranks := call.ranks) is None:
        raise TkError("it gives no number of devices; set rank_size or ranks, such as 8, or pass --ranks")
    soc, platform = look_up(chips, chip)
    if platform is Platform.A5 and (v2 := V2_OF.get(call.op.name)):
        if not call.via_torch and "comm_mode" not in call.attrs:
            reason = f"{call.op.name} on 950 is not covered, so nothing was checked; torch_npu calls {v2.name} there"
            return CheckedMatmul(call, soc, "not_covered", notes=(reason,))
        call = call._replace(op=v2, attr_count=len(v2.attributes))
    # Tiling takes an A3 for an A2 and goes ahead; only the entry point refuses.
    if platform is None or (platform not in call.op.ranks and platform is not Platform.A3):
        missing = (Violation("C1", str(exists_on(call.op, platform, soc))),)
        return CheckedMatmul(call, soc, "failed", Violations(missing, missing))
    try:
        records = transfer(lay_out(call, infer=True))
    except AssemblyError as error:
        return CheckedMatmul(call, soc, "failed", Violations((Violation("G1", str(error)),)))

    work = workload_of(call, records, hardware_of(chips, chip, platform), environment, ranks)
    if reason := not_covered(work):
        return CheckedMatmul(call, soc, "not_covered", notes=(reason,))
    broken = find_violations(work)
    plan = None if broken.tiling else make_plan(work)
    notes = [*notes_on_the_call(call, work, broken)]
    if not broken.tiling and not broken.call:
        notes += notes_on_the_plan(work, plan)
    return CheckedMatmul(call, soc, "failed" if broken.tiling else "ok", broken, work, plan, tuple(notes))
