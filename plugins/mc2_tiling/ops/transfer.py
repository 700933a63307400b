"""The context transfer: fill the records of a matmul with its communication (MMR) and of an AddRmsNorm (ARN).

Every input is found by its IR index. Upstream's `context_transfer.cpp` counts positions in the flat list,
and so takes one tensor for another when an earlier one is missing.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from mc2_tiling.ops.arithmetic import INT32_MAX
from mc2_tiling.ops.call import ND, BareDesc, Slot, TensorArg
from mc2_tiling.ops.context import AssemblyError, TilingContext
from mc2_tiling.ops.prototypes import DEFAULT_EPSILON

_FEWEST_ATTRIBUTES = 5


class MmrAttrs(NamedTuple):
    """None stands for an attribute that was not passed, or that the op lacks."""

    group: str | None = None
    reduce_op: str | None = None
    is_trans_a: bool = False
    is_trans_b: bool = False
    comm_turn: int = 0
    antiquant_group_size: int | None = None
    group_size: int | None = None
    y_dtype: int | None = None
    comm_quant_mode: int | None = None
    comm_mode: str | None = None
    gather_index: int | None = None
    rank_size: int | None = None
    is_gather_out: bool | None = None


class MmrRecord(NamedTuple):
    """Upstream's `MMRCtxInfo`, and the three tensors that only the all-gather and the reduce-scatter have.

    For an op with a norm `y` is the residual, which has the all-reduce's shape and dtype.
    """

    attrs: MmrAttrs
    x1: TensorArg
    x2: TensorArg
    y: TensorArg
    bias: TensorArg | None = None
    x3: TensorArg | None = None
    antiquant_scale: TensorArg | None = None
    antiquant_offset: TensorArg | None = None
    dequant_scale: TensorArg | None = None
    pertoken_scale: TensorArg | None = None
    comm_quant_scale_1: TensorArg | None = None
    comm_quant_scale_2: TensorArg | None = None
    x1_scale: TensorArg | None = None
    x2_scale: TensorArg | None = None
    gather_out: TensorArg | None = None


class ArnRecord(NamedTuple):
    """Upstream's `ARNCtxInfo`: `x2` is the residual, `x` the sum and `y` the normalised result."""

    epsilon: float
    x2: TensorArg
    gamma: TensorArg
    x: TensorArg
    y: TensorArg


class Records(NamedTuple):
    mmr: MmrRecord
    arn: ArnRecord | None


def transfer(context: TilingContext) -> Records:
    """Raises AssemblyError if a required tensor or attribute is missing."""
    op, attrs = context.op, _read_attributes(context)
    inputs = dict(zip(op.inputs, context.inputs_by_ir_index(), strict=True))
    x1, x2 = _required(inputs["x1"], "x1", "mmr.x1"), _required(inputs["x2"], "x2", "mmr.x2")
    optional = {name: slot for name, slot in inputs.items() if isinstance(slot, TensorArg) and name not in op.required}

    def output(index: int, field: str) -> TensorArg:
        return _required(context.outputs[index], f"output {op.outputs[index]}", field)

    arn = None
    if op.has_norm:
        arn = ArnRecord(
            epsilon=attrs.pop("epsilon", DEFAULT_EPSILON),
            x2=_required(inputs["residual"], "residual", "arn.x2"),
            gamma=_required(inputs["gamma"], "gamma", "arn.gamma"),
            x=output(0, "arn.x"),
            y=output(1, "arn.y"),
        )
    y = arn.x2 if arn else output(0, "mmr.y")
    if op.collective == "all-gather" and (attrs.get("is_gather_out", True) or context.outputs[1]):
        optional["gather_out"] = output(1, "mmr.gather_out")
    return Records(MmrRecord(MmrAttrs(**attrs), x1, x2, y, **optional), arn)


def check_fused_shapes(mmr: MmrRecord, arn: ArnRecord) -> tuple[str, str] | None:
    """The first part of the check that fails, and why. The last two parts are not in upstream's."""
    x1, x2, residual = mmr.x1, mmr.x2, arn.x2
    bad_x1 = "x1_rank", f"x1 has shape {list(x1.shape)}; it needs rank 2 or 3"
    if x1.rank < 1:
        return bad_x1
    if residual.rank != 3:
        return "residual_rank", f"residual has shape {list(residual.shape)}; it needs rank 3"
    rows = x1.shape[0] * (x1.shape[1] if x1.rank >= 3 else 1)
    batch, sequence, n = residual.shape
    if rows != batch * sequence:
        return "rows", f"x1 has {rows} rows and residual has {batch} × {sequence}; they need the same number"
    if x1.rank not in (2, 3):
        return bad_x1
    if x2.format == ND and n not in x2.shape:  # Which of its dims must be N is for rule C4 to say.
        return "columns", f"x2 has shape {list(x2.shape)}; one dim needs to be {n}, the last dim of residual"
    return None


def tensors_of(record: MmrRecord | ArnRecord) -> Mapping[str, TensorArg]:
    """The record's tensors, by field."""
    return {field: value for field, value in zip(record._fields, record, strict=True) if isinstance(value, TensorArg)}


def _read_attributes(context: TilingContext) -> dict[str, Any]:
    if context.attrs is None:
        raise AssemblyError("the context has no attribute block; pass at least group to comm_turn", "attrs")
    if len(context.attrs) < _FEWEST_ATTRIBUTES:
        needed = f"it needs at least {_FEWEST_ATTRIBUTES}, group to comm_turn"
        raise AssemblyError(f"the context has {len(context.attrs)} attributes; {needed}", "attrs.comm_turn")
    attrs: dict[str, Any] = {a.name: value for a, value in zip(context.op.attributes, context.attrs, strict=False)}
    if not -INT32_MAX - 1 <= attrs["comm_turn"] <= INT32_MAX:
        raise AssemblyError(f"comm_turn is {attrs['comm_turn']}, which does not fit in 32 bits; it needs to be 0")
    return attrs


def _required(slot: Slot | None, label: str, field: str) -> TensorArg:
    if slot is None:
        raise AssemblyError(f"{label} is missing; the op requires it", field)
    if isinstance(slot, BareDesc):
        raise AssemblyError(f"{label} has no shape; the op requires a tensor there", f"{field}_shape")
    return slot
