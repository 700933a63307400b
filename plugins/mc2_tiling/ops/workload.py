"""An assembled call on its hardware, with the sizes and the path that everything else is decided from."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from mc2_tiling.ops.call import MatmulCall
from mc2_tiling.ops.dtypes import ELEMENT_BYTES, QUANTISED
from mc2_tiling.ops.environment import Environment
from mc2_tiling.ops.hardware import Hardware, Platform
from mc2_tiling.ops.inference import matrix_shape
from mc2_tiling.ops.prototypes import Collective, Prototype
from mc2_tiling.ops.transfer import ArnRecord, MmrRecord, Records

Path = Literal["plain", "quant", "weight_quant"]


class Granularity(IntEnum):
    """How much of a quantised weight shares one scale. The values are digits of the tiling key."""

    PER_TENSOR = 1
    PER_CHANNEL = 2
    PER_GROUP = 3


@dataclass(slots=True)
class Workload:
    op: Prototype
    collective: Collective
    via_torch: bool
    mmr: MmrRecord
    arn: ArnRecord | None
    platform: Platform
    hardware: Hardware
    environment: Environment
    ranks: int
    path: Path
    int8_comm: bool
    """Whether the all-reduce sends int8."""
    m: int
    k: int
    n: int

    @property
    def rows(self) -> int:
        """What the split cuts. For an all-gather or a reduce-scatter, a row stands for one row of each rank."""
        return self.m // self.ranks if self.collective == "reduce-scatter" else self.m

    @property
    def row_bytes(self) -> int:
        """What the collective moves for each of `rows`."""
        if self.collective == "all-reduce":
            return self.n * ELEMENT_BYTES[self.mmr.y.dtype]
        return 2 * self.ranks * (self.k if self.collective == "all-gather" else self.n)

    @property
    def group_size(self) -> int:
        return self.mmr.attrs.antiquant_group_size or 0

    @property
    def granularity(self) -> Granularity:
        if self.mmr.antiquant_scale and self.mmr.antiquant_scale.elements == 1:
            return Granularity.PER_TENSOR
        return Granularity.PER_GROUP if self.group_size else Granularity.PER_CHANNEL


def workload_of(
    call: MatmulCall, records: Records, hardware: Hardware, environment: Environment, ranks: int
) -> Workload:
    mmr, arn = records
    x1 = mmr.x1.shape or (0,)
    m, k = x1[0] * x1[1] if len(x1) == 3 else x1[0], x1[-1]
    if call.op.collective == "all-reduce" or call.op.is_v2:
        n = (mmr.y.shape or (0,))[-1]  # Never from x2.
    else:
        x2 = matrix_shape(mmr.x2) or (0,)
        n = x2[-1] if x2[0] == k else x2[0]  # Whatever is_trans_b says.
    path = _path(mmr)
    return Workload(
        op=call.op,
        collective=call.op.collective,
        via_torch=call.via_torch,
        mmr=mmr,
        arn=arn,
        platform=hardware.platform,
        hardware=hardware,
        environment=environment,
        ranks=ranks,
        path=path,
        int8_comm=path == "quant" and bool(mmr.comm_quant_scale_1 and mmr.comm_quant_scale_2),
        m=m,
        k=k,
        n=n,
    )


def _path(mmr: MmrRecord) -> Path:
    if mmr.x1.dtype == "int8":
        return "quant" if mmr.x2.dtype == "int8" and (mmr.dequant_scale or mmr.x2_scale) else "plain"
    return "weight_quant" if mmr.x2.dtype in QUANTISED and mmr.antiquant_scale else "plain"
