"""An assembled call on its hardware, with the sizes and the path that everything else is decided from."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from mc2_tiling.model.dtypes import QUANTISED, element_bytes
from mc2_tiling.model.hardware import Hardware
from mc2_tiling.model.prototypes import Prototype
from mc2_tiling.model.transfer import ArnRecord, MmrRecord, Records

Path = Literal["plain", "quant", "weight_quant"]


class Granularity(IntEnum):
    """How much of a quantised weight shares one scale. The values are digits of the tiling key."""

    PER_TENSOR = 1
    PER_CHANNEL = 2
    PER_GROUP = 3


@dataclass(slots=True)  # Read hundreds of times in a plan, and slots are the quickest to read.
class Workload:
    op: Prototype
    mmr: MmrRecord
    arn: ArnRecord | None
    hardware: Hardware
    ranks: int
    path: Path
    m: int
    k: int
    n: int
    row_bytes: int
    """Of y."""
    group_size: int
    int8_comm: bool
    """Whether the all-reduce sends int8."""

    @property
    def granularity(self) -> Granularity:
        if self.mmr.antiquant_scale and self.mmr.antiquant_scale.elements == 1:
            return Granularity.PER_TENSOR
        return Granularity.PER_GROUP if self.group_size else Granularity.PER_CHANNEL


def workload_of(op: Prototype, records: Records, hardware: Hardware, ranks: int) -> Workload:
    mmr, arn = records
    x1, y = mmr.x1.shape or (0,), mmr.y.shape or (0,)
    m = x1[0] * x1[1] if len(x1) == 3 else x1[0]
    k, n = x1[-1], y[-1]  # Tiling never reads them from x2.
    path, row_bytes, group_size = _path(mmr), n * element_bytes(mmr.y.dtype), mmr.attrs.antiquant_group_size or 0
    int8_comm = bool(path == "quant" and mmr.comm_quant_scale_1 and mmr.comm_quant_scale_2)
    return Workload(op, mmr, arn, hardware, ranks, path, m, k, n, row_bytes, group_size, int8_comm)


def _path(mmr: MmrRecord) -> Path:
    if mmr.x1.dtype == "int8":
        return "quant" if mmr.x2.dtype == "int8" and mmr.dequant_scale else "plain"
    return "weight_quant" if mmr.x2.dtype in QUANTISED and mmr.antiquant_scale else "plain"
