"""Make a MoeCall of the flags of `tk mc2 moe`, or of the same keys in JSON or TOML."""

from __future__ import annotations

from collections.abc import Mapping

from mc2_tiling.inputs import values
from mc2_tiling.inputs.op_names import find_moe_op
from mc2_tiling.inputs.short_form import Option
from mc2_tiling.inputs.vllm_flags import parse_serving
from mc2_tiling.ops.moe import COMBINE, COMM_ALGS, DISPATCH, MOE_OPS, RELEASES, MoeCall, MoeOp, Sizes
from mc2_tiling.ops.words import joined
from toolkit import TkError, did_you_mean

OPTIONS = (
    Option("hidden", "H", "the size of a token that is sent (default: the config's)"),
    Option("experts", "N", "routed experts (default: the config's)"),
    Option("top_k", "K", "experts for each token (default: the config's)"),
    Option("expert_size", "I", "an expert's intermediate size, for --mega-moe (default: the config's)"),
    Option("max_bs", "B", "the most tokens on one rank"),
    Option("comm_alg", "ALG", f"{joined(COMM_ALGS, 'or')} (default: the chip's)"),
    Option("redundant_experts", "N", "copies of routed experts, for load balancing"),
    Option("shared_experts", "S", "shared experts that have ranks of their own"),
    Option("shared_ranks", "R", "the ranks of those"),
    Option("release", "YEAR", f"of CANN's rules: {joined(RELEASES, 'or')} (default: {RELEASES[-1]})"),
    Option("hccl_buffsize", "MIB", "the setting to check (default: $HCCL_BUFFSIZE, or 200)"),
    Option("mega_moe", "true|false", "for --vllm with fused MC2: whether the nodes have cann_ops_transformer"),
)
MOE_KEYS = (*(option.key for option in OPTIONS), "vllm")

_DERIVED = ("op", "rank_size", "max_bs", "comm_alg", "redundant_experts", "shared_experts", "shared_ranks")


def is_moe_call(fields: Mapping[str, object]) -> bool:
    op = fields.get("op")
    return any(key in fields for key in MOE_KEYS) if op is None else bool(find_moe_op(values.text(op, "op")))


def parse_moe_call(fields: Mapping[str, object]) -> MoeCall:
    """`fields` are under their proper keys. Raises TkError if the call is malformed."""
    serving = values.optional(fields, "vllm", parse_serving, None)
    if serving and (twice := [_written(key) for key in _DERIVED if fields.get(key) is not None]):
        raise TkError(f"the flags of vLLM decide {joined(twice, 'and')}; give one or the other")
    required = ("soc", "hidden", "experts", "top_k", *(() if serving else ("rank_size", "max_bs")))
    if missing := [_written(key) for key in required if fields.get(key) is None]:
        raise TkError(f"the call lacks {joined(missing, 'and')}; see `tk mc2 moe --help`")

    def count(key: str) -> int:
        return 0 if fields.get(key) is None else values.count(fields[key], _written(key))

    def size(key: str) -> int:
        return values.optional(fields, key, values.size, 0)

    shared = size("shared_experts"), size("shared_ranks")
    experts = count("experts") + size("redundant_experts")
    # To tiling, one shared expert with no rank of its own is none: that is the attribute's default.
    shared = (0, 0) if shared == (1, 0) else shared
    op = values.optional(fields, "op", _op, DISPATCH)
    comm_alg = values.optional(fields, "comm_alg", _comm_alg, "")
    if comm_alg and op not in (DISPATCH, COMBINE):
        raise TkError(f"comm_alg is {comm_alg}, but {op.name} has no such attribute; leave it out")
    return MoeCall(
        op=op,
        soc=values.chip(fields["soc"], "chip"),
        release=values.optional(fields, "release", _release, RELEASES[-1]),
        sizes=Sizes(count("hidden"), experts, count("top_k"), count("rank_size"), count("max_bs"), *shared),
        comm_alg=comm_alg,
        buffsize=count("hccl_buffsize") or None,
        serving=serving,
        mega_moe=values.optional(fields, "mega_moe", values.truth, None),
        expert_size=count("expert_size") or None,
    )


def _written(key: str) -> str:
    return {"soc": "chip", "rank_size": "ep"}.get(key, key)


def _op(value: object, what: str) -> MoeOp:
    name = values.text(value, what)
    if op := find_moe_op(name):
        return op
    raise TkError(f"{what} is {name!r}; {did_you_mean(name, [op.aliases[0] for op in MOE_OPS])}")


def _comm_alg(value: object, what: str) -> str:
    if (name := values.key_of(values.text(value, what))) not in ("", *COMM_ALGS):
        raise TkError(f"{what} is {values.shown(value)}; {did_you_mean(name, COMM_ALGS)}")
    return name


def _release(value: object, what: str) -> int:
    if not isinstance(value, (int, str)) or value not in (*RELEASES, *map(str, RELEASES)):
        raise TkError(f"{what} is {values.shown(value)}; tk has the rules of {joined(RELEASES, 'and')}")
    return int(value)
