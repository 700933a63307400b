"""A verdict as JSON. These keys are public."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from mc2_tiling.inputs.entries import Answer
from mc2_tiling.ops.arithmetic import as_float32
from mc2_tiling.ops.workload import Workload
from mc2_tiling.planning.moe import CheckedMoe
from mc2_tiling.planning.plan import TilingPlan
from mc2_tiling.planning.planner import Checked
from mc2_tiling.planning.timeline import CAVEAT, Timeline
from mc2_tiling.views.moe_report import moe_json

T = TypeVar("T")
Json = dict[str, Any]


def answers_json(answers: Iterable[Answer[T]], describe: Callable[[T], Json]) -> Json:
    def one(answer: Answer[T]) -> Json:
        head = {"where": answer.where, **({"name": answer.name} if answer.name else {})}
        if answer.result is None:
            return {**head, "status": "malformed", "valid": False, "error": answer.error}
        return {**head, **describe(answer.result)}

    return {"calls": [one(answer) for answer in answers]}


def call_json(checked: Checked) -> Json:
    if isinstance(checked, CheckedMoe):
        return moe_json(checked)
    call, work = checked.call, checked.work
    data: Json = {
        "op": call.op.name,
        "soc": checked.soc,
        "rank_size": call.ranks,
        "valid": checked.valid,
        "status": checked.status,
    }
    if checked.broken.tiling:
        data["rule"] = checked.broken.tiling[0].rule
    data["call_rules_broken"] = [violation.rule for violation in checked.broken.call]
    data["violations"] = [violation._asdict() for violation in checked.violations]
    data["notes"] = list(checked.notes)
    if work:
        outputs = (work.arn.x, work.arn.y) if work.arn else filter(None, (work.mmr.y, work.mmr.gather_out))
        data |= {"path": work.path, "m": work.m, "k": work.k, "n": work.n}
        data["outputs"] = {tensor.name: {"shape": list(tensor.shape), "dtype": tensor.dtype} for tensor in outputs}
    if work and checked.plan:
        data |= _plan_json(work, checked.plan)
    return data


def _plan_json(work: Workload, plan: TilingPlan) -> Json:
    data: Json = {**plan.split._asdict(), "block_dim": work.hardware.cube_cores}
    if plan.buffer:
        data["buffer"] = plan.buffer
    if plan.key:
        data |= {"tiling_key": plan.key.value, "tiling_key_release": plan.key.release}
    if memory := plan.memory:
        data["workspace_at_least" if memory.is_lower_bound else "workspace"] = memory.workspace
        sizes = {"bias_len": memory.bias_len, "comm_bytes": memory.comm_bytes, "add_x3_ub_cnt": memory.add_x3_ub_cnt}
        data |= {key: size for key, size in sizes.items() if size is not None}
    if plan.norm_tile:
        data |= {"arn_avg_factor": as_float32(1 / work.n), "arn_tile": plan.norm_tile._asdict()}
    if plan.norm_tail:
        data["arn_tail"] = plan.norm_tail._asdict()
    if plan.timeline:
        data["model"] = _timeline_json(plan.timeline)
    return data


def _timeline_json(timeline: Timeline) -> Json:
    comm_key = f"{timeline.collective.replace('-', '_')}_us"
    data: Json = {"caveat": CAVEAT, "time_us": timeline.time, "no_overlap_us": timeline.unfused_time}
    matmuls = timeline.matmul
    if timeline.collective == "all-gather":
        own, *matmuls = matmuls
        data["own_rows_us"] = [own.start, own.end]
    data["tiles"] = [
        {"rows": sent.rows, "matmul_us": [multiplied.start, multiplied.end], comm_key: [sent.start, sent.end]}
        for multiplied, sent in zip(matmuls, timeline.comm, strict=True)
    ]
    return data
