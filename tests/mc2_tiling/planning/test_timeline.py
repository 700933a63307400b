"""Expected times are worked out from upstream's formulas."""

import random

import pytest

from mc2_tiling import plan_call
from tests.mc2_tiling.calls import GATHER, REDUCE, SCATTER, random_valid_call, short

MATMUL_OF_A_ROW = 8192 * 3584 / (4096 * 1.8 * 1024 * 24 * 0.85)


def on_a2(mib):
    return 13.58491263 * mib + 61.508333


def on_a3(mib):
    return 11.38154641 * mib + 248.151561


def model(**changes):
    return plan_call(short(**changes))["model"]


@pytest.mark.parametrize(
    ("changes", "comm"),
    [
        ({}, on_a2(64)),
        ({"dtype": "int8", "int8_comm": True}, 2 * on_a2(64) * 0.6 * 0.5),
        ({"op": SCATTER}, on_a2(64) / 2),
        ({"op": SCATTER, "ranks": 4}, on_a2(64)),
        ({"op": SCATTER, "chip": "A3"}, on_a3(64) / 2 * 0.6),
        ({"op": GATHER, "m": 512}, on_a2(28) / 2),
    ],
)
def test_with_no_overlap_nothing_slows_the_communication(changes, comm):
    assert model(**changes)["no_overlap_us"] == pytest.approx(4096 * MATMUL_OF_A_ROW + comm)


def test_beside_a_matmul_it_is_slower():
    start, end = model()["tiles"][0]["all_reduce_us"]
    assert end - start == pytest.approx(1.15 * (-0.9698202 * 64 + 27.0622573 * 8 + 14.769))


def test_int8_communication_has_two_phases_in_each_tile():
    tile = model(dtype="int8", int8_comm=True)["tiles"][0]
    start, end = tile["all_reduce_us"]
    assert end - start == pytest.approx(2 * on_a2(tile["rows"] / 64) * 0.6 * 0.5)


@pytest.mark.parametrize("changes", [{"m": 512}, {"op": SCATTER, "m": 1024}])
def test_a_single_tile_is_the_unfused_call(changes):
    times = model(**changes)
    assert (len(times["tiles"]), times["time_us"]) == (1, times["no_overlap_us"])


def test_a_single_tile_of_an_all_gather_still_overlaps():
    times = model(op=GATHER, m=512, ranks=2)
    assert len(times["tiles"]) == 1 and times["time_us"] < times["no_overlap_us"]


@pytest.mark.parametrize(("op", "m"), [(GATHER, 16), (SCATTER, 128)])
def test_a_few_rows_of_each_rank_lose_as_each_is_padded_to_a_block(op, m):
    times = model(op=op, m=m)
    assert times["time_us"] > 7 * 128 * MATMUL_OF_A_ROW > times["no_overlap_us"]


@pytest.mark.parametrize(("op", "key"), [(REDUCE, "all_reduce_us"), (SCATTER, "reduce_scatter_us")])
def test_a_tile_is_sent_once_it_is_multiplied_and_the_link_is_free(op, key):
    rng = random.Random(1)
    for _ in range(300):
        times = plan_call(random_valid_call(rng, op))["model"]
        cube_free = link_free = 0
        for tile in times["tiles"]:
            assert tile["matmul_us"][0] == cube_free < tile["matmul_us"][1]
            assert tile[key][0] == max(tile["matmul_us"][1], link_free) < tile[key][1]
            cube_free, link_free = tile["matmul_us"][1], tile[key][1]
        assert times["no_overlap_us"] / 2 <= times["time_us"] == link_free


def test_a_tile_is_multiplied_once_it_is_gathered_and_the_own_rows_are_done():
    rng = random.Random(1)
    for _ in range(300):
        times = plan_call(random_valid_call(rng, GATHER))["model"]
        link_free, cube_free = times["own_rows_us"]
        for tile in times["tiles"]:
            assert tile["all_gather_us"][0] == link_free < tile["all_gather_us"][1]
            assert tile["matmul_us"][0] == max(tile["all_gather_us"][1], cube_free) < tile["matmul_us"][1]
            link_free, cube_free = tile["all_gather_us"][1], tile["matmul_us"][1]
        assert times["no_overlap_us"] / 2 <= times["time_us"] == cube_free
