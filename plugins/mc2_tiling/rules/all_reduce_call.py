"""The rules that the aclnn entry points of an all-reduce, and shape inference, enforce before tiling runs."""

from __future__ import annotations

from collections.abc import Iterator

from mc2_tiling.ops.arithmetic import ceil_div
from mc2_tiling.ops.call import ND, NZ, TensorArg
from mc2_tiling.ops.dtypes import HALVES
from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.workload import Workload
from mc2_tiling.rules.all_reduce_tiling import dequant_scale_suits_y
from mc2_tiling.rules.checks import (
    Checks,
    Message,
    absent,
    equals,
    has_dtype,
    has_shape,
    same_dtype,
    same_shape,
)
from mc2_tiling.rules.shared import exists_on, storage_hint, weight_is_k_by_n


def call_checks(work: Workload) -> Checks:
    mmr = work.mmr
    yield "C1", exists_on(work.op, work.platform) or next(filter(None, _dtype_row(work)), None) or _formats(work)
    yield "C2", equals("is_trans_a", mmr.attrs.is_trans_a, False)
    if mmr.x2.format != NZ:
        yield from _weight_shape(work)
    if not work.arn:
        yield "C4", has_shape(mmr.y, among=((*mmr.x1.shape[:-1], work.n),), why="the shape of x1, with N last")
    yield "C5", same_shape(mmr.x3, like=mmr.y)
    yield "C6", equals("reduce_op", mmr.attrs.reduce_op, "sum")
    yield "C7", _scale_shapes(work)
    if work.arn and work.k == 0:
        yield "C8", f"x1 has shape {list(mmr.x1.shape)}; an op with a norm needs K, its last dim, to be at least 1"


def _dtype_row(work: Workload) -> Iterator[Message]:
    mmr, y = work.mmr, work.mmr.y
    if work.path == "quant":
        yield has_dtype(mmr.bias, among=("int32",), why="x1 and x2 are int8")
        yield dequant_scale_suits_y(work)
    else:
        yield has_dtype(mmr.x1, among=HALVES, why="an int8 x1 needs an int8 x2 and dequant_scale")
        yield same_dtype(y, mmr.bias, mmr.x2 if work.path == "plain" else None, like=mmr.x1)
        yield absent(mmr.dequant_scale, why="it goes only with int8 x1 and x2")
    yield has_dtype(y, among=HALVES)
    scales = (mmr.antiquant_scale, mmr.antiquant_offset, mmr.comm_quant_scale_1, mmr.comm_quant_scale_2)
    yield same_dtype(mmr.x3, *scales, like=y)
    yield has_dtype(mmr.pertoken_scale, among=("float32",))
    if work.arn:
        yield same_dtype(work.arn.gamma, work.arn.x, work.arn.y, like=y)
    if work.platform is Platform.ASCEND_310P:
        yield has_dtype(y, among=("float16",), why="310P has no bfloat16")
        if work.path == "plain":
            yield absent(mmr.x3, why="the plain entry point of 310P does not take it")


def _formats(work: Workload) -> Message:
    x2 = work.mmr.x2
    takes_nz = work.platform is Platform.ASCEND_310P or (x2.dtype == "int8" and not work.arn)
    for tensor in (*work.mmr, *(work.arn or ())):
        if isinstance(tensor, TensorArg) and tensor.format != ND:
            if tensor is x2 and tensor.format == NZ and takes_nz:
                continue
            return f"{tensor.label} has format {tensor.format}; it needs ND (MatmulAllReduce's int8 x2 may also be NZ)"
    return None


def _weight_shape(work: Workload) -> Checks:
    x2, transposed = work.mmr.x2, work.mmr.attrs.is_trans_b
    if not (message := weight_is_k_by_n(work, work.n)):
        return
    if x2.rank != 2:
        yield "C3", message
        return
    k, n = x2.shape[::-1] if transposed else x2.shape
    if k != work.k:
        yield "C3", f"K is {work.k} in x1, but {message}"
    if n != work.n:
        yield "C4", f"N is {work.n} in {work.mmr.y.label}, but {message}"


def _scale_shapes(work: Workload) -> Message:
    mmr, n = work.mmr, work.n
    ungrouped = (mmr.dequant_scale, None if work.group_size else mmr.antiquant_scale)
    message = has_shape(*ungrouped, among=((1,), (n,), (1, n)), why="one scale, or N")
    if message or not work.group_size:
        return message
    groups = ceil_div(work.k, work.group_size)
    needed = (n, groups) if mmr.attrs.is_trans_b else (groups, n)
    message = has_shape(mmr.antiquant_scale, among=(needed,), why=f"N scales for each {work.group_size} of K")
    return storage_hint(work, message, applies=mmr.attrs.is_trans_b)
