import random

import pytest

from mc2_tiling import plan_call
from tests.mc2_tiling.calls import short, split_of

KINDS = {
    "plain": {"dtype": "fp16"},
    "weight_quant": {"dtype": "fp16", "weight_dtype": "int8"},
    "int8": {"dtype": "int8", "trans_b": True, "weight_format": "NZ"},
    "int8_comm": {"dtype": "int8", "int8_comm": True},
}

# Each call's split changes if the step that it is named after is left out. The figures are tk's own, from a
# version that agreed with all the recorded runs of upstream's tiling.
STEPS = {
    "halved smallest tile": ("910B4", 4, "plain", 500, 8096, 8960, (256, 1, 244, 1)),
    "halved for int8": ("910B2", 4, "int8_comm", 7190, 480, 16128, (278, 1, 1152, 6)),
    "force on two ranks": ("910B4", 2, "plain", 3090, 30560, 512, (2816, 1, 274, 1)),
    "largest tile": ("910B3", 2, "int8_comm", 1830, 24288, 21248, (384, 4, 294, 1)),
    "slowed for small K": ("910B4", 4, "int8_comm", 5430, 320, 23808, (822, 1, 2304, 2)),
    "slowed for large K": ("910B4", 2, "int8_comm", 15780, 24864, 1280, (7808, 2, 164, 1)),
    "even tiles, doubled": ("910B3", 4, "int8_comm", 11170, 832, 2560, (3968, 2, 3234, 1)),
    "even tiles, by half": ("910B3", 2, "int8_comm", 3470, 576, 8192, (1408, 2, 654, 1)),
    "smooth: one more tile": ("910B4", 4, "int8_comm", 12680, 3712, 2816, (1536, 8, 392, 1)),
    "smooth: longer tiles": ("910B3", 4, "int8_comm", 4690, 8224, 5632, (2176, 2, 338, 1)),
    "sliver": ("910B2", 2, "plain", 6660, 3552, 29440, (512, 12, 516, 1)),
    "int8 on B4": ("910B4", 4, "int8_comm", 14170, 24768, 2048, (4608, 3, 346, 1)),
    "second L2 tier": ("910B3", 4, "int8", 4390, 27776, 11008, (3456, 1, 934, 1)),
    "beyond L2": ("910B3", 4, "plain", 8770, 30816, 13312, (6912, 1, 1858, 1)),
    "K penalty": ("910B2", 2, "int8_comm", 16240, 672, 512, (7408, 1, 8832, 1)),
    "K penalty on 310P": ("310P3", 4, "plain", 2260, 1856, 24576, (1408, 1, 852, 1)),
    "int8 on 310P": ("310P3", 2, "int8", 2660, 2368, 4352, (896, 2, 868, 1)),
    "four 310P ranks": ("310P3", 4, "int8", 6940, 16544, 768, (640, 10, 540, 1)),
    "repair a": ("310P3", 2, "plain", 6050, 896, 9472, (1664, 3, 1058, 1)),
    "repair c": ("910B2", 4, "plain", 14820, 8576, 6656, (1792, 8, 484, 1)),
    "repair d": ("910B3", 4, "int8", 11970, 2752, 26624, (896, 13, 322, 1)),
    "repair e": ("310P3", 4, "plain", 13750, 10336, 27136, (1024, 13, 438, 1)),
    "repair f": ("310P3", 2, "plain", 7340, 1536, 13568, (1152, 6, 428, 1)),
    "repair g": ("910B3", 2, "plain", 1260, 1056, 9728, (512, 1, 748, 1)),
    "repair h": ("310P3", 2, "int8", 12330, 448, 7168, (8576, 1, 3754, 1)),
    "repair i": ("310P3", 2, "int8", 1280, 8704, 21248, (640, 2, 0, 0)),
}


@pytest.mark.parametrize(("k", "split"), [(1024, (640, 1, 3456, 1)), (3584, (512, 1, 896, 4))])
def test_splits_recorded_from_upstream(k, split):
    assert split_of(plan_call(short(k=k))) == split


@pytest.mark.parametrize("step", STEPS)
def test_a_call_that_needs_the_step(step):
    chip, ranks, kind, m, k, n, split = STEPS[step]
    assert split_of(plan_call(short(chip=chip, ranks=ranks, m=m, k=k, n=n, **KINDS[kind]))) == split


def test_k_of_0_has_no_split():
    result = plan_call(short(k=0))
    assert (split_of(result), "model" in result) == ((0, 1, 0, 0), False)


def random_valid_call(rng):
    chip = rng.choice(["910B1", "910B2", "910B3", "910B4", "910B4-1", "310P1", "310P3"])
    is_310p = chip.startswith("310P")
    kind = rng.choice([kind for kind in KINDS if not (is_310p and kind == "int8_comm")])
    m, k, n = (int(2 ** rng.uniform(rng.choice([0, 9]), most)) for most in (20, 15.9, 15.9))
    if is_310p and kind == "int8":
        k += -k % 32
    return short(chip=chip, ranks=rng.choice([1, 2, 4] if is_310p else [1, 2, 4, 8]), m=m, k=k, n=n, **KINDS[kind])


def test_the_pieces_sum_to_m_none_is_empty_and_there_are_at_most_16():
    rng, counts = random.Random(2024), set()
    for _ in range(5000):
        given = random_valid_call(rng)
        result = plan_call(given)
        assert result["valid"], given
        tile_m, tile_cnt, tail_m, tail_cnt = split_of(result)
        pieces = [tile_m] * tile_cnt + [tail_m] * tail_cnt
        assert sum(pieces) == given["m"] and min(pieces) > 0 and len(pieces) <= 16, given
        counts.add(len(pieces))
    assert counts == set(range(1, 17))


def test_no_stage_does_two_things_at_once_or_starts_early():
    rng = random.Random(1)
    for _ in range(300):
        model = plan_call(random_valid_call(rng))["model"]
        cube_free = link_free = 0
        for tile in model["tiles"]:
            assert tile["matmul_us"][0] == cube_free < tile["matmul_us"][1]
            assert tile["all_reduce_us"][0] == max(tile["matmul_us"][1], link_free) < tile["all_reduce_us"][1]
            cube_free, link_free = tile["matmul_us"][1], tile["all_reduce_us"][1]
        assert model["time_us"] == link_free


def test_the_time_with_no_overlap_is_the_sum_of_both_models():
    matmul = 4096 * 8192 * 3584 / (4096 * 1.8 * 1024 * 24 * 0.85)
    all_reduce = (13.58491263 * 64 + 61.508333) * 1.15
    assert plan_call(short())["model"]["no_overlap_us"] == pytest.approx(matmul + all_reduce)
