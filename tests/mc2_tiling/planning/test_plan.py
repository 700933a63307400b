"""What a plan holds beside the split. Expected values are worked out from upstream's formulas."""

import pytest

from mc2_tiling import plan_call
from mc2_tiling.inputs.parse import parse_call
from mc2_tiling.ops.environment import Environment
from mc2_tiling.planning.planner import check_call
from mc2_tiling.planning.split import RowSplit
from mc2_tiling.planning.tiling_key import converts_x2
from tests.mc2_tiling.calls import GATHER, SCATTER, K, M, N, call, half, notes_of, short, tensor
from toolkit import ChipTable

MIB = 1 << 20
CUBE_ONLY = 10000000000000001100
FUSED = "MatmulAllReduceAddRmsNorm"


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({}, CUBE_ONLY),
        ({"op": FUSED, "bias": True}, CUBE_ONLY),
        ({"k": 0}, 10000000000000000009),
        ({"x3": True}, 65536),
        ({"bias": True, "dtype": "bf16"}, 65536),
        ({"k": 100, "x3": True}, 0),
        ({"k": 112}, CUBE_ONLY),
        ({"k": 65536}, 0),
        ({"n": 1000}, 0),
        ({"n": 1000, "trans_b": True}, CUBE_ONLY),
        ({"dtype": "int8"}, 0),
        ({"dtype": "int8", "trans_b": True, "int8_comm": True, "pertoken_scale": True}, 10011),
        ({"op": GATHER}, 110),
        ({"op": GATHER, "bias": True}, 111),
        ({"op": SCATTER, "bias": True}, 110),
        ({"op": SCATTER, "bias": True, "dtype": "bf16"}, 111),
        ({"weight_dtype": "int8", "k": 0}, 10000000000000000008),
        ({"weight_dtype": "int8", "weight_format": "NZ"}, 810200),
        ({"weight_dtype": "int8", "n": 1}, 310100),
        ({"weight_dtype": "int4", "antiquant_group_size": 64, "antiquant_offset": True, "trans_b": True}, 311310),
    ],
)
def test_tiling_key(changes, key):
    result = plan_call(short(**changes))
    assert (result["tiling_key"], result["tiling_key_release"]) == (key, "ops-transformer c29bc10")


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({}, 65),
        ({"ranks": 2}, 1),
        ({"x3": True, "comm_mode": "ccu"}, 321),
        ({"k": 0}, 0),
        ({"comm_mode": "ai_cpu"}, None),
    ],
)
def test_tiling_key_on_950(changes, key):
    result = plan_call(short(chip="950", **changes))
    assert result["valid"] and result.get("tiling_key") == key
    assert key is None or "comm_mode ccu" in result["tiling_key_release"]


@pytest.mark.parametrize(
    ("changes", "split", "converted"),
    [
        ({"n": 16384, "k": 6656}, (512, 1, 4096, 1), True),
        ({"n": 16384, "k": 6656}, (8192, 1, 512, 1), False),
        ({"n": 16384, "k": 6528}, (8192, 1), False),
        ({"n": 16384, "k": 6656, "chip": "910B3"}, (4096, 2), False),
        ({"n": 16384, "k": 6656, "chip": "910B3"}, (4224, 2), True),
        ({"n": 7168, "k": 16384, "trans_b": True}, (4480, 2), True),
        ({"n": 7168, "k": 16384, "trans_b": True}, (4608, 2), False),
        ({"n": 7040, "k": 16384, "trans_b": True}, (4480, 2), False),
        ({"n": 7168, "k": 16384, "trans_b": True, "chip": "910B3"}, (4480, 2), False),
    ],
)
def test_a_large_aligned_weight_is_converted_by_the_rows_of_the_last_piece(changes, split, converted):
    work = check_call(parse_call(short(**changes)), ChipTable(), Environment()).work
    assert converts_x2(work, RowSplit(*split)) is converted


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, {"workspace": 20 * MIB}),
        ({"op": FUSED}, {"workspace": 20 * MIB + 256}),
        ({"m": 10, "k": 100, "n": 1000}, {"workspace": 20 * MIB + 2 * 112 * (16 + 1008)}),
        ({"k": 0, "n": 300, "dtype": "bf16", "bias": True}, {"workspace": 16 * MIB + 4096, "bias_len": 2048}),
        ({"m": 9, "dtype": "int8", "int8_comm": True}, {"workspace": 16 * MIB + 16 * 8192, "comm_bytes": 16 * 8192}),
        ({"dtype": "int8", "pertoken_scale": True}, {"workspace_at_least": 16 * MIB}),
        ({"dtype": "int8", "out_dtype": "bf16", "x3": True}, {"workspace_at_least": 16 * MIB, "add_x3_ub_cnt": 9792}),
        ({"weight_dtype": "int8", "x3": True}, {"workspace_at_least": 16 * MIB, "add_x3_ub_cnt": 16352}),
        ({"weight_dtype": "int8", "k": 0}, {"workspace": 16 * MIB}),
        ({"chip": "310P", "ranks": 2}, {}),
        ({"op": GATHER, "k": 1000, "n": 100}, {"workspace": 16 * MIB + 2 * 1024 * 128, "bias_len": 0}),
        (
            {"op": GATHER, "m": 1, "k": 300, "n": 128, "gather_out": False, "bias": True},
            {"workspace": 16 * MIB + 2 * 384 * 128 + 1024 + 8 * 1024, "bias_len": 1024},
        ),
        ({"op": SCATTER, "m": 8, "k": 256, "n": 100}, {"workspace": 16 * MIB + 2 * 256 * 128 + 2048, "bias_len": 0}),
        ({"chip": "950", "ranks": 2}, {"workspace_at_least": 16 * MIB + 2048 + 64 * MIB}),
        ({"chip": "950", "m": 1, "n": 512}, {"workspace_at_least": 16 * MIB + 2048 + 1024 + 3 * 2048 + 256}),
    ],
)
def test_memory(changes, expected):
    result = plan_call(short(**changes))
    keys = ("workspace", "workspace_at_least", "bias_len", "comm_bytes", "add_x3_ub_cnt")
    assert {key: result[key] for key in keys if key in result} == expected


@pytest.mark.parametrize(
    ("changes", "window_mib", "buffer"),
    [
        ({}, 65, "window_in"),
        ({}, 64, "output"),
        ({"dtype": "int8", "int8_comm": True}, 33, "window_in"),
        ({"k": 0}, 200, "output"),
        ({"chip": "310P", "ranks": 2}, 200, "output"),
    ],
)
def test_buffer(changes, window_mib, buffer):
    assert plan_call(short(**changes), hccl_buffsize=window_mib)["buffer"] == buffer


@pytest.mark.parametrize(
    ("m", "n", "dtype", "key", "row_factor", "ub_factor"),
    [
        (100, 12300, "fp16", 11, 64, 6160),
        (48, 12288, "bf16", 33, 64, 12288),
        (100, 1990, "bf16", 32, 5, 10000),
        (100, 2048, "fp16", 14, 5, 10240),
        (100, 2048, "bf16", 30, 64, 12288),
        (100, 2050, "fp16", 10, 64, 12288),
        (100, 12288, "fp16", 10, 64, 12288),
    ],
)
def test_norm_tiling(m, n, dtype, key, row_factor, ub_factor):
    cores, rows = (48, 1) if m == 48 else (34, 3)
    assert plan_call(short(op=FUSED, m=m, n=n, dtype=dtype))["arn_tile"] == {
        "key": key,
        "num_row": m,
        "num_col": n,
        "block_dim": cores,
        "block_factor": rows,
        "row_factor": row_factor,
        "ub_factor": ub_factor,
    }


def test_the_tail_has_a_norm_tiling_of_its_own():
    result = plan_call(short(op=FUSED))
    assert (result["arn_tile"]["num_row"], result["arn_tail"]["num_row"]) == (512, 896)


@pytest.mark.parametrize(
    ("given", "outputs"),
    [
        (call(x1=half(2, 5, K)), {"y": half(2, 5, N)}),
        (call(x2=half(N, K), is_trans_b=True), {"y": half(M, N)}),
        (call("quant", dequant_scale=tensor("bf16", N)), {"y": tensor("bfloat16", M, N)}),
        (
            call("quant", x2=tensor("int8", 32, 32, 16, 32, format="NZ"), dequant_scale=tensor("int64", 1)),
            {"y": half(M, N)},
        ),
        (
            call("quant", x2=tensor("int8", 32, 32, 16, 32, format="NZ"), dequant_scale=tensor("int64", 1000)),
            {"y": half(M, 1000)},
        ),
        (
            call(fused=True, op="InplaceMatmulAllReduceAddRmsNorm"),
            dict.fromkeys(("residual", "norm_out"), half(1, M, N)),
        ),
    ],
)
def test_outputs_are_inferred(given, outputs):
    result = plan_call({key: value for key, value in given.items() if key != "outputs"})
    assert (result["valid"], result["outputs"]) == (True, outputs)


def test_an_empty_outputs_table_is_not_filled_in():
    assert plan_call(call() | {"outputs": {}})["rule"] == "G1"


def test_a_bad_x1_is_not_blamed_on_an_inferred_y():
    assert plan_call(call(x1=half(1, 2, 3, K)) | {"outputs": None})["rule"] == "B1"


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (short(m=64), "single tile"),
        (short(ranks=1), "nothing to exchange"),
        (short(epsilon=0.1), "epsilon is ignored"),
        (short(pertoken_scale=True), "pertoken_scale is ignored"),
        (short(n=1 << 30), "overflow"),
        (short(k=1024, n=5120, chip="910B3"), "fusing loses here: upstream's model makes it 4.0% slower"),
        (short(op=GATHER, bias=True), "only a bias of zeros"),
        (short(op=GATHER, n=0), "N is 0"),
        (short(comm_mode="ccu"), "comm_mode is ignored"),
        (short(chip="950"), "evidence for 950 is weaker"),
        (short(chip="950", ranks=2), "evidence for 950 is weaker"),
    ],
)
def test_notes(given, words):
    result = plan_call(given)
    assert result["valid"] and words in notes_of(result)
    assert words not in notes_of(plan_call(short()))


@pytest.mark.parametrize(
    ("base", "change", "setting"),
    [
        ({}, {"ranks": 4}, "the rank count"),
        ({"chip": "910B3"}, {"chip": "910B4"}, "the SoC's clock"),
        ({}, {"weight_dtype": "int8"}, "the weight's dtype"),
        ({}, {"dtype": "int8"}, "speed for int8"),
        ({}, {"trans_b": True}, "the weight's layout"),
        ({}, {"bias": True}, "the bias"),
        ({}, {"x3": True}, "x3"),
        ({"op": GATHER}, {"gather_out": False}, "gather_out"),
        ({"chip": "310P", "ranks": 2}, {"ranks": 1}, "1 or 2 ranks"),
    ],
)
def test_a_setting_that_leaves_the_times_as_they_are_is_named(base, change, setting):
    before, after = plan_call(short(**base)), plan_call(short(**base | change))
    assert before["model"] == after["model"]
    assert setting in after["notes"][-1]


@pytest.mark.parametrize(
    ("base", "change", "setting"),
    [
        ({"op": SCATTER}, {"ranks": 4}, "rank"),
        ({"chip": "950"}, {"ranks": 4}, "rank"),
        ({"chip": "910B4"}, {"dtype": "int8"}, "int8"),
    ],
)
def test_a_setting_that_changes_the_times_is_not_named(base, change, setting):
    before, after = plan_call(short(**base)), plan_call(short(**base | change))
    assert before["model"] != after["model"]
    assert setting not in after["notes"][-1]


@pytest.mark.parametrize(
    ("op", "chip", "ignored"), [(SCATTER, "A2", False), (SCATTER, "A3", True), (GATHER, "A2", True)]
)
def test_hccl_deterministic_slows_only_a_reduce_scatter_on_a2(op, chip, ignored):
    off, on = (plan_call(short(op=op, chip=chip), hccl_deterministic=setting) for setting in (False, True))
    assert (on["model"]["no_overlap_us"] > off["model"]["no_overlap_us"]) is not ignored
    assert ("HCCL_DETERMINISTIC" in notes_of(on)) is ignored
