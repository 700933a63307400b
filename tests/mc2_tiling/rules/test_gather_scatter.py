import pytest

from mc2_tiling import plan_call
from tests.mc2_tiling.calls import GATHER, SCATTER, K, M, N, gather, half, inferred, notes_of, scatter, short, tensor
from tests.mc2_tiling.rules.refusals import refused_by_the_entry_point, refused_by_tiling

INT8 = {"x1": tensor("int8", M, K), "x2": tensor("int8", K, N)}


def aiv(**changes):
    return inferred(scatter(**{"comm_mode": "aiv", **changes}))


TILING_FAULTS = [
    ("G1", gather(gather_out=None), "output gather_out is missing"),
    ("G1", short(op=SCATTER, x3=True), "has no input x3"),
    ("S1", gather(x1=half(1, M, K)), "it needs rank 2"),
    ("S2", scatter(x2=half(K, N, format="NZ")), "x2 has format FRACTAL_NZ"),
    ("S3", scatter(x1=half(M, 0)), "at least one element"),
    ("S4", gather(gather_index=1), "gather_index is 1"),
    ("S4", scatter(reduce_op="sum2"), "reduce_op is 'sum2'"),
    ("S5", scatter(is_trans_a=True), "is_trans_a is true"),
    ("S6", short(op=GATHER, k=255), "it needs to be 256 to 65534"),
    ("S6", short(op=GATHER, k=65535), "is 65535"),
    ("S7", gather(comm_turn=2), "comm_turn is 2"),
    ("S8", short(op=GATHER, ranks=1), "A2 needs 2, 4 or 8"),
    ("S8", short(op=SCATTER, ranks=0), "0 ranks"),
    ("S8", short(op=SCATTER, ranks=64, chip="A3"), "A3 needs 2, 4, 8, 16 or 32"),
    ("S9", short(op=SCATTER, m=1001), "pad it to a multiple of the 8 ranks"),
    ("S10", short(op=GATHER, dtype="int8"), "int8 needs comm_mode aiv"),
    ("C1", gather(soc="310P"), "does not exist on 310P; it needs A2 or A3"),
    # Both of these failed in vllm-ascend.
    ("V2.2", aiv(soc="A3", rank_size=16), "A3 needs 2, 4 or 8 with comm_mode aiv"),
    ("V2.1", aiv(soc="950"), "comm_mode is 'aiv'; on 950 it needs to be ai_cpu or ccu"),
    ("V2.1", aiv(comm_mode="ccu"), "on A2 it needs to be aiv"),
    ("V2.2", inferred(gather(comm_mode="aiv", soc="A3", rank_size=32)), "32 ranks"),
    ("V2.3", aiv(soc="950", comm_mode="ccu", x2=half(K, N, format="NZ")), "it needs ND"),
    ("V2.4", aiv(**INT8), "x2_scale is missing"),
    ("V2.4", aiv(**INT8, x2_scale=tensor("float", N)), "it needs [1, 1024]"),
    ("V2.4", aiv(**INT8, x2_scale=tensor("int64", 1, N), output_dtype="bf16"), "it needs to be float32"),
    ("V2.4", aiv(**INT8, x2_scale=tensor("float", 1, N), x1_scale=tensor("float", M)), "it needs [256, 1]"),
    ("V2.4", aiv(x1_scale=tensor("float", M, 1)), "x1 is not int8"),
    ("V2.4", short(op=SCATTER, comm_mode="ccu", chip="950", dtype="int8"), "x1 is int8"),
    ("V2.5", short(op=SCATTER, comm_mode="ccu", chip="950", m=262152), "4096 MiB"),
    ("V2.7", aiv(x1=half(0, K)), "at least one element"),
    ("S9", aiv(x1=half(M + 1, K)), "multiple of the 8 ranks"),
]

CALL_FAULTS = [
    (["C1"], gather(bias=tensor("float", N)), "bias is float32"),
    (["C1"], short(op=SCATTER, dtype="float32"), "x1 is float32"),
    (["C3"], scatter(x2=half(N, K)), "set is_trans_b to true"),
    (["C3"], gather(is_trans_b=True), "set op to npu_all_gather_base_mm"),
    (["C4"], gather(y=half(M, N)), "it needs [2048, 1024]"),
    (["C4"], gather(gather_out=half(0)), "or set is_gather_out to false"),
    (["C4"], scatter(y=half(M, N)), "it needs [32, 1024]"),
    (["C9"], short(op=SCATTER, k=128), "is 128; it needs to be 256 to 65534"),
    (["C9"], short(op=GATHER, k=128, comm_mode="aiv"), "is 128"),
    (["C10"], scatter(bias=half(1, N)), "bias has shape [1, 1024]"),
]


@pytest.mark.parametrize(("rule", "given", "words"), TILING_FAULTS, ids=[row[0] for row in TILING_FAULTS])
def test_a_broken_tiling_rule(rule, given, words):
    assert words in refused_by_tiling(given, rule)


@pytest.mark.parametrize(("rules", "given", "words"), CALL_FAULTS, ids=[row[0][0] for row in CALL_FAULTS])
def test_a_call_that_only_the_entry_point_refuses(rules, given, words):
    assert words in refused_by_the_entry_point(given, rules)


@pytest.mark.parametrize(
    ("given", "outputs"),
    [
        (gather(), {"y": half(8 * M, N), "gather_out": half(8 * M, K)}),
        (gather(is_gather_out=False), {"y": half(8 * M, N), "gather_out": half(0)}),
        (scatter(soc="A3", rank_size=32, x2=half(N, K), is_trans_b=True), {"y": half(M // 32, N)}),
    ],
)
def test_a_valid_call_and_its_outputs(given, outputs):
    result = plan_call(inferred(given))
    assert (result["valid"], result["outputs"], result["n"], "tile_m" in result) == (True, outputs, N, True)


@pytest.mark.parametrize(
    "given",
    [
        aiv(),
        aiv(**INT8, x2_scale=tensor("int64", 1, N)),
        scatter(op="MatmulReduceScatterV2", soc="A3"),
        aiv(soc="950", comm_mode="ai_cpu", rank_size=32),
        short(op=GATHER, comm_mode="aiv", dtype="int8", pertoken_scale=True, weight_format="NZ", n=1000),
        short(op="npu_mm_reduce_scatter_base", chip="950"),
    ],
)
def test_a_v2_op_has_a_verdict_but_no_plan(given):
    result = plan_call(given)
    assert (result["op"][-2:], result["violations"], result["valid"], "tile_m" in result) == ("V2", [], True, False)
    assert result["notes"] == [
        f"only the rules were checked: the split and the times of {result['op']} are not covered"
    ]


def test_aiv_needs_the_usual_hccl_window():
    assert plan_call(aiv(), hccl_buffsize=199)["rule"] == "V2.6"


def test_the_default_comm_mode_keeps_the_first_op():
    result = plan_call(short(op=SCATTER, comm_mode="ai_cpu"))
    assert (result["op"], "tile_m" in result, "comm_mode" in notes_of(result)) == (SCATTER, True, False)


@pytest.mark.parametrize(
    "given",
    [short(op=SCATTER), short(op="npu_all_gather_base_mm"), short(op=SCATTER, comm_mode="ccu", dtype="float8_e5m2")],
)
def test_what_is_not_covered_on_950_is_not_passed(given):
    result = plan_call(given | {"chip": "950"})
    assert (result["status"], result["valid"]) == ("not_covered", False)


@pytest.mark.parametrize(("op", "empty"), [(GATHER, "m"), (SCATTER, "m"), (SCATTER, "n")])
def test_an_empty_call_is_valid_unless_more_is_wrong(op, empty):
    assert "nothing to run" in notes_of(result := plan_call(short(op=op, **{empty: 0}))) and result["valid"]
    assert plan_call(short(op=op, ranks=3, **{empty: 0}))["violations"][0]["rule"] == "S8"
