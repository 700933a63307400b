"""Facts about the register API."""

from __future__ import annotations

from toolkit import TkError
from toolkit.ir import DTYPES, DType, get_dtype

MICRO = "AscendC::MicroAPI::"
REG = "AscendC::Reg::"
"""The same namespace as MICRO. Each call is spelt as Autofuse spells it."""

VECTOR_BYTES = 256
BLOCK_BYTES = 32
DATA_REGISTERS = 32
MASK_REGISTERS = 8
MAX_NESTED_LOOPS = 4
MAX_ITERATIONS = 0xFFFF

PRECISE_DIVISION = "high_precision_div_mode"
ROUND_MODES = ("rint", "round", "floor", "ceil", "trunc", "odd")

SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
INTEGERS = (*SIGNED, *UNSIGNED)
FLOATS = ("float16", "bfloat16", "float32")
NUMBERS = (*INTEGERS, *FLOATS)
FP8 = ("float8_e4m3fn", "float8_e5m2")
"""A register can hold these, but only to load, store and cast them."""
ALL_FLOATS = (*FP8, *FLOATS)
REGISTER_DTYPES = ("bool", *NUMBERS, *FP8)

FLOAT_DIGITS = {"float16": 11, "bfloat16": 8, "float32": 24}
_LARGEST_FP8 = {"float8_e4m3fn": 448.0, "float8_e5m2": 57344.0}

BOOL, UINT8, FLOAT32 = map(get_dtype, ("bool", "uint8", "float32"))


def register_dtype(dtype: DType | str) -> DType:
    """The dtype of this name, if a register can hold it."""
    dtype = get_dtype(dtype) if isinstance(dtype, str) else dtype
    if dtype.name not in REGISTER_DTYPES:
        raise TkError(
            f"a vector register cannot hold {dtype} ({dtype.c_name}); "
            f"convert it beforehand to one of {', '.join(d.name for d in DTYPES if d.name in REGISTER_DTYPES)}"
        )
    return dtype


def integer_range(dtype: DType) -> tuple[int, int]:
    """The least and the greatest value of an integer dtype or of bool."""
    if dtype.name in SIGNED:
        return -(1 << dtype.bits - 1), (1 << dtype.bits - 1) - 1
    return 0, 1 if dtype == BOOL else (1 << dtype.bits) - 1


def finite_range(dtype: DType) -> tuple[float, float]:
    """The least and the greatest finite value of any dtype."""
    if dtype.name in FP8:
        return -_LARGEST_FP8[dtype.name], _LARGEST_FP8[dtype.name]
    if dtype.name not in FLOATS:
        return integer_range(dtype)
    largest = (1 - 2.0 ** -FLOAT_DIGITS[dtype.name]) * 2.0 ** (16 if dtype.name == "float16" else 128)
    return -largest, largest
