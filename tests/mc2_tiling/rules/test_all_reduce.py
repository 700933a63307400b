import pytest

from mc2_tiling import plan_call
from tests.mc2_tiling.calls import K, M, N, call, half, notes_of, short, tensor
from tests.mc2_tiling.rules.refusals import refused_by_the_entry_point, refused_by_tiling
from toolkit import TkError

BIG = 1 << 31
WQ, FUSED = "weight_quant", "MatmulAllReduceAddRmsNorm"
NZ_INT8 = tensor("int8", N // 32, K // 16, 16, 32, format="FRACTAL_NZ")
COMM_SCALES = {"comm_quant_scale_1": half(N), "comm_quant_scale_2": half(N)}
BF16_SUM = dict.fromkeys(("residual", "y", "norm_out"), tensor("bf16", 1, M, N)) | {"gamma": tensor("bf16", N)}


def on_310p(path="plain", **changes):
    sound = {"x2": tensor("int8", N, K, format="NZ"), "is_trans_b": True} if path == "quant" else {}
    return call(path, **{"soc": "310P3", "rank_size": 2, **sound, **changes})


TILING_FAULTS = [
    ("G1", call(x2=None), "x2 is missing"),
    ("G2", call(y=half(N)), "y has shape [1024]; it needs rank 2 or 3"),
    ("G3", call(bias=tensor("int64", N)), "bias is int64"),
    ("G4", call(rank_size=16), "16 ranks; A2 needs 1, 2, 4 or 8"),
    ("G4", call(soc="950", rank_size=3), "950 needs 1, 2, 4, 8, 16, 32 or 64"),
    ("G4", call("quant", soc="950", rank_size=3), "3 ranks"),
    ("B2", call(soc="950", bias=half(3), dequant_scale=half(N)), "bias has shape [3]"),
    ("950.1", call(soc="950", y=tensor("float", M, N)), "output y is float32"),
    ("P1", call("quant", soc="950", x2=half(K, N)), "dequant_scale is given"),
    ("G5", call(WQ, x1=half(0, K)), "M (the rows of x1) is 0"),
    ("G5", call(WQ, x1=half(M, 65536)), "K (the last dim of x1) is 65536"),
    ("G5", call(WQ, y=half(M, 65536)), "needs 1 to 65535"),
    ("B1", call(x1=half(K)), "x1 has shape [512]"),
    ("B2", call(bias=half(1, N)), "bias has shape [1, 1024]; it needs [1024]"),
    ("B3", call(reduce_op="max"), "reduce_op is 'max'; it needs to be 'sum'"),
    ("B4", call(comm_turn=2), "comm_turn is 2"),
    ("P1", call(dequant_scale=half(N)), "dequant_scale is given"),
    ("P2", call(comm_quant_scale_2=half(N)), "comm_quant_scale_2 is given"),
    ("P3", call(x2=half(1, K, N)), "it needs rank 2"),
    ("P4", call("quant", dequant_scale=None), "needs an int8 x2 and dequant_scale"),
    ("P5", call(WQ, antiquant_scale=None), "x2 is int8 and has no antiquant_scale"),
    ("P5", call(x2=tensor("bf16", K, N)), "x2 is bfloat16; it needs to be float16"),
    ("P6", call(bias=tensor("float", N)), "bias is float32"),
    ("P7", call(x2=half(K, N, format="NZ")), "needs ND"),
    ("P8", call(x3=half(N)), "it needs [256, 1024]"),
    ("P9", call(x1=half(BIG, K)), "is 2147483648"),
    ("P10", call(y=half(0, N)), "at least one element"),
    ("Q1", call("quant", bias=tensor("int32", 3)), "bias has shape [3]"),
    ("Q2", call("quant", dequant_scale=tensor("uint64", M)), "it needs 1 or 1024 elements"),
    ("Q2", call("quant", dequant_scale=tensor("uint64", 1, 1, 1, N)), "rank"),
    ("Q3", call("quant", pertoken_scale=tensor("float", N)), "it needs 256 elements"),
    ("Q3", call("quant", pertoken_scale=tensor("float", M, 1)), "rank"),
    ("Q4", call("quant", antiquant_offset=half(N)), "antiquant_offset is given"),
    ("Q5", call("quant", comm_quant_scale_1=half(N)), "comm_quant_scale_2 is missing"),
    ("Q5", call("quant", **COMM_SCALES | {"comm_quant_scale_2": half(1)}), "it needs 1024 elements"),
    ("Q6", call("quant", x2=tensor("int8", 1, K, N)), "rank 2 or 4"),
    ("Q7", call("quant", bias=half(N)), "it needs to be int32"),
    ("Q8", call("quant", y=tensor("bf16", M, N)), "dequant_scale is uint64; it needs to be bfloat16"),
    ("Q8", call("quant", pertoken_scale=tensor("float", M)), "it needs to be float32"),
    ("Q8", call("quant", dequant_scale=tensor("float", N)), "int64 or uint64"),
    ("Q9", call("quant", **COMM_SCALES | {"comm_quant_scale_1": tensor("bf16", N)}), "comm_quant_scale_1 is bfloat16"),
    ("Q10", short(dtype="int8", n=65536), "N (the last dim of output y) is 65536"),
    ("Q11", short(dtype="int8", k=0), "is 0"),
    ("Q11", call("quant", x3=half(0)), "x3 has shape [0]"),
    ("W1", call(WQ, antiquant_scale=half(1), antiquant_group_size=32), "one element"),
    ("W1", short(weight_dtype="int4", k=32, antiquant_group_size=32), "at least 33"),
    ("W1", call(WQ, antiquant_scale=half(7)), "antiquant_scale has shape [7]"),
    ("W2", call(WQ, dequant_scale=half(N)), "dequant_scale is given"),
    ("W3", call(WQ, antiquant_offset=half(1)), "the shape of antiquant_scale"),
    ("W4", call(WQ, **COMM_SCALES), "comm_quant_scale_1 is given"),
    ("W5", call(WQ, x2=tensor("int8", K, N, format="NZ")), "rank 4"),
    ("W6", call(WQ, x1=tensor("float", M, K)), "x1 is float32"),
    ("W7", call(WQ, antiquant_scale=tensor("bf16", N)), "as x1 is"),
    ("W8", call(WQ, antiquant_group_size=48), "antiquant_group_size is 48"),
    ("W8", call(WQ, antiquant_group_size=K), "K = 512"),
    ("W9", call(WQ, x1=half(BIG, K)), "is 2147483648"),
    ("W10", call(WQ, x3=half(0)), "x3 has shape [0]"),
    ("W11", call(WQ, x2=NZ_INT8, antiquant_scale=half(1)), "per_tensor"),
    ("F1", call(fused=True, gamma=tensor("float", N)), "gamma is float32"),
    ("F2", call(fused=True, residual=half(M, N)), "rank 3"),
    ("F3", call(fused=True, norm_out=half(M, 1, N)), "output norm_out has shape"),
    ("F4", call(fused=True, epsilon=1e-60), "epsilon is 1e-60"),
    ("F4", call(fused=True, epsilon=1 - 1e-9), "as a float32"),
    ("F4", call(fused=True, epsilon=1e300), "below 1"),
    ("F5", call(fused=True, x1=half(M + 1, K)), "needs to be 257"),
    ("F6", call(fused=True, **BF16_SUM), "residual is bfloat16"),
    ("G4", on_310p(rank_size=8), "310P needs 1, 2 or 4"),
    ("P1", on_310p(antiquant_offset=half(N)), "antiquant_offset is given"),
    ("Q4", on_310p("quant", antiquant_scale=half(N)), "antiquant_scale is given"),
    ("W1", on_310p(x2=tensor("int8", K, N, format="NZ")), "no antiquant_scale"),
    ("310P.1", on_310p("quant", **COMM_SCALES), "no int8 communication"),
    ("310P.2", on_310p("quant", x2=tensor("int8", N, K)), "FRACTAL_NZ"),
    ("310P.3", on_310p("quant", is_trans_b=False), "is_trans_b is false"),
    ("310P.3", on_310p("quant", is_trans_a=True), "is_trans_a is true"),
    ("310P.4", on_310p("quant", x1=tensor("int8", M, 500)), "multiple of 32"),
    ("310P.5", on_310p(y=half(M, 0)), "at least one element"),
]

CALL_FAULTS = [
    (["C1"], call(soc="A3"), "does not exist on A3"),
    (["C1"], call(y=tensor("bf16", M, N)), "output y is bfloat16"),
    (["C1"], call(x3=tensor("float", M, N)), "x3 is float32"),
    (["C1"], call(x1=half(M, K, format="NZ")), "x1 has format FRACTAL_NZ"),
    (["C1"], call(WQ, fused=True, x2=NZ_INT8), "x2 has format FRACTAL_NZ"),
    (["C1"], call(WQ, x2=NZ_INT8 | {"dtype": "int4"}), "x2 has format FRACTAL_NZ"),
    (["C1"], short(chip="310P", ranks=2, dtype="bf16"), "310P has no bfloat16"),
    (["C1"], on_310p(x3=half(M, N)), "x3 is given"),
    (["C1"], call(WQ, x1=half(M, 0), x2=tensor("int8", 0, N), dequant_scale=half(N)), "dequant_scale is given"),
    (["C1"], call(soc="950", x2=half(K, N, format="NZ")), "x2 has format FRACTAL_NZ"),
    (["C2"], call(is_trans_a=True), "it needs to be false"),
    (["C3"], call(x2=half(K + 1, N)), "K is 512 in x1, but x2 has shape [513, 1024]"),
    (["C3", "C4"], call(x2=half(N, K)), "set is_trans_b to true"),
    (["C4"], call(y=half(1, M, N)), "the shape of x1"),
    (["C4"], call(fused=True, x2=half(K, 8)), "N is 1024 in residual"),
    (["C4"], call(soc="950", x1=half(0, K)), "it needs [0, 1024]"),
    (["C5"], call("quant", x3=half(N)), "x3 has shape [1024]"),
    (["C6"], call(reduce_op="summary"), "'summary'"),
    (["C7"], call("quant", dequant_scale=tensor("int64", N, 1)), "[1], [1024] or [1, 1024]"),
    (["C7"], call(WQ, antiquant_scale=half(N, 6), antiquant_group_size=96), "it needs [6, 1024]"),
    (["C8"], short(op="MatmulAllReduceAddRmsNorm", k=0), "at least 1"),
]


@pytest.mark.parametrize(("rule", "given", "words"), TILING_FAULTS, ids=[row[0] for row in TILING_FAULTS])
def test_a_broken_tiling_rule(rule, given, words):
    assert words in refused_by_tiling(given, rule)


@pytest.mark.parametrize(("rules", "given", "words"), CALL_FAULTS, ids=[row[0][0] for row in CALL_FAULTS])
def test_a_call_that_only_the_entry_point_refuses(rules, given, words):
    assert words in refused_by_the_entry_point(given, rules)


@pytest.mark.parametrize(
    "given",
    [
        *(call(path, fused=fused) for path in ("plain", "quant", WQ) for fused in (False, True)),
        *(on_310p(path) for path in ("plain", "quant", WQ)),
        call("quant", x2=NZ_INT8, **COMM_SCALES),
        call(WQ, x2=NZ_INT8),
        call(WQ, x1=half(M, 0), x2=tensor("int8", 0, N), antiquant_offset=half(1)),
        short(dtype="int8", n=65536, trans_b=True),
        on_310p(x2=half(K, N, format="NZ")),
        on_310p(comm_turn=1, bias=half(1, N)),
    ],
)
def test_a_valid_call(given):
    result = plan_call(given)
    assert (result["violations"], result["valid"]) == ([], True)


def test_the_first_tiling_rule_depends_on_the_path():
    assert plan_call(call(reduce_op="max", bias=half(3)))["rule"] == "B2"
    assert plan_call(call("quant", reduce_op="max", bias=half(3)))["rule"] == "Q1"


@pytest.mark.parametrize("given", [call(fused=True, soc="310P"), call(fused=True, soc="950"), call(soc="ascend310b")])
def test_an_op_that_the_chip_lacks(given):
    result = plan_call(given)
    assert (result["status"], result["call_rules_broken"]) == ("failed", ["C1"])


@pytest.mark.parametrize("soc", ["950", "ascend350"])
@pytest.mark.parametrize("changes", [{"dtype": "torch.float8_e4m3fn"}, {"dtype": "int8"}, {"weight_dtype": "int8"}])
def test_a_quantised_call_on_the_arch_of_950_is_neither_passed_nor_planned(soc, changes):
    result = plan_call(short(chip=soc, **changes))
    assert (result["status"], result["valid"], "tile_m" in result) == ("not_covered", False, False)


@pytest.mark.parametrize(("soc", "cores"), [("910B2C", 24), ("310P5", 8), ("950PR_957c", 28), ("ascend350", 16)])
def test_less_known_parts_are_planned_too(soc, cores):
    result = plan_call(short(chip=soc, ranks=4))
    assert (result["valid"], result["block_dim"]) == (True, cores)


@pytest.mark.parametrize("empty", [{"m": 0}, {"n": 0}])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"bias": True, "x3": True},
        {"chip": "950"},
        {"op": FUSED},
        {"op": FUSED, "dtype": "int8"},
        {"op": FUSED, "weight_dtype": "int8"},
    ],
)
def test_an_empty_call_that_the_entry_point_allows_is_valid_and_has_no_plan(changes, empty):
    result = plan_call(short(**changes, **empty))
    assert (result["valid"], result["violations"], "tile_m" in result) == (True, [], False)
    assert "nothing to run" in notes_of(result)


@pytest.mark.parametrize(
    ("changes", "rule"),
    [
        ({"dtype": "int8"}, "Q11"),
        ({"ranks": 3}, "G4"),
        ({"op": FUSED, "k": 0}, "C8"),
        ({"op": FUSED, "epsilon": 2}, "F4"),
    ],
)
def test_being_empty_excuses_nothing_else(changes, rule):
    result = plan_call(short(m=0, **changes))
    assert not result["valid"] and rule in [violation["rule"] for violation in result["violations"]]
    assert "nothing to run" not in notes_of(result)


def test_a_soc_without_figures_is_not_guessed_at():
    with pytest.raises(TkError, match=r"no cube_cores.*\[tk.chips.310P.socs.Ascend310P3Vir01\]"):
        plan_call(call(soc="310P3Vir01"))
