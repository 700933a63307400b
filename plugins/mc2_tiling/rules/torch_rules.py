"""What torch_npu refuses although CANN's op would take it."""

from __future__ import annotations

from mc2_tiling.ops.arithmetic import round_up
from mc2_tiling.ops.call import NZ
from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.inference import matrix_shape
from mc2_tiling.ops.workload import Workload
from mc2_tiling.rules.checks import Checks, Message, absent, equals, has_shape, same_shape
from mc2_tiling.rules.shared import weight_is_k_by_n

_MOST_RANKS = 32


def torch_checks(work: Workload) -> Checks:
    mmr = work.mmr
    if mmr.x2.format == NZ and (work.collective == "all-reduce" or mmr.x2.rank == 4):  # Else rule C3 has looked.
        yield "T1", _nz_weight_is_k_by_n(work)
    if work.collective != "all-reduce":
        if work.ranks > _MOST_RANKS and work.platform is Platform.A5:
            yield "T5", f"world_size is {work.ranks}; it needs to be at most {_MOST_RANKS}"
        if mmr.attrs.is_gather_out is False and work.op.is_v2 and work.platform is not Platform.A5:
            yield "T6", f"{equals('gather_output', False, True)} with comm_mode aiv"
    elif not work.arn and work.platform is not Platform.A5:
        if scale := mmr.comm_quant_scale_1:
            yield "T2", has_shape(scale, among=((work.n,), (1, work.n)), why="N scales")
            yield "T2", same_shape(mmr.comm_quant_scale_2, like=scale)
        if not mmr.dequant_scale:
            yield "T3", absent(mmr.pertoken_scale, why="dequant_scale is not")
        if mmr.x2.dtype == "int4":
            yield "T4", f"x2 is int4; on {work.platform.value} a quantised weight needs to be int8"


def _nz_weight_is_k_by_n(work: Workload) -> Message:
    """CANN never compares an NZ weight with x1."""
    x2 = work.mmr.x2
    if x2.rank != 4:
        return weight_is_k_by_n(work, work.n)
    rows, columns = (work.n, work.k) if work.mmr.attrs.is_trans_b else (work.k, work.n)
    *_, block_rows, block_columns = x2.shape
    if matrix_shape(x2) == (round_up(rows, block_rows or 1), round_up(columns, block_columns or 1)):
        return None
    return f"x2 has the blocks {list(x2.shape)}, which hold {list(matrix_shape(x2))}; it needs {[rows, columns]}"
