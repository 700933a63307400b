"""Walk a formula's assignments, and have their nodes written."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from itertools import pairwise
from typing import Any

from micro_codegen.cpp.api import FLOAT32
from micro_codegen.cpp.text import to_number
from micro_codegen.formula import functions
from micro_codegen.formula.declarations import Declarations, Declared
from micro_codegen.formula.slices import overlap, part_of
from micro_codegen.formula.syntax import items, shown
from micro_codegen.formula.tensors import GraphWriter, Operand, Part, Tensor, promoted
from toolkit import TkError, did_you_mean
from toolkit.ir import find_dtype

# For each operator: its op, and what it does to plain numbers.
_OPERATORS: dict[type[ast.AST], tuple[str, Callable[..., Any] | None]] = {
    ast.Add: ("Add", operator.add),
    ast.Sub: ("Sub", operator.sub),
    ast.Mult: ("Mul", operator.mul),
    ast.Div: ("TrueDiv", operator.truediv),
    ast.Pow: ("Pow", math.pow),
    ast.USub: ("Neg", operator.neg),
    ast.Invert: ("BitwiseNot", None),
    ast.Not: ("LogicalNot", None),
    ast.BitAnd: ("BitwiseAnd", None),
    ast.BitOr: ("BitwiseOr", None),
    ast.BitXor: ("BitwiseXor", None),
    ast.And: ("LogicalAnd", None),
    ast.Or: ("LogicalOr", None),
    ast.Eq: ("Eq", None),
    ast.NotEq: ("Ne", None),
    ast.Lt: ("Lt", None),
    ast.LtE: ("Le", None),
    ast.Gt: ("Gt", None),
    ast.GtE: ("Ge", None),
}
_MAX_NUMBER = 2**64


class Evaluator:
    def __init__(self, writer: GraphWriter, declarations: Declarations) -> None:
        self._writer = writer
        self._declarations = declarations
        self._values: dict[str, Operand] = {}
        self._inputs: dict[tuple[str, Part | None], Tensor] = {}
        self._outputs: dict[str, list[tuple[ast.expr, Operand]]] = {}
        """The names that nothing has read since they were assigned, with their value or those of their slices."""
        self._assigned: dict[str, list[tuple[ast.expr, Operand]]] = {}

    def assign(self, target: ast.expr, source: ast.expr) -> None:
        targets = items(target)
        sources = items(source) if isinstance(target, (ast.Tuple, ast.List)) else [source]
        if len(targets) != len(sources):
            raise TkError(f"{shown(target)} needs {len(targets)} values, with commas between them")
        names = [self._name(one.value if isinstance(one, ast.Subscript) else one) for one in targets]
        self._writer.prefix = names[0]
        for name, one, value in zip(names, targets, [self._value(part) for part in sources], strict=True):
            dtype = self._declared(name).dtype
            if dtype and name not in self._declarations.inputs:
                value = self._writer.cast(value, dtype)
            if isinstance(one, ast.Subscript) and name not in self._values:
                self._assigned.setdefault(name, []).append((one, value))
            elif isinstance(one, ast.Subscript) or (name in self._assigned and name not in self._values):
                raise TkError(f"{name} is assigned both whole and in slices; use where() to change a part of it")
            else:
                self._values[name], self._assigned[name] = value, [(one, value)]
            self._outputs[name] = self._assigned[name]

    def choose_outputs(self, names: ast.expr | None) -> None:
        self._outputs = {}
        for name in map(self._name, items(names) if names else ()):
            if name not in self._assigned:
                raise TkError(f"it returns {name}, which is not assigned; {did_you_mean(name, self._assigned)}")
            self._outputs[name] = self._assigned[name]

    def store_outputs(self) -> None:
        if not self._outputs:
            raise TkError("the formula has no output; write one as in `y = gelu(x + bias)`")
        for name, parts in self._outputs.items():
            self._writer.prefix, declared = name, self._declared(name)
            dtype = declared.dtype or promoted([value for _, value in parts])
            written: dict[str, Part] = {}
            for target, value in parts:
                tensor = value if isinstance(value, Tensor) else None
                shape = tensor.shape if declared.shape is None and tensor else declared.shape
                if shape is None:
                    raise TkError(f"{name} is a number that nothing reads; use it, or declare a shape for it")
                if isinstance(target, ast.Subscript) and not declared.shape:
                    raise TkError(f"{name} is assigned in slices, so it needs a shape; add `{name}: T[rows, cols]`")
                label, part = ast.unparse(target), None
                if isinstance(target, ast.Subscript):
                    part = part_of(target, shape, self._writer.rank)
                    if clash := [other for other, its_part in written.items() if overlap(its_part, part)]:
                        raise TkError(f"{clash[0]} and {label} overlap; assign each element once")
                    written[label] = part
                self._writer.store(name, label, value, dtype, shape, part)

    def _declared(self, name: str) -> Declared:
        return self._declarations.tensors.get(name, Declared())

    def _name(self, node: ast.expr) -> str:
        if not isinstance(node, ast.Name):
            raise TkError(f"expected a name, not {shown(node)}; give it one, on a line of its own")
        return node.id

    def _value(self, node: ast.expr) -> Operand:
        match node:
            case ast.Constant(value=int(number) | float(number)):
                return _number(number)
            case ast.Name(id=name) if name in self._values:
                self._outputs.pop(name, None)
                return self._values[name]
            case ast.Name(id=name) | ast.Subscript(value=ast.Name(id=name)) if self._is_input(name):
                return self._input(name, node)
            case ast.Name(id=name) | ast.Attribute(attr=name) if name in functions.CONSTANTS:
                return functions.CONSTANTS[name]
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self._value(operand)
            case ast.UnaryOp(op=op, operand=operand):
                return self._operator(node, op, self._value(operand))
            case ast.BinOp(left=left, op=op, right=right):
                return self._operator(node, op, self._value(left), self._value(right))
            case ast.BoolOp(op=op, values=values):
                return reduce(partial(self._operator, node, op), map(self._value, values))
            case ast.Compare(left=left, ops=ops, comparators=others):
                pairs = pairwise(map(self._value, [left, *others]))
                tests = [self._operator(node, op, *pair) for op, pair in zip(ops, pairs, strict=True)]
                return reduce(partial(self._writer.op, "LogicalAnd"), tests)
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return self._writer.op("Where", *map(self._value, (test, body, otherwise)))
            case ast.Call():
                return self._call(node)
            case ast.Subscript():
                raise TkError(f"{shown(node)} slices a computed value; slice the inputs that it is made of")
        raise TkError(f"{shown(node)} cannot be in a formula; use inputs, numbers, operators and functions")

    def _is_input(self, name: str) -> bool:
        return name in self._declarations.inputs and name not in self._values

    def _input(self, name: str, node: ast.expr) -> Tensor:
        declared = self._declared(name)
        dtype, shape = declared.dtype or self._declarations.default_dtype, declared.shape or ()
        part = part_of(node, shape, self._writer.rank) if isinstance(node, ast.Subscript) else None
        if (name, part) not in self._inputs:
            self._inputs[name, part] = self._writer.load(name, ast.unparse(node), dtype, shape, part)
        return self._inputs[name, part]

    def _operator(self, node: ast.expr, symbol: ast.AST, *operands: Operand) -> Operand:
        if type(symbol) not in _OPERATORS:
            raise TkError(f"the operator of {shown(node)} cannot be in a formula; use + - * / ** & | ^ or a comparison")
        op, on_numbers = _OPERATORS[type(symbol)]
        if on_numbers and not any(isinstance(operand, Tensor) for operand in operands):
            try:
                result = _number(on_numbers(*operands))
            except (ArithmeticError, ValueError) as error:
                raise TkError(f"{shown(node)} has no value: {error}") from None
            is_whole = op == "Pow" and all(isinstance(operand, int) for operand in operands) and result % 1 == 0
            return _number(int(result)) if is_whole else result
        return functions.power(self._writer, *operands) if op == "Pow" else self._writer.op(op, *operands)

    def _call(self, node: ast.Call) -> Operand:
        arguments = node.args
        keywords = {keyword.arg or "**": self._attribute(keyword.value) for keyword in node.keywords}
        if isinstance(node.func, ast.Attribute):
            name, owner = node.func.attr, node.func.value
            if name in ("max", "min") and isinstance(self._attribute(arguments[-1]) if arguments else None, int):
                name = f"a{name}"  # In numpy and PyTorch, that number is an axis.
            if ast.unparse(owner) not in (*functions.MODULES, "torch.nn.functional"):
                arguments = [owner, *arguments]
        else:
            name = self._name(node.func)

        if name == "T" or find_dtype(name):
            name, arguments = "cast", [*arguments, ast.Name(name)]
        if name.lower() not in functions.CASTS:
            return functions.call(self._writer, name, list(map(self._value, arguments)), keywords)
        if len(arguments) != 2:
            raise TkError(f"{shown(node)} must have one value and a dtype, as in float16(x) or cast(x, float16)")
        if isinstance(arguments[0], ast.Constant) and isinstance(arguments[0].value, str):  # float("-inf")
            return to_number(arguments[0].value, FLOAT32)
        return self._writer.cast(self._value(arguments[0]), self._declarations.dtype(arguments[1]), keywords)

    def _attribute(self, node: ast.expr) -> object:
        if isinstance(node, (ast.Tuple, ast.List)):
            return tuple(map(self._attribute, node.elts))
        if isinstance(node, ast.Constant) and isinstance(node.value, (str, type(None))):
            return node.value
        return self._value(node)


def _number(number: int | float) -> int | float:
    if isinstance(number, int) and abs(number) >= _MAX_NUMBER:
        raise TkError("a whole number has more than 64 bits; write it as a float, such as 1e30")
    return number
