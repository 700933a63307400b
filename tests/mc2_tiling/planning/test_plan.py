"""What a plan holds beside the split. Expected values are worked out from upstream's formulas."""

import pytest

from mc2_tiling import plan_call
from mc2_tiling.inputs.parse import parse_call
from mc2_tiling.planning.planner import check_call
from mc2_tiling.planning.split import Split
from mc2_tiling.planning.tiling_key import converts_x2
from tests.mc2_tiling.calls import K, M, N, call, half, short, tensor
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
    work = check_call(parse_call(short(**changes)), ChipTable(), 200).work
    assert converts_x2(work, Split(*split)) is converted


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
    ],
)
def test_notes(given, words):
    assert words in " ".join(plan_call(given)["notes"])
    assert plan_call(short())["notes"] == []
