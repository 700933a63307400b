"""The outputs of a call that leaves them out."""

from __future__ import annotations

from collections.abc import Mapping

from mc2_tiling.model.call import NZ, Call, Tensor


def infer_outputs(call: Call) -> dict[str, Tensor]:
    """Empty if an input that they follow from is missing; assembly then names that input."""
    inputs = {name: slot for name, slot in call.inputs.items() if isinstance(slot, Tensor)}
    if any(name not in inputs for name in call.op.required):
        return {}
    if call.op.fused:
        shape, dtype = inputs["residual"].shape, inputs["residual"].dtype
    else:
        # An x1 of the wrong rank is to be reported as that, not as a fault of a y that the user never wrote.
        rows = inputs["x1"].shape[:-1][:2] or (1,)
        shape, dtype = (*rows, _columns(inputs, bool(call.attrs.get("is_trans_b")))), _dtype(inputs)
    return {name: Tensor(name, shape, dtype, is_output=True) for name in call.op.outputs}


def _columns(inputs: Mapping[str, Tensor], transposed: bool) -> int:
    x2 = inputs["x2"]
    if x2.format != NZ or x2.rank != 4:
        return x2.shape[0 if transposed else -1] if x2.shape else 1
    # NZ storage is padded to whole blocks, so a tensor that has one element a column knows N better.
    for name in ("bias", "x3", "dequant_scale", "comm_quant_scale_1", "antiquant_scale"):
        if name in inputs and inputs[name].elements > 1:
            return inputs[name].shape[-1]
    column_blocks, row_blocks, block_rows, block_columns = x2.shape
    return row_blocks * block_rows if transposed else column_blocks * block_columns


def _dtype(inputs: Mapping[str, Tensor]) -> str:
    source = inputs.get("dequant_scale") if inputs["x1"].dtype == "int8" else inputs["x1"]
    return "bfloat16" if source and source.dtype == "bfloat16" else "float16"
