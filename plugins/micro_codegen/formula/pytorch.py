"""What tk has of `torch`, of `F`, and of a tensor's methods."""

from __future__ import annotations

from collections.abc import Callable

from micro_codegen.formula import elementwise, reductions, views
from micro_codegen.formula.activations import ACTIVATIONS
from micro_codegen.formula.elementwise import Function, binary, casting, unary


def _by_name(make: Callable[[str], Function], ops: str = "", **others: str) -> dict[str, Function]:
    return {name: make(op) for name, op in ({op.lower(): op for op in ops.split()} | others).items()}


TORCH: dict[str, Function] = {
    **_by_name(unary, "Abs Neg Sign Relu Floor Ceil Trunc Round Isnan IsInf IsFinite", negative="Neg"),
    **_by_name(unary, "Exp Exp2 Log1p Sqrt Rsqrt Reciprocal Sigmoid Tanh Erf", log="Ln", expm1="Expm"),
    **_by_name(unary, logical_not="LogicalNot", bitwise_not="BitwiseNot"),
    **_by_name(binary, "Add Mul Remainder Maximum Minimum Eq Ne Lt Le Gt Ge"),
    **_by_name(binary, multiply="Mul", true_divide="TrueDiv", floor_divide="FloorDiv"),
    **_by_name(binary, bitwise_left_shift="LShift", bitwise_right_shift="RShift"),
    **_by_name(binary, logical_and="LogicalAnd", logical_or="LogicalOr", logical_xor="LogicalXor"),
    **_by_name(binary, bitwise_and="BitwiseAnd", bitwise_or="BitwiseOr", bitwise_xor="BitwiseXor"),
    "sub": elementwise.sub,
    "subtract": elementwise.sub,
    "div": elementwise.div,
    "divide": elementwise.div,
    "pow": elementwise.pow_,
    "square": elementwise.square,
    "lerp": elementwise.lerp,
    "clamp": elementwise.clamp,
    "clip": elementwise.clamp,
    "clamp_min": elementwise.clamp_min,
    "clamp_max": elementwise.clamp_max,
    "where": elementwise.where,
    "masked_fill": elementwise.masked_fill,
    "sum": reductions.sum_,
    "mean": reductions.mean,
    "var": reductions.var,
    "std": reductions.std,
    "softmax": reductions.softmax,
    "log_softmax": reductions.log_softmax,
    "amax": reductions.extreme("Max"),
    "amin": reductions.extreme("Min"),
    "max": reductions.extreme_or_pairwise("Max"),
    "min": reductions.extreme_or_pairwise("Min"),
    "chunk": views.chunk,
    "split": views.split,
    "cat": views.cat,
    "concat": views.cat,
    "unsqueeze": views.unsqueeze,
    "squeeze": views.squeeze,
    "clone": elementwise.copy,
    "zeros_like": elementwise.filled_with(0),
    "ones_like": elementwise.filled_with(1),
    "full_like": elementwise.full_like,
    "selu": ACTIVATIONS["selu"],
}

FUNCTIONAL: dict[str, Function] = {
    **{name: TORCH[name] for name in ("relu", "sigmoid", "tanh", "softmax", "log_softmax")},
    **ACTIVATIONS,
}

_NO_METHODS = ("cat", "concat", "zeros_like", "ones_like", "full_like")
METHODS: dict[str, Function] = {
    **FUNCTIONAL,
    **{name: function for name, function in TORCH.items() if name not in _NO_METHODS},
    **_by_name(casting, "float double half bfloat16 short int long bool", char="int8", byte="uint8"),
    "where": elementwise.where_method,
    "to": elementwise.to,
    "type": elementwise.to,
    "astype": elementwise.to,
    "type_as": elementwise.type_as,
    "contiguous": elementwise.same,
    "detach": elementwise.same,
}
