"""Walk a formula's assignments, and find the tensors that its outputs are."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from micro_codegen.cpp.api import BOOL, FLOAT32, finite_range
from micro_codegen.cpp.text import to_number
from micro_codegen.formula import bare, elementwise, libraries, views
from micro_codegen.formula.declarations import CASTS, CONSTANTS, Declarations, Declared
from micro_codegen.formula.reductions import Extremes
from micro_codegen.formula.syntax import items, name_of, shown, size
from micro_codegen.formula.tensors import Dim, Operand, Tensor, apply, bracketed, cast, held_as
from micro_codegen.lowering.builder import Emitter
from toolkit import TkError, did_you_mean, located
from toolkit.ir import DType, Expr, find_dtype

# For each operator: its op, and what it does to plain numbers.
_OPERATORS: dict[type[ast.AST], tuple[str, Callable[..., Any] | None]] = {
    ast.Add: ("Add", operator.add),
    ast.Sub: ("Sub", operator.sub),
    ast.Mult: ("Mul", operator.mul),
    ast.Div: ("TrueDiv", operator.truediv),
    ast.FloorDiv: ("FloorDiv", operator.floordiv),
    ast.Mod: ("Remainder", operator.mod),
    ast.Pow: ("Pow", lambda a, b: a**b if type(a) is type(b) is int and 0 <= b <= 64 else math.pow(a, b)),
    ast.USub: ("Neg", operator.neg),
    ast.LShift: ("LShift", lambda a, b: a << min(b, 64)),
    ast.RShift: ("RShift", operator.rshift),
    ast.Invert: ("BitwiseNot", operator.invert),
    ast.Not: ("LogicalNot", None),
    ast.BitAnd: ("BitwiseAnd", operator.and_),
    ast.BitOr: ("BitwiseOr", operator.or_),
    ast.BitXor: ("BitwiseXor", operator.xor),
    ast.And: ("LogicalAnd", None),
    ast.Or: ("LogicalOr", None),
    ast.Eq: ("Eq", None),
    ast.NotEq: ("Ne", None),
    ast.Lt: ("Lt", None),
    ast.LtE: ("Le", None),
    ast.Gt: ("Gt", None),
    ast.GtE: ("Ge", None),
}
_OF_MODULES = {"pi": math.pi, "e": math.e, "inf": math.inf, "nan": math.nan}
_MAX_NUMBER = 2**64
_V = TypeVar("_V")


class Assigned(NamedTuple):
    target: ast.expr
    value: object


class Evaluator:
    """A value is a tensor, a number, a dtype, a word, None, or a tuple of values."""

    def __init__(self, declarations: Declarations, emitters: Mapping[str, Emitter]) -> None:
        self._declarations = declarations
        self._emitters = emitters
        self.inputs = {name: self._input(name) for name in declarations.inputs}
        self.names = {tensor: name for name, tensor in self.inputs.items()}
        self.limits: list[Expr] = []
        """What must not be negative, for the slices to stay inside their tensors."""
        self._values: dict[str, object] = dict(self.inputs)
        self._assigned: dict[str, list[Assigned]] = {}
        self._unread: dict[str, None] = {}
        self._changed: dict[Tensor, str] = {}
        """The tensors that an operator such as += would have changed in place, with its target."""

    def assign(self, target: ast.expr, source: ast.expr, in_place: bool = False) -> None:
        value = self._value(source)
        if in_place:
            value = self._in_place(target, value)
        is_unpacked = isinstance(target, ast.Tuple | ast.List)
        values = _elements(value) if is_unpacked else (value,)
        if len(values) != len(items(target)):
            raise TkError(f"{shown(target)} needs {len(items(target))} values, not {libraries.described(value)}")
        for one, value in zip(items(target), values, strict=True):
            self._bind(one, value)

    def choose_outputs(self, names: ast.expr | None) -> None:
        self._unread = {}
        for name in map(name_of, items(names) if names else ()):
            if name not in self._assigned:
                raise TkError(f"it returns {name}, which is not assigned; {did_you_mean(name, self._assigned)}")
            self._unread[name] = None

    def outputs(self) -> Iterator[tuple[str, list[tuple[ast.expr, Operand]]]]:
        """Each with its value, or with those of its slices."""
        if not self._unread:
            raise TkError("the formula has no output; write one as in `y = gelu(x + bias)`")
        for name in self._unread:
            yield name, [(one, _operand(one, self._unchanged(name, value))) for one, value in self._assigned[name]]

    def declared(self, name: str) -> Declared:
        return self._declarations.tensors.get(name, Declared())

    def index(self, x: Tensor, subscript: ast.expr) -> Tensor:
        return views.index(x, self._of_sizes(subscript), self.limits)

    def _of_sizes(self, node: ast.expr) -> ast.expr:
        """Refuse an index that names one of the formula's values: it would be taken for a new run-time size."""
        for name in (one.id for one in ast.walk(node) if isinstance(one, ast.Name) and one.id in self._values):
            if not any(name in size.symbols for one in self.inputs.values() for size in one.shape):
                fix = "write a number or a name in a shape, or for a mask, use where()"
                raise TkError(f"{name} is a value, and only a size can stand here; {fix}")
        return node

    def _input(self, name: str) -> Tensor:
        declared = self.declared(name)
        return Tensor(
            "Input", declared.dtype or self._declarations.default_dtype, tuple(map(Dim, declared.shape or ()))
        )

    def _bind(self, target: ast.expr, value: object) -> None:
        name = name_of(target.value if isinstance(target, ast.Subscript) else target)
        if (dtype := self.declared(name).dtype) and name not in self.inputs:
            value = cast(_operand(target, value), dtype)
        if isinstance(value, Tensor):
            self.names.setdefault(value, name)
        if isinstance(target, ast.Subscript) and name not in self._values:
            self._assigned.setdefault(name, []).append(Assigned(target, value))
        elif isinstance(target, ast.Subscript) or (name in self._assigned and name not in self._values):
            raise TkError(f"{name} is assigned both whole and in slices; use where() to change a part of it")
        else:
            self._values[name], self._assigned[name] = value, [Assigned(target, value)]
        if value is not None and not isinstance(value, DType) and name != "_":
            self._unread[name] = None

    def _in_place(self, target: ast.expr, result: object) -> object:
        old = self._value(target)
        if not isinstance(old, Tensor) or not isinstance(result, Tensor):
            return result
        self._changed[old.base or old] = ast.unparse(target)
        if result.shape != old.shape or result.is_float > old.is_float or (old.dtype == BOOL != result.dtype):
            new, fix = f"{result.dtype}{bracketed(result.shape)}", "write it out, as in y = y + x"
            raise TkError(f"{shown(target)} is {old.dtype}{bracketed(old.shape)}, and cannot become {new}; {fix}")
        return held_as(result, old.dtype) if old.is_float else held_as(cast(result, old.dtype), old.dtype)

    def _unchanged(self, name: str, value: object) -> object:
        for one in _elements(value) or [value]:
            if isinstance(one, Tensor) and (other := self._changed.get(one.base or one)):
                fix = f"write `{other} = {other} + ...` in place of `{other} += ...`"
                raise TkError(f"{name} shares its memory with {other}, which was changed in place; {fix}")
        return value

    def _operand(self, node: ast.expr) -> Operand:
        return _operand(node, self._value(node))

    def _value(self, node: ast.expr) -> object:
        match node:
            case ast.Constant(value=int() | float() | str() | None as constant):
                return _checked(constant)
            case ast.Name(id=name) if name in self._values:
                self._unread.pop(name, None)
                return self._unchanged(name, self._values[name])
            case ast.Name(id=name) if name in CONSTANTS:
                return CONSTANTS[name]
            case ast.Name(id=name) if name in self._assigned:
                raise TkError(f"{name} is assigned in slices, so it cannot be read; name the parts, or use cat()")
            case ast.Tuple(elts=elements) | ast.List(elts=elements):
                return tuple(map(self._value, elements))
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self._operand(operand)
            case ast.UnaryOp(op=op, operand=operand):
                return _operator(node, op, self._operand(operand))
            case ast.BinOp(left=left, op=op, right=right):
                return _operator(node, op, self._operand(left), self._operand(right))
            case ast.BoolOp(op=op, values=values):
                operands = list(map(self._operand, values))
                if numbers := [one for one in operands if not isinstance(one, Tensor | bool)]:
                    raise TkError(f"{shown(node)} gives True or False here, and never {numbers[0]}; use where()")
                return reduce(partial(_operator, node, op), operands)
            case ast.Compare(left=left, ops=ops, comparators=others):
                pairs = pairwise(map(self._operand, [left, *others]))
                tests = [_operator(node, op, *pair) for op, pair in zip(ops, pairs, strict=True)]
                return reduce(partial(apply, "LogicalAnd"), tests)
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return apply("Where", *map(self._operand, (test, body, otherwise)))
            case ast.Call():
                return _checked(self._call(node))
            case ast.Attribute():
                return self._attribute(node)
            case ast.Subscript():
                return self._subscript(node)
        raise TkError(f"{shown(node)} cannot be in a formula; use inputs, numbers, operators and functions")

    def _attribute(self, node: ast.Attribute) -> object:
        if self._module(node.value):
            return _OF_MODULES[node.attr] if node.attr in _OF_MODULES else self._declarations.dtype(node)
        match node:
            case ast.Attribute(ast.Call(ast.Attribute(module, "finfo" | "iinfo"), [of], []), "min" | "max" as end):
                if self._module(module) in ("torch", "np"):
                    return finite_range(self._dtype(of))[end == "max"]
            case ast.Attribute(attr="dtype"):
                unread = dict(self._unread)  # To ask for its dtype is not to read it.
                tensor, self._unread = self._operand(node.value), unread
                if isinstance(tensor, Tensor):
                    return tensor.dtype
            case ast.Attribute(attr="values" | "indices") if isinstance(pair := self._value(node.value), Extremes):
                return getattr(pair, node.attr)
            case ast.Attribute(attr="shape"):
                raise TkError(f"{shown(node)} cannot be in a formula; use the names in the tensor's declaration")
        raise TkError(f"{shown(node)} cannot be in a formula; a tensor has .dtype, and x.max(dim) has .values")

    def _subscript(self, node: ast.Subscript) -> object:
        value = self._value(node.value)
        with located(shown(node)):
            match node:
                case ast.Subscript(ast.Call(ast.Name("max" | "min" as name)), ast.Constant(int())):
                    raise TkError(f"a bare {name}() gives no indices, so this takes one row; write torch.{name}()")
            if isinstance(value, Tensor):
                return self.index(value, node.slice)
            elements, place = _elements(value), size(node.slice).number
            if place is None or place not in range(-len(elements), len(elements)):
                raise TkError(f"{libraries.described(value)} has no such element")
            return elements[int(place)]

    def _module(self, node: ast.expr) -> str | None:
        name = ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute) else ""
        return None if name in self._values else libraries.MODULES.get(name)

    def _dtype(self, node: ast.expr, in_library: bool = False) -> DType:
        if isinstance(node, ast.Attribute) or (isinstance(node, ast.Name) and node.id in self._values):
            value = self._value(node)
            if isinstance(value, Tensor | DType):
                return value.dtype if isinstance(value, Tensor) else value
        if in_library and (name := ast.unparse(node).strip("'")) in ("float", "int"):
            node = ast.Name(f"{name}64")  # That is what Python's own types are to PyTorch and NumPy.
        return self._declarations.dtype(node)

    def _call(self, node: ast.Call) -> object:
        library, positional = None, node.args
        if isinstance(node.func, ast.Attribute):
            name, library = node.func.attr, self._module(node.func.value)
            if library is None:
                library, positional = libraries.METHOD, [node.func.value, *positional]
        else:
            name = name_of(node.func)
        if library is None and (name == "T" or find_dtype(name)):
            name, positional = "cast", [*positional, ast.Constant(name)]
        is_cast = name.lower() in CASTS

        def argument(key: int | str, value: ast.expr) -> object:
            if key == "dtype" or (is_cast and key == 1):
                return self._dtype(value, in_library=library is not None)
            if name == "split" and key in (1, "split_size_or_sections"):
                value = self._of_sizes(value)
                return tuple(map(size, value.elts)) if isinstance(value, ast.Tuple | ast.List) else size(value)
            found = self._value(value)
            return found.values if isinstance(found, Extremes) else found

        arguments = [argument(*pair) for pair in enumerate(positional)]
        keywords = {one.arg or "**": argument(one.arg or "**", one.value) for one in node.keywords}
        if library:
            return libraries.call(library, name, arguments, keywords)
        if not is_cast:
            return bare.call(name, arguments, keywords, self._emitters)
        match arguments:
            case [str(word), DType()]:  # float("-inf")
                return to_number(word, FLOAT32)
            case [value, DType() as dtype]:
                return cast(_operand(positional[0], value), dtype, keywords)
        raise TkError(f"{shown(node)} must have one value and a dtype, as in float16(x) or cast(x, float16)")


def _operator(node: ast.expr, symbol: ast.AST, *operands: Operand) -> Operand:
    if type(symbol) not in _OPERATORS:
        raise TkError(f"the operator of {shown(node)} cannot be in a formula; use arithmetic, bits or a comparison")
    op, on_numbers = _OPERATORS[type(symbol)]
    if on_numbers and not any(isinstance(operand, Tensor) for operand in operands):
        try:
            result: Operand = on_numbers(*operands)
        except (ArithmeticError, TypeError, ValueError) as error:
            raise TkError(f"{shown(node)} has no value: {error}") from None
        return _checked(result)
    return elementwise.operate(op, *operands)


def _operand(node: ast.expr, value: object) -> Operand:
    if isinstance(value, Extremes):  # As in NumPy. PyTorch gives the pair no other meaning.
        return value.values
    if value is None and not isinstance(node, ast.Constant):
        raise TkError(f"{shown(node)} has no value; tk does not compute the indices of max() and min()")
    if not isinstance(value, Operand):
        raise TkError(f"{shown(node)} is {libraries.described(value)}, not a tensor or a number")
    return value


def _elements(value: object) -> tuple[object, ...]:
    return value if isinstance(value, tuple) and not isinstance(value, DType) else ()


def _checked(value: _V) -> _V:
    if isinstance(value, int) and abs(value) >= _MAX_NUMBER:
        raise TkError("a whole number has more than 64 bits; write it as a float, such as 1e30")
    return value
