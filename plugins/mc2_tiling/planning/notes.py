"""What a user should know about a call, beside its verdict and its plan."""

from __future__ import annotations

from collections.abc import Iterator

from mc2_tiling.ops.call import NZ, MatmulCall
from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.prototypes import DEFAULT_COMM_MODE, V2_OF
from mc2_tiling.ops.words import joined
from mc2_tiling.ops.workload import Workload
from mc2_tiling.planning.cost_model import has_own_fit_on_950, is_deterministic
from mc2_tiling.planning.matmul_model import has_int8_figures
from mc2_tiling.planning.plan import TilingPlan
from mc2_tiling.planning.tiling_key import RELEASE
from mc2_tiling.rules.violations import Violations


def notes_on_ignored_keys(call: MatmulCall) -> Iterator[str]:
    for key in call.ignored_keys:
        yield f"the key {key} is ignored: tk compares nothing with it"
    declared = [attribute.name for attribute in call.op.attributes]
    for name, value in call.attrs.items():
        selected_the_op = (name, value) == ("comm_mode", DEFAULT_COMM_MODE) and call.op.name in V2_OF
        if value and name not in declared and not selected_the_op:
            yield f"{name} is ignored: {call.op.name} has no such attribute"


def notes_on_the_call(call: MatmulCall, work: Workload, broken: Violations) -> Iterator[str]:
    attrs = work.mmr.attrs
    yield from notes_on_ignored_keys(call)
    if attrs.comm_mode and work.collective == "all-reduce" and work.platform is not Platform.A5:
        yield f"comm_mode is ignored: the tiling of {RELEASE} has no such attribute"
    if attrs.rank_size and attrs.rank_size != work.ranks:
        yield f"the attribute rank_size is {attrs.rank_size}, but the call was checked with {work.ranks} ranks"
    if broken.tiling_is_skipped and not broken.call:
        yield "M or N is 0, so the entry point succeeds at once, without tiling; there is nothing to run"
    if not broken.call and not broken.tiling:
        yield from (f"torch_npu would refuse this call ({rule}): {message}" for rule, message in broken.torch)
        if work.mmr.bias and work.collective != "all-reduce":
            yield "only a bias of zeros is supported, and any other raises no error; add the bias after the op"


def notes_on_the_plan(work: Workload, plan: TilingPlan | None) -> Iterator[str]:
    """For a valid call that reaches tiling."""
    if plan is None:
        yield f"only the rules were checked: {_why_no_plan(work)}"
        return
    if not (timeline := plan.timeline):
        yield "K is 0, so there is nothing to multiply and no split"
    elif not timeline.overlaps:
        yield f"M = {work.m} gives a single tile, so the matmul and the {work.collective} do not overlap"
    if timeline and timeline.change > 0:
        yield f"fusing loses here: upstream's model makes it {timeline.change:.1%} slower than no overlap"
    if work.ranks == 1:
        yield "one rank has nothing to exchange, but upstream's model still charges for an all-reduce"
    if work.mmr.pertoken_scale and work.path != "quant":
        yield f"pertoken_scale is ignored on the {work.path} path"
    if work.n >= 1 << 30 or (work.collective != "all-reduce" and work.m * work.k >= 1 << 32):
        yield "upstream's 32-bit sizes overflow for a call this large, so its plan may differ from this one"
    if work.platform is Platform.ASCEND_310P:
        yield "on 310P the tiling key and the workspace come from cube tiling, which is not covered"
    yield from notes_on_the_evidence(work)
    if timeline:
        yield note_on_ignored_settings(work)


def notes_on_the_evidence(work: Workload) -> Iterator[str]:
    if work.platform is Platform.ASCEND_310P:
        yield f"{RELEASE} has this tiling for 310P but does not register the op there; check your CANN release"
    elif has_own_fit_on_950(work):
        yield "the evidence for 950 is weaker: its rules, and its split for 4 or 8 ranks, were read but not run"
    elif work.platform is Platform.A5:
        yield f"the evidence for 950 is weaker: its rules were read but not run, and its split is that of {RELEASE}"


def note_on_ignored_settings(work: Workload) -> str:
    """Users compare the times of calls that differ in one setting. This lists those that the model never reads."""
    mmr = work.mmr
    ignored = {
        "the rank count": work.collective == "all-reduce" and work.platform is Platform.A2,
        "whether there are 1 or 2 ranks": work.platform is Platform.ASCEND_310P and work.ranks <= 2,
        "the SoC's clock": True,
        "the weight's dtype": work.path == "weight_quant",
        "the cube's higher speed for int8": work.path == "quant" and not has_int8_figures(work),
        "the weight's layout": mmr.x2.format == NZ or mmr.attrs.is_trans_b,
        "the bias": mmr.bias,
        "x3": mmr.x3,
        "pertoken_scale": mmr.pertoken_scale,
        "gather_out": mmr.attrs.is_gather_out is False,
        "comm_mode": mmr.attrs.comm_mode,
        "HCCL_DETERMINISTIC": work.environment.deterministic and not is_deterministic(work),
    }
    return f"upstream's model ignores {joined((setting for setting, applies in ignored.items() if applies), 'and')}"


def _why_no_plan(work: Workload) -> str:
    if work.op.is_v2:
        return f"the split and the times of {work.op.name} are not covered"
    if work.n == 0:
        return "N is 0, so there is nothing to multiply"
    return "upstream's split divides by zero for this shape, so its result is undefined"
