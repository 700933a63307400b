"""Element types, under every name that torch, torch_npu, CANN, C++ and Autofuse's dumps give them."""

from __future__ import annotations

import unicodedata
from functools import lru_cache
from typing import NamedTuple

from toolkit.errors import TkError, did_you_mean


class DType(NamedTuple):
    name: str
    bits: int
    c_name: str
    cann_name: str
    dump_name: str
    number: int
    """In CANN's `DataType` enumeration."""

    @property
    def size(self) -> int:
        """Bytes; 0 for a type narrower than one."""
        return self.bits // 8

    def __str__(self) -> str:
        return self.name


DTYPES = (
    DType("bool", 8, "bool", "DT_BOOL", "i1", 12),
    DType("int4", 4, "int4x2_t", "DT_INT4", "DT_INT4", 29),
    DType("int8", 8, "int8_t", "DT_INT8", "i8", 2),
    DType("uint8", 8, "uint8_t", "DT_UINT8", "u8", 4),
    DType("int16", 16, "int16_t", "DT_INT16", "i16", 6),
    DType("uint16", 16, "uint16_t", "DT_UINT16", "u16", 7),
    DType("int32", 32, "int32_t", "DT_INT32", "i32", 3),
    DType("uint32", 32, "uint32_t", "DT_UINT32", "u32", 8),
    DType("int64", 64, "int64_t", "DT_INT64", "i64", 9),
    DType("uint64", 64, "uint64_t", "DT_UINT64", "u64", 10),
    DType("float16", 16, "half", "DT_FLOAT16", "f16", 1),
    DType("bfloat16", 16, "bfloat16_t", "DT_BF16", "bf16", 27),
    DType("float32", 32, "float", "DT_FLOAT", "f32", 0),
    DType("float64", 64, "double", "DT_DOUBLE", "f64", 11),
    DType("hifloat8", 8, "hifloat8_t", "DT_HIFLOAT8", "DT_HIFLOAT8", 34),
    DType("float8_e5m2", 8, "fp8_e5m2_t", "DT_FLOAT8_E5M2", "DT_FLOAT8_E5M2", 35),
    DType("float8_e4m3fn", 8, "fp8_e4m3fn_t", "DT_FLOAT8_E4M3FN", "DT_FLOAT8_E4M3FN", 36),
    DType("float8_e8m0", 8, "fp8_e8m0_t", "DT_FLOAT8_E8M0", "DT_FLOAT8_E8M0", 37),
    DType("float4_e2m1", 4, "fp4x2_e2m1_t", "DT_FLOAT4_E2M1", "DT_FLOAT4_E2M1", 40),
    DType("float4_e1m2", 4, "fp4x2_e1m2_t", "DT_FLOAT4_E1M2", "DT_FLOAT4_E1M2", 41),
)

_BY_NAME = {
    name.lower().removeprefix("dt_"): dtype
    for dtype in DTYPES
    for name in (dtype.name, dtype.c_name, dtype.cann_name, dtype.dump_name)
}
_NICKNAMES = {
    "fp16": "float16",
    "fp32": "float32",
    "fp64": "float64",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "float8_e8m0fnu": "float8_e8m0",
    "float4_e2m1fn_x2": "float4_e2m1",
    "float4_e1m2fn_x2": "float4_e1m2",
}


@lru_cache(maxsize=256)
def find_dtype(name: str) -> DType | None:
    """The type spelt `name` in any case: `float16`, `torch.half`, `fp16`, `ge::DT_FLOAT16`, `ACL_FLOAT16`."""
    word = unicodedata.normalize("NFKC", name).strip().lower()  # A Chinese keyboard may type full-width letters.
    for prefix in ("torch.", "torch_npu.", "ge::", "dt_", "acl_"):
        word = word.removeprefix(prefix)
    return _BY_NAME.get(_NICKNAMES.get(word, word))


def get_dtype(name: str) -> DType:
    dtype = find_dtype(name)
    if dtype is None:
        raise TkError(f"unknown dtype {name!r:.80}; {did_you_mean(name, (dtype.name for dtype in DTYPES))}")
    return dtype
