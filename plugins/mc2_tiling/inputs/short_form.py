"""A call given by M, K, N and a few options: the flags, the columns of a CSV file, or keys in JSON and TOML."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from mc2_tiling.inputs import values
from mc2_tiling.ops.arithmetic import ceil_div
from mc2_tiling.ops.call import ND, NZ, Shape, TensorArg
from mc2_tiling.ops.dtypes import HALVES, QUANTISED
from mc2_tiling.ops.prototypes import AttrValue, Prototype
from toolkit import TkError


class Option(NamedTuple):
    key: str
    metavar: str | None
    """None for a switch."""
    help: str


OPTIONS = (
    Option("m", "M", "rows of x1: the tokens (for an all-gather, those of one rank)"),
    Option("k", "K", "columns of x1 on one rank"),
    Option("n", "N", "columns of the result"),
    Option("dtype", "DTYPE", "of x1, as torch or CANN spell it; int8 adds the scale of x2"),
    Option("weight_dtype", "DTYPE", "of x2; int8 or int4 under a 16-bit x1 adds antiquant_scale"),
    Option("out_dtype", "DTYPE", "of the result (default: that of x1; float16 for int8)"),
    Option("weight_format", "ND|NZ", "of x2 (default: ND)"),
    Option("trans_b", None, "x2 is [N, K], as a torch Linear stores it"),
    Option("bias", None, "add a bias"),
    Option("x3", None, "add x3, which has the shape of the result"),
    Option("antiquant_group_size", "G", "scale a quantised weight in groups of G along K"),
    Option("antiquant_offset", None, "add an offset beside antiquant_scale"),
    Option("pertoken_scale", None, "add a scale for each row of an int8 x1"),
    Option("int8_comm", None, "add both comm_quant_scales, so that the all-reduce sends int8"),
    Option("epsilon", "E", "of the RMS norm (default: 1e-6)"),
    Option("gather_out", "true|false", "whether an all-gather also returns the gathered x1 (default: true)"),
    Option("comm_mode", "MODE", "ai_cpu, aiv or ccu; all but ai_cpu select the V2 all-gather or reduce-scatter"),
)
REQUIRED = ("m", "k", "n", "dtype")

_ATTRIBUTES: dict[str, tuple[str, Callable[[object, str], AttrValue]]] = {
    "trans_b": ("is_trans_b", values.truth),
    "antiquant_group_size": ("antiquant_group_size", values.size),
    "epsilon": ("epsilon", values.real),
    "gather_out": ("is_gather_out", values.truth),
    "comm_mode": ("comm_mode", values.text),
}


def attributes(fields: Mapping[str, object]) -> dict[str, AttrValue]:
    return {name: read(fields[key], key) for key, (name, read) in _ATTRIBUTES.items() if fields.get(key) is not None}


def tensors(
    op: Prototype, fields: Mapping[str, object], attrs: Mapping[str, AttrValue]
) -> tuple[dict[str, TensorArg], int, str]:
    """The inputs that the fields stand for, and the columns and the dtype of the result."""
    if missing := [key for key in REQUIRED if fields.get(key) is None]:
        raise TkError(f"it lacks {', '.join(missing)}; give m, k, n and dtype, or the tensors under inputs")

    def switch(key: str) -> bool:
        return key in fields and values.optional(fields, key, values.truth, False)

    m, k, n = (values.size(fields[key], key) for key in "mkn")
    dtype = values.dtype(fields["dtype"], "dtype")
    quant, transposed, group = dtype == "int8", attrs.get("is_trans_b"), int(attrs.get("antiquant_group_size", 0))
    weight_dtype = values.optional(fields, "weight_dtype", values.dtype, dtype)
    usual_out_dtype = dtype if dtype in HALVES else "bfloat16" if op.is_v2 else "float16"
    out_dtype = values.optional(fields, "out_dtype", values.dtype, usual_out_dtype)
    weight_format = values.optional(fields, "weight_format", values.tensor_format, ND)

    weight = (n, k) if transposed else (k, n)
    result = (1, m, n) if op.has_norm else (m, n)
    scales = (n,) if not group else (n, ceil_div(k, group)) if transposed else (ceil_div(k, group), n)
    stored = _in_blocks(weight) if weight_format == NZ and weight_dtype in QUANTISED else weight
    pertoken, int8_comm, reduces = switch("pertoken_scale"), switch("int8_comm"), op.collective == "all-reduce"
    dequant_dtype = "bfloat16" if out_dtype == "bfloat16" else "float32" if pertoken else "uint64"
    candidates = (
        (True, "x1", (m, k), dtype),
        (switch("bias"), "bias", (n,), "int32" if quant and reduces else out_dtype if quant else dtype),
        (switch("x3"), "x3", result, out_dtype),
        (op.has_norm, "residual", result, out_dtype),
        (op.has_norm, "gamma", (n,), out_dtype),
        (bool(group) or (weight_dtype in QUANTISED and reduces and not quant), "antiquant_scale", scales, out_dtype),
        (switch("antiquant_offset"), "antiquant_offset", scales, out_dtype),
        (quant and reduces, "dequant_scale", (n,), dequant_dtype),
        (pertoken and not op.is_v2, "pertoken_scale", (m,), "float32"),
        (pertoken and op.is_v2, "x1_scale", (m, 1), "float32"),
        (quant and op.is_v2, "x2_scale", (1, n), "float32"),
        (int8_comm, "comm_quant_scale_1", (n,), out_dtype),
        (int8_comm, "comm_quant_scale_2", (n,), out_dtype),
    )
    inputs = {name: TensorArg(name, shape, kind) for wanted, name, shape, kind in candidates if wanted}
    return inputs | {"x2": TensorArg("x2", stored, weight_dtype, weight_format)}, n, out_dtype


def _in_blocks(shape: tuple[int, int]) -> Shape:
    """The NZ storage shape of an int8 matrix."""
    rows, columns = shape
    return ceil_div(columns, 32), ceil_div(rows, 16), 16, 32
