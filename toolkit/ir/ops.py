"""The ops that a graph's nodes can be, as Autofuse registers them."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from types import MappingProxyType


class Kind(Enum):
    """Values are Autofuse's `compute_type` numbers."""

    LOAD = 0
    STORE = 1
    ELEMENTWISE = 3
    BROADCAST = 4
    REDUCE = 5
    TRANSPOSE = 6
    CONCAT = 7
    GATHER = 8
    CUBE = 9
    SPLIT = 10
    BUFFER = 11
    UNKNOWN = -1


_BY_KIND = {
    Kind.BUFFER: "Data IndexExpr Output Scalar ScalarData Workspace",
    Kind.LOAD: "IndirectLoad Load Nddma",
    Kind.STORE: "Store",
    Kind.ELEMENTWISE: """
        Abs Add Axpy ClipByValue CopySign Div FloorDiv Fma Fmod Frexp Hypot Maximum Minimum Mod Mul Neg Pow
        Reciprocal Remainder Rsqrt Sign SignBit Sqrt Square Sub TrueDiv TruncDiv

        Cast Ceil Ceil2Int Floor FloorToInt Round RoundToInt Trunc TruncToInt

        Eq Ge Gt IsFinite IsInf Isnan Le Lt MaskedFill Ne Select Where

        BitwiseAnd BitwiseNot BitwiseOr BitwiseXor LogicalAnd LogicalNot LogicalOr LogicalXor LShift RShift Xor

        FlashSoftmax Gelu LeakyRelu Relu Sigmoid

        Acos Acosh Asin Asinh Atan Atan2 Atanh Cos Cosh Exp Exp2 Expm Ln Log10 Log1p Log2 Sin Sinh Tan Tanh

        AiryAi BesselJ0 BesselJ1 BesselY0 BesselY1 Digamma Erf Erfc Erfcx Erfinv Igamma Igammac LaguerrePolynomialL
        LegendrePolynomialP Lgamma ModifiedBesselI0 ModifiedBesselI1 ModifiedBesselK0 ModifiedBesselK1 Ndtr Ndtri
        ScaledModifiedBesselK0 ScaledModifiedBesselK1 ShiftedChebyshevPolynomialT ShiftedChebyshevPolynomialU
        ShiftedChebyshevPolynomialV ShiftedChebyshevPolynomialW SphericalBesselJ0 Zeta

        Nop Pad RemovePad Ub2ub VectorFunc""",
    Kind.BROADCAST: "Broadcast",
    Kind.REDUCE: "All Any ArgMax ArgMaxMultiRPhase1 ArgMaxMultiRPhase2 Max Mean Min Prod Softmax Sum",
    Kind.TRANSPOSE: "Transpose",
    Kind.CONCAT: "Concat",
    Kind.GATHER: "Gather",
    Kind.SPLIT: "Split",
    Kind.CUBE: " ".join(
        op + suffix for op in ("MatMul", "BatchMatMul", "Conv2D") for suffix in ("", "Bias", "Offset", "OffsetBias")
    ),
}

OPS: Mapping[str, Kind] = MappingProxyType({op: kind for kind, ops in _BY_KIND.items() for op in ops.split()})
"""Every known op, with its kind. A graph may hold others, such as a plugin's own."""

_BY_LOWER_CASE = {op.lower(): op for op in OPS}


def find_op(name: str) -> str | None:
    """The known op that is spelt `name` in any case: `BitwiseOr` for `bitwiseor`."""
    return _BY_LOWER_CASE.get(name.strip().lower())
