"""From a formula to the description of its op, or to the reason why it cannot be one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from micro_codegen.cpp.api import BLOCK_BYTES, INTEGERS, VECTOR_BYTES
from micro_codegen.formula import Formula, parse_formula
from micro_codegen.formula.tensors import Shape, bracketed
from micro_codegen.header.function import VectorFunction, generate
from micro_codegen.header.inputs import candidates, offered_emitters
from micro_codegen.op import CHIP, names
from micro_codegen.op.description import COLS, MAX_BUFFERS, OpAttribute, OpDescription, OpTensor, Variant
from micro_codegen.op.layout import is_elementwise, require_layout, require_row_reductions
from toolkit import GraphInput, TkError, Workspace, format_size
from toolkit.ir import DType, Expr

_ATTRIBUTE_DTYPES = {"float32", "bool", *INTEGERS} - {"uint64"}


def read_op(workspace: Workspace, text: str, name: str) -> OpDescription:
    emitters, chip = offered_emitters(workspace), workspace.chips.get(CHIP)

    def formula_for(dtypes: Mapping[str, str]) -> Formula:
        formula = parse_formula(text, name, dtypes=dtypes, emitters=emitters).source
        assert isinstance(formula, Formula)
        return formula

    def function_for(dtypes: Mapping[str, str], pad_rows: bool) -> VectorFunction:
        graph = parse_formula(text, name, dtypes=dtypes, pad_rows=pad_rows, emitters=emitters)
        return generate(candidates(workspace, GraphInput(name, graph), chip)[0], emitters)

    first = formula_for({})
    others = [{"T": dtype.name} for dtype in first.choices[1:]]
    choices, formulas = [{}, *others], [first, *map(formula_for, others)]
    shapes = _input_shapes(first)
    whole = max(shapes.values(), key=lambda shape: (sum(size != 1 for size in shape), len(shape)))
    shapes |= {key: one.shape for key, one in first.outputs.items()}

    functions = [function_for(dtypes, False) for dtypes in choices] if _may_be_flat(shapes, whole) else []
    flat = bool(functions) and all(is_elementwise(function, whole, shapes) for function in functions)
    if flat:
        leading, sizes = whole, _flattened(whole, "elements")
    else:
        leading = _leading_axes(shapes)
        sizes = _flattened(leading, "rows") | _columns(shapes, leading)
        functions = [function_for(dtypes, True) for dtypes in choices]
        require_row_reductions(functions[0], leading)

    dtypes = {key: tuple({**one.inputs, **one.outputs}[key].dtype for one in formulas) for key in shapes}
    dtype_from = _dtype_from({key: dtypes[key] for key in shapes if key in first.inputs})
    parameters = _type_parameters([dtypes[dtype_from], *dtypes.values()])

    def tensor(key: str) -> OpTensor:
        shared = _is_shared(key, shapes[key], leading)
        rest = tuple(size.substitute(sizes) for size in shapes[key][0 if shared else len(leading) :])
        return OpTensor(key, dtypes[key], parameters.get(dtypes[key], ""), shared, rest)

    op = OpDescription(
        name=name,
        chip=chip,
        text=text,
        emitters=emitters,
        inputs=tuple(tensor(key) for key in first.inputs if key in shapes),
        outputs=tuple(map(tensor, first.outputs)),
        attributes=tuple(_attributes(formulas)),
        variants=tuple(map(Variant, choices, dtypes[dtype_from], functions)),
        dtype_from=tensor(dtype_from),
        flat=flat,
        sizes=sizes,
    )
    names.refuse_namesakes([*first.inputs, *first.outputs])
    _require_known_shapes(op)
    _require_slices_inside(first.limits, sizes)
    _require_room(op)
    for index in () if flat else range(len(functions)):
        require_layout(op, index)
    return op


def _input_shapes(formula: Formula) -> dict[str, Shape]:
    """Of the tensors. The other inputs are scalars."""
    if formula.unused:
        raise TkError(f"no output depends on the input {next(iter(formula.unused))}; remove it")
    if shapes := {name: one.shape for name, one in formula.inputs.items() if one.shape}:
        return shapes
    raise TkError("it has no input tensor, so nothing tells the shape of its outputs; declare `x: T[rows, cols]`")


def _may_be_flat(shapes: Mapping[str, Shape], whole: Shape) -> bool:
    others = (shape for shape in shapes.values() if shape != whole)
    return _are_names(whole) and all(set(shape) == {Expr(1)} and len(shape) <= len(whole) for shape in others)


def _are_names(shape: Shape) -> bool:
    """Whether each axis has a name of its own, and so can have any length."""
    return len(set(shape)) == len(shape) and all(size == Expr.symbol(min(size.symbols, default="_")) for size in shape)


def _leading_axes(shapes: Mapping[str, Shape]) -> Shape:
    name, shape = max(shapes.items(), key=lambda item: sum(size != 1 for size in item[1][:-1]))
    if len(shape) < 2 or not _are_names(shape[:-1]):
        last = COLS if "rows" in shape[-1].symbols else shape[-1]
        raise TkError(
            f"{name} has the shape {bracketed(shape)}, but an op shares rows among the cores, so each axis before the "
            f"last needs a name of its own; declare `{name}: T[rows, {last}]`"
        )
    return shape[:-1]


def _flattened(leading: Shape, unit: str) -> dict[str, Expr]:
    """The sizes of a tile: the innermost of these axes stands for all."""
    *outer, inner = (min(size.symbols) for size in leading)
    return dict.fromkeys(outer, Expr(1)) | {inner: Expr.symbol(unit)}


def _columns(shapes: Mapping[str, Shape], leading: Shape) -> dict[str, Expr]:
    """The size that the op calls cols, unless every row has a fixed length."""
    symbol = ""
    for name, shape in shapes.items():
        if shape and shape != leading and (width := shape[-1]).number is None:
            symbol = symbol or min(width.symbols)
            factor = (width / Expr.symbol(symbol)).number
            if not factor or factor < 1 or factor.denominator != 1 or Expr.symbol(symbol) in leading:
                raise TkError(
                    f"the rows of {name} have {width} elements, but in an op each row length is a number, or a whole "
                    "multiple of one size that names no other axis, such as cols and 2 * cols"
                )
    return {symbol: COLS} if symbol else {}


def _is_shared(name: str, shape: Shape, leading: Shape) -> bool:
    if leading in (shape, shape[:-1]):
        return False
    if all(size == 1 for size in shape[:-1]):
        return True
    raise TkError(
        f"{name} has the shape {bracketed(shape)}, but an op flattens the axes {bracketed(leading)} into rows, "
        "so a tensor must have all of them or none; expand it before the op, or use `tk codegen vector` in a kernel "
        "of your own"
    )


def _dtype_from(inputs: Mapping[str, tuple[DType, ...]]) -> str:
    for name, dtypes in inputs.items():
        if len(set(dtypes)) == len(dtypes):
            return name
    raise TkError("no input tensor has the dtype T, so the op could not tell which T is meant; give T one dtype")


def _type_parameters(columns: Sequence[tuple[DType, ...]]) -> dict[tuple[DType, ...], str]:
    """The kernel's: T for the first of these, and one more for each other that changes with it."""
    varying = dict.fromkeys([columns[0], *(dtypes for dtypes in columns if len(set(dtypes)) > 1)])
    return {dtypes: f"T{index + 1}" if index else "T" for index, dtypes in enumerate(varying)}


def _attributes(formulas: Sequence[Formula]) -> Iterator[OpAttribute]:
    for name, declared in formulas[0].inputs.items():
        if not declared.shape:
            dtypes = {formula.inputs[name].dtype.name for formula in formulas}
            if len(dtypes) > 1 or not dtypes <= _ATTRIBUTE_DTYPES:
                raise TkError(
                    f"the scalar {name} becomes an attribute of the op, which cannot be {' or '.join(sorted(dtypes))}; "
                    f"declare `{name}: float32`, int64 or bool, or `{name}: T[1]` for a tensor"
                )
            yield OpAttribute(name, declared.dtype)


def _require_known_shapes(op: OpDescription) -> None:
    """Shape inference has only the inputs to go by."""
    for output in op.outputs:
        if output.shared:
            raise TkError(f"the output {output.name} has no rows, so every core would write it; compute it elsewhere")
        if all(one.shared for one in op.inputs) or (output.cols_factor and not op.cols_from):
            raise TkError(f"the shape of {output.name} does not follow from those of the inputs; add one of that shape")


def _require_slices_inside(limits: Sequence[Expr], sizes: Mapping[str, Expr]) -> None:
    """Tiling accepts any cols from 1 up."""
    for limit in limits:
        margin = limit.substitute(sizes)
        start, slope = margin.substitute({"cols": 1}), margin.substitute({"cols": COLS + 1}) - margin
        if any(one.number is None or one.number < 0 for one in (start, slope)):
            raise TkError(
                f"a slice leaves its tensor, or meets another, if {limit} is negative, and an op takes any sizes; "
                "slice only the last axis, at multiples of its size, or give it a fixed length"
            )


def _require_room(op: OpDescription) -> None:
    for side, tensors in (("input", op.inputs), ("output", op.outputs)):
        if len(tensors) > MAX_BUFFERS:
            raise TkError(
                f"it has {len(tensors)} {side} tensors, and a kernel has queues for {MAX_BUFFERS}; split the formula"
            )
    for index in range(len(op.variants)):
        row = {one: int(one.width.evaluate({"cols": 1})) * one.dtypes[index].size for one in op.tensors}
        least = sum(
            -(-size // BLOCK_BYTES) * BLOCK_BYTES * (1 if one.shared else op.buffers) for one, size in row.items()
        )
        if least + VECTOR_BYTES > op.ub_bytes:
            raise TkError(
                f"one row needs {format_size(least + VECTOR_BYTES)} of UB with its buffers, and {op.chip.name} has "
                f"{format_size(op.ub_bytes)}; shorten the rows"
            )
