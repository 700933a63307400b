import random

import pytest

from mc2_tiling import plan_call
from tests.mc2_tiling.calls import GATHER, KINDS, REDUCE, SCATTER, notes_of, random_valid_call, short, split_of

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
FAMILY_STEPS = [
    ("allow_fewer_tiles_under_contention", GATHER, "910_9382", 8, 14848, 8704, 10752, (2176, 6, 1792, 1)),
    ("shrink_to_a_block_if_comm_bound", GATHER, "910B3", 2, 320, 9728, 3584, (64, 5, 0, 0)),
    ("keep_whole_if_own_rows_hide_the_gather", GATHER, "910_9382", 2, 13824, 3072, 5120, (13824, 1, 0, 0)),
    ("match_the_gather", GATHER, "910B2", 4, 3712, 7168, 9216, (1792, 2, 128, 1)),
    ("use_up_the_rest", GATHER, "910B2", 8, 832, 3840, 6656, (256, 3, 64, 1)),
    ("prefer_equal_tiles_at_the_limit", GATHER, "910B3", 4, 14336, 11776, 8192, (1792, 8, 0, 0)),
    ("limit_the_count", GATHER, "910B2", 2, 3520, 10240, 1024, (256, 13, 192, 1)),
    ("fit_the_short_tile", GATHER, "910B2", 8, 8192, 4352, 11264, (4992, 1, 3200, 1)),
    ("put_the_short_tile_last", GATHER, "910B3", 4, 3392, 2560, 2304, (1472, 1, 1920, 1)),
    ("shrink_to_a_block_for_a_wide_result", SCATTER, "910B3", 4, 13824, 1792, 8192, (384, 9, 0, 0)),
    ("grow_if_deterministic", SCATTER, "910B2", 4, 2816, 7168, 3584, (256, 2, 192, 1)),
    ("grow_if_compute_bound", SCATTER, "910B3", 8, 31744, 5376, 1792, (640, 5, 768, 1)),
    ("match_the_other_stage", SCATTER, "910B3", 8, 29696, 6656, 5376, (384, 9, 256, 1)),
    ("use_up_the_rest", SCATTER, "910B3", 2, 2560, 3328, 4096, (384, 1, 896, 1)),
    ("prefer_equal_tiles_at_the_limit", SCATTER, "910B3", 4, 24576, 2816, 11520, (384, 16, 0, 0)),
    ("limit_the_count", SCATTER, "910_9382", 8, 30720, 8448, 9216, (256, 15, 0, 0)),
    ("fit_the_short_tile", SCATTER, "910_9382", 2, 2496, 10752, 12288, (768, 1, 480, 1)),
    ("size_by_time", REDUCE, "950PR_9589", 4, 8192, 8192, 7424, (1792, 4, 1024, 1)),
    ("match_the_other_stage", REDUCE, "950PR_9589", 8, 3712, 4608, 12032, (920, 3, 952, 1)),
    ("double_many_long_tiles", REDUCE, "950PR_9589", 4, 8192, 12288, 5632, (3584, 2, 1024, 1)),
    ("use_up_the_rest", REDUCE, "950PR_9589", 8, 2560, 11776, 10240, (1024, 1, 1536, 1)),
    ("prefer_equal_tiles_at_the_limit", REDUCE, "950PR_9589", 4, 24576, 6656, 10496, (1536, 16, 0, 0)),
    ("limit_the_count", REDUCE, "950PR_9589", 4, 26112, 8448, 9472, (1792, 14, 1024, 1)),
    ("fit_the_short_tile", REDUCE, "950PR_9589", 8, 16896, 7680, 6400, (4864, 3, 2304, 1)),
    ("cut_in_two_if_far_comm_bound", REDUCE, "950PR_9589", 4, 17920, 1280, 11776, (6144, 1, 11776, 1)),
]


@pytest.mark.parametrize(
    ("changes", "split"),
    [
        ({"k": 1024}, (640, 1, 3456, 1)),
        ({}, (512, 1, 896, 4)),
        ({"op": GATHER, "chip": "910B3", "m": 1024, "k": 5120, "n": 1280}, (384, 2, 256, 1)),
        ({"op": SCATTER, "chip": "910B3", "m": 8192, "k": 3200, "n": 5120}, (128, 8, 0, 0)),
        ({"chip": "950PR_9589", "ranks": 2}, (768, 1, 1664, 2)),
    ],
)
def test_splits_recorded_from_upstream(changes, split):
    assert split_of(plan_call(short(**changes))) == split


@pytest.mark.parametrize(("step", "op", "chip", "ranks", "m", "k", "n", "split"), FAMILY_STEPS)
def test_a_call_of_the_other_ops_that_needs_the_step(step, op, chip, ranks, m, k, n, split):
    given = short(op=op, chip=chip, ranks=ranks, m=m, k=k, n=n)
    assert split_of(plan_call(given, hccl_deterministic="deterministic" in step)) == split


@pytest.mark.parametrize("step", STEPS)
def test_a_call_that_needs_the_step(step):
    chip, ranks, kind, m, k, n, split = STEPS[step]
    assert split_of(plan_call(short(chip=chip, ranks=ranks, m=m, k=k, n=n, **KINDS[kind]))) == split


def test_k_of_0_has_no_split():
    result = plan_call(short(k=0))
    assert (split_of(result), "model" in result) == ((0, 1, 0, 0), False)


def test_no_split_is_made_up_where_upstream_divides_by_zero():
    result = plan_call(short(chip="950", ranks=2, m=4096, k=8200, n=2048))
    assert (result["valid"], "tile_m" in result) == (True, False)
    assert "divides by zero" in notes_of(result)


@pytest.mark.parametrize(("op", "on_950"), [(REDUCE, False), (REDUCE, True), (GATHER, False), (SCATTER, False)])
def test_the_pieces_sum_to_the_rows_none_is_empty_and_there_are_at_most_16(op, on_950):
    rng, counts = random.Random(2024), set()
    for _ in range(3000):
        given = random_valid_call(rng, op, on_950)
        result = plan_call(given, hccl_deterministic=rng.random() < 0.3)
        assert result["valid"], given
        if "divides by zero" in notes_of(result):
            continue
        tile_m, tile_cnt, tail_m, tail_cnt = split_of(result)
        pieces = [tile_m] * tile_cnt + [tail_m] * tail_cnt
        rows = given["m"] // given["ranks"] if op == SCATTER else given["m"]
        assert sum(pieces) == rows and min(pieces) > 0, given
        counts.add(len(pieces))
    assert counts == set(range(1, 17))
