"""Single values as people write them: typed in JSON and TOML, text in CSV and flags."""

from __future__ import annotations

import math
import re
import reprlib
import unicodedata
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import TypeVar

from mc2_tiling.ops.call import ND, NZ, Shape
from toolkit import TkError, did_you_mean, located
from toolkit.ir import get_dtype

T = TypeVar("T")

MOST_DIMS = 8

_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,_' ]\d{3}){1,6}", re.ASCII)
_DECIMAL = re.compile(r"[+-]?\d{1,30}(\.\d{0,30})?(e[+-]?\d\d?)?", re.ASCII)
_DOT_OR_THOUSANDS = re.compile(r"[+-]?\d{1,3}\.\d{3}", re.ASCII)
_TRUTHS = dict.fromkeys(("true", "yes", "y", "1", "是"), True) | dict.fromkeys(("false", "no", "n", "0", "否"), False)
_FORMATS = {"nd": ND, "nz": NZ, "fractal_nz": NZ} | {
    name.lower(): name for name in ("NCL", "NCHW", "NHWC", "NCDHW", "NC1HWC0", "FRACTAL_Z")
}


def shown(value: object) -> str:
    """A user's value, short enough for a message."""
    try:
        return "null" if value is None else reprlib.repr(value)
    except ValueError:  # Python refuses to print an integer of thousands of digits.
        return "too long to show"


def fold(text: str) -> str:
    """Lower case, with full-width and no-break characters made plain."""
    return unicodedata.normalize("NFKC", text).strip().lower()


def key_of(text: str) -> str:
    """`weight_dtype` for `Weight dtype` or `--weight-dtype`."""
    return "_".join(fold(text).replace("-", " ").split())


def integer(value: object, what: str) -> int:
    if type(value) is int and 0 <= value < 1 << 63:
        return value
    number = value
    if isinstance(value, str):
        text = fold(value)
        text = re.sub(r"[,_' ]", "", text) if _GROUPED.fullmatch(text) else text
        if _DECIMAL.fullmatch(text) and not _DOT_OR_THOUSANDS.fullmatch(text) and Decimal(text) == int(Decimal(text)):
            number = int(Decimal(text))
    elif isinstance(value, float) and value.is_integer():
        number = int(value)
    if type(number) is not int:
        raise TkError(f"{what} is {shown(value)}; write a whole number in plain digits, such as 4096")
    if not -(1 << 63) <= number < 1 << 63:
        raise TkError(f"{what} is {shown(value)}; write a number that fits in 64 bits")
    return number


def size(value: object, what: str) -> int:
    number = integer(value, what)
    if number < 0:
        raise TkError(f"{what} is {number}; write 0 or more (tiling needs real sizes, not dynamic ones)")
    return number


def count(value: object, what: str) -> int:
    if not 0 < (number := integer(value, what)) < 1 << 31:
        raise TkError(f"{what} is {number}; write a number above 0 and below 2^31")
    return number


def real(value: object, what: str) -> float:
    try:
        if isinstance(value, (str, int, float)) and not isinstance(value, bool) and math.isfinite(float(value)):
            return float(value)
    except (ValueError, OverflowError):
        pass
    raise TkError(f"{what} is {shown(value)}; write a number, such as 1e-6")


def truth(value: object, what: str) -> bool:
    if isinstance(value, int) and value in (0, 1):
        return bool(value)
    if isinstance(value, str) and fold(value) in _TRUTHS:
        return _TRUTHS[fold(value)]
    raise TkError(f"{what} is {shown(value)}; write true or false")


def text(value: object, what: str) -> str:
    if not isinstance(value, str) or len(value) > 200:
        raise TkError(f"{what} is {shown(value)}; write text of at most 200 characters")
    return value


def chip(value: object, what: str) -> str:
    """A name such as 950 may come as a number."""
    return str(integer(value, what)) if type(value) is int else text(value, what).strip()


def shape(value: object, what: str) -> Shape:
    if not isinstance(value, (list, tuple)) or len(value) > MOST_DIMS:
        raise TkError(f"{what} is {shown(value)}; write a list of at most {MOST_DIMS} sizes, such as [4096, 8192]")
    what = f"a dim of {what}"
    return tuple([size(dim, what) for dim in value])


def dtype(value: object, what: str) -> str:
    return _dtype_name(text(value, what), what)


@lru_cache(maxsize=256)
def _dtype_name(spelling: str, what: str) -> str:
    with located(what):
        return get_dtype(spelling).name


def tensor_format(value: object, what: str) -> str:
    word = fold(text(value, what)).removeprefix("ge::").removeprefix("acl_").removeprefix("format_")
    if word not in _FORMATS:
        raise TkError(f"{what} is {shown(value)}; {did_you_mean(word, _FORMATS.values())}")
    return _FORMATS[word]


def table(value: object, what: str, keys: Mapping[str, str]) -> dict[str, object]:
    """A table under its proper keys. `keys` maps each accepted spelling to the proper one."""
    if not isinstance(value, Mapping):
        raise TkError(f"{what} is {shown(value)}; write a table of keys and values")
    found: dict[str, object] = {}
    for written, item in value.items():
        key = keys.get(written) or keys.get(key_of(str(written)))
        if key is None:
            hint = did_you_mean(str(written), keys)
            raise TkError(f"{what} has the unknown key {shown(written)}; {hint}")
        if key in found:
            raise TkError(f"{what} sets {key} twice, the second time as {shown(written)}; keep one")
        found[key] = item
    return found


def spellings(*keys: str, **aliases: str) -> dict[str, str]:
    """The `keys` argument of `table`."""
    return {key: key for key in keys} | aliases


def optional(fields: Mapping[str, object], key: str, read: Callable[[object, str], T], default: T) -> T:
    value = fields.get(key)
    return default if value is None else read(value, key)
