"""What a formula says of its tensors' shapes and dtypes, with what its caller overrides."""

from __future__ import annotations

import ast
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from micro_codegen.cpp.api import FLOAT32, register_dtype
from micro_codegen.formula.libraries import MODULES
from micro_codegen.formula.syntax import assignment, items, name_of, parse, shown, size
from micro_codegen.formula.tensors import Shape
from toolkit import TkError, did_you_mean, format_list, located, log
from toolkit.ir import DType, Expr

CONSTANTS = {"inf": math.inf, "nan": math.nan, "pi": math.pi, "true": True, "false": False}
CASTS = ("cast", "to", "astype", "type")
"""The functions whose last argument is a dtype."""

_DEFAULT_SHAPE = (Expr.symbol("rows"), Expr.symbol("cols"))


@dataclass(frozen=True)
class Declared:
    dtype: DType | None = None
    shape: Shape | None = None
    """Empty for a scalar."""


class Declarations:
    def __init__(
        self, statements: Sequence[ast.stmt], shapes: Mapping[str, Sequence[int | str]], dtypes: Mapping[str, str]
    ) -> None:
        self.default_dtype = FLOAT32
        self.choices: tuple[DType, ...] = ()
        self.pad_rows = False
        self.tensors: dict[str, Declared] = {}
        """In the order of the function's parameters."""
        self.others: list[ast.stmt] = []
        """The statements that do more than declare."""
        for statement in statements:
            with located(f"line {statement.lineno}"):
                if not self._read_setting(statement):
                    _check_form(statement, is_last=statement is statements[-1])
                    self.others.append(statement)
        if "T" in dtypes:
            self.default_dtype = register_dtype(dtypes["T"])
        for statement in self.others:
            if isinstance(statement, ast.AnnAssign):
                with located(f"line {statement.lineno}"):
                    self._declare(statement)
        self.others = [one for one in self.others if not isinstance(one, ast.AnnAssign) or one.value]

        self.inputs, assigned = _names(self.others, {*self.tensors, *shapes})
        for name in [*self.tensors, *shapes, *dtypes]:
            if name not in (*self.inputs, *assigned, "T"):
                hint = did_you_mean(name, [*self.inputs, *assigned])
                raise TkError(f"{name!r:.80} has a shape or a dtype, but the formula does not use it; {hint}")
        self._override(shapes, dtypes)
        if "T" in dtypes and not _mentions(statements, "T") and all(self.tensors[name].dtype for name in self.inputs):
            raise TkError(f"no tensor has the dtype T, so {dtypes['T']} would change nothing; name one, as in x=half")

    def dtype(self, node: ast.expr) -> DType:
        name = node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ast.unparse(node)
        return self.default_dtype if name == "T" else register_dtype(name.removeprefix("np.").removeprefix("numpy."))

    def _read_setting(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.Expr(value=ast.Constant(value=str())):  # A docstring.
                pass
            case ast.Assign(targets=[ast.Name(id="T")], value=value):
                self.choices = tuple(dict.fromkeys(map(self.dtype, items(value) or [value])))
                self.default_dtype = self.choices[0]
            case ast.Assign(targets=[ast.Name(id="PAD_ROWS")], value=value):
                if ast.unparse(value).lower() not in ("true", "false"):
                    raise TkError(f"PAD_ROWS must be True or False, not {shown(value)}")
                self.pad_rows = ast.unparse(value).lower() == "true"
            case _:
                return False
        return True

    def _declare(self, statement: ast.AnnAssign) -> None:
        if not isinstance(statement.target, ast.Name) or statement.target.id in self.tensors:
            raise TkError(f"{shown(statement.target)} is not a new name; declare each tensor once, by its name")
        match statement.annotation:
            case ast.Subscript(value=dtype, slice=sizes):
                declared = Declared(self.dtype(dtype), _shape(items(sizes)))
            case ast.List(elts=sizes) | ast.Tuple(elts=sizes):
                declared = Declared(None, _shape(sizes))
            case dtype:
                declared = Declared(self.dtype(dtype))
        self.tensors[statement.target.id] = declared

    def _override(self, shapes: Mapping[str, Sequence[int | str]], dtypes: Mapping[str, str]) -> None:
        """An input that is declared with a dtype alone is a scalar. With no shapes at all, inputs are matrices."""
        shaped = {name: tensor.shape or () for name, tensor in self.tensors.items() if name in self.inputs}
        for name, sizes in shapes.items():
            with located(f"the shape of {name}"):
                shaped[name] = _shape([_expression(str(one)) for one in sizes])
        missing = [name for name in self.inputs if name not in shaped]
        if missing and any(shaped.values()):
            if any(missing[0] in extent.symbols for shape in shaped.values() for extent in shape):
                raise TkError(
                    f"{missing[0]!r} is a size, not a value; use mean(), or pass a scalar such as `k: float32`"
                )
            name = f"{missing[0]:.80}"
            fix = (
                f"declare `{name}: T[rows, cols]`, or `{name}: float32` for a scalar, or pass --shape {name}=rows,cols"
            )
            raise TkError(f"{name!r} has no shape; {fix}")
        if len(missing) > 1:  # A name such as `bias` or `eps` suggests a smaller shape.
            log.info(f"no shapes are given, so these inputs all have the shape [rows, cols]: {format_list(missing)}")
        # What the formula declares keeps its order; the other inputs follow as they appear in it.
        for name in dict.fromkeys([*self.tensors, *self.inputs, *shapes, *(name for name in dtypes if name != "T")]):
            tensor = self.tensors.get(name, Declared())
            if name in shaped or name in self.inputs:
                tensor = replace(tensor, shape=shaped.get(name, _DEFAULT_SHAPE))
            self.tensors[name] = replace(tensor, dtype=register_dtype(dtypes[name])) if name in dtypes else tensor


def _check_form(statement: ast.stmt, is_last: bool) -> None:
    if isinstance(statement, ast.Return) and is_last:
        for one in items(statement.value) if statement.value else ():
            name_of(one)
    elif not (assignment(statement) or isinstance(statement, ast.AnnAssign)):
        raise TkError(f"{shown(statement)} is not an assignment; write `y = ...`, or `x: float16[rows, cols]`")


def _mentions(statements: Sequence[ast.stmt], name: str) -> bool:
    return any(isinstance(node, ast.Name) and node.id == name for one in statements for node in ast.walk(one))


def _expression(text: str) -> ast.expr:
    match parse(text).body:
        case [ast.Expr(value=value)]:
            return value
    raise TkError(f"{text!r:.80} is not a size; write a whole number, or a name such as cols")


def _shape(nodes: Sequence[ast.expr]) -> Shape:
    shape = tuple(map(size, nodes))
    for extent in shape:
        if extent.number is not None and (extent.number < 1 or extent.number.denominator != 1):
            raise TkError(f"{extent} cannot be a size; give a whole number above 0, or a name for one that varies")
    return shape


def _is_no_value(call: ast.Call, argument: ast.expr) -> bool:
    """Whether a name in this argument is a dtype or a size, and so no input."""
    name = call.func.attr if isinstance(call.func, ast.Attribute) else ast.unparse(call.func).lower()
    keyword = next((one.arg for one in call.keywords if one.value is argument), None)
    if name == "split":
        is_method = isinstance(call.func, ast.Attribute) and ast.unparse(call.func.value) not in MODULES
        return is_method or argument not in call.args[:1]
    is_dtype = keyword == "dtype" or (name in (*CASTS, "finfo", "iinfo") and argument in call.args[-1:])
    return is_dtype and isinstance(argument, ast.Name)


def _names(statements: Sequence[ast.stmt], declared: Collection[str]) -> tuple[list[str], list[str]]:
    """Those that are read before they are assigned, in the order of the text; and those that are assigned."""
    inputs: dict[str, None] = {}
    assigned: dict[str, None] = {}

    def read(node: ast.AST) -> None:
        match node:
            case ast.Name(id=name):
                if name not in assigned and (name in declared or name not in (*CONSTANTS, *MODULES)):
                    inputs[name] = None
            case ast.Call(func=function, args=arguments, keywords=keywords):
                if isinstance(function, ast.Attribute):
                    read(function.value)
                for part in [*arguments, *(one.value for one in keywords)]:
                    if not _is_no_value(node, part) or ast.unparse(part) in declared:
                        read(part)
            case ast.Subscript(value=value):  # Its index holds sizes.
                read(value)
            case ast.IfExp(body=body, test=test, orelse=otherwise):
                for part in (body, test, otherwise):
                    read(part)
            case _:
                for child in ast.iter_child_nodes(node):
                    read(child)

    for target, value in filter(None, map(assignment, statements)):
        read(value)
        for one in items(target):
            assigned[ast.unparse(one.value if isinstance(one, ast.Subscript) else one)] = None
    return list(inputs), list(assigned)
