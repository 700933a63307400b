"""Make a Call of a table of keys and values, in the full form or the short one."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from mc2_tiling.inputs import short_form, values
from mc2_tiling.model.call import LAYOUTS, ND, BareDesc, Call, Slot, Tensor
from mc2_tiling.model.prototypes import MATMUL_ALL_REDUCE, PROTOTYPES, AttrValue, Prototype
from toolkit import TkError, did_you_mean

_SHORT_KEYS = tuple(option.key for option in short_form.OPTIONS)
_FULL_KEYS = ("inputs", "outputs", "attrs")
_ANNOTATIONS = ("note", "comment", "description", "source", "origin", "expected", "derived", "defect", "key_disputed")
_ALIASES = {"id": "name", "chip": "soc", "ranks": "rank_size", "world_size": "rank_size", "is_trans_b": "trans_b"}

FLAT_KEYS = values.spellings("name", "op", "soc", "rank_size", *_SHORT_KEYS, *_ANNOTATIONS, **_ALIASES)
"""Those that a column can hold."""
CALL_KEYS = FLAT_KEYS | values.spellings(*_FULL_KEYS, "context")

# A name that only a sibling op has is well formed: the plan then says that this op lacks it.
_INPUTS = values.spellings(*(name for op in PROTOTYPES for name in op.inputs))
_OUTPUTS = values.spellings(*(name for op in PROTOTYPES for name in op.outputs))
_READERS: dict[type, Callable[[object, str], AttrValue]] = {
    str: values.text,
    bool: values.truth,
    int: values.integer,
    float: values.real,
}
_ATTRIBUTE_READERS = {a.name: _READERS[a.kind] for op in PROTOTYPES for a in op.attributes} | {"comm_mode": values.text}
_ATTRIBUTES = values.spellings(*_ATTRIBUTE_READERS)
_TENSOR_KEYS = values.spellings("shape", "dtype", "format")
_CONTEXT_KEYS = values.spellings("layout", "attr_count")
_PLAIN_DTYPES = ("bfloat16", "float16", "int8", "float32", "int32", "int64", "uint64", "int4")
_OPS = {op.name.lower(): op for op in PROTOTYPES}


def parse_call(value: object) -> Call:
    """Raises TkError if it is malformed."""
    fields = values.table(value, "the call", CALL_KEYS)
    op = values.optional(fields, "op", _op, MATMUL_ALL_REDUCE)
    soc = values.optional(fields, "soc", _soc, None)
    ranks = values.optional(fields, "rank_size", values.integer, None)
    layout, attr_count = _context(op, fields.get("context"))
    if "inputs" not in fields:
        _refuse_mixture(fields, _FULL_KEYS, "needs inputs beside it")
        return Call(op, soc, ranks, *short_form.expand(op, fields), layout, attr_count)

    _refuse_mixture(fields, _SHORT_KEYS, "cannot go with inputs")
    inputs = _slots(fields["inputs"], "inputs", _INPUTS)
    outputs = None if fields.get("outputs") is None else _slots(fields["outputs"], "outputs", _OUTPUTS)
    return Call(op, soc, ranks, inputs, outputs, values.optional(fields, "attrs", _attrs, {}), layout, attr_count)


def _refuse_mixture(fields: Mapping[str, object], keys: tuple[str, ...], fault: str) -> None:
    for key in keys:
        if key in fields:
            raise TkError(f"{key} {fault}; give either m, k, n, dtype and their options, or inputs, outputs and attrs")


def _op(value: object, what: str) -> Prototype:
    name = values.text(value, what)
    op = _OPS.get(name.lower()) or _OPS.get(values.key_of(name).replace("_", "").removeprefix("aclnn"))
    if op is None:
        raise TkError(f"{what} is {name!r}; {did_you_mean(name, (op.name for op in PROTOTYPES))}")
    return op


def _soc(value: object, what: str) -> str:
    return str(values.integer(value, what)) if type(value) is int else values.text(value, what).strip()


def _context(op: Prototype, value: object) -> tuple[str, int | None]:
    if value is None:
        return "compact", len(op.attributes)
    fields = values.table(value, "context", _CONTEXT_KEYS)
    layout = values.key_of(values.optional(fields, "layout", values.text, "compact"))
    if layout not in LAYOUTS:
        raise TkError(f"context.layout is {layout!r}; {did_you_mean(layout, LAYOUTS)}")
    count = fields.get("attr_count", len(op.attributes))
    return layout, None if count is None else values.size(count, "context.attr_count")


def _attrs(value: object, what: str) -> dict[str, AttrValue]:
    given = values.table(value, what, _ATTRIBUTES).items()
    return {name: _ATTRIBUTE_READERS[name](item, f"{what}.{name}") for name, item in given if item is not None}


def _slots(value: object, what: str, names: Mapping[str, str]) -> dict[str, Slot]:
    given = values.table(value, what, names).items()
    return {name: _slot(item, what, name) for name, item in given if item is not None}


def _plain_tensor(fields: dict[str, object], group: str, name: str) -> Tensor | None:
    """The usual spelling, read without preparing for an error: a third of the work."""
    shape, dtype = fields.get("shape"), fields.get("dtype")
    if type(shape) is not list or len(shape) > values.MOST_DIMS or dtype not in _PLAIN_DTYPES:
        return None
    for dim in shape:
        if type(dim) is not int or not 0 <= dim < 1 << 63:
            return None
    return Tensor(name, tuple(shape), str(dtype), ND, group == "outputs")


def _slot(value: object, group: str, name: str) -> Slot:
    if type(value) is dict and len(value) == 2 and (plain := _plain_tensor(value, group, name)):
        return plain
    what = f"{group}.{name}"
    fields = values.table(value, what, _TENSOR_KEYS)
    for key in ("shape", "dtype"):
        if key not in fields:
            raise TkError(f'{what} has no {key}; write it like {{"shape": [4096, 8192], "dtype": "float16"}}')
    dtype = values.dtype(fields["dtype"], f"{what}.dtype")
    if fields["shape"] is None:
        return BareDesc(name)
    stored = ND if fields.get("format") is None else values.tensor_format(fields["format"], f"{what}.format")
    return Tensor(name, values.shape(fields["shape"], f"{what}.shape"), dtype, stored, is_output=group == "outputs")
