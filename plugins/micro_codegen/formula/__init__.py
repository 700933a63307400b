"""Formulas such as `y = gelu(x + bias)`. They are parsed as Python, never run, and become ordinary graphs."""

from __future__ import annotations

import ast
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from micro_codegen.formula import views
from micro_codegen.formula.declarations import Declarations
from micro_codegen.formula.expressions import Evaluator
from micro_codegen.formula.syntax import assignment, parse, shown
from micro_codegen.formula.tensors import Dim, Operand, Shape, Tensor, bracketed, broadcast, cast, promoted, spread
from micro_codegen.formula.writer import GraphWriter
from micro_codegen.lowering.builder import Emitter
from micro_codegen.ops import with_builtin
from toolkit import TkError, located
from toolkit.ir import DType, Expr, Graph


class Parameter(NamedTuple):
    dtype: DType
    shape: Shape
    """As PyTorch would have it. An input with no axes is a run-time scalar."""


@dataclass(frozen=True)
class Formula:
    """The `source` of a formula's graph: the text with its overrides, and the tensors that it was found to have."""

    text: str
    shapes: Mapping[str, Sequence[int | str]]
    dtypes: Mapping[str, str]
    pad_rows: bool
    choices: tuple[DType, ...]
    """The dtypes that the text gives T."""
    inputs: Mapping[str, Parameter]
    outputs: Mapping[str, Parameter]
    unused: Mapping[str, Parameter]
    """The inputs that no output depends on. The function does not take them."""
    limits: tuple[Expr, ...]
    """What must not be negative, for the slices to stay inside their tensors and apart in an output."""

    @property
    def parameters(self) -> list[Parameter]:
        return [*self.outputs.values(), *self.inputs.values(), *self.unused.values()]


def parse_formula(
    text: str,
    name: str = "kernel",
    *,
    shapes: Mapping[str, Sequence[int | str]] | None = None,
    dtypes: Mapping[str, str] | None = None,
    pad_rows: bool = False,
    emitters: Iterable[Emitter] = (),
) -> Graph:
    """The graph of a formula. `shapes`, `dtypes` and `pad_rows` override what it declares.

    The key `T` of `dtypes` is the dtype of all that names no other. `emitters` make more ops known.
    """
    # NFKC turns the full-width brackets and commas of a Chinese keyboard into Python's.
    statements = parse(textwrap.dedent(unicodedata.normalize("NFKC", text).replace("\r\n", "\n"))).body
    declarations = Declarations(statements, shapes or {}, dtypes or {})
    registry = with_builtin(emitters)
    evaluator = Evaluator(declarations, registry)
    for statement in declarations.others:
        with located(f"line {statement.lineno}"):
            if parts := assignment(statement):
                evaluator.assign(*parts, in_place=isinstance(statement, ast.AugAssign))
            elif isinstance(statement, ast.Return):
                evaluator.choose_outputs(statement.value)

    stores = [(output, *store) for output, parts in evaluator.outputs() for store in _stores(evaluator, output, parts)]
    pad_rows = pad_rows or declarations.pad_rows
    writer = GraphWriter([value for *_, value in stores], evaluator.names, pad_rows, registry)
    for output, whole, target, value in stores:
        with located(output):
            writer.store(output, whole, target, value)

    inputs = {one: _parameter(evaluator.inputs[one]) for one in declarations.tensors if one in evaluator.inputs}
    unused = {one: inputs.pop(one) for one in list(inputs) if one not in writer.inputs}
    outputs = {output: _parameter(whole) for output, whole, *_ in stores}
    limits = tuple(dict.fromkeys(limit for limit in (*evaluator.limits, *writer.limits) if limit.number is None))
    formula = Formula(text, shapes or {}, dtypes or {}, pad_rows, declarations.choices, inputs, outputs, unused, limits)
    return replace(writer.graph(name, list(inputs)), source=formula)


def _parameter(tensor: Tensor) -> Parameter:
    return Parameter(tensor.dtype, tensor.shape)


def _stores(
    evaluator: Evaluator, name: str, parts: Sequence[tuple[ast.expr, Operand]]
) -> Iterable[tuple[Tensor, Tensor, Tensor]]:
    """For each part of an output: the whole of it, that part, and its value in the same shape."""
    declared, (first, value) = evaluator.declared(name), parts[0]
    if name in evaluator.inputs:
        raise TkError(f"{name} is an input too; give the output a name of its own")
    if isinstance(first, ast.Subscript) and not declared.shape:
        raise TkError(f"{name} is assigned in slices, so it needs a shape; add `{name}: T[rows, cols]`")
    if declared.shape is None and not isinstance(value, Tensor):
        raise TkError(f"{name} is a number that nothing reads; use it, or declare a shape for it")
    shape = value.shape if declared.shape is None and isinstance(value, Tensor) else declared.shape or ()
    whole = Tensor("Output", declared.dtype or promoted([one for _, one in parts]), tuple(map(Dim, shape)))

    for node, value in parts:
        with located(shown(node)):
            target = evaluator.index(whole, node.slice) if isinstance(node, ast.Subscript) else whole
        tensor = value if isinstance(value, Tensor) else cast(value, whole.dtype)
        extra = max(0, len(tensor.dims) - len(target.dims))
        sizes = zip(reversed(tensor.shape), (*reversed(target.shape), *[1] * extra), strict=False)
        if any(size not in (1, wanted) for size, wanted in sizes):
            shapes = f"{bracketed(target.shape)}, and its value has {bracketed(tensor.shape)}"
            raise TkError(f"{ast.unparse(node)} has the shape {shapes}")
        tensor = views.without(tensor, range(extra))
        yield whole, target, tensor if tensor.shape == target.shape else spread(tensor, broadcast([tensor, target]))
