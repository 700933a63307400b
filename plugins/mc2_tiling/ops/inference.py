"""The outputs of a call that leaves them out."""

from __future__ import annotations

from collections.abc import Mapping

from mc2_tiling.ops.call import NZ, MatmulCall, Shape, TensorArg
from mc2_tiling.ops.prototypes import Collective


def infer_outputs(call: MatmulCall) -> dict[str, TensorArg]:
    """Empty if an input that they follow from is missing; assembly then names that input."""
    op, inputs = call.op, {name: slot for name, slot in call.inputs.items() if isinstance(slot, TensorArg)}
    if any(name not in inputs for name in op.required):
        return {}
    x1, dtype = inputs["x1"], call.out_dtype or _dtype(inputs)
    # An x1 of the wrong rank is to be reported as that, not as a fault of a y that the user never wrote.
    rows = x1.shape[:-1][:2] or (1,)
    n = _columns(inputs, bool(call.attrs.get("is_trans_b"))) if call.n is None else call.n
    if op.has_norm:
        shape, dtype = inputs["residual"].shape, inputs["residual"].dtype
    elif op.collective == "all-reduce":
        shape = (*rows, n)
    else:
        shape = (result_rows(op.collective, rows[0], call.ranks or 1), n)
    outputs = {name: TensorArg(name, shape, dtype, is_output=True) for name in op.outputs}
    if "gather_out" in outputs:
        gathered = (shape[0], *x1.shape[-1:]) if call.attrs.get("is_gather_out", True) else (0,)
        outputs["gather_out"] = TensorArg("gather_out", gathered, x1.dtype, is_output=True)
    return outputs


def result_rows(collective: Collective, m: int, ranks: int) -> int:
    """The rows of y, when x1 has `m`."""
    ranks = max(ranks, 1)  # A rule of its own refuses fewer.
    return m * ranks if collective == "all-gather" else m // ranks if collective == "reduce-scatter" else m


def matrix_shape(weight: TensorArg) -> Shape:
    """Its rows and columns. Those of an NZ weight that is given in blocks include the padding."""
    if weight.format != NZ or weight.rank != 4:
        return weight.shape
    column_blocks, row_blocks, block_rows, block_columns = weight.shape
    return row_blocks * block_rows, column_blocks * block_columns


def _columns(inputs: Mapping[str, TensorArg], transposed: bool) -> int:
    x2 = inputs["x2"]
    if x2.format == NZ and x2.rank == 4:
        # Blocks are padded, so a tensor that has one element a column knows N better.
        for name in ("bias", "x3", "dequant_scale", "comm_quant_scale_1", "antiquant_scale", "x2_scale"):
            if name in inputs and inputs[name].elements > 1:
                return inputs[name].shape[-1]
    return matrix_shape(x2)[0 if transposed else -1] if x2.shape else 1


def _dtype(inputs: Mapping[str, TensorArg]) -> str:
    if scale := inputs.get("x2_scale"):
        return "float16" if scale.dtype == "int64" else "bfloat16"
    source = inputs.get("dequant_scale") if inputs["x1"].dtype == "int8" else inputs["x1"]
    return "bfloat16" if source and source.dtype == "bfloat16" else "float16"
