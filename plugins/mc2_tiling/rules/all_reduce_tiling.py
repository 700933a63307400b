"""The rules that the tiling of an all-reduce enforces, in its order. Each may assume that those before it hold."""

from __future__ import annotations

from mc2_tiling.ops.arithmetic import INT32_MAX, as_float32
from mc2_tiling.ops.call import NZ
from mc2_tiling.ops.dtypes import HALVES, NARROW_FLOATS, QUANTISED
from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.transfer import ArnRecord
from mc2_tiling.ops.workload import Granularity, Workload
from mc2_tiling.rules.checks import (
    Checks,
    Message,
    absent,
    equals,
    has_dtype,
    has_elements,
    has_rank,
    has_shape,
    not_empty,
    same_dtype,
    same_shape,
)
from mc2_tiling.rules.shared import rank_count_is_allowed, storage_hint

_UINT16_MAX = 65535
_MATMUL_DTYPES = (*HALVES, "float32", *QUANTISED, "int32", *NARROW_FLOATS)
_ONLY_QUANT = "only the quant path (int8 x1 and x2, with dequant_scale) takes it"
_ONLY_WEIGHT_QUANT = "only the weight_quant path (16-bit x1, int8 or int4 x2, with antiquant_scale) takes it"


def tiling_checks(work: Workload) -> Checks:
    if work.platform is Platform.ASCEND_310P:
        yield from _on_310p(work)
        return
    yield from _general(work)
    yield from {"plain": _plain, "quant": _quant, "weight_quant": _weight_quant}[work.path](work)
    if work.arn:
        yield from _norm(work, work.arn)


def _on_310p(work: Workload) -> Checks:
    mmr = work.mmr
    x1, x2 = mmr.x1, mmr.x2
    yield from _general(work)
    if x1.dtype == x2.dtype == "int8":
        yield from _quant_inputs(work)
        yield "310P.1", absent(mmr.comm_quant_scale_1, mmr.comm_quant_scale_2, why="310P has no int8 communication")
        yield "310P.2", equals("the format of x2", x2.format, NZ)
        yield "310P.3", equals("is_trans_a", mmr.attrs.is_trans_a, False)
        yield "310P.3", equals("is_trans_b", mmr.attrs.is_trans_b, True)
        if work.k % 32:
            yield "310P.4", f"{_size(work, 'K')}; int8 on 310P needs a multiple of 32"
    elif work.path == "weight_quant" or (x1.dtype == "float16" and x2.format == NZ and x2.dtype.startswith("int")):
        yield from _weight_quant_inputs(work)
    elif x2.format != NZ:
        yield from _plain_inputs(work)
    yield "310P.5", not_empty(mmr.y)


def _general(work: Workload) -> Checks:
    """G1, that the records can be assembled, holds for any workload."""
    mmr = work.mmr
    yield "G2", has_rank(mmr.y, among=(2, 3))
    yield "G3", has_dtype(mmr.x1, mmr.x2, mmr.bias, mmr.y, among=_MATMUL_DTYPES)
    yield "G4", rank_count_is_allowed(work)


def _base(work: Workload) -> Checks:
    attrs = work.mmr.attrs
    yield "B1", has_rank(work.mmr.x1, among=(2, 3))
    yield "B2", _bias_is_a_row(work)
    if not (attrs.reduce_op or "").startswith("sum"):
        yield "B3", equals("reduce_op", attrs.reduce_op, "sum")
    yield "B4", equals("comm_turn", attrs.comm_turn, 0)


def _plain_inputs(work: Workload) -> Checks:
    mmr = work.mmr
    yield "P1", absent(mmr.antiquant_scale, mmr.antiquant_offset, why=_ONLY_WEIGHT_QUANT)
    yield "P1", absent(mmr.dequant_scale, why=_ONLY_QUANT)
    yield "P2", absent(mmr.comm_quant_scale_1, mmr.comm_quant_scale_2, why=_ONLY_QUANT)


def _plain(work: Workload) -> Checks:
    mmr = work.mmr
    x1, x2 = mmr.x1, mmr.x2
    is_950 = work.platform is Platform.A5
    if is_950:
        yield "B2", _bias_is_a_row(work)
    yield from _plain_inputs(work)
    if is_950:
        yield "950.1", has_dtype(mmr.y, among=HALVES)
    yield from _base(work)
    yield "P3", has_rank(x2, among=(2,))
    yield "P4", has_dtype(x1, among=HALVES, why="an int8 x1 needs an int8 x2 and dequant_scale")
    if x2.dtype in QUANTISED:
        yield "P5", f"x2 is {x2.dtype} and has no antiquant_scale; add one, or make x2 {x1.dtype} as x1 is"
    yield "P5", same_dtype(x2, like=x1)
    yield "P6", same_dtype(mmr.bias, like=x1)
    if x2.format == NZ and not is_950:
        yield "P7", f"x2 has format {NZ}; on A2 a weight that is not quantised needs ND"
    yield "P8", same_shape(mmr.x3, like=mmr.y)
    yield "P9", _in_range(work, "MKN", 0, INT32_MAX)
    yield "P10", not_empty(mmr.bias, mmr.x3, mmr.y)


def _quant_inputs(work: Workload) -> Checks:
    mmr = work.mmr
    yield "Q1", _bias_is_a_row(work)
    yield "Q2", has_rank(mmr.dequant_scale, among=(0, 1, 2, 3))
    yield "Q2", has_elements(mmr.dequant_scale, among=(1, work.n), why="one, or N")
    yield "Q3", has_rank(mmr.pertoken_scale, among=(0, 1))
    yield "Q3", has_elements(mmr.pertoken_scale, among=(work.m,), why="M, one for each row of x1")
    yield "Q4", absent(mmr.antiquant_scale, mmr.antiquant_offset, why=_ONLY_WEIGHT_QUANT)


def _quant(work: Workload) -> Checks:
    mmr = work.mmr
    comm_scales = first, second = mmr.comm_quant_scale_1, mmr.comm_quant_scale_2
    yield from _quant_inputs(work)
    if bool(first) != bool(second):
        yield "Q5", f"comm_quant_scale_{2 if first else 1} is missing; int8 communication needs both scales"
    yield "Q5", has_rank(*comm_scales, among=(0, 1, 2))
    yield "Q5", has_elements(*comm_scales, among=(work.n,), why="N")
    yield from _base(work)
    yield "Q6", has_rank(mmr.x2, among=(2, 4))
    yield "Q7", has_dtype(mmr.bias, among=("int32",), why="x1 and x2 are int8")
    yield "Q8", dequant_scale_suits_y(work)
    yield "Q9", same_dtype(*comm_scales, like=mmr.y)
    yield "Q10", _in_range(work, "M", 0, INT32_MAX)
    yield "Q10", _in_range(work, "K" if mmr.attrs.is_trans_b else "KN", 0, _UINT16_MAX)
    yield "Q11", _in_range(work, "K", 1, _UINT16_MAX)
    yield "Q11", not_empty(mmr.y, mmr.bias, mmr.x3, mmr.dequant_scale, mmr.pertoken_scale, *comm_scales)


def _weight_quant_inputs(work: Workload) -> Checks:
    mmr, scale = work.mmr, work.mmr.antiquant_scale
    if work.k == 0:
        return
    if scale is None:  # Only 310P comes here without one.
        yield "W1", f"x2 is {mmr.x2.dtype} and has no antiquant_scale; add one"
        return
    yield "W1", has_rank(scale, among=(1, 2))
    if work.granularity is Granularity.PER_TENSOR and work.group_size:
        yield (
            "W1",
            f"antiquant_group_size is {work.group_size}; with an antiquant_scale of one element it needs to be 0",
        )
    if work.granularity is Granularity.PER_GROUP and work.k < 33:
        yield "W1", f"{_size(work, 'K')}; with antiquant_group_size {work.group_size} it needs to be at least 33"
    if work.granularity is Granularity.PER_CHANNEL:
        yield "W1", has_elements(scale, among=(1, work.n), why="one, or N, when antiquant_group_size is 0")
    yield "W2", absent(mmr.dequant_scale, why=_ONLY_QUANT)
    yield "W3", _bias_is_a_row(work) or same_shape(mmr.antiquant_offset, like=scale)
    yield "W4", absent(mmr.comm_quant_scale_1, mmr.comm_quant_scale_2, why=_ONLY_QUANT)


def _weight_quant(work: Workload) -> Checks:
    mmr, group = work.mmr, work.group_size
    is_nz = mmr.x2.format == NZ
    if work.m < 1:
        yield "G5", _in_range(work, "M", 1, INT32_MAX)
    yield "G5", _in_range(work, "K", 0, _UINT16_MAX) or _in_range(work, "N", 1, _UINT16_MAX)
    yield from _weight_quant_inputs(work)
    yield from _base(work)
    if not (is_nz and work.via_torch and mmr.x2.rank == 2):  # torch shows the matrix, not its blocks.
        yield "W5", storage_hint(work, has_rank(mmr.x2, among=(4 if is_nz else 2,)), applies=mmr.x2.rank == 2)
    yield "W6", has_dtype(mmr.x1, among=HALVES)
    yield "W7", same_dtype(mmr.bias, mmr.antiquant_scale, mmr.antiquant_offset, like=mmr.x1)
    if work.k and group and (group % 32 or not 32 <= group < work.k):
        yield "W8", f"antiquant_group_size is {group}; it needs to be 0, or a multiple of 32 between 0 and K = {work.k}"
    yield "W9", _in_range(work, "M", 1, INT32_MAX)
    yield "W10", not_empty(mmr.x3, mmr.bias, mmr.antiquant_scale, mmr.antiquant_offset, mmr.y)
    if work.k and is_nz and work.granularity is not Granularity.PER_CHANNEL:
        needed = f"an antiquant_scale of N = {work.n} elements and antiquant_group_size 0"
        yield "W11", f"x2 has format {NZ} and is scaled {work.granularity.name.lower()}; NZ needs {needed}"


def _norm(work: Workload, arn: ArnRecord) -> Checks:
    residual, dequant_scale = arn.x2, work.mmr.dequant_scale
    yield "F1", same_dtype(arn.gamma, arn.x, arn.y, like=residual)
    yield "F2", has_rank(residual, arn.x, arn.y, among=(3,)) or has_rank(arn.gamma, among=(1,))
    yield "F3", has_shape(arn.gamma, among=((work.n,),), why="N, the last dim of residual")
    yield "F3", same_shape(arn.x, arn.y, like=residual)
    if not 0 < as_float32(arn.epsilon) < 1:
        yield "F4", f"epsilon is {arn.epsilon}; as a float32 it needs to be above 0 and below 1"
    if work.m != residual.shape[0] * residual.shape[1]:
        yield "F5", f"residual has shape {list(residual.shape)}; its dim 0 × dim 1 needs to be {work.m}, the rows of x1"
    if work.path == "quant" and dequant_scale:
        needed = "bfloat16" if dequant_scale.dtype == "bfloat16" else "float16"
        yield "F6", has_dtype(residual, among=(needed,), why=f"dequant_scale is {dequant_scale.dtype}")
    else:
        yield "F6", same_dtype(residual, like=work.mmr.x1)


def dequant_scale_suits_y(work: Workload) -> Message:
    scale, y = work.mmr.dequant_scale, work.mmr.y
    if y.dtype == "bfloat16":
        return same_dtype(scale, like=y)
    if work.mmr.pertoken_scale:
        return has_dtype(scale, among=("float32",), why=f"{y.label} is {y.dtype} and pertoken_scale is given")
    return has_dtype(scale, among=("int64", "uint64"), why=f"{y.label} is {y.dtype}, without pertoken_scale")


def _bias_is_a_row(work: Workload) -> Message:
    return has_shape(work.mmr.bias, among=((work.n,),), why=f"N, the last dim of {work.mmr.y.label}")


def _in_range(work: Workload, letters: str, least: int, most: int) -> Message:
    for letter in letters:
        if not least <= getattr(work, letter.lower()) <= most:
            return f"{_size(work, letter)}; the {work.path} path needs {least} to {most}"
    return None


def _size(work: Workload, letter: str) -> str:
    origin = {"M": "the rows of x1", "K": "the last dim of x1", "N": f"the last dim of {work.mmr.y.label}"}[letter]
    return f"{letter} ({origin}) is {getattr(work, letter.lower())}"
