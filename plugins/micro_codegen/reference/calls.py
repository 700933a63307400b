"""What a call means after `torch.`, `F.` or `np.`, as a method, and with a bare name."""

from __future__ import annotations

from typing import Any

from micro_codegen.reference import elementwise, shapes
from micro_codegen.reference.values import Interval, Operand, cast, converted, is_float, promoted
from toolkit.ir import get_dtype

_SAME = {
    "sub": "subtract", "mul": "multiply", "neg": "negative", "abs": "absolute", "pow": "power",
    "div": "divide truedivide truediv", "floordivide": "floordiv", "remainder": "mod", "round": "rint",
    "clamp": "clip clipbyvalue", "where": "select", "log": "ln", "expm1": "expm",
    "eq": "equal", "ne": "notequal", "lt": "less", "le": "lessequal", "gt": "greater", "ge": "greaterequal",
    "bitwisenot": "invert", "bitwisexor": "xor", "bitwiseleftshift": "leftshift lshift",
    "bitwiserightshift": "rightshift rshift", "cat": "concat concatenate", "unsqueeze": "expanddims",
}  # fmt: skip
_NAMES = {other: name for name, others in _SAME.items() for other in others.split()}
_KEYWORDS = {"axis": "dim", "keepdims": "keepdim", "ddof": "correction", "a": "input", "a_min": "min", "a_max": "max"}
_FUNCTIONS = {**elementwise.FUNCTIONS, **shapes.FUNCTIONS}
_COPIES = ("clone", "contiguous", "detach", "broadcast", "pad", "removepad", "nop", "ub2ub")
_CASTING = {"float": "float32", "int": "int32", "char": "int8", "byte": "uint8"}
_TO_INT = {"floortoint": "floor", "ceil2int": "ceil", "trunctoint": "trunc", "roundtoint": "rint"}
_REDUCTIONS = ("sum", "mean", "amax", "amin", "var", "std")
_NO_OPS = ("subtract", "multiply", "negative", "floordivide", "bitwiseleftshift", "bitwiserightshift")
"""No op of a graph has these names, so even bare they promote as in PyTorch."""
_ARITHMETIC = (
    "add", "sub", "mul", "neg", "abs", "sign", "square", "relu", "floor", "ceil", "round", "trunc", "maximum",
    "minimum", "clamp", "fma", "axpy", "floordivide", "remainder", "bitwiseleftshift", "bitwiserightshift",
)  # fmt: skip


def key_of(name: str) -> str:
    key = name.lower().replace("_", "")
    return _NAMES.get(key, key)


def of_pytorch(name: str, *arguments: Any, **keywords: Any) -> object:
    key = key_of(name)
    keywords = {_KEYWORDS.get(word, word): value for word, value in keywords.items() if word != "inplace"}
    if key in _FUNCTIONS:
        return _FUNCTIONS[key](*arguments, **keywords)
    if key in _COPIES:
        return arguments[0]
    if key in ("to", "type", "astype", "typeas", "cast"):
        x, target = (*arguments, *(keywords.pop(word) for word in ("dtype", "other") if word in keywords))
        return cast(x, target.dtype if isinstance(target, Interval) else target, **keywords)
    return cast(arguments[0], _CASTING.get(key) or get_dtype(name).name)


def of_a_tensor(name: str, *arguments: Any, **keywords: Any) -> object:
    if name == "where":
        x, condition, other = (*arguments, *(keywords[word] for word in ("condition", "other") if word in keywords))
        return elementwise.where(condition, x, other)
    return of_pytorch(name, *arguments, **keywords)


def of_numpy(name: str, *arguments: Any, **keywords: Any) -> object:
    if name in ("var", "std"):
        keywords.setdefault("ddof", 0)
    return of_pytorch(f"a{name}" if name in ("max", "min") else name, *arguments, **keywords)


def bare(name: str, *arguments: Any, **keywords: Any) -> object:
    if name.lower().replace("_", "") in _NO_OPS:
        return of_pytorch(name, *arguments, **keywords)
    key = key_of(name)
    keywords = {_KEYWORDS.get(word, word): value for word, value in keywords.items() if word != "precise"}
    if key in ("max", "min"):
        key = f"{key}imum" if len(arguments) == 2 and not keywords else f"a{key}"
    if key in (*_REDUCTIONS, "softmax", "logsoftmax"):
        return _bare_reduction(key, *arguments, **keywords)
    if key in _TO_INT:
        return cast(elementwise.floats(arguments[0])[0], "int32", _TO_INT[key], **keywords)
    if key == "clamp" and (len(arguments) != 3 or None in arguments):
        return _bare_clamp(*arguments, **keywords)
    if key == "gelu":
        keywords.setdefault("approximate", "tanh")
    if key == "maskedfill":
        key, arguments = "where", (arguments[1], arguments[2], arguments[0])
    if key == "where":
        arguments = (arguments[0], *_of_one_dtype(key, arguments[1:]))
    elif key in _ARITHMETIC:
        count = 2 if key == "axpy" else len(arguments)
        arguments = (*_of_one_dtype(key, arguments[:count]), *arguments[count:])
    elif key.startswith("bitwise"):
        arguments = _of_one_dtype(key, arguments)
    return of_pytorch(key, *arguments, **keywords)


def _of_one_dtype(key: str, operands: tuple[Operand, ...]) -> tuple[Interval, ...]:
    """A whole number is int32 here, and so is bool in arithmetic."""
    dtype = promoted(operands, whole="int32")
    if key in _ARITHMETIC and dtype == "bool":
        dtype = "int32"
    if key == "neg" and dtype.startswith("uint"):
        dtype = "float32"
    return tuple(converted(one, dtype) for one in operands)


def _bare_clamp(x: object, min: Operand | None = None, max: Operand | None = None) -> object:
    x = x if min is None else bare("maximum", x, min)
    return x if max is None else bare("minimum", x, max)


def _bare_reduction(key: str, x: Interval, dim: shapes.Axes = -1, keepdim: bool = True, **keywords: Any) -> object:
    if key.endswith("softmax"):
        return of_pytorch(key, x, dim)
    if key in ("sum", "amax", "amin") and not is_float(x.dtype):
        is_small = x.dtype == "bool" or (key == "sum" and x.low.itemsize < 4)
        x = cast(x, "int32") if is_small else x
        keywords |= {"dtype": x.dtype} if key == "sum" else {}
    return of_pytorch(key, x, dim, keepdim=keepdim, **keywords)
