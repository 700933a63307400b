"""An assembled call on its hardware, with the sizes and the path that everything else is decided from."""

from __future__ import annotations

from enum import IntEnum
from typing import Literal, NamedTuple

from mc2_tiling.dtypes import QUANTISED, element_bytes
from mc2_tiling.hardware import Hardware
from mc2_tiling.prototypes import Prototype
from mc2_tiling.transfer import ArnRecord, MmrRecord, Records

Path = Literal["plain", "quant", "weight_quant"]


class Granularity(IntEnum):
    """How much of a quantised weight shares one scale. The values are digits of the tiling key."""

    PER_TENSOR = 1
    PER_CHANNEL = 2
    PER_GROUP = 3


class Workload(NamedTuple):
    op: Prototype
    mmr: MmrRecord
    arn: ArnRecord | None
    hardware: Hardware
    ranks: int
    path: Path
    m: int
    k: int
    n: int

    @property
    def int8_comm(self) -> bool:
        """Whether the all-reduce sends int8."""
        return bool(self.path == "quant" and self.mmr.comm_quant_scale_1 and self.mmr.comm_quant_scale_2)

    @property
    def row_bytes(self) -> int:
        """Of y."""
        return self.n * element_bytes(self.mmr.y.dtype)

    @property
    def group_size(self) -> int:
        return self.mmr.attrs.antiquant_group_size or 0

    @property
    def granularity(self) -> Granularity:
        if self.mmr.antiquant_scale and self.mmr.antiquant_scale.elements == 1:
            return Granularity.PER_TENSOR
        return Granularity.PER_GROUP if self.group_size else Granularity.PER_CHANNEL


def workload_of(op: Prototype, records: Records, hardware: Hardware, ranks: int) -> Workload:
    mmr, arn = records
    x1, y = mmr.x1.shape or (0,), mmr.y.shape or (0,)
    m = x1[0] * x1[1] if len(x1) == 3 else x1[0]
    return Workload(op, mmr, arn, hardware, ranks, _path(mmr), m, k=x1[-1], n=y[-1])  # N is never read from x2.


def _path(mmr: MmrRecord) -> Path:
    if mmr.x1.dtype == "int8":
        return "quant" if mmr.x2.dtype == "int8" and mmr.dequant_scale else "plain"
    return "weight_quant" if mmr.x2.dtype in QUANTISED and mmr.antiquant_scale else "plain"
