"""The tiling key, which selects the kernel on A2."""

from __future__ import annotations

from mc2_tiling.model.call import NZ
from mc2_tiling.model.workload import Workload
from mc2_tiling.planning.split import Split

RELEASE = "ops-transformer c29bc10"
"""Later releases encode keys differently, so a key means nothing without this."""

_PLAIN_EMPTY = 10000000000000000009
_PLAIN_CONVERTING = 0
_PLAIN_WITH_VECTOR_WORK = 65536
_PLAIN_CUBE_ONLY = 10000000000000001100
_WEIGHT_QUANT_EMPTY = 10000000000000000008

_ROW_BYTES_READ_DIRECTLY = (32, 64, 96, 128, 160, 192, 224, 384)


def tiling_key(work: Workload, split: Split) -> int:
    mmr, transposed = work.mmr, work.mmr.attrs.is_trans_b
    if work.path == "quant":
        return 10_000 * bool(mmr.pertoken_scale) + 10 * work.int8_comm + transposed
    if work.path == "weight_quant":
        if work.k == 0:
            return _WEIGHT_QUANT_EMPTY
        kernel = 810_000 if mmr.x2.format == NZ else 310_000
        return kernel + 1000 * bool(mmr.antiquant_offset) + 100 * work.granularity + 10 * transposed
    if work.k == 0:
        return _PLAIN_EMPTY
    if converts_x1(work) or converts_x2(work, split):
        return _PLAIN_CONVERTING
    return _PLAIN_WITH_VECTOR_WORK if mmr.x3 or (mmr.bias and mmr.bias.dtype == "bfloat16") else _PLAIN_CUBE_ONLY


def converts_x1(work: Workload) -> bool:
    """Whether the plain kernel first copies x1 from ND to NZ."""
    return _is_unaligned(work.k)


def converts_x2(work: Workload, split: Split) -> bool:
    k, n, m, many_cores = work.k, work.n, split.tail_m or split.tile_m, work.hardware.cube_cores >= 24
    if work.mmr.attrs.is_trans_b:
        return _is_unaligned(k) or (k == 16384 and 4096 <= m <= 4480 and n >= 7168 and many_cores)
    return _is_unaligned(n) or (n % 16384 == 0 and k >= 6656 and (m > 4096 or (m == 4096 and many_cores)))


def _is_unaligned(inner_dim: int) -> bool:
    row_bytes = 2 * inner_dim
    return (row_bytes % 256 != 0 or inner_dim > 65535) and row_bytes not in _ROW_BYTES_READ_DIRECTLY
