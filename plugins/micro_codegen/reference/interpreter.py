"""Go through the statements of a formula, with numbers for its sizes. The text is never run as Python."""

from __future__ import annotations

import ast
import math
import operator
import textwrap
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from micro_codegen.reference import calls
from micro_codegen.reference.shapes import Pair
from micro_codegen.reference.values import (
    Array,
    Interval,
    cast,
    converted,
    exactly,
    extremes,
    is_float,
    mapped,
    promoted,
)
from toolkit import TkError
from toolkit.ir import Node, find_dtype, get_dtype

_OPERATORS: dict[type[ast.AST], tuple[str, Callable[..., Any]]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("sub", operator.sub),
    ast.Mult: ("mul", operator.mul),
    ast.Div: ("div", operator.truediv),
    ast.FloorDiv: ("floor_divide", operator.floordiv),
    ast.Mod: ("remainder", operator.mod),
    ast.Pow: ("pow", operator.pow),
    ast.LShift: ("bitwise_left_shift", operator.lshift),
    ast.RShift: ("bitwise_right_shift", operator.rshift),
    ast.BitAnd: ("bitwise_and", operator.and_),
    ast.BitOr: ("bitwise_or", operator.or_),
    ast.BitXor: ("bitwise_xor", operator.xor),
    ast.Invert: ("bitwise_not", operator.invert),
    ast.USub: ("neg", operator.neg),
    ast.UAdd: ("clone", operator.pos),
}
_TESTS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"}
_CONSTANTS = {"inf": math.inf, "nan": math.nan, "pi": math.pi, "true": True, "false": False}
_MODULES = ("torch", "F", "torch.nn.functional", "np", "numpy", "math")


class PluginOp(Protocol):
    """What is needed here of a plugin's Emitter."""

    @property
    def op(self) -> str: ...
    @property
    def dtypes(self) -> tuple[str, ...]: ...
    @property
    def reference(self) -> Callable[..., Any] | None: ...
    @property
    def tolerance(self) -> float: ...


class Interpreter:
    def __init__(
        self,
        sizes: Mapping[str, int],
        shapes: Mapping[str, Sequence[int | str]],
        dtypes: Mapping[str, str],
        plugin_ops: Iterable[PluginOp],
    ) -> None:
        self._sizes = sizes
        self._shapes = {name: [_parse(str(one), "eval").body for one in shape] for name, shape in shapes.items()}
        self._dtypes = {name: get_dtype(dtype).name for name, dtype in dtypes.items()}
        self._plugin_ops = {calls.key_of(one.op): one for one in plugin_ops if one.reference}
        self._values: dict[str, Any] = {}
        self._parts: dict[str, list[tuple[ast.expr, Any]]] = {}
        self._unread: dict[str, None] = {}
        self.tolerance = 0.0

    def run(self, text: str, inputs: Mapping[str, Array]) -> dict[str, Interval]:
        statements = _parse(text, "exec").body
        self._declare(statements)
        for name, array in inputs.items():
            dtype, shape = self._dtypes.get(name, self._dtypes["T"]), self._shape(name)
            if (array.dtype.name, array.shape) != (dtype, array.shape if shape is None else shape):
                raise TkError(f"{name} is {array.dtype.name}{list(array.shape)}, unlike its declaration")
            self._values[name] = exactly(array)
            self._dtypes.pop(name, None)  # The name may be given a value of another dtype.
        for statement in statements:
            match statement:
                case ast.Assign(targets=[ast.Name(id="T" | "PAD_ROWS")]):
                    pass
                case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target, _, ast.expr() as value):
                    self._assign(target, self._value(value))
                case ast.AugAssign(target=target, op=op, value=value):
                    old, new = self._operand(target), self._value(ast.BinOp(target, op, value))
                    self._assign(target, converted(new, old.dtype) if isinstance(old, Interval) else new)
                case ast.Return(value=ast.expr() as names):
                    self._unread = {one.id: None for one in ast.walk(names) if isinstance(one, ast.Name)}
        return {name: self._output(name) for name in self._unread}

    def _declare(self, statements: Sequence[ast.stmt]) -> None:
        default = "float32"
        for statement in statements:
            match statement:
                case ast.Assign(targets=[ast.Name(id="T")], value=value) if ast.unparse(value) != "T":
                    default = self._dtype(_items(value)[0])
        self._dtypes.setdefault("T", default)
        for statement in statements:
            match statement:
                case ast.AnnAssign(ast.Name(id=name), ast.Subscript(value=dtype, slice=sizes)):
                    self._dtypes.setdefault(name, self._dtype(dtype))
                    self._shapes.setdefault(name, _items(sizes))
                case ast.AnnAssign(ast.Name(id=name), ast.List(elts=shape) | ast.Tuple(elts=shape)):
                    self._shapes.setdefault(name, shape)
                case ast.AnnAssign(ast.Name(id=name), dtype):
                    self._dtypes.setdefault(name, self._dtype(dtype))

    def _shape(self, name: str) -> tuple[int, ...] | None:
        return tuple(map(self._index, self._shapes[name])) if name in self._shapes else None

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                for one, element in zip(targets, value, strict=True):
                    self._assign(one, element)
            case ast.Name(id=name) | ast.Subscript(value=ast.Name(id=name)):
                value = cast(_plain(value), self._dtypes[name]) if name in self._dtypes else value
                if isinstance(target, ast.Subscript):
                    self._parts.setdefault(name, []).append((target.slice, _plain(value)))
                else:
                    self._values[name] = value
                if name != "_" and not isinstance(value, str | None):
                    self._unread[name] = None

    def _output(self, name: str) -> Interval:
        parts = self._parts.get(name) or [(ast.Constant(...), _plain(self._values[name]))]
        dtype = self._dtypes.get(name) or promoted((value for _, value in parts), whole="int32")
        shape = self._shape(name)
        shape = parts[0][1].shape if shape is None else shape
        low = np.zeros(shape, np.float64 if is_float(dtype) else dtype)
        whole = Interval(dtype, low, low.copy(), np.ones(shape, bool))
        for subscript, value in parts:
            part, place = cast(value, dtype), self._index(subscript)
            whole.low[place], whole.high[place], whole.undefined[place] = part.low, part.high, part.undefined
        return whole

    def _index(self, node: ast.expr | None) -> Any:
        """A size, or what stands between square brackets."""
        match node:
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return tuple(map(self._index, items))
            case ast.Slice(lower=lower, upper=upper, step=step):
                return slice(*map(self._index, (lower, upper, step)))
            case ast.Name(id=name):
                return self._sizes[name]
            case ast.UnaryOp(op=op, operand=operand):
                return _OPERATORS[type(op)][1](self._index(operand))
            case ast.BinOp(left=left, op=op, right=right):
                number = _OPERATORS[type(op)][1](self._index(left), self._index(right))
                return int(number) if number % 1 == 0 else number
        return node and ast.literal_eval(node)

    def _dtype(self, node: ast.expr, in_library: bool = False) -> str:
        name = ast.unparse(node).strip("'")
        if name in self._values or name.endswith(".dtype"):
            value = self._value(node)
            return str(value.dtype if isinstance(value, Interval) else value)
        if name == "T":
            return self._dtypes["T"]
        return "int64" if in_library and name == "int" else get_dtype(name.rpartition(".")[2]).name

    def _operand(self, node: ast.expr) -> Any:
        return _plain(self._value(node))

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name):
                self._unread.pop(name, None)
                return self._values[name] if name in self._values else _CONSTANTS[name]
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return tuple(map(self._value, items))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return calls.bare("logical_not", self._operand(operand))
            case ast.UnaryOp(op=op, operand=operand):
                return _operate(op, self._operand(operand))
            case ast.BinOp(left=left, op=op, right=right):
                return _operate(op, self._operand(left), self._operand(right))
            case ast.BoolOp(op=op, values=items):
                return reduce(partial(calls.bare, f"logical_{type(op).__name__}"), map(self._operand, items))
            case ast.Compare(left=left, ops=ops, comparators=others):
                pairs = zip(ops, pairwise(map(self._operand, [left, *others])), strict=True)
                return reduce(partial(calls.bare, "logical_and"), (calls.bare(_TESTS[type(op)], *p) for op, p in pairs))
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return calls.bare("where", *map(self._operand, (test, body, otherwise)))
            case ast.Subscript(value=owner, slice=subscript):
                value, place = self._value(owner), self._index(subscript)
                return value.moved(lambda x: x[place]) if isinstance(value, Interval) else value[place]
            case ast.Attribute():
                return self._attribute(node)
            case ast.Call():
                return self._call(node)
        return ast.literal_eval(node)

    def _attribute(self, node: ast.Attribute) -> Any:
        if self._module(node.value):
            return getattr(math, node.attr) if node.attr in ("e", "pi", "inf", "nan") else self._dtype(node)
        if node.attr in ("min", "max") and isinstance(node.value, ast.Call):
            return extremes(self._dtype(node.value.args[0]))[node.attr == "max"]
        unread = dict(self._unread)
        value = self._value(node.value)
        if node.attr == "dtype":
            self._unread = unread
            return _plain(value).dtype
        return {"values": value[0], "indices": None}[node.attr]

    def _module(self, node: ast.expr) -> str | None:
        name = ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute) else ""
        return name if name in _MODULES and name not in self._values else None

    def _call(self, node: ast.Call) -> Any:
        owner = node.func.value if isinstance(node.func, ast.Attribute) else None
        name = node.func.attr if isinstance(node.func, ast.Attribute) else ast.unparse(node.func)
        module = owner and self._module(owner)

        def argument(key: int | str | None, value: ast.expr) -> Any:
            if key == "dtype" or (key == 1 and name.lower() in ("cast", "to", "astype", "type")):
                return self._dtype(value, in_library=bool(owner))
            return (
                self._index(value) if name == "split" and key in (1, "split_size_or_sections") else self._operand(value)
            )

        arguments = [argument(*pair) for pair in enumerate([owner, *node.args] if owner and not module else node.args)]
        keywords = {str(one.arg): argument(one.arg, one.value) for one in node.keywords}
        if module in ("math", "np", "numpy") and arguments and all(isinstance(one, int | float) for one in arguments):
            return getattr(math, name)(*arguments)
        if owner:
            library = calls.of_numpy if module in ("np", "numpy") else calls.of_pytorch if module else calls.of_a_tensor
            return library(name, *arguments, **keywords)
        if name == "T" or find_dtype(name):
            name, arguments = "cast", [*arguments, self._dtype(node.func)]
        if arguments and isinstance(arguments[0], str):
            return float(arguments[0])
        if plugin_op := self._plugin_ops.get(calls.key_of(name)):
            return self._of_a_plugin(plugin_op, arguments, keywords)
        return calls.bare(name, *arguments, **keywords)

    def _of_a_plugin(self, plugin_op: PluginOp, arguments: Sequence[Any], attrs: Mapping[str, object]) -> Interval:
        dtype, taken = promoted(arguments, whole="int32"), [get_dtype(one).name for one in plugin_op.dtypes]
        if taken and dtype not in taken:
            dtype = "int32" if dtype == "bool" and "int32" in taken else "float32"
        working = "float32" if is_float(dtype) and "float32" in (taken or ["float32"]) else dtype
        node = Node(plugin_op.op, plugin_op.op, get_dtype(working), attrs=attrs)
        reference, operands = plugin_op.reference, [cast(one, working) for one in arguments]
        if reference is None:
            raise TkError(f"the emitter of {plugin_op.op} has no reference; give it one")
        result = mapped(partial(reference, node), operands, error=_allowed(plugin_op.tolerance))
        self.tolerance += plugin_op.tolerance
        return converted(cast(result, working), dtype) if result.dtype == working else result


def _allowed(tolerance: float) -> Callable[..., Array]:
    return lambda y, *operands: tolerance * (1 + np.abs(y))


def _operate(op: ast.AST, *operands: Any) -> Any:
    name, on_numbers = _OPERATORS[type(op)]
    if Interval not in map(type, operands):
        return on_numbers(*operands)
    is_minus_of_bool = name in ("sub", "neg") and promoted(operands) == "bool"  # PyTorch has none.
    return (calls.bare if is_minus_of_bool else calls.of_pytorch)(name, *operands)


def _plain(value: Any) -> Any:
    return value.values if isinstance(value, Pair) else value


def _items(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple | ast.List) else [node]


def _parse(text: str, mode: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        lines = unicodedata.normalize("NFKC", text).replace("\r\n", "\n")
        return ast.parse(textwrap.dedent(lines).lstrip(" "), mode=mode)
