"""Apply the rules of a call's op and platform."""

from __future__ import annotations

from typing import NamedTuple

from mc2_tiling.ops.dtypes import NARROW_FLOATS
from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.workload import Workload
from mc2_tiling.rules import all_reduce_call, all_reduce_tiling, gather_scatter
from mc2_tiling.rules.checks import Checks, Violation, all_violations, first_violation
from mc2_tiling.rules.shared import rank_count_is_allowed
from mc2_tiling.rules.torch_rules import torch_checks

_AGAINST_EMPTY_TENSORS = ("G5", "P10", "Q11", "W9", "W10", "S3")


class Violations(NamedTuple):
    tiling: tuple[Violation, ...] = ()
    """The first broken rule, where tiling stops. An empty call may have a second, which is the one to fix."""
    call: tuple[Violation, ...] = ()
    torch: tuple[Violation, ...] = ()
    """Only for a call that does not name a torch function. For one that does, they are among `call`."""
    tiling_is_skipped: bool = False
    """The call is empty, tiling has nothing else against it, and the entry point returns before tiling."""


def find_violations(work: Workload) -> Violations:
    rules = all_reduce_call if work.collective == "all-reduce" else gather_scatter
    call, torch = all_violations(rules.call_checks(work)), all_violations(torch_checks(work))
    if work.via_torch:
        call, torch = call + torch, ()
    checks = _tiling_checks(work)
    first = first_violation(checks)
    if not (first and first.rule in _AGAINST_EMPTY_TENSORS and _may_be_empty(work)):
        return Violations((first,) if first else (), call, torch)
    other = first_violation(check for check in checks if check[0] not in _AGAINST_EMPTY_TENSORS)
    return Violations((first, other) if other else (first,), call, torch, tiling_is_skipped=not other)


def not_covered(work: Workload) -> str:
    """Why tk has no rules for this call; empty if it has."""
    if work.platform is not Platform.A5:
        return ""
    if work.op.is_v2 and work.collective == "all-gather":
        return f"{work.op.name} on 950 is not covered, so nothing was checked"
    is_quantised = work.mmr.x2.dtype in NARROW_FLOATS or (work.path != "plain" and not work.op.is_v2)
    if is_quantised and not rank_count_is_allowed(work):
        return "quantised calls on 950 are not covered, so only the rank count was checked"
    return ""


def _tiling_checks(work: Workload) -> Checks:
    if work.collective == "all-reduce":
        return all_reduce_tiling.tiling_checks(work)
    return gather_scatter.v2_checks(work) if work.op.is_v2 else gather_scatter.tiling_checks(work)


def _may_be_empty(work: Workload) -> bool:
    """Whether M or N is 0 where the entry point's documentation allows that."""
    return 0 in (work.m, work.n) and (work.op.has_norm or work.path == "plain")
