"""Python's syntax, as far as a formula uses it for statements and sizes."""

from __future__ import annotations

import ast
import operator
import warnings
from collections.abc import Callable

from toolkit import TkError
from toolkit.ir import Expr

MAX_CHARACTERS = 65_536
MAX_DEPTH = 100

_SIZE_OPERATORS: dict[type[ast.operator], Callable[[Expr, Expr], Expr]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda a, b: Expr.call("Floor", a / b),
}


def parse(text: str) -> ast.Module:
    if len(text) > MAX_CHARACTERS:
        raise TkError(f"the formula has {len(text)} characters, above the limit of {MAX_CHARACTERS}; split it")
    too_deep = f"an expression is nested more than {MAX_DEPTH} deep; give its parts names, on lines of their own"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.parse(text.lstrip(" "))
    except SyntaxError as error:
        line = f" in {error.text.strip()!r:.80}" if error.text else ""
        raise TkError(f"line {error.lineno or 1}: {error.msg}{line}; a formula is written as in Python") from None
    except ValueError as error:
        raise TkError(f"it is not a formula: {error}") from None
    except (RecursionError, MemoryError):
        raise TkError(too_deep) from None

    level: list[ast.AST] = [module]
    for _ in range(MAX_DEPTH + 3):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise TkError(too_deep)
    return module


def shown(node: ast.AST) -> str:
    text = ast.unparse(node).partition("\n")[0]
    return f"`{text}`" if len(text) <= 60 else f"`{text[:57]}...`"


def assignment(statement: ast.stmt) -> tuple[ast.expr, ast.expr] | None:
    """Its target and its value, if it is an assignment."""
    match statement:
        case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
            return target, value
        case ast.AugAssign(target=target, op=op, value=value):
            return target, ast.BinOp(target, op, value)
    return None


def items(node: ast.expr) -> list[ast.expr]:
    """Of `a, b` or `[a, b]`; anything else is one item."""
    return node.elts if isinstance(node, (ast.Tuple, ast.List)) else [node]


def name_of(node: ast.expr) -> str:
    if not isinstance(node, ast.Name):
        raise TkError(f"expected a name, not {shown(node)}; give it one, on a line of its own")
    return node.id


def size(node: ast.expr) -> Expr:
    match node:
        case ast.Constant(value=int(number)):
            return Expr(int(number))
        case ast.Name(id=name):
            return Expr.parse(name)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -size(operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _SIZE_OPERATORS:
            return _SIZE_OPERATORS[type(op)](size(left), size(right))
    raise TkError(f"{shown(node)} is not a size; use whole numbers and names, with + - * / and //")
