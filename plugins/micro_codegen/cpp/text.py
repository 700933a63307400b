"""A graph's names and numbers as C++ text. Whatever they hold, they stay names, comments and numbers."""

from __future__ import annotations

import math
import re
import struct
import unicodedata
from contextlib import suppress

from micro_codegen.cpp.api import FLOATS, FP8, integer_range
from toolkit import TkError
from toolkit.ir import DType

_MAX_NAME_LENGTH = 200
_BFLOAT16_OVERFLOW = float.fromhex("0x1.ffp127")


def identifier(name: str) -> str:
    """The tail of an identifier. Letters outside ASCII become their code points, so that names stay distinct."""
    spelt = re.sub(r"[^\0-\x7f]", lambda letter: f"u{ord(letter[0]):04x}", unicodedata.normalize("NFC", name))
    if len(spelt) > _MAX_NAME_LENGTH:
        raise TkError(f"the name {name!r:.60} has more than {_MAX_NAME_LENGTH} characters in C++; shorten it")
    return re.sub(r"\W", "_", spelt)


def comment(text: str) -> str:
    return "// " + re.sub(r"[^\w .,:;()\[\]*/+=-]", "_", text)


def to_number(value: object, dtype: DType) -> int | float:
    """A JSON number, or a string that holds one, checked against `dtype`. A float is rounded to float32."""
    number = _parsed(value)
    if dtype.name in FP8:
        raise TkError(f"there is no constant of {dtype}; cast one of float32")
    if dtype.name in FLOATS:
        with suppress(OverflowError):
            single = _single(float(number))
            if dtype.name == "float16":
                struct.pack("<e", single)
            if dtype.name != "bfloat16" or not _BFLOAT16_OVERFLOW <= abs(single) < math.inf:
                return single
        raise TkError(f'{value!r:.40} is too large for {dtype}; write "inf" or "-inf" if that is meant')
    least, most = integer_range(dtype)
    if not least <= number <= most or number != int(number):
        raise TkError(f"{value!r:.40} is no {dtype}; give a whole number from {least} to {most}")
    return int(number)


def literal(value: object, dtype: DType) -> str:
    """A constant of `dtype`, in the fewest digits that read back as the same number."""
    number = to_number(value, dtype)
    if isinstance(number, int):
        digits = f"({number + 1} - 1)" if number == -(2**63) else f"{number}{'U' if number >= 2**63 else ''}"
    elif math.isnan(number):
        digits = '__builtin_nanf("")'
    elif math.isinf(number):
        digits = f"{'-' if number < 0 else ''}__builtin_inff()"
    else:
        digits = f"{_shortest(number)!r}f"
    return f"({dtype.c_name}){digits}"


def _parsed(value: object) -> int | float:
    if isinstance(value, (int, float)):
        return value
    if isinstance(value, str):
        for parse in (int, float, lambda word: ("false", "true").index(word.strip().lower())):
            with suppress(ValueError):
                return parse(value)
    raise TkError(f'{value!r:.40} is not a number; write one such as 0.5, "1e-7" or "-inf"')


def _single(number: float) -> float:
    return float(struct.unpack("<f", struct.pack("<f", number))[0])


def _shortest(single: float) -> float:
    for digits in range(1, 10):
        with suppress(OverflowError):
            if _single(short := float(f"{single:.{digits}g}")) == single:
                return short
    return single
