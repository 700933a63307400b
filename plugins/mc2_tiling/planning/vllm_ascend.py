"""Which MoE op vllm-ascend calls under its serving flags, and with how many tokens on a rank.

The facts are those of `ascend_forward_context.py` and `platform.py` at 182b75ea, and of vLLM 0.27.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from mc2_tiling.inputs import values
from mc2_tiling.ops.arithmetic import ceil_div
from mc2_tiling.ops.environment import Environment
from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.moe import FUSED, FUSED_BF16, MoeCall, Serving
from toolkit import TkError

Steps = list[tuple[str, str]]
"""What was derived, each with its value and its reason."""


class Derived(NamedTuple):
    steps: Steps
    call: MoeCall | None = None
    """None if vllm-ascend calls no op that tk can check."""
    not_covered: str = ""


def derive_call(call: MoeCall, serving: Serving, platform: Platform | None, environment: Environment) -> Derived:
    """Raises TkError for flags that vllm-ascend refuses."""
    if serving.dp == 1:  # vLLM then takes the size from the environment.
        serving = serving._replace(dp=values.count(environment.dp_size, "VLLM_DP_SIZE"))
    fused = environment.fused_mc2 if serving.fused_mc2 is None else serving.fused_mc2
    if fused and call.mega_moe and not _mega_moe_takes(call):
        fused = False
    if serving.hierarchy and (fused or platform not in (Platform.A2, Platform.A3)):
        raise TkError("vllm-ascend takes enable_mc2_hierarchy_comm only on A2 and A3, without fused MC2; turn it off")
    largest_graph = None if serving.eager else _largest_capture_size(serving)

    ep = serving.tp * serving.dp * serving.pcp
    steps = [("EP", f"{ep} = TP {serving.tp} × DP {serving.dp}" + f" × PCP {serving.pcp}" * (serving.pcp > 1))]
    if reason := _why_no_mc2(serving, platform, ep, call.sizes.experts):
        return Derived([*steps, ("op", f"none of MC2's, as {reason}")])
    if serving.mix_placement:
        return Derived(steps, None, "mix_placement, which routes to the shared experts too, is not covered")
    sizes = call.sizes._replace(ep=ep, experts=call.sizes.experts + serving.redundant_experts)
    if serving.redundant_experts:
        steps.append(("experts", f"{sizes.experts} = {call.sizes.experts} + {serving.redundant_experts} redundant"))

    is_fused_here = fused and platform is Platform.A3 and ep <= 64
    if is_fused_here and call.mega_moe is None:
        raise TkError(
            "with fused MC2, vllm-ascend's op depends on whether the serving nodes have the Python package "
            "cann_ops_transformer; say so with --mega-moe true or false (mega_moe in a file)"
        )
    if is_fused_here and call.mega_moe:
        return Derived(steps, None, "vllm-ascend calls mega_moe, whose buffer rule tk does not know")
    if is_fused_here and ep <= 32:
        op, weights = (FUSED, "with") if serving.quantised else (FUSED_BF16, "without")
        max_bs = ceil_div(serving.batched_tokens, serving.tp)
        steps += [
            ("op", f"{op.name}, as fused MC2 is on, EP is at most 32, and it runs {weights} --quantization"),
            ("tokens", f"{serving.batched_tokens}, the batched tokens: the fused op takes prefill too"),
            ("max_bs", f"{max_bs} = ceil({serving.batched_tokens} / TP {serving.tp})"),
        ]
        return Derived(steps, call._replace(op=op, sizes=sizes._replace(max_bs=max_bs)))

    tokens, why = _most_tokens(serving, largest_graph)
    most = 4096 if fused and call.mega_moe else 512
    max_bs = min(ceil_div(tokens, serving.tp), most)
    steps += [
        ("op", f"{call.op.name} and its combine, for batches of up to {max_bs * serving.tp} tokens"),
        ("tokens", f"{tokens}, {why}"),
        ("max_bs", f"{max_bs} = min(ceil({tokens} / TP {serving.tp}), {most})"),
    ]
    comm_alg = "hierarchy" if serving.hierarchy else ""
    return Derived(steps, call._replace(sizes=sizes._replace(max_bs=max_bs), comm_alg=comm_alg))


def _mega_moe_takes(call: MoeCall) -> bool:
    """If it does not, vllm-ascend turns fused MC2 off."""
    if call.expert_size is None:
        raise TkError("whether mega_moe takes the model depends on its moe_intermediate_size; give it as expert_size")
    return call.sizes.hidden in range(1024, 8193, 512) and call.expert_size in range(1024, 3073, 512)


def _why_no_mc2(serving: Serving, platform: Platform | None, ep: int, experts: int) -> str:
    if not serving.expert_parallel:
        return "--enable-expert-parallel is not given"
    if ep == 1:
        return "there is one rank"
    if serving.lora:
        return "vllm-ascend uses all-to-all with LoRA"
    if platform in (None, Platform.ASCEND_310P):
        return "this chip has none"
    if platform is Platform.A2 and (ep < 16 or experts // ep > 24):
        return "vllm-ascend uses all-gather on A2 with under 16 ranks, or over 24 experts on a rank"
    return ""


def _most_tokens(serving: Serving, largest_graph: int | None) -> tuple[int, str]:
    """The largest batch that goes through dispatch, before TP shares it out, and where that number comes from."""
    per_sequence = 1 + serving.speculative_tokens
    decode = f"{serving.sequences} sequences" + f" × (1 + {serving.speculative_tokens} speculative)" * (
        per_sequence > 1
    )
    if serving.prefill_mc2:
        return serving.batched_tokens, "the batched tokens, as enable_prefill_mc2 is on"
    if largest_graph:
        is_default = not (serving.capture_sizes or serving.max_capture_size)
        return largest_graph, "the largest graph capture size" + f" for {decode}" * is_default
    return serving.sequences * per_sequence, f"from {decode}, as no graph is captured"


def _largest_capture_size(serving: Serving) -> int:
    sizes = list(serving.capture_sizes)
    if not sizes:
        most = serving.max_capture_size or min(serving.sequences * (1 + serving.speculative_tokens), 512)
        most = min(most, serving.batched_tokens)
        small = range(1, 33) if serving.captures_each_small_size else (1, 2, 4)
        # From 256 on, every multiple of 16 is captured. Only the largest, or the largest that TP divides, can count.
        large = [size for step in (16, math.lcm(16, serving.tp)) if (size := most // step * step) >= 256]
        sizes = [size for size in (*small, *range(8, 256, 8), *large, serving.batched_tokens) if size <= most]
    elif serving.max_capture_size not in (None, max(sizes)):
        raise TkError(
            f"vLLM refuses a max_cudagraph_capture_size other than {max(sizes)}, the largest listed; remove it"
        )
    multiple = serving.tp if serving.captures_multiples_of_tp or (serving.shards_under_dp and serving.dp > 1) else 1
    if usable := [size for size in sizes if size <= serving.batched_tokens and size % multiple == 0]:
        return max(usable)
    raise TkError(
        f"vllm-ascend refuses to start, as no graph capture size is a multiple of {multiple} and at most "
        f"{serving.batched_tokens}, the batched tokens; give such a size in cudagraph_capture_sizes"
    )
