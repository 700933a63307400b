"""Formulas such as `y = gelu(x + bias)`. They are parsed as Python, never run, and become ordinary graphs."""

from __future__ import annotations

import ast
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from micro_codegen.formula.declarations import Declarations
from micro_codegen.formula.expressions import Evaluator
from micro_codegen.formula.syntax import assignment, parse, shown
from micro_codegen.formula.tensors import GraphWriter
from micro_codegen.lowering.builder import Emitter
from micro_codegen.ops import with_builtin
from toolkit import TkError, located
from toolkit.ir import Graph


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
    writer = GraphWriter(declarations.rank, pad_rows or declarations.pad_rows, with_builtin(emitters))
    evaluator = Evaluator(writer, declarations)
    for statement in declarations.others:
        with located(f"line {statement.lineno}"):
            if parts := assignment(statement):
                evaluator.assign(*parts)
            elif isinstance(statement, ast.Return) and statement is statements[-1]:
                evaluator.choose_outputs(statement.value)
            else:
                raise TkError(f"{shown(statement)} is not an assignment; write `y = ...`, or `x: float16[rows, cols]`")
    evaluator.store_outputs()
    return writer.graph(name, list(declarations.tensors))
