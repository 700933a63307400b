import itertools

import pytest

from mc2_tiling import transfer_context
from mc2_tiling.inputs.parse import parse_call
from mc2_tiling.views.context_report import ContextReport
from tests.mc2_tiling.calls import K, M, N, call, gather, half, scatter, short
from toolkit import TkError

SCALES = ("antiquant_scale", "antiquant_offset", "dequant_scale")


def report(given):
    return ContextReport(parse_call(given)).as_json()


@pytest.mark.parametrize("layout", ["compact", "padded", "bias_slot"])
@pytest.mark.parametrize("fused", [False, True])
def test_each_field_holds_its_own_input_whichever_are_present(layout, fused):
    optional = ("bias", *SCALES) + (() if fused else ("x3", "pertoken_scale", "comm_quant_scale_2"))
    for mask in itertools.product([False, True], repeat=len(optional)):
        present = list(itertools.compress(optional, mask))
        result = report(call(fused=fused, context={"layout": layout}, **dict.fromkeys(present, half(N))))
        assert result["mmr"] == {name: name for name in ("x1", "x2", *present)} | {
            "y": "residual" if fused else "out:y"
        }
        if fused:
            assert result["arn"] == {"x2": "residual", "gamma": "gamma", "x": "out:y", "y": "out:norm_out"}


def test_a_padded_slot_is_an_absent_input():
    given = call(fused=True, context={"layout": "padded"}, bias=half(N))
    assert transfer_context(given).mmr.antiquant_offset is None
    assert report(given)["desc_only"] == [f"mmr.{name}" for name in SCALES]


def test_the_in_place_op_writes_the_sum_to_residual():
    given = call(fused=True, op="InplaceMatmulAllReduceAddRmsNorm")
    given["outputs"]["residual"] = given["outputs"].pop("y")
    assert report(given)["arn"]["x"] == "out:residual"


@pytest.mark.parametrize("missing", ["x1", "x2", "residual", "gamma", "y", "norm_out"])
def test_a_later_tensor_never_stands_in_for_a_missing_one(missing):
    with pytest.raises(TkError, match=f"{missing} is missing"):
        transfer_context(call(fused=True, **dict.fromkeys(("bias", *SCALES), half(N)), **{missing: None}))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (None, "the call is null"),
        (call(context={"attr_count": None}), "no attribute block"),
        (call(context={"attr_count": 4}), "has 4 attributes; it needs at least 5"),
        (call(comm_turn=1 << 32), "comm_turn is 4294967296"),
        (call(y={"shape": None, "dtype": "float16"}), "output y has no shape"),
        (call(fused=True, x3=half(M, N)), "has no input x3"),
    ],
)
def test_what_crashes_or_misleads_upstream_is_an_error(given, message):
    with pytest.raises(TkError, match=message):
        transfer_context(given)


def test_the_records_of_an_all_gather_and_a_reduce_scatter():
    gathers, scatters = report(gather(bias=half(N))), report(scatter(is_trans_b=True))
    assert gathers["mmr"] == {"x1": "x1", "x2": "x2", "bias": "bias", "y": "out:y", "gather_out": "out:gather_out"}
    assert (gathers["attrs"]["is_gather_out"], "reduce_op" in gathers["attrs"]) == (True, False)
    assert (scatters["attrs"]["reduce_op"], scatters["attrs"]["is_trans_b"]) == ("sum", True)
    assert transfer_context(gather(gather_out=None, is_gather_out=False)).mmr.gather_out is None
    assert transfer_context(short(op="AllGatherMatmul")).mmr.y.shape == (8 * 4096, 8192)


def test_attributes_that_are_not_passed():
    assert transfer_context(call(fused=True, epsilon=0.5, context={"attr_count": 6})).arn.epsilon == 1e-6
    attrs = transfer_context(call(group_size=7, y_dtype=27, context={"attr_count": 7})).mmr.attrs
    assert (attrs.group_size, attrs.y_dtype) == (7, None)


@pytest.mark.parametrize(
    ("changes", "check"),
    [
        ({"x1": half(2, M // 2, K)}, "ok"),
        ({"x1": half()}, "x1_rank"),
        ({"residual": half(M, N)}, "residual_rank"),
        ({"x1": half(M + 1, K)}, "rows"),
        ({"x1": half(M)}, "x1_rank"),
        ({"x1": half(1, M, 3, K)}, "x1_rank"),
        ({"x2": half(K, N + 1)}, "columns"),
    ],
)
def test_the_fused_shape_check(changes, check):
    result = report(call(fused=True, **changes))
    assert (result["status"], result["check"], result["valid"]) == ("ok", check, check == "ok")
