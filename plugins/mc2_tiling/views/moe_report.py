"""Checked MoE calls as text and JSON. The JSON keys are public."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from mc2_tiling.ops.environment import DEFAULT_HCCL_BUFFSIZE
from mc2_tiling.ops.words import joined
from mc2_tiling.planning.moe import AlgorithmVerdict, CheckedMoe
from mc2_tiling.rules.moe import source_of
from mc2_tiling.views.terminal import Screen
from toolkit import format_table, plural

_HEADER = ("  EP", "algorithm", "verdict", "least HCCL_BUFFSIZE", "largest max_bs")
_LEGEND = "* is the algorithm in use.\nThe verdict and the largest max_bs are for HCCL_BUFFSIZE={}."


def moe_json(checked: CheckedMoe) -> dict[str, Any]:
    call, is_called = checked.call, _is_called(checked)
    return {
        "op": call.op.name if is_called else None,
        "soc": checked.soc,
        "release": call.release,
        "source": source_of(call.op, call.release),
        **{key: size if is_called else None for key, size in call.sizes._asdict().items()},
        "hccl_buffsize": checked.buffsize,
        **_figures(checked.used),
        "valid": checked.valid,
        "status": checked.status,
        "violations": [violation._asdict() for violation in checked.violations],
        "notes": list(checked.notes),
        "derived": dict(checked.steps),
        "algorithms": [
            {**_figures(one), "valid": not one.violations, "violations": [v._asdict() for v in one.violations]}
            for one in checked.verdicts
        ],
    }


def deployment_json(calls: Sequence[CheckedMoe]) -> dict[str, Any]:
    """The figures at the top hold for all the EP sizes together."""
    used = [checked.used for checked in calls if checked.used]
    return {
        "valid": all(checked.valid for checked in calls),
        "release": calls[0].call.release,
        "needed_bytes": max((one.needed_bytes for one in used if one.needed_bytes), default=None),
        "least_hccl_buffsize": max((one.least_buffsize for one in used if one.least_buffsize), default=None),
        "calls": list(map(moe_json, calls)),
    }


def _figures(verdict: AlgorithmVerdict | None) -> dict[str, object]:
    return {
        "algorithm": verdict and verdict.algorithm.name,
        "needed_bytes": verdict and verdict.needed_bytes,
        "least_hccl_buffsize": verdict and verdict.least_buffsize,
        "largest_max_bs": verdict and verdict.largest_max_bs,
    }


def _is_called(checked: CheckedMoe) -> bool:
    """Under serving flags, there may be no call to describe."""
    return checked.call.sizes.ep > 0


def describe_moe_call(checked: CheckedMoe, *, with_ep: bool = True) -> str:
    call, sizes = checked.call, checked.call.sizes
    if not _is_called(checked):
        return f"vllm-ascend on {checked.soc}"
    shared = f", {sizes.shared_experts} shared on {plural(sizes.shared_ranks, 'rank')}" * bool(sizes.shared_experts)
    return (
        f"{call.op.name} on {checked.soc}{f', EP {sizes.ep}' * with_ep}: hidden {sizes.hidden}, "
        f"{plural(sizes.experts, 'expert')}{shared}, top {sizes.top_k}, max_bs {sizes.max_bs}"
    )


def _rules(checked: CheckedMoe) -> str:
    source = source_of(checked.call.op, checked.call.release)
    return source if source.startswith("vllm") else f"release {checked.call.release} ({source})"


def moe_rows(checked: CheckedMoe) -> Iterator[tuple[str, str]]:
    """One call among those of a file."""
    yield "call", describe_moe_call(checked)
    yield from checked.steps
    if used := checked.used:
        yield "algorithm", f"{used.algorithm.name}, by the rules of {_rules(checked)}"
        if used.least_buffsize:
            yield "HCCL_BUFFSIZE", f"{checked.buffsize}; the least is {used.least_buffsize}"
    yield from (("breaks", f"{rule}: {message}") for rule, message in checked.violations)


def deployment_text(calls: Sequence[CheckedMoe], screen: Screen) -> str:
    """The calls differ only in their EP size."""
    first = calls[0]
    rows = [*first.steps, *([("rules", _rules(first))] if first.verdicts else [])]
    blocks = [[describe_moe_call(first, with_ep=False), *(screen.row(*row) for row in rows)]]
    if cells := [_cells(checked, verdict) for checked in calls for verdict in checked.verdicts]:
        blocks.append([format_table(_HEADER, cells), _LEGEND.format(first.buffsize)])
    notes = dict.fromkeys(note for checked in calls for note in checked.notes)
    blocks.append([*(screen.row("breaks", line) for line in _broken(calls)), *(screen.row("note", n) for n in notes)])
    blocks.append(list(_conclusion(calls)))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _cells(checked: CheckedMoe, verdict: AlgorithmVerdict) -> tuple[object, ...]:
    word = "invalid" if verdict.limits_broken else "buffer too small" if verdict.violations else "valid"
    largest = "-" if verdict.largest_max_bs is None else verdict.largest_max_bs
    name = verdict.algorithm.name + " *" * (verdict is checked.used)
    return f"  {checked.call.sizes.ep}", name, word, verdict.least_buffsize or "-", largest


def _broken(calls: Sequence[CheckedMoe]) -> Iterator[str]:
    """Each broken limit once, with the algorithms and the EP sizes that break it. The table shows the buffer."""
    yield from dict.fromkeys("{}: {}".format(*checked.refusal) for checked in calls if checked.refusal)
    places: dict[str, dict[str, list[int]]] = {}
    for checked in calls:
        for verdict in checked.verdicts:
            for rule, message in verdict.limits_broken:
                by_algorithm = places.setdefault(f"{rule}: {message}", {})
                by_algorithm.setdefault(verdict.algorithm.name, []).append(checked.call.sizes.ep)
    for fault, by_algorithm in places.items():
        sizes = sorted({ep for listed in by_algorithm.values() for ep in listed})
        yield f"{fault} ({joined(by_algorithm, 'and')}, at EP {joined(sizes, 'and')})"


def _conclusion(calls: Sequence[CheckedMoe]) -> Iterator[str]:
    """Comments and a command, so that it can be pasted into a script."""
    least = {c.call.sizes.ep: c.used.least_buffsize or 0 for c in calls if c.used and not c.used.limits_broken}
    if least:
        size = max(least.values())
        other_ops = ", but other ops rely on the default" * (size < DEFAULT_HCCL_BUFFSIZE)
        yield f"# The least for EP {joined(least, 'and')} is {size}{other_ops}."
        yield f"export HCCL_BUFFSIZE={max(size, DEFAULT_HCCL_BUFFSIZE)}"
    elif calls[0].not_covered:
        yield "# This call is not covered, so nothing was checked."
    elif calls[0].valid:
        yield "# No MoE op of MC2 runs, so none needs a larger HCCL_BUFFSIZE."
    else:
        yield "# No HCCL_BUFFSIZE makes this valid: fix the broken limits first."
