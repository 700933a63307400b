"""Element types, under every name that torch, CANN, C++ and Autofuse's dumps give them."""

from __future__ import annotations

from typing import NamedTuple

from toolkit.errors import TkError, did_you_mean


class DType(NamedTuple):
    name: str
    bits: int
    c_name: str
    cann_name: str
    dump_name: str
    number: int | None
    """In CANN's `DataType` enumeration, where we know it."""

    @property
    def size(self) -> int:
        """Bytes; 0 for a type narrower than one."""
        return self.bits // 8

    def __str__(self) -> str:
        return self.name


DTYPES = (
    DType("bool", 8, "bool", "DT_BOOL", "i1", 12),
    DType("int4", 4, "int4x2_t", "DT_INT4", "DT_INT4", None),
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
)

_BY_NAME = {
    name.lower().removeprefix("dt_"): dtype
    for dtype in DTYPES
    for name in (dtype.name, dtype.c_name, dtype.cann_name, dtype.dump_name)
}
_NICKNAMES = {"fp16": "f16", "fp32": "f32", "fp64": "f64", "short": "i16", "int": "i32", "long": "i64"}


def find_dtype(name: str) -> DType | None:
    """The type spelt `name` in any case: `float16`, `torch.half`, `fp16`, `ge::DT_FLOAT16`, `ACL_FLOAT16`."""
    word = name.strip().lower()
    for prefix in ("torch.", "ge::", "dt_", "acl_"):
        word = word.removeprefix(prefix)
    return _BY_NAME.get(_NICKNAMES.get(word, word))


def get_dtype(name: str) -> DType:
    dtype = find_dtype(name)
    if dtype is None:
        raise TkError(f"unknown dtype {name!r:.80}; {did_you_mean(name, (dtype.name for dtype in DTYPES))}")
    return dtype
