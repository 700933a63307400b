"""Calls as users of torch_npu have them: its names, its shapes and its own refusals."""

import pytest

from mc2_tiling import plan_call
from tests.mc2_tiling.calls import GATHER, REDUCE, SCATTER, K, M, N, call, half, inferred, notes_of, short, tensor

TORCH, WQ = "npu_mm_all_reduce_base", "weight_quant"


@pytest.mark.parametrize(
    ("name", "op"),
    [
        (TORCH, REDUCE),
        ("torch_npu.npu_all_gather_base_mm", GATHER),
        ("torch.ops.npu.npu_mm_reduce_scatter_base", SCATTER),
        ("npu_mm_all_reduce_add_rms_norm", "MatmulAllReduceAddRmsNorm"),
        ("npu_mm_all_reduce_add_rms_norm_", "InplaceMatmulAllReduceAddRmsNorm"),
        ("aclnnQuantMatmulAllReduceV3", REDUCE),
        ("aclnnInplaceWeightQuantMatmulAllReduceAddRmsNorm", "InplaceMatmulAllReduceAddRmsNorm"),
        ("aclnnAllGatherMatmulGetWorkspaceSize", GATHER),
        ("matmul_reduce_scatter_v2", "MatmulReduceScatterV2"),
    ],
)
def test_names(name, op):
    result = plan_call(short(op=name))
    assert (result["op"], result["valid"]) == (op, True)


def test_the_names_of_arguments():
    result = plan_call(
        {
            "op": "npu_all_gather_base_mm",
            "chip": "A3",
            "inputs": {"input": half(M, K), "x2": half(K, N)},
            "attrs": {"hcom": "tp", "world_size": 16, "gather_output": False},
        }
    )
    assert (result["valid"], result["outputs"]) == (True, {"y": half(16 * M, N), "gather_out": half(0)})


@pytest.mark.parametrize(
    ("path", "shown", "stored", "rule"),
    [
        ("plain", {"is_trans_b": True}, {"x2": half(N, K)}, "C3"),
        (WQ, {"x2": tensor("int8", K, N, format="NZ")}, {"x2": tensor("int8", 32, 32, 16, 32, format="NZ")}, "W5"),
        (
            WQ,
            {"is_trans_b": True, "antiquant_group_size": 64, "antiquant_scale": half(8, N)},
            {"x2": tensor("int8", N, K), "antiquant_scale": half(N, 8)},
            "C7",
        ),
    ],
)
def test_a_torch_function_takes_shapes_as_torch_shows_them_and_an_op_says_so(path, shown, stored, rule):
    expected = plan_call(call(path, **shown | stored))
    assert expected["valid"] and plan_call(inferred(call(path, op=TORCH, **shown))) == expected
    messages = {violation["rule"]: violation["message"] for violation in plan_call(call(path, **shown))["violations"]}
    assert f"storage shapes; to give them as torch shows them, set op to {TORCH}" in messages[rule]


def test_a_weight_given_before_it_is_transposed():
    assert plan_call(call(op=TORCH, x2=half(N, K), is_trans_b=True))["valid"]


@pytest.mark.parametrize(
    ("rule", "given", "words"),
    [
        ("T1", call("quant", x2=tensor("int8", 2 * K, N, format="NZ")), "it needs [512, 1024]"),
        ("T1", call("quant", x2=tensor("int8", 32, 64, 16, 32, format="NZ")), "which hold [1024, 1024]"),
        ("T2", call("quant", comm_quant_scale_1=half(N, 1), comm_quant_scale_2=half(N, 1)), "[1024] or [1, 1024]"),
        ("T2", call("quant", comm_quant_scale_1=half(N), comm_quant_scale_2=half(1, N)), "comm_quant_scale_2"),
        ("T3", short(pertoken_scale=True), "pertoken_scale is given"),
        ("T4", short(weight_dtype="int4"), "needs to be int8"),
        ("T5", short(op=SCATTER, comm_mode="ccu", chip="950", ranks=64), "at most 32"),
        ("T6", short(op=GATHER, comm_mode="aiv", gather_out=False), "gather_output is false"),
    ],
)
def test_what_only_torch_npu_refuses_is_a_note_for_the_op_and_a_refusal_for_the_function(rule, given, words):
    of_op = plan_call(given)
    assert of_op["valid"] and f"torch_npu would refuse this call ({rule})" in notes_of(of_op)
    function = {GATHER: "npu_all_gather_base_mm", SCATTER: "npu_mm_reduce_scatter_base"}.get(given.get("op"), TORCH)
    of_function = plan_call(given | {"op": function})
    assert (of_function["valid"], of_function["call_rules_broken"]) == (False, [rule])
    assert words in of_function["violations"][0]["message"]


@pytest.mark.parametrize("trans_b", [False, True])
def test_the_padding_of_nz_blocks_is_no_mismatch(trans_b):
    assert plan_call(short(op=TORCH, dtype="int8", weight_format="NZ", k=1000, n=500, trans_b=trans_b))["valid"]
