import random

import pytest

from mc2_tiling import plan_call
from toolkit import TkError

CALL = {"chip": "A3", "ep": 16, "max_bs": 128, "hidden": 7168, "experts": 256, "top_k": 8}
FUSED, FUSED_BF16 = {"op": "dispatch_ffn_combine"}, {"op": "dispatch_ffn_combine_bf16"}
V2, HIERARCHY, OLD = {"comm_alg": "fullmesh_v2"}, {"comm_alg": "hierarchy"}, {"release": 2025}
A2, A5 = {"chip": "A2"}, {"chip": 950}


def broken(call):
    return [violation["rule"] for violation in plan_call(call)["violations"]]


@pytest.mark.parametrize(
    ("changes", "least"),
    [
        # Device logs in vllm-ascend's tracker ask for 609 (upstream prints the whole MiB plus one) and for 600.
        ({"ep": 2, "max_bs": 512, "hidden": 2048, "experts": 128}, 608),
        (HIERARCHY | {"ep": 32, "max_bs": 64, "hidden": 6144}, 600),
        ({}, 956),
        ({"op": "torch_npu.npu_moe_distribute_combine_v2", "ep": 64}, 956),
        ({"shared_experts": 1}, 956),
        ({"ep": 18, "shared_experts": 1, "shared_ranks": 2}, 1076),
        ({"ep": 32, "redundant_experts": 32}, 1072),
        (V2, 988),
        (A5, 479),
        (A2, 452),
        (A2 | {"ep": 64}, 900),
        (A2 | HIERARCHY | OLD | {"ep": 32}, 556),
        (A2 | HIERARCHY | {"ep": 32}, 475),
        (A2 | HIERARCHY | {"ep": 8}, 228),
        (FUSED, 31),
        (FUSED_BF16, 52),
    ],
)
def test_the_least_buffer(changes, least):
    assert plan_call(CALL | changes)["least_hccl_buffsize"] == least


@pytest.mark.parametrize(
    ("changes", "key", "allowed", "refused", "rule"),
    [
        ({}, "chip", "950", "310P", "M1"),
        (FUSED_BF16, "chip", "A3", "A2", "M1"),
        (HIERARCHY, "release", 2026, 2025, "M1"),
        (A5, "comm_alg", "fullmesh_v1", "hierarchy", "M1"),
        (A2, "comm_alg", "fullmesh", "fullmesh_v1", "M1"),
        ({}, "ep", 2, 1, "M2"),
        ({"experts": 1024, "ep": 1024}, "chip", "950", "A3", "M2"),
        (HIERARCHY, "ep", 16, 8, "M2"),
        (A2 | {"experts": 240}, "ep", 6, 12, "M2"),
        (A2 | OLD | {"experts": 128}, "ep", 16, 8, "M2"),
        (A2 | HIERARCHY, "ep", 64, 128, "M2"),
        ({}, "experts", 1024, 1040, "M3"),
        (HIERARCHY, "experts", 512, 528, "M3"),
        ({}, "ep", 32, 24, "M4"),
        (A2 | OLD, "experts", 384, 400, "M4"),
        ({"experts": 1024, "ep": 24, "shared_experts": 1, "shared_ranks": 16}, "release", 2025, 2026, "M4"),
        ({}, "max_bs", 512, 513, "M5"),
        (V2, "max_bs", 256, 257, "M5"),
        (V2 | A5, "max_bs", 512, 513, "M5"),
        (A2, "max_bs", 256, 257, "M5"),
        (A2 | HIERARCHY | {"max_bs": 512}, "release", 2026, 2025, "M5"),
        ({}, "hidden", 1024, 1023, "M6"),
        ({}, "hidden", 8192, 8193, "M6"),
        (HIERARCHY, "hidden", 7168, 7200, "M6"),
        (A2, "hidden", 2880, 2890, "M6"),
        (A2 | {"hidden": 8192}, "release", 2026, 2025, "M6"),
        ({}, "top_k", 16, 17, "M7"),
        (V2, "top_k", 12, 13, "M7"),
        ({"ep": 2}, "experts", 8, 6, "M7"),
        ({}, "shared_experts", 1, 2, "M8"),
        ({"ep": 20, "shared_ranks": 4}, "shared_experts", 2, 3, "M8"),
        ({"shared_experts": 1}, "shared_ranks", 8, 16, "M8"),
        ({"shared_experts": 1, "shared_ranks": 8}, "chip", "A3", "A2", "M8"),
    ],
)
def test_each_side_of_a_limit(changes, key, allowed, refused, rule):
    call = CALL | changes | {"hccl_buffsize": 30000}
    assert (broken(call | {key: allowed}), broken(call | {key: refused})) == ([], [rule])


def test_every_broken_limit_is_named():
    assert broken(CALL | {"max_bs": 600, "hidden": 9000, "top_k": 20}) == ["M5", "M6", "M7", "M9"]


@pytest.mark.parametrize("changes", [{"comm_alg": "ccu"}, OLD])
def test_without_a_buffer_rule_a_call_is_not_covered(changes):
    result = plan_call(CALL | A5 | changes)
    assert (result["status"], result["valid"], result["needed_bytes"]) == ("not_covered", False, None)


def test_the_least_buffer_passes_one_less_fails_and_the_largest_batch_is_its_inverse():
    rng, seen = random.Random(5), set()
    kinds = [{}, OLD, V2, V2 | OLD, HIERARCHY, A5, A5 | V2, FUSED, FUSED_BF16]
    kinds += [A2, A2 | OLD, A2 | HIERARCHY, A2 | HIERARCHY | OLD]
    for kind in kinds * 25:
        ep = rng.choice([16, 32, 64])
        call = {"chip": "A3", "ep": ep, "experts": ep * rng.randint(1, 8), "top_k": rng.randint(1, 12), **kind}
        call |= {"hidden": 32 * rng.randint(32, 224), "max_bs": rng.randint(1, 256)}
        least = plan_call(call)["least_hccl_buffsize"]
        at, below = (plan_call(call | {"hccl_buffsize": size}) for size in (least, least - 1))
        assert at["valid"] and [violation["rule"] for violation in below["violations"]] == ["M9"], call
        assert below["largest_max_bs"] < call["max_bs"] <= at["largest_max_bs"], call

        call["hccl_buffsize"] = rng.randint(1, 2 * least)
        largest = plan_call(call)["largest_max_bs"]
        assert largest == 0 or not broken(call | {"max_bs": largest}), call
        seen.add(broken(call | {"max_bs": largest + 1})[0])
    assert seen == {"M5", "M9"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"top_k": None, "ep": None}, "lacks top_k and ep"),
        ({"ep": 0}, "ep is 0; write a number above 0"),
        ({"comm_alg": "heirarchy"}, "did you mean 'hierarchy'"),
        ({"release": 2024}, "the rules of 2025 and 2026"),
        (FUSED | V2, "has no such attribute"),
        ({"k": 8}, "k is no key of a MoE call"),
        ({"op": "MatmulAllReduce"}, "hidden is no key of a matmul"),
        ({"vllm": "serve.sh"}, "no flag that tk reads"),
        ({"vllm": "-tp 2"}, "the flags of vLLM decide ep and max_bs"),
    ],
)
def test_a_malformed_call(changes, message):
    with pytest.raises(TkError, match=message):
        plan_call(CALL | changes)
