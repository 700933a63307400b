"""The ops, as their `op_host/*_def.cpp` declare them. A position in a tuple is an IR index."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from mc2_tiling.ops.hardware import Platform

AttrValue = str | bool | int | float
Collective = Literal["all-reduce", "all-gather", "reduce-scatter"]


class Attribute(NamedTuple):
    name: str
    kind: type[AttrValue]
    default: AttrValue | None


class Prototype(NamedTuple):
    name: str
    torch_name: str
    """The function of torch_npu or MindSpeed that calls it."""
    collective: Collective
    inputs: tuple[str, ...]
    required: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: tuple[Attribute, ...]
    ranks: Mapping[Platform, tuple[int, ...]]
    """Where the op exists, and the group sizes that it takes there."""
    has_norm: bool = False
    """Whether AddRmsNorm follows the all-reduce."""
    is_v2: bool = False

    @property
    def aliases(self) -> tuple[str, ...]:
        """Its folder in ops-transformer, its aclnn entry point and, unless a V1 op has that name, its function."""
        names = re.sub(r"(?<=.)([A-Z])", r"_\1", self.name).lower(), f"aclnn{self.name}"
        return names if self.is_v2 else (*names, self.torch_name)


DEFAULT_EPSILON = 1e-6
DEFAULT_COMM_MODE = "ai_cpu"

_SCALES = ("antiquant_scale", "antiquant_offset", "dequant_scale")
_GROUP = Attribute("group", str, None)  # HCCL needs it only to find the rank count, which our calls state.
_REDUCE_OP = Attribute("reduce_op", str, "sum")
_TRANSPOSES = Attribute("is_trans_a", bool, False), Attribute("is_trans_b", bool, False)
_COMM_TURN = Attribute("comm_turn", int, 0)
_COMM_MODE = Attribute("comm_mode", str, None)
_RANK_SIZE = Attribute("rank_size", int, 0)
_OF_ALL_REDUCE = (_GROUP, _REDUCE_OP, *_TRANSPOSES, _COMM_TURN, Attribute("antiquant_group_size", int, 0))

MATMUL_ALL_REDUCE = Prototype(
    name="MatmulAllReduce",
    torch_name="npu_mm_all_reduce_base",
    collective="all-reduce",
    inputs=("x1", "x2", "bias", "x3", *_SCALES, "pertoken_scale", "comm_quant_scale_1", "comm_quant_scale_2"),
    required=("x1", "x2"),
    outputs=("y",),
    attributes=(
        *_OF_ALL_REDUCE,
        Attribute("group_size", int, 0),
        Attribute("y_dtype", int, 28),
        Attribute("comm_quant_mode", int, 0),
        _COMM_MODE,
    ),
    ranks={Platform.A2: (1, 2, 4, 8), Platform.A5: (1, 2, 4, 8, 16, 32, 64), Platform.ASCEND_310P: (1, 2, 4)},
)

ADD_RMS_NORM = Prototype(
    name="MatmulAllReduceAddRmsNorm",
    torch_name="npu_mm_all_reduce_add_rms_norm",
    collective="all-reduce",
    inputs=("x1", "x2", "bias", "residual", "gamma", *_SCALES),
    required=("x1", "x2", "residual", "gamma"),
    outputs=("y", "norm_out"),
    attributes=(*_OF_ALL_REDUCE, Attribute("epsilon", float, DEFAULT_EPSILON)),
    ranks={Platform.A2: (1, 2, 4, 8)},
    has_norm=True,
)

INPLACE_ADD_RMS_NORM = ADD_RMS_NORM._replace(
    name="InplaceMatmulAllReduceAddRmsNorm",
    torch_name="npu_mm_all_reduce_add_rms_norm_",
    outputs=("residual", "norm_out"),
)

ALL_GATHER_MATMUL = Prototype(
    name="AllGatherMatmul",
    torch_name="npu_all_gather_base_mm",
    collective="all-gather",
    inputs=("x1", "x2", "bias"),
    required=("x1", "x2"),
    outputs=("y", "gather_out"),
    attributes=(
        _GROUP,
        *_TRANSPOSES,
        Attribute("gather_index", int, 0),
        _COMM_TURN,
        _RANK_SIZE,
        Attribute("is_gather_out", bool, True),
    ),
    ranks={Platform.A2: (2, 4, 8), Platform.A3: (2, 4, 8, 16, 32)},
)

MATMUL_REDUCE_SCATTER = ALL_GATHER_MATMUL._replace(
    name="MatmulReduceScatter",
    torch_name="npu_mm_reduce_scatter_base",
    collective="reduce-scatter",
    outputs=("y",),
    attributes=(_GROUP, _REDUCE_OP, *_TRANSPOSES, _COMM_TURN, _RANK_SIZE),
)


def _v2_of(op: Prototype) -> Prototype:
    """With only the inputs and attributes that torch_npu passes, so positions here are not IR indices."""
    return op._replace(
        name=f"{op.name}V2",
        inputs=(*op.inputs, "x1_scale", "x2_scale"),
        attributes=(*op.attributes, _COMM_MODE),
        ranks={Platform.A2: (2, 4, 8), Platform.A3: (2, 4, 8), Platform.A5: (2, 4, 8, 16, 32, 64)},
        is_v2=True,
    )


V2_OF = {op.name: _v2_of(op) for op in (ALL_GATHER_MATMUL, MATMUL_REDUCE_SCATTER)}

PROTOTYPES = (
    MATMUL_ALL_REDUCE,
    ADD_RMS_NORM,
    INPLACE_ADD_RMS_NORM,
    ALL_GATHER_MATMUL,
    MATMUL_REDUCE_SCATTER,
    *V2_OF.values(),
)
