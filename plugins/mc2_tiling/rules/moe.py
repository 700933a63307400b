"""The limits and the buffer of each MoE algorithm, by chip and release."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from mc2_tiling.ops.arithmetic import INT32_MAX, MIB, ceil_div, round_up
from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.moe import COMBINE, DISPATCH, FUSED, FUSED_BF16, MoeOp, Sizes
from mc2_tiling.rules.checks import Checks, Message

A2_NODE = 8
"""The ranks of one A2 server."""


class Span(NamedTuple):
    least: int = 1
    most: int = INT32_MAX
    multiple: int = 1

    def check(self, what: str, value: int) -> Message:
        if self.least <= value <= self.most and value % self.multiple == 0:
            return None
        needed = f"{self.least} to {self.most}" if self.least < self.most else self.most
        return f"{what} is {value}; it needs to be {needed}" + f", and a multiple of {self.multiple}" * (
            self.multiple > 1
        )


class Algorithm(NamedTuple):
    name: str
    """The value of `comm_alg`, or the name of a fused op."""
    needed_bytes: Callable[[Sizes], int]
    ep: Span = Span()
    experts: Span = Span()
    max_bs: Span = Span()
    hidden: Span = Span()
    top_k: Span = Span()
    local_experts: Span = Span()
    expert_slots: Span = Span()
    """Of the local experts times the EP size, which exceeds the experts where some ranks hold shared ones."""
    shared_experts: Span = Span(0, 0)
    any_ep_in_a_node: bool = False
    buffsize_for: Callable[[int], int] = lambda needed: max(2, ceil_div(needed, MIB))
    notes: tuple[str, ...] = ()

    def checks(self, sizes: Sizes) -> Checks:
        """Every rule but that of the buffer."""
        if not (self.any_ep_in_a_node and sizes.ep <= A2_NODE):
            yield "M2", self.ep.check("the EP size", sizes.ep)
        yield "M3", self.experts.check("the number of experts", sizes.experts)
        if sizes.divides:
            yield "M4", self.local_experts.check("the number of experts on a rank", sizes.local_experts)
            yield "M4", self.expert_slots.check("EP × the experts on a rank", sizes.ep * sizes.local_experts)
        elif sizes.routed_ranks > 0:
            yield "M4", f"{sizes.routed_ranks} ranks do not divide {sizes.experts} experts"
        yield "M5", self.max_bs.check("max_bs", sizes.max_bs)
        yield "M6", self.hidden.check("the hidden size", sizes.hidden)
        yield "M7", self.top_k._replace(most=min(self.top_k.most, sizes.experts)).check("top_k", sizes.top_k)
        yield "M8", self.shared_experts.check("shared_experts", sizes.shared_experts) or _shared_ranks(sizes)


def _shared_ranks(sizes: Sizes) -> Message:
    experts = sizes.shared_experts
    allowed = Span(experts, sizes.ep - 1, experts) if experts else Span(0, 0)
    message = allowed.check("shared_ranks", sizes.shared_ranks)
    return message and f"{message}, as shared_experts is {experts} and the EP size is {sizes.ep}"


# Tokens count as 16-bit in every rule of CANN's ops, so quantisation does not shrink the buffer.


def _full_mesh(sizes: Sizes, payload: int = 512) -> int:
    """A dispatched token, with its scale and its indices, fills `payload` bytes of each block of 512."""
    dispatched = 512 * ceil_div(round_up(2 * sizes.hidden, 32) + 44, payload)
    combined = round_up(2 * sizes.hidden, 512)
    slots = sizes.ep * sizes.local_experts
    return 2 * sizes.max_bs * (slots * dispatched + (sizes.top_k + sizes.shared_experts) * combined)


def _full_mesh_v2(sizes: Sizes) -> int:
    return _full_mesh(sizes, payload=480)


def _a3_hierarchy(sizes: Sizes) -> int:
    indices = 3 * (sizes.top_k + 7) // 8 * 8  # Upstream multiplies before it rounds, so a top_k of 8 gives 40.
    return sizes.experts * sizes.max_bs * (2 * sizes.hidden + 4 * indices + 64) + 404 * MIB


def _a2_full_mesh(sizes: Sizes) -> int:
    return 4 * sizes.max_bs * sizes.ep * min(sizes.local_experts, sizes.top_k) * sizes.hidden + 4 * MIB


def _a2_batch(sizes: Sizes) -> int:
    return sizes.max_bs * (2 * sizes.hidden + 16 * round_up(sizes.top_k, 8))


def _a2_hierarchy_2025(sizes: Sizes) -> int:
    return sizes.experts * _a2_batch(sizes) + 104 * MIB


def _a2_hierarchy_2026(sizes: Sizes) -> int:
    return round_up(_a2_batch(sizes), 512) * (sizes.experts + 2 * (sizes.ep // A2_NODE)) + 8 * MIB


def _fused(sizes: Sizes, element: int = 1) -> int:
    """The kernel keeps the tokens that it sends in the first third of the buffer."""
    return 3 * sizes.max_bs * sizes.top_k * sizes.hidden * element + 10 * MIB


def _on_950(algorithm: Algorithm) -> Algorithm:
    """HCCL allocates twice the setting there, and keeps 1 MiB of that for its state."""
    return algorithm._replace(
        needed_bytes=lambda sizes: algorithm.needed_bytes(sizes) + 1024 * sizes.ep,
        ep=Span(2, 1024),
        max_bs=Span(1, 512),
        buffsize_for=lambda needed: max(2, ceil_div(needed + MIB, 2 * MIB)),
        notes=(*algorithm.notes, "950's tiling doubles HCCL_BUFFSIZE; its manual, and older tiling, do not"),
    )


_UNCHECKED = "tiling does not refuse a short buffer here, so the op would write beyond it"
_EP_IN_THE_MANUAL = "upstream's manual lists fewer EP sizes than tiling takes: "

_A2_MESH_2025 = Algorithm(
    "fullmesh",
    _a2_full_mesh,
    ep=Span(16, 256, A2_NODE),
    experts=Span(1, 512),
    max_bs=Span(1, 256),
    hidden=Span(32, 7168, 32),
    top_k=Span(1, 16),
    local_experts=Span(1, 24),
    notes=(_UNCHECKED,),
)
_A2_HIERARCHY_2025 = _A2_MESH_2025._replace(
    name="hierarchy",
    needed_bytes=_a2_hierarchy_2025,
    ep=Span(16, 64, A2_NODE),
    hidden=Span(32, 10240, 32),
    local_experts=Span(),
)
_A2_MESH_2026 = _A2_MESH_2025._replace(
    ep=Span(8, 384, A2_NODE),
    any_ep_in_a_node=True,
    experts=Span(1, 1024),
    hidden=Span(32, 10240, 32),
    local_experts=Span(),
    notes=(_UNCHECKED, f"{_EP_IN_THE_MANUAL}2 to 8, 16, 32, 64, 128, 192, 256 and 384"),
)
_A2_HIERARCHY_2026 = _A2_HIERARCHY_2025._replace(
    needed_bytes=_a2_hierarchy_2026, max_bs=Span(1, 512), notes=(_UNCHECKED, f"{_EP_IN_THE_MANUAL}16, 32 and 64")
)

_V1_2025 = Algorithm(
    "fullmesh_v1",
    _full_mesh,
    ep=Span(2, 768),
    experts=Span(1, 1024),
    max_bs=Span(1, 512),
    hidden=Span(1024, 8192),
    top_k=Span(1, 16),
    shared_experts=Span(0, 4),
)
_V2_2025 = _V1_2025._replace(
    name="fullmesh_v2",
    needed_bytes=_full_mesh_v2,
    notes=("upstream's manual allows fullmesh_v2 only with equal batches on all ranks and no x_active_mask",),
)
_V1_2026 = _V1_2025._replace(expert_slots=Span(1, 2048))
_V2_2026 = _V2_2025._replace(expert_slots=Span(1, 2048), max_bs=Span(1, 256), top_k=Span(1, 12))
_A3_HIERARCHY_2026 = Algorithm(
    "hierarchy",
    _a3_hierarchy,
    ep=Span(16, 256, 16),
    experts=Span(1, 512),
    max_bs=Span(1, 256),
    hidden=Span(32, 7168, 32),
    top_k=Span(1, 16),
)

_DISPATCH = {
    (Platform.A2, 2025): (_A2_MESH_2025, _A2_HIERARCHY_2025),
    (Platform.A2, 2026): (_A2_MESH_2026, _A2_HIERARCHY_2026),
    (Platform.A3, 2025): (_V1_2025, _V2_2025),
    (Platform.A3, 2026): (_V1_2026, _V2_2026, _A3_HIERARCHY_2026),
    (Platform.A5, 2026): (_on_950(_V1_2026), _on_950(_V2_2026)),
}
_SOURCES = {2025: "ops-transformer c29bc10", 2026: "ops-transformer 12c31db and 2211a16"}

_FEW_LIMITS = "its tiling states no limit on the sizes; vllm-ascend calls it on A3 with at most 32 ranks"
_INFERRED = "the buffer follows from the layout in its kernel; no document gives it"
_FUSED = {
    FUSED: Algorithm(FUSED.aliases[0], _fused, notes=(_FEW_LIMITS,)),
    FUSED_BF16: Algorithm(
        FUSED_BF16.aliases[0], lambda sizes: _fused(sizes, element=2), notes=(_FEW_LIMITS, _INFERRED, _UNCHECKED)
    ),
}


def algorithms_of(op: MoeOp, platform: Platform, release: int) -> tuple[Algorithm, ...]:
    """The default comes first. There are none where tk has no rules."""
    return _DISPATCH.get((platform, release), ()) if op in (DISPATCH, COMBINE) else (_FUSED[op],)


def source_of(op: MoeOp, release: int) -> str:
    return "vllm-ascend 182b75ea" if op in _FUSED else _SOURCES[release]
