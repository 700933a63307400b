"""The time of `tk mc2 model` and `tk mc2 moe` on a whole model; and plans a second in process, up to their JSON."""

from __future__ import annotations

import json
import random
import resource
import subprocess
import sys
import time

from mc2_tiling import plan_call

# With the target, in seconds.
COMMANDS = {
    "a model at 3 TP sizes": ("model - --tp=2,4,8 --chip=910B3 --svg=/dev/null", 2),
    "MoE at 6 EP sizes": ("moe - --chip=A3 --ep=8:256 --max-bs=16", 0.5),
    "MoE from vLLM's flags": ("moe - --chip=A3 --vllm -tp 4 -dp 8 -ep --max-num-seqs 64", 0.5),
}
CALLS = 1000
ROUNDS = 15

Call = dict[str, object]

KINDS: list[Call] = [
    {"dtype": "bf16"},
    {"dtype": "bf16", "op": "MatmulAllReduceAddRmsNorm"},
    {"dtype": "fp16", "weight_dtype": "int8"},
    {"dtype": "int8", "int8_comm": True},
]

# The sizes of DeepSeek-V3, which has the most kinds of projection: seven.
MODEL = {
    "model_type": "deepseek_v3",
    "dtype": "bfloat16",
    "hidden_size": 7168,
    "num_attention_heads": 128,
    "q_lora_rank": 1536,
    "kv_lora_rank": 512,
    "qk_nope_head_dim": 128,
    "qk_rope_head_dim": 64,
    "v_head_dim": 128,
    "intermediate_size": 18432,
    "first_k_dense_replace": 3,
    "n_routed_experts": 256,
    "num_experts_per_tok": 8,
    "n_shared_experts": 1,
    "moe_intermediate_size": 2048,
}


def draw(rng: random.Random) -> tuple[Call, int, int, int]:
    """Where a call runs, and its M, K and N."""
    place: Call = {"soc": rng.choice(["910B2", "910B3", "910B4"]), "rank_size": rng.choice([2, 4, 8])}
    return place, rng.randint(1, 32768), 128 * rng.randint(4, 128), 256 * rng.randint(4, 64)


def short_form(rng: random.Random) -> Call:
    place, m, k, n = draw(rng)
    return {**place, "m": m, "k": k, "n": n, **rng.choice(KINDS)}


def full_form(rng: random.Random) -> Call:
    place, m, k, n = draw(rng)
    shapes = {"x1": [m, k], "x2": [n, k], "bias": [n], "residual": [1, m, n], "gamma": [n]}
    inputs = {name: {"shape": shape, "dtype": "bfloat16"} for name, shape in shapes.items()}
    return {**place, "op": "MatmulAllReduceAddRmsNorm", "inputs": inputs, "attrs": {"is_trans_b": True}}


def plans_a_second(calls: list[Call]) -> float:
    """Of CPU time, in the best round."""
    seconds = []
    for _ in range(ROUNDS):
        start = time.process_time()
        valid = sum(plan_call(call)["valid"] for call in calls)
        seconds.append(time.process_time() - start)
        if valid != len(calls):
            sys.exit(f"{len(calls) - valid} calls were refused, so they were never planned")
    return len(calls) / min(seconds)


def command_seconds(arguments: str) -> float:
    """Of CPU time, start-up included, in the best of three runs."""
    argv = [sys.executable, "-m", "toolkit", "mc2", *arguments.split()]
    spent = []
    for _ in range(3):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(argv, input=json.dumps(MODEL), text=True, capture_output=True, check=True)
        spent.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(spent)


def main() -> int:
    missed = False
    for label, (arguments, target) in COMMANDS.items():
        seconds = command_seconds(arguments)
        print(f"{label:<24}{seconds:>8.2f} s         target {target}")
        missed |= seconds >= target
    rng = random.Random(0)
    forms = {"short form, all paths": short_form, "full form, fused": full_form}
    rates = {label: plans_a_second([make(rng) for _ in range(CALLS)]) for label, make in forms.items()}
    for label, rate in rates.items():
        print(f"{label:<24}{rate:>8,.0f} plans/s")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
