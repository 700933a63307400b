"""Checked calls in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from mc2_tiling.inputs.entries import Answer
from mc2_tiling.ops.arithmetic import MIB
from mc2_tiling.ops.workload import Workload
from mc2_tiling.planning.moe import CheckedMoe
from mc2_tiling.planning.norm_tiling import NormTiling
from mc2_tiling.planning.plan import TilingPlan
from mc2_tiling.planning.planner import Checked, CheckedMatmul
from mc2_tiling.planning.split import RowSplit, first_m_that_splits
from mc2_tiling.planning.timeline import CAVEAT, Timeline
from mc2_tiling.views.moe_report import describe_moe_call, moe_rows
from mc2_tiling.views.terminal import Screen, draw_timeline
from toolkit import plural

_Row = tuple[str, str]

_FOOTER = f"All {CAVEAT}.\nCube tiling is not covered: on a device it can still refuse a valid call."


def plans_text(answers: Sequence[Answer[Checked]], screen: Screen) -> str:
    blocks = [_block(answer, screen) for answer in answers]
    if any(isinstance(answer.result, CheckedMatmul) and answer.result.valid for answer in answers):
        blocks.append(_FOOTER)
    if len(answers) > 1:
        counts = Counter(map(status_word, answers))
        blocks.append(f"{len(answers)} calls: " + ", ".join(f"{count} {word}" for word, count in counts.items()))
    return "\n\n".join(blocks) + "\n"


def status_word(answer: Answer[Checked]) -> str:
    if answer.result is None:
        return "malformed"
    if answer.result.status == "not_covered":
        return "not covered"
    return "valid" if answer.result.valid else "invalid"


def problems_of(answer: Answer[Checked]) -> list[str]:
    """Why a call is not valid."""
    if answer.result is None:
        return [answer.error]
    if answer.result.status == "not_covered":
        return list(answer.result.notes)
    return [f"{rule}: {message}" for rule, message in answer.result.violations]


def describe_call(checked: Checked) -> str:
    if isinstance(checked, CheckedMoe):
        return describe_moe_call(checked)
    place = f"{checked.call.op.name} on {checked.soc}, {plural(checked.call.ranks or 0, 'rank')}"
    if (work := checked.work) is None:
        return place
    dtypes = " × ".join(dict.fromkeys((work.mmr.x1.dtype, work.mmr.x2.dtype)))
    return f"{place}, M={work.m} K={work.k} N={work.n} {dtypes}"


def describe_split(split: RowSplit) -> str:
    """`512 + 4 × 896`, in running order."""
    groups = ((split.tile_cnt, split.tile_m), (split.tail_cnt, split.tail_m))
    return " + ".join(f"{count} × {rows}" if count > 1 else str(rows) for count, rows in groups if count)


def whose_rows(timeline: Timeline) -> str:
    return "" if timeline.collective == "all-reduce" else " of each rank"


def describe_times(timeline: Timeline) -> str:
    if not timeline.overlaps and not timeline.change:
        return f"{timeline.time:,.0f} µs, with no overlap"
    return f"{timeline.time:,.0f} µs, against {timeline.unfused_time:,.0f} µs with no overlap ({timeline.change:+.0%})"


def _block(answer: Answer[Checked], screen: Screen) -> str:
    word, checked = status_word(answer), answer.result
    lines = [screen.row(*row) for row in (_call_rows(checked) if checked else [("error", answer.error)])]
    if isinstance(checked, CheckedMatmul) and checked.timeline:
        lines += draw_timeline(checked.timeline, screen)
    lines += [screen.row("note", note) for note in (checked.notes if checked else ())]
    return "\n".join([f"{answer.title}: {screen.paint(word, 'green' if word == 'valid' else 'red')}", *lines])


def _call_rows(checked: Checked) -> Iterator[_Row]:
    if isinstance(checked, CheckedMoe):
        yield from moe_rows(checked)
        return
    work, plan = checked.work, checked.plan
    yield "call", describe_call(checked)
    if work:
        yield "path", work.path + (", with int8 communication" if work.int8_comm else "")
    if checked.status == "ok" and not checked.valid:
        yield "tiling", "accepts it, but the call is refused before it gets there"
    yield from (("breaks", f"{rule}: {message}") for rule, message in checked.violations)
    if work and plan and checked.valid:
        yield from _plan_rows(work, plan)


def _plan_rows(work: Workload, plan: TilingPlan) -> Iterator[_Row]:
    if plan.timeline and len(plan.split.pieces) == 1:
        more = first_m_that_splits(work, work.m + 1)
        hint = f"; the next M that is split is {more}" if more else ""
        yield "split", f"one tile of {plural(work.rows, 'row')}{whose_rows(plan.timeline)}{hint}"
    elif plan.timeline:
        yield "split", f"{describe_split(plan.split)} rows{whose_rows(plan.timeline)}"
    for label, norm in (("norm, tile", plan.norm_tile), ("norm, tail", plan.norm_tail)):
        if norm:
            yield label, _describe_norm(norm)
    if plan.key:
        yield "tiling key", f"{plan.key.value} (in {plan.key.release})"
    if plan.buffer:
        yield "buffer", plan.buffer
    if memory := plan.memory:
        size = f"{memory.workspace} bytes ({memory.workspace / MIB:,.1f} MiB)"
        yield "workspace", f"at least {size}; cube tiling adds to it" if memory.is_lower_bound else size
    if plan.timeline:
        yield "modelled", describe_times(plan.timeline) + (", before the norm" if work.arn else "")


def _describe_norm(norm: NormTiling) -> str:
    mode = norm.mode.name.lower().replace("_", " ")
    share = f"{plural(norm.block_dim, 'core')} × {plural(norm.block_factor, 'row')}"
    return f"key {norm.key} ({mode}), {share}, row_factor {norm.row_factor}, ub_factor {norm.ub_factor}"
