"""Make a call of a table of keys and values: a matmul in the full form or the short one, or a MoE call."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from mc2_tiling.inputs import short_form, values
from mc2_tiling.inputs.moe_call import MOE_KEYS, is_moe_call, parse_moe_call
from mc2_tiling.inputs.op_names import find_op
from mc2_tiling.ops.call import LAYOUTS, ND, BareDesc, MatmulCall, Slot, TensorArg
from mc2_tiling.ops.moe import MoeCall
from mc2_tiling.ops.prototypes import DEFAULT_COMM_MODE, MATMUL_ALL_REDUCE, PROTOTYPES, V2_OF, AttrValue, Prototype
from toolkit import TkError, did_you_mean

_SHORT_KEYS = tuple(option.key for option in short_form.OPTIONS)
_FULL_KEYS = ("inputs", "outputs", "attrs")
_COMMENTS = ("note", "comment", "description", "source", "origin")
_IGNORED = ("expected", "derived", "defect", "key_disputed")
"""Files of version 0.1.0 may hold them. They read like assertions, so a result says that they were ignored."""

FLAT_KEYS = values.spellings(
    *("name", "op", "soc", "rank_size", *_SHORT_KEYS, *_COMMENTS),
    id="name",
    chip="soc",
    ranks="rank_size",
    world_size="rank_size",
    is_trans_b="trans_b",
    output_dtype="out_dtype",
    is_gather_out="gather_out",
    gather_output="gather_out",
)
"""Those that a column can hold."""
CALL_KEYS = FLAT_KEYS | values.spellings(
    *_FULL_KEYS, "context", *_IGNORED, *MOE_KEYS, ep="rank_size", ep_world_size="rank_size", moe_expert_num="experts"
)

# A name that only a sibling op has is well formed: the plan then says that this op lacks it. Aliases are torch_npu's.
_INPUTS = values.spellings(*(name for op in PROTOTYPES for name in op.inputs), input="x1")
_OUTPUTS = values.spellings(*(name for op in PROTOTYPES for name in op.outputs), output="y")
_READERS: dict[type, Callable[[object, str], AttrValue]] = {
    str: values.text,
    bool: values.truth,
    int: values.integer,
    float: values.real,
}
_ATTRIBUTE_READERS = {a.name: _READERS[a.kind] for op in PROTOTYPES for a in op.attributes}
_ATTRIBUTE_READERS["output_dtype"] = values.dtype
_ATTRIBUTES = values.spellings(*_ATTRIBUTE_READERS, hcom="group", world_size="rank_size", gather_output="is_gather_out")
_TENSOR_KEYS = values.spellings("shape", "dtype", "format")
_CONTEXT_KEYS = values.spellings("layout", "attr_count")


def parse_any_call(value: object) -> MatmulCall | MoeCall:
    """Raises TkError if it is malformed."""
    fields = values.table(value, "the call", CALL_KEYS)
    is_moe = is_moe_call(fields)
    for key in (*_SHORT_KEYS, *_FULL_KEYS, "context") if is_moe else MOE_KEYS:
        if key in fields:
            raise TkError(f"{key} is no key of a {'MoE call' if is_moe else 'matmul'}; remove it, or set another op")
    return parse_moe_call(fields) if is_moe else _matmul_call(fields)


def parse_call(value: object) -> MatmulCall:
    """For the commands that take only matmuls."""
    return _matmul_call(values.table(value, "the call", CALL_KEYS))


def _matmul_call(fields: Mapping[str, object]) -> MatmulCall:
    op, via_torch = values.optional(fields, "op", find_op, (MATMUL_ALL_REDUCE, False))
    n, outputs = None, None
    inputs: Mapping[str, Slot]
    if "inputs" in fields:
        _refuse_mixture(fields, _SHORT_KEYS, "cannot go with inputs")
        attrs = {} if fields.get("attrs") is None else _attrs(fields["attrs"], "attrs")
        op = _for_comm_mode(op, attrs)
        inputs = _slots(fields["inputs"], "inputs", _INPUTS)
        inputs = _as_stored(inputs, attrs) if via_torch else inputs
        outputs = None if fields.get("outputs") is None else _slots(fields["outputs"], "outputs", _OUTPUTS)
        out_dtype = str(attrs.pop("output_dtype", ""))
    else:
        _refuse_mixture(fields, _FULL_KEYS, "needs inputs beside it")
        attrs = short_form.attributes(fields)
        op = _for_comm_mode(op, attrs)
        inputs, n, out_dtype = short_form.tensors(op, fields, attrs)
    layout, attr_count = _context(op, fields.get("context"))
    return MatmulCall(
        op=op,
        via_torch=via_torch,
        soc=values.optional(fields, "soc", values.chip, None),
        ranks=values.optional(fields, "rank_size", values.integer, int(attrs.get("rank_size", 0)) or None),
        inputs=inputs,
        outputs=outputs,
        n=n,
        out_dtype=out_dtype,
        attrs=attrs,
        layout=layout,
        attr_count=attr_count,
        ignored_keys=tuple(key for key in _IGNORED if key in fields),
    )


def _for_comm_mode(op: Prototype, attrs: Mapping[str, AttrValue]) -> Prototype:
    """torch_npu calls the V2 op for any comm_mode but its default."""
    return op if attrs.get("comm_mode", DEFAULT_COMM_MODE) == DEFAULT_COMM_MODE else V2_OF.get(op.name, op)


def _as_stored(inputs: dict[str, Slot], attrs: Mapping[str, AttrValue]) -> dict[str, Slot]:
    """torch shows a transposed weight as [K, N] and its group scales as [groups, N]. Tiling sees both reversed."""
    x1, x2 = inputs.get("x1"), inputs.get("x2")
    if not (attrs.get("is_trans_b") and isinstance(x1, TensorArg) and isinstance(x2, TensorArg) and x2.rank == 2):
        return inputs
    if x2.shape[0] != x2.shape[1] and x2.shape[1:] == x1.shape[-1:]:
        return inputs  # Given before `.t()`, which is how it is stored.
    views = ("x2", "antiquant_scale", "antiquant_offset") if attrs.get("antiquant_group_size") else ("x2",)
    return {
        name: slot._replace(shape=slot.shape[::-1]) if name in views and isinstance(slot, TensorArg) else slot
        for name, slot in inputs.items()
    }


def _refuse_mixture(fields: Mapping[str, object], keys: tuple[str, ...], fault: str) -> None:
    for key in keys:
        if key in fields:
            raise TkError(f"{key} {fault}; give either m, k, n, dtype and their options, or inputs, outputs and attrs")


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


def _slot(value: object, group: str, name: str) -> Slot:
    what = f"{group}.{name}"
    fields = values.table(value, what, _TENSOR_KEYS)
    for key in ("shape", "dtype"):
        if key not in fields:
            raise TkError(f'{what} has no {key}; write it like {{"shape": [4096, 8192], "dtype": "float16"}}')
    dtype = values.dtype(fields["dtype"], f"{what}.dtype")
    if fields["shape"] is None:
        return BareDesc(name)
    stored = ND if fields.get("format") is None else values.tensor_format(fields["format"], f"{what}.format")
    return TensorArg(name, values.shape(fields["shape"], f"{what}.shape"), dtype, stored, is_output=group == "outputs")
