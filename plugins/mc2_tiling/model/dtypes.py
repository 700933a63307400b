"""Dtypes by their plain names: the shared table's, and the narrow floats that only these ops take."""

from __future__ import annotations

import unicodedata
from functools import lru_cache

from toolkit import TkError, did_you_mean
from toolkit.ir import DTYPES, find_dtype

HALVES = ("float16", "bfloat16")
QUANTISED = ("int8", "int4")
NARROW_FLOATS = ("hifloat8", "float8_e4m3fn", "float8_e5m2", "float8_e8m0", "float4_e2m1", "float4_e1m2")

_TORCH_NAMES = {"float8_e8m0fnu": "float8_e8m0", "float4_e2m1fn_x2": "float4_e2m1", "float4_e1m2fn_x2": "float4_e1m2"}
_BYTES = {dtype.name: max(dtype.size, 1) for dtype in DTYPES} | dict.fromkeys(NARROW_FLOATS, 1)


@lru_cache(maxsize=256)
def plain_name(spelling: str) -> str:
    """`bfloat16` for `torch.bfloat16`, `bf16`, `ge::DT_BF16` or `ACL_BF16`."""
    word = unicodedata.normalize("NFKC", spelling).strip().lower()
    if known := find_dtype(word):
        return known.name
    for prefix in ("torch.", "torch_npu.", "ge::", "dt_", "acl_"):
        word = word.removeprefix(prefix)
    word = _TORCH_NAMES.get(word, word)
    if word not in _BYTES:
        raise TkError(f"unknown dtype {spelling!r:.80}; {did_you_mean(word, _BYTES)}")
    return word


def element_bytes(dtype: str) -> int:
    """Rounded up to a whole byte."""
    return _BYTES[dtype]
