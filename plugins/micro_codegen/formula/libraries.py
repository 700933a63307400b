"""Find a library's function by its name, and call it as its signature allows."""

from __future__ import annotations

import difflib
import inspect
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from types import UnionType
from typing import Union, get_args, get_origin, get_type_hints

from micro_codegen.formula.elementwise import Function
from micro_codegen.formula.numpy_names import NUMPY, UFUNCS
from micro_codegen.formula.pytorch import FUNCTIONAL, METHODS, TORCH
from micro_codegen.formula.tensors import Tensor
from toolkit import TkError, located
from toolkit.ir import DType, Expr

MODULES = {"torch": "torch", "F": "F", "torch.nn.functional": "F", "np": "np", "numpy": "np", "math": "math"}
METHOD = "x"
LIBRARIES: dict[str, Mapping[str, Function]] = {"torch": TORCH, "F": FUNCTIONAL, "np": NUMPY, METHOD: METHODS}

_NUMPY_AS_MATH = ("cos", "exp", "expm1", "log", "log10", "log1p", "log2", "sin", "sqrt", "tan", "tanh")
_MATH = (*_NUMPY_AS_MATH, "ceil", "erf", "fabs", "floor", "pow", "trunc")
_ALIASES = {"axis": "dim", "keepdims": "keepdim"}
_KINDS = {Tensor: "a tensor", int: "a whole number", float: "a number", bool: "True or False", str: "a word"}
_KINDS |= {DType: "a dtype", Expr: "a size", tuple: "a tuple", type(None): "None"}


def call(library: str, name: str, arguments: Sequence[object], keywords: Mapping[str, object]) -> object:
    """`library` is METHOD, or what MODULES gives. The receiver of a method is its first argument."""
    has_tensor = any(isinstance(one, Tensor | tuple) for one in (*arguments, *keywords.values()))
    with located(f"{'' if library == METHOD else library}.{name}()"):
        if library == "math" or (library == "np" and name in _NUMPY_AS_MATH and len(arguments) == 1 and not has_tensor):
            return _of_numbers(name, arguments, keywords)
        if name not in LIBRARIES[library]:
            raise TkError(_why_not(name))
        if not has_tensor:
            raise TkError("it has no tensor to work on; for plain numbers, use math or an operator")
        if library == "np" and name in UFUNCS and keywords:
            raise TkError(f"it takes no {next(iter(keywords)):.40}= here; remove that")
        return bound_call(LIBRARIES[library][name], arguments, keywords, pytorch=library != "np")


def bound_call(
    function: Function, arguments: Sequence[object], keywords: Mapping[str, object], pytorch: bool = True
) -> object:
    signature, hints = _signature(function)
    if pytorch:
        if keywords.get("inplace", False) is not False:
            raise TkError("it would change its input; remove inplace, and use the result")
        names = {key: key if _ALIASES.get(key, key) in keywords else _ALIASES[key] for key in keywords}
        keywords = {names[key]: value for key, value in keywords.items() if key != "inplace"}
    try:
        bound = signature.bind(*arguments, **keywords)
    except TypeError as error:
        plain = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
        raise TkError(f"{error!s:.100}; here it takes {inspect.Signature(plain)}") from None
    for key, value in bound.arguments.items():
        if not _fits(value, hints[key]):
            kinds = dict.fromkeys(_KINDS[get_origin(kind) or kind] for kind in _choices(hints[key]))
            raise TkError(f"{key} must be {' or '.join(kinds)}, not {described(value)}")
    return function(*bound.args, **bound.kwargs)


def described(value: object) -> str:
    if isinstance(value, tuple) and not isinstance(value, DType):
        return f"a tuple of {len(value)}"
    return "a tensor" if isinstance(value, Tensor) else f"{value!s:.40}"


def unknown(name: str, known: Iterable[str]) -> str:
    """Functions with like names do unlike things, as elu and relu, so only a very near one is a hint."""
    near = difflib.get_close_matches(name, known, 1, cutoff=0.9)
    hint = f"did you mean {near[0]!r}?" if near else "write it with others"
    return f"{hint} (`tk codegen vector --list-ops` lists all that there are)"


def _why_not(name: str) -> str:
    if name.endswith("_") and name[:-1] in METHODS:
        return f"it changes a tensor in place; write x = x.{name[:-1]}(...)"
    key = name.lower().replace("_", "")
    for library, functions in LIBRARIES.items():
        if twins := [other for other in functions if other.replace("_", "") == key]:
            return f"tk has no such function here, but it has {library}.{twins[0]}()"
    return f"tk does not have it; {unknown(name, {other for functions in LIBRARIES.values() for other in functions})}"


def _of_numbers(name: str, arguments: Sequence[object], keywords: Mapping[str, object]) -> object:
    if name not in _MATH:
        raise TkError(f"tk does not have it; expected one of {', '.join(sorted(_MATH))}")
    if keywords or not all(isinstance(one, int | float) for one in arguments):
        raise TkError("it takes plain numbers only; for a tensor or a run-time scalar, use torch")
    try:
        return getattr(math, name)(*arguments)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise TkError(f"it has no value: {error}") from None


@cache
def _signature(function: Function) -> tuple[inspect.Signature, dict[str, type]]:
    return inspect.signature(function), get_type_hints(function)


def _choices(hint: type) -> tuple[type, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _fits(value: object, hint: type) -> bool:
    for kind in _choices(hint):
        if get_origin(kind) is tuple:
            if type(value) is tuple and all(_fits(one, get_args(kind)[0]) for one in value):
                return True
        elif isinstance(value, kind):
            return True
    return False
