"""The three ops, as their `op_host/*_def.cpp` declare them. A position in a tuple is an IR index."""

from __future__ import annotations

from typing import NamedTuple

AttrValue = str | bool | int | float


class Attribute(NamedTuple):
    name: str
    kind: type[AttrValue]
    default: AttrValue | None


class Prototype(NamedTuple):
    name: str
    inputs: tuple[str, ...]
    required: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: tuple[Attribute, ...]
    chips: tuple[str, ...]
    fused: bool = False
    """Whether AddRmsNorm follows the all-reduce."""


DEFAULT_EPSILON = 1e-6

_SCALES = ("antiquant_scale", "antiquant_offset", "dequant_scale")
_COMMON_ATTRIBUTES = (
    Attribute("group", str, None),  # HCCL needs it only to find the rank count, which our calls state.
    Attribute("reduce_op", str, "sum"),
    Attribute("is_trans_a", bool, False),
    Attribute("is_trans_b", bool, False),
    Attribute("comm_turn", int, 0),
    Attribute("antiquant_group_size", int, 0),
)

MATMUL_ALL_REDUCE = Prototype(
    name="MatmulAllReduce",
    inputs=("x1", "x2", "bias", "x3", *_SCALES, "pertoken_scale", "comm_quant_scale_1", "comm_quant_scale_2"),
    required=("x1", "x2"),
    outputs=("y",),
    attributes=(
        *_COMMON_ATTRIBUTES,
        Attribute("group_size", int, 0),
        Attribute("y_dtype", int, 28),
        Attribute("comm_quant_mode", int, 0),
    ),
    chips=("A2", "A5", "310P"),
)

ADD_RMS_NORM = Prototype(
    name="MatmulAllReduceAddRmsNorm",
    inputs=("x1", "x2", "bias", "residual", "gamma", *_SCALES),
    required=("x1", "x2", "residual", "gamma"),
    outputs=("y", "norm_out"),
    attributes=(*_COMMON_ATTRIBUTES, Attribute("epsilon", float, DEFAULT_EPSILON)),
    chips=("A2",),
    fused=True,
)

INPLACE_ADD_RMS_NORM = ADD_RMS_NORM._replace(name="InplaceMatmulAllReduceAddRmsNorm", outputs=("residual", "norm_out"))

PROTOTYPES = (MATMUL_ALL_REDUCE, ADD_RMS_NORM, INPLACE_ADD_RMS_NORM)
