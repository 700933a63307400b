"""The ops that send each token to its experts and back (mixture of experts, MoE), and a call of them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from mc2_tiling.ops.hardware import Platform


class MoeOp(NamedTuple):
    name: str
    platforms: tuple[Platform, ...]
    aliases: tuple[str, ...]


def _of_cann(name: str, folder: str) -> MoeOp:
    return MoeOp(name, (Platform.A2, Platform.A3, Platform.A5), (folder, f"aclnn{name}", f"npu_{folder}"))


DISPATCH = _of_cann("MoeDistributeDispatchV2", "moe_distribute_dispatch_v2")
COMBINE = _of_cann("MoeDistributeCombineV2", "moe_distribute_combine_v2")
# vllm-ascend's own ops. One torch function calls the first for quantised weights, and the second for 16-bit ones.
FUSED = MoeOp("DispatchFFNCombine", (Platform.A2, Platform.A3), ("dispatch_ffn_combine",))
FUSED_BF16 = MoeOp("DispatchFFNCombineBF16", (Platform.A3,), ("dispatch_ffn_combine_bf16",))
MOE_OPS = (DISPATCH, COMBINE, FUSED, FUSED_BF16)

COMM_ALGS = ("fullmesh", "fullmesh_v1", "fullmesh_v2", "hierarchy", "ccu")
RELEASES = (2025, 2026)


class Sizes(NamedTuple):
    """What the limits and the buffer depend on."""

    hidden: int
    experts: int
    """The routed experts, with the redundant ones."""
    top_k: int
    ep: int = 0
    """The ranks of the expert-parallel group."""
    max_bs: int = 0
    """The most tokens on one rank."""
    shared_experts: int = 0
    shared_ranks: int = 0
    """The ranks that hold a shared expert and nothing else."""

    @property
    def routed_ranks(self) -> int:
        return self.ep - self.shared_ranks

    @property
    def divides(self) -> bool:
        return self.routed_ranks > 0 and self.experts % self.routed_ranks == 0

    @property
    def local_experts(self) -> int:
        return self.experts // self.routed_ranks


class Serving(NamedTuple):
    """What a `vllm serve` command says, with vLLM's defaults."""

    variables: Mapping[str, str]
    """Those set before the command."""
    tp: int
    dp: int
    pcp: int
    expert_parallel: bool
    lora: bool
    quantised: bool
    sequences: int
    batched_tokens: int
    speculative_tokens: int
    eager: bool
    capture_sizes: tuple[int, ...]
    max_capture_size: int | None
    captures_each_small_size: bool
    captures_multiples_of_tp: bool
    shards_under_dp: bool
    """Whether a DP size above 1 also limits the captured sizes to multiples of TP."""
    redundant_experts: int
    prefill_mc2: bool
    fused_mc2: bool | None
    """None leaves it to the environment."""
    hierarchy: bool
    mix_placement: bool


class MoeCall(NamedTuple):
    """Dispatch and combine share their sizes and their buffer, so one call stands for both."""

    op: MoeOp
    soc: str
    release: int
    sizes: Sizes
    """With `serving`, `ep` and `max_bs` are yet to be derived."""
    comm_alg: str = ""
    buffsize: int | None = None
    """None leaves it to the environment."""
    serving: Serving | None = None
    mega_moe: bool | None = None
    """Whether the serving nodes have that op, if the user said so."""
    expert_size: int | None = None
    """The `moe_intermediate_size`, which decides whether mega_moe takes the model."""
