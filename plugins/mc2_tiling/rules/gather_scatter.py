"""The rules of AllGatherMatmul and MatmulReduceScatter, and of their V2 ops."""

from __future__ import annotations

from mc2_tiling.ops.arithmetic import MIB
from mc2_tiling.ops.call import ND, NZ
from mc2_tiling.ops.dtypes import ELEMENT_BYTES, HALVES
from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.inference import result_rows
from mc2_tiling.ops.words import either
from mc2_tiling.ops.workload import Workload
from mc2_tiling.rules.checks import (
    Checks,
    Message,
    absent,
    equals,
    has_dtype,
    has_format,
    has_rank,
    has_shape,
    not_empty,
    same_dtype,
)
from mc2_tiling.rules.shared import exists_on, rank_count_is_allowed, weight_is_k_by_n

_LEAST_K, _MOST_K = 256, 65534
_V2_LEAST_BUFFSIZE_MIB = 200
_V2_MOST_RESULT_MIB = 4096


def tiling_checks(work: Workload) -> Checks:
    """In tiling's order. Upstream returns success with no plan for S9, and throws for S10."""
    mmr, gathers = work.mmr, work.collective == "all-gather"
    yield "S1", has_rank(mmr.x1, mmr.x2, among=(2,))
    yield "S2", has_format(*(tensor for tensor in (mmr.x1, mmr.x2, mmr.y) if tensor.format == NZ), among=(ND,))
    yield "S3", not_empty(mmr.x1, None if gathers else mmr.x2)
    yield from _attributes(work)
    yield "S6", _k_is_in_range(work) if gathers else None
    yield "S7", equals("comm_turn", mmr.attrs.comm_turn, 0)
    yield "S8", rank_count_is_allowed(work)
    yield "S9", _ranks_divide_m(work)
    if mmr.x1.dtype != "float32":  # Tiling takes it, and only rule C1 does not.
        yield "S10", has_dtype(mmr.x1, among=HALVES, why="int8 needs comm_mode aiv")


def v2_checks(work: Workload) -> Checks:
    mmr, is_950 = work.mmr, work.platform is Platform.A5
    modes = ("ai_cpu", "ccu") if is_950 else ("aiv",)
    if mmr.attrs.comm_mode not in (None, *modes):
        yield "V2.1", f"comm_mode is {mmr.attrs.comm_mode!r}; on {work.platform.value} it needs to be {either(modes)}"
    if message := rank_count_is_allowed(work):
        yield "V2.2", message if is_950 else f"{message} with comm_mode aiv"
    yield "V2.3", has_format(mmr.x1, mmr.y, among=(ND,)) or has_format(mmr.x2, among=(ND,) if is_950 else (ND, NZ))
    yield from (("V2.4", message) for message in _v2_dtypes_and_scales(work))
    yield "S1", has_rank(mmr.x1, among=(2,)) or has_rank(mmr.x2, among=(2, 4) if mmr.x2.format == NZ else (2,))
    yield from _attributes(work)
    yield "S7", equals("comm_turn", mmr.attrs.comm_turn, 0)
    yield "S9", _ranks_divide_m(work)
    if is_950:
        if work.m * work.n * ELEMENT_BYTES[mmr.y.dtype] > _V2_MOST_RESULT_MIB * MIB:
            yield (
                "V2.5",
                f"M × N is {work.m} × {work.n}; before scattering, it needs to fit in {_V2_MOST_RESULT_MIB} MiB",
            )
        return
    if work.environment.buffsize < _V2_LEAST_BUFFSIZE_MIB:
        yield (
            "V2.6",
            f"HCCL_BUFFSIZE is {work.environment.buffsize}; comm_mode aiv needs at least {_V2_LEAST_BUFFSIZE_MIB}",
        )
    yield "V2.7", not_empty(mmr.x1, mmr.x2) if work.collective == "reduce-scatter" else None


def call_checks(work: Workload) -> Checks:
    """What the aclnn entry points and shape inference enforce before tiling runs."""
    mmr = work.mmr
    x1, x2, transposed = mmr.x1, mmr.x2, mmr.attrs.is_trans_b
    yield "C1", exists_on(work.op, work.platform)
    if not work.op.is_v2:
        others = (x2, mmr.bias, mmr.y, mmr.gather_out)
        yield "C1", has_dtype(x1, among=HALVES) or same_dtype(*others, like=x1) or has_format(x1, *others, among=(ND,))
    yield "C2", equals("is_trans_a", mmr.attrs.is_trans_a, False)
    in_blocks = work.op.is_v2 and x2.format == NZ and x2.rank == 4
    if message := has_rank(x1, None if in_blocks else x2, among=(2,)):
        yield "C3", message
        return
    k, n = (work.k, work.n) if in_blocks else x2.shape[::-1] if transposed else x2.shape
    if k != work.k:
        yield "C3", f"K is {work.k} in x1, but {weight_is_k_by_n(work, k if n == work.k else n)}"
    else:
        yield from _output_shapes(work, n)
    yield "C9", _k_is_in_range(work)
    yield "C10", has_shape(mmr.bias, among=((n,),), why="N") if k == work.k else None


def _attributes(work: Workload) -> Checks:
    attrs = work.mmr.attrs
    if work.collective == "all-gather":
        yield "S4", equals("gather_index", attrs.gather_index, 0)
    else:
        yield "S4", equals("reduce_op", attrs.reduce_op, "sum")
    yield "S5", equals("is_trans_a", attrs.is_trans_a, False)


def _k_is_in_range(work: Workload) -> Message:
    if _LEAST_K <= work.k <= _MOST_K:
        return None
    return f"K (the last dim of x1) is {work.k}; it needs to be {_LEAST_K} to {_MOST_K}"


def _ranks_divide_m(work: Workload) -> Message:
    if work.collective == "reduce-scatter" and work.m % work.ranks:
        return f"M (the rows of x1) is {work.m}; pad it to a multiple of the {work.ranks} ranks"
    return None


def _output_shapes(work: Workload, n: int) -> Checks:
    mmr, rows = work.mmr, result_rows(work.collective, work.m, work.ranks)
    why = "M × ranks" if work.collective == "all-gather" else "M / ranks"
    yield "C4", has_shape(mmr.y, among=((rows, n),), why=f"{why} by N")
    if mmr.attrs.is_gather_out is False:
        yield "C4", has_shape(mmr.gather_out, among=((0,),), why="is_gather_out is false")
    else:
        yield "C4", has_shape(mmr.gather_out, among=((rows, work.k),), why=f"{why} by K; or set is_gather_out to false")


def _v2_dtypes_and_scales(work: Workload) -> list[Message]:
    mmr = work.mmr
    x1, x1_scale, x2_scale = mmr.x1, mmr.x1_scale, mmr.x2_scale
    messages = [
        has_dtype(x1, among=HALVES if work.platform is Platform.A5 else (*HALVES, "int8")),
        same_dtype(mmr.x2, mmr.gather_out, like=x1),
    ]
    if x1.dtype != "int8":
        return [*messages, same_dtype(mmr.bias, mmr.y, like=x1), absent(x1_scale, x2_scale, why="x1 is not int8")]
    return [
        *messages,
        None if x2_scale else "x1 and x2 are int8 and x2_scale is missing; add one",
        has_dtype(mmr.y, among=HALVES),
        has_dtype(x2_scale, among=("float32", "int64") if mmr.y.dtype == "float16" else ("float32",)),
        has_shape(x2_scale, among=((1, work.n),), why="1 by N"),
        has_dtype(x1_scale, among=("float32",)),
        has_shape(x1_scale, among=((work.m, 1),), why="M by 1"),
    ]
