"""Find an op by any name that users know: its type, its folder, an aclnn entry point or a torch function."""

from __future__ import annotations

import re

from mc2_tiling.inputs import values
from mc2_tiling.ops.moe import MOE_OPS, MoeOp
from mc2_tiling.ops.prototypes import PROTOTYPES, Prototype
from toolkit import TkError, did_you_mean

_BY_TYPE = {op.name.lower(): op for op in PROTOTYPES}
_BY_FUNCTION = {op.torch_name: op for op in PROTOTYPES if not op.is_v2}
_MOE_NAMES = [op.name for op in MOE_OPS]
_MOE_BY_NAME = {name.replace("_", "").lower(): op for op in MOE_OPS for name in (op.name, *op.aliases)}

# An all-reduce has an entry point for each path and version, such as aclnnQuantMatmulAllReduceV3.
_ALL_REDUCE_ENTRY_POINT = re.compile(r"(inplace)?(?:weightquant|quant)?(matmulallreduce(?:addrmsnorm)?)(?:v\d)?")
_OTHER_MC2_OP = re.compile("moe|all?toall|barrier|elastic|batchmatmul|grouped|gmm|quant.*(gather|scatter)|gatherquant")


def find_moe_op(name: str) -> MoeOp | None:
    return _MOE_BY_NAME.get(values.key_of(name).rpartition(".")[2].replace("_", "").removesuffix("getworkspacesize"))


def find_op(value: object, what: str) -> tuple[Prototype, bool]:
    """The op, and whether the name is that of a torch function."""
    name = values.text(value, what)
    word = values.key_of(name).rpartition(".")[2]  # Without `torch_npu.` or `torch.ops.npu.`.
    if word in _BY_FUNCTION:
        return _BY_FUNCTION[word], True
    word = word.replace("_", "").removeprefix("aclnn").removesuffix("getworkspacesize")
    if entry_point := _ALL_REDUCE_ENTRY_POINT.fullmatch(word):
        word = "".join(entry_point.groups(""))
    if word in _BY_TYPE:
        return _BY_TYPE[word], False
    if find_moe_op(name):
        raise TkError(f"{what} is {name!r}, which is no matmul; check it with `tk mc2 moe`")
    known = list(_BY_FUNCTION) if word.startswith("npu") else [op.name for op in PROTOTYPES]
    if _OTHER_MC2_OP.search(word):
        raise TkError(f"{what} is {name!r}, which is not covered; tk covers {', '.join([*known, *_MOE_NAMES])}")
    raise TkError(f"{what} is {name!r}; {did_you_mean(name, known)}")
