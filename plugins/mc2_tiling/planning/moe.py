"""Check one MoE call under each algorithm of its chip, and size its buffer."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import Literal, NamedTuple

from mc2_tiling.ops.environment import Environment
from mc2_tiling.ops.hardware import Platform, look_up
from mc2_tiling.ops.moe import MoeCall, Sizes
from mc2_tiling.ops.words import either
from mc2_tiling.planning.vllm_ascend import derive_call
from mc2_tiling.rules.checks import Violation, all_violations
from mc2_tiling.rules.moe import A2_NODE, Algorithm, algorithms_of
from toolkit import ChipTable


class AlgorithmVerdict(NamedTuple):
    algorithm: Algorithm
    limits_broken: tuple[Violation, ...]
    buffsize: int
    needed_bytes: int | None = None
    """None if the ranks cannot share out the experts."""
    largest_max_bs: int | None = None
    """The most tokens that `buffsize` and the limits allow. None if no batch is valid under any setting."""

    @property
    def least_buffsize(self) -> int | None:
        return None if self.needed_bytes is None else self.algorithm.buffsize_for(self.needed_bytes)

    @property
    def violations(self) -> tuple[Violation, ...]:
        if (least := self.least_buffsize or 0) <= self.buffsize:
            return self.limits_broken
        return *self.limits_broken, Violation("M9", f"HCCL_BUFFSIZE is {self.buffsize}; it needs at least {least}")


class CheckedMoe(NamedTuple):
    call: MoeCall
    soc: str
    buffsize: int
    steps: Sequence[tuple[str, str]] = ()
    """From serving flags to the call."""
    verdicts: Sequence[AlgorithmVerdict] = ()
    used: AlgorithmVerdict | None = None
    """The one of `verdicts` whose algorithm the call would run."""
    refusal: Violation | None = None
    """Why the chip cannot run the op or the algorithm at all."""
    not_covered: str = ""

    @property
    def violations(self) -> tuple[Violation, ...]:
        return (self.refusal,) if self.refusal else self.used.violations if self.used else ()

    @property
    def status(self) -> Literal["ok", "failed", "not_covered"]:
        return "not_covered" if self.not_covered else "failed" if self.violations else "ok"

    @property
    def valid(self) -> bool:
        return self.status == "ok"

    @property
    def notes(self) -> tuple[str, ...]:
        return (self.not_covered,) if self.not_covered else self.used.algorithm.notes if self.used else ()


def check_moe_call(call: MoeCall, chips: ChipTable, environment: Environment) -> CheckedMoe:
    soc, platform = look_up(chips, call.soc)
    if call.serving:
        environment = environment.with_variables(call.serving.variables.get)
    checked = CheckedMoe(call, soc, call.buffsize or environment.buffsize)
    if call.serving:
        steps, derived, not_covered = derive_call(call, call.serving, platform, environment)
        checked = checked._replace(call=derived or call, steps=steps, not_covered=not_covered)
        if derived is None:
            return checked
        call = derived

    if platform is None or platform not in call.op.platforms:
        needed = either(known.value for known in call.op.platforms)
        return checked._replace(refusal=Violation("M1", f"{call.op.name} does not exist on {soc}; it needs {needed}"))
    algorithms = algorithms_of(call.op, platform, call.release)
    if not algorithms:
        return checked._replace(not_covered=f"tk has no rules of {call.release} for {platform.value}")
    if call.comm_alg == "ccu" and platform is Platform.A5:
        return checked._replace(not_covered="comm_alg ccu is not covered: tk does not know its buffer rule")

    name = call.comm_alg or algorithms[0].name
    if algorithms[0].any_ep_in_a_node and call.sizes.ep <= A2_NODE:
        algorithms, name = algorithms[:1], algorithms[0].name  # Within one node, tiling does not read comm_alg.
    elif platform is Platform.A2 and len(algorithms) > 1 and environment.intra_pcie and not environment.intra_roce:
        name = call.comm_alg or "hierarchy"
    verdicts = {algorithm.name: judge(algorithm, call.sizes, checked.buffsize) for algorithm in algorithms}
    checked = checked._replace(verdicts=list(verdicts.values()), used=verdicts.get(name))
    if checked.used:
        return checked
    message = f"comm_alg is {name}; in {call.release}, {platform.value} needs {either(verdicts)}"
    return checked._replace(refusal=Violation("M1", message))


def judge(algorithm: Algorithm, sizes: Sizes, buffsize: int) -> AlgorithmVerdict:
    broken = all_violations(algorithm.checks(sizes))
    if not sizes.divides:
        return AlgorithmVerdict(algorithm, broken, buffsize)

    def least_buffsize(max_bs: int) -> int:
        return algorithm.buffsize_for(algorithm.needed_bytes(sizes._replace(max_bs=max_bs)))

    largest = None
    if not all_violations(algorithm.checks(sizes._replace(max_bs=1))):
        largest = bisect_right(range(1, algorithm.max_bs.most + 1), buffsize, key=least_buffsize)
    return AlgorithmVerdict(algorithm, broken, buffsize, algorithm.needed_bytes(sizes), largest)
