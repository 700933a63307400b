"""The tiling key, which selects the kernel."""

from __future__ import annotations

from typing import NamedTuple

from mc2_tiling.ops.call import NZ
from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.workload import Workload
from mc2_tiling.planning.cost_model import has_own_fit_on_950
from mc2_tiling.planning.split import RowSplit

RELEASE = "ops-transformer c29bc10"
_RELEASE_950 = "ops-transformer of 2026, with comm_mode ccu"

_PLAIN_EMPTY = 10000000000000000009
_PLAIN_CONVERTING = 0
_PLAIN_WITH_VECTOR_WORK = 65536
_PLAIN_CUBE_ONLY = 10000000000000001100
_WEIGHT_QUANT_EMPTY = 10000000000000000008

_ROW_BYTES_READ_DIRECTLY = (32, 64, 96, 128, 160, 192, 224, 384)


class TilingKey(NamedTuple):
    value: int
    release: str = RELEASE
    """Releases encode keys differently, so a key means nothing without this."""


def tiling_key(work: Workload, split: RowSplit) -> TilingKey | None:
    """None on 310P, where cube tiling chooses it, and on 950 for a comm_mode whose keys are not known."""
    mmr = work.mmr
    if work.collective != "all-reduce":
        return TilingKey(110 + casts_bias(work))
    if work.platform is Platform.A5:
        value = 1 + 64 * has_own_fit_on_950(work) + 256 * bool(mmr.bias or mmr.x3) if work.k else 0
        return TilingKey(value, _RELEASE_950) if mmr.attrs.comm_mode in (None, "ccu") else None
    return None if work.platform is Platform.ASCEND_310P else TilingKey(_all_reduce_on_a2(work, split))


def casts_bias(work: Workload) -> bool:
    """Whether the kernel first copies the bias to float32."""
    bias = work.mmr.bias
    return bias is not None and (bias.dtype == "bfloat16" or work.collective == "all-gather")


def _all_reduce_on_a2(work: Workload, split: RowSplit) -> int:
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
    return _PLAIN_WITH_VECTOR_WORK if mmr.x3 or casts_bias(work) else _PLAIN_CUBE_ONLY


def converts_x1(work: Workload) -> bool:
    """Whether the plain kernel first copies x1 from ND to NZ."""
    return _is_unaligned(work.k)


def converts_x2(work: Workload, split: RowSplit) -> bool:
    k, n, m, many_cores = work.k, work.n, split.tail_m or split.tile_m, work.hardware.cube_cores >= 24
    if work.mmr.attrs.is_trans_b:
        return _is_unaligned(k) or (k == 16384 and 4096 <= m <= 4480 and n >= 7168 and many_cores)
    return _is_unaligned(n) or (n % 16384 == 0 and k >= 6656 and (m > 4096 or (m == 4096 and many_cores)))


def _is_unaligned(inner_dim: int) -> bool:
    row_bytes = 2 * inner_dim
    return (row_bytes % 256 != 0 or inner_dim > 65535) and row_bytes not in _ROW_BYTES_READ_DIRECTLY
