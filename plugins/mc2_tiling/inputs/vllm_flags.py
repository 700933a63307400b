"""Read the flags of `vllm serve` that decide its MoE calls. Names and defaults are those of vLLM 0.27."""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NoReturn, TypeVar

from mc2_tiling.inputs import values
from mc2_tiling.ops.moe import Serving
from toolkit import TkError, parse_json

T = TypeVar("T")

MOST_WORDS = 2000

_GIVE_FLAGS = "give the flags of `vllm serve`, such as -tp 4 -dp 4 -ep"
_SHORT = {
    "-tp": "--tensor-parallel-size",
    "-dp": "--data-parallel-size",
    "-pcp": "--prefill-context-parallel-size",
    "-ep": "--enable-expert-parallel",
    "-q": "--quantization",
    "-cc": "--compilation-config",
    "-sc": "--speculative-config",
}
_TABLES = ("compilation-config", "speculative-config", "additional-config", "eplb-config")
_VALUES = (
    *("tensor-parallel-size", "data-parallel-size", "prefill-context-parallel-size", "all2all-backend"),
    *("max-num-seqs", "max-num-batched-tokens", "max-cudagraph-capture-size", "spec-tokens"),
    *("quantization", "performance-mode", "config"),
)
_SWITCHES = ("enable-expert-parallel", "enforce-eager", "enable-lora", "enable-eplb", "enable-chunked-prefill")
_SEQUENCE_PARALLEL_BACKENDS = ("allgather_reducescatter", "deepep_", "mori_", "nixl_ep")
_SHARDING = ("additional_config.enable_dsa_cp", "compilation_config.pass_config.enable_sp")
# A shell's variable after one of these is a value. It is refused later if tk needs that value.
_TAKES_A_VALUE = re.compile(r"serve|-(?!ep$|O.|-(no|enable|disable|enforce|trust|async|headless|skip))[\w.-]+")
_SUFFIXES = {"k": 10**3, "m": 10**6, "K": 1 << 10, "M": 1 << 20}


def parse_serving(value: object, what: str) -> Serving:
    """`value` is a list of words, or one text that a shell would split. Other flags of vLLM are skipped."""
    words = _words(value, what)
    assigned = [word for word in words if re.match(r"[A-Z]\w*=", word)]
    flags = _Flags(words)
    if not flags:
        raise TkError(f"{what} is {values.shown(value)}, with no flag that tk reads; {_GIVE_FLAGS}")
    if flags.get("config", values.text, ""):
        raise TkError(f"{what} has --config, and tk does not read that file; give its settings as flags")

    mode = flags.get("performance_mode", values.text, "")
    scale = 2 if mode == "throughput" else 1
    batched = flags.count("max_num_batched_tokens", 0)
    if not batched and not flags.get("enable_chunked_prefill", values.truth, True):
        raise TkError("without chunked prefill, the model's length decides the batch; give --max-num-batched-tokens")
    batched = batched or 2048 * scale
    backend = flags.get("all2all_backend", values.text, _SEQUENCE_PARALLEL_BACKENDS[0])
    expert_parallel = flags.is_on("enable_expert_parallel")
    shards_in_moe = expert_parallel and flags.is_on("additional_config.enable_shared_expert_dp")
    default_graphs = "NONE" if flags.get("optimization_level", values.size, 2) == 0 else "FULL"
    graphs = flags.get("compilation_config.cudagraph_mode", lambda mode, _: str(mode).upper(), default_graphs)
    max_size = flags.count(
        "max_cudagraph_capture_size", flags.count("compilation_config.max_cudagraph_capture_size", 0)
    )
    sizes: tuple[int, ...] = flags.get("compilation_config.cudagraph_capture_sizes", _counts, ())
    return Serving(
        variables={name: setting for name, _, setting in (word.partition("=") for word in assigned)},
        tp=flags.count("tensor_parallel_size", 1),
        dp=flags.count("data_parallel_size", 1),
        pcp=flags.count("prefill_context_parallel_size", 1),
        expert_parallel=expert_parallel,
        lora=flags.is_on("enable_lora"),
        quantised=flags.get("quantization", values.text, "None") != "None",
        sequences=flags.count("max_num_seqs", min(256 * scale, batched)),
        batched_tokens=batched,
        speculative_tokens=_speculative_tokens(flags),
        eager=flags.is_on("enforce_eager") or graphs in ("NONE", "0"),
        capture_sizes=flags.get("cudagraph_capture_sizes", _counts, sizes),
        max_capture_size=max_size or None,
        captures_each_small_size=mode == "interactivity",
        captures_multiples_of_tp=shards_in_moe or any(map(flags.is_on, _SHARDING)),
        shards_under_dp=expert_parallel and backend.startswith(_SEQUENCE_PARALLEL_BACKENDS),
        redundant_experts=_redundant_experts(flags),
        prefill_mc2=flags.is_on("additional_config.enable_prefill_mc2"),
        fused_mc2=flags.get("additional_config.enable_fused_mc2", values.truth, None),
        hierarchy=flags.is_on("additional_config.enable_mc2_hierarchy_comm"),
        mix_placement=flags.is_on("additional_config.mix_placement"),
    )


def _speculative_tokens(flags: _Flags) -> int:
    tokens = flags.count("spec_tokens", flags.count("speculative_config.num_speculative_tokens", 0))
    if not tokens and flags.has("speculative_config"):
        raise TkError("--speculative-config leaves num_speculative_tokens to the draft model; add that key")
    return tokens


def _redundant_experts(flags: _Flags) -> int:
    """They count only while the experts are balanced (EPLB), by vllm-ascend or by vLLM."""
    ascend = "additional_config.eplb_config"
    of_vllm = flags.get("eplb_config.num_redundant_experts", values.size, 0)
    if flags.is_on(f"{ascend}.dynamic_eplb") or flags.has(f"{ascend}.expert_map_path"):
        return flags.get(f"{ascend}.num_redundant_experts", values.size, 0) or of_vllm
    return of_vllm if flags.is_on("enable_eplb") else 0


def _words(value: object, what: str) -> list[str]:
    words = [value] if isinstance(value, str) else value
    if not (isinstance(words, list) and words and all(isinstance(word, str) for word in words)):
        raise TkError(f"{what} is {values.shown(value)}; {_GIVE_FLAGS}")
    try:
        words = shlex.split(re.sub(r"\\\r?\n", "", words[0]), comments=True) if len(words) == 1 else words
    except ValueError as error:
        raise TkError(f"{what} is {values.shown(value)}, which a shell could not split: {error}") from None
    # A command that is copied from a web page may hold no-break spaces, at which a shell does not split.
    words = [part for word in words for part in re.split("[\xa0\u3000]+", word) if part or not word]
    if len(words) > MOST_WORDS:
        raise TkError(f"{what} has {len(words)} words, and the limit is {MOST_WORDS}; give one command")
    _refuse_hidden_settings(words, what)
    return words


def _refuse_hidden_settings(words: list[str], what: str) -> None:
    """These would be skipped or merged, and the answer would be for another deployment."""
    if words.count("serve") > 1:
        raise TkError(f"{what} has more than one `vllm serve`; check each command alone")
    for before, word in pairwise(["", *words]):
        if word.startswith(("$", "`")) and not _TAKES_A_VALUE.fullmatch(before.replace("_", "-")):
            raise TkError(f"{what} has {values.shown(word)}, which may stand for flags; write those, or leave it out")
        if re.search(r"^-[\w.-]+\s|\s--?[a-z]", word):
            raise TkError(f"{what} has {values.shown(word)}, which is several words in one; quote all flags, or none")
        flag = word if word.startswith("--") else before
        if re.match("--hf.overrides", flag) and re.search("expert|moe_|hidden_size", word):
            raise TkError(f"{what} resizes the model with --hf-overrides; leave that out, and give tk the new sizes")


def _count(value: object, what: str) -> int:
    if isinstance(value, str) and (short := re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?)([kKmM])", value, re.ASCII)):
        value = int(float(short[1]) * _SUFFIXES[short[2]])
    return values.count(value, what)


def _counts(value: object, what: str) -> tuple[int, ...]:
    if not (isinstance(value, list) and value):
        raise TkError(f"{what} is {values.shown(value)}; write a list of sizes, such as [8, 16]")
    return tuple(_count(size, f"a size in {what}") for size in value)


class _VllmParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TkError(f"in the flags of vLLM, {message}")


class _Flags:
    """The values by dotted name, such as `compilation_config.cudagraph_mode`."""

    def __init__(self, words: Sequence[str]) -> None:
        parser = _VllmParser(add_help=False)
        for name in (*_VALUES, *_TABLES):
            parser.add_argument(f"--{name}")
        for name in _SWITCHES:
            parser.add_argument(f"--{name}", action=argparse.BooleanOptionalAction)
        parser.add_argument("--optimization-level", "-O")
        parser.add_argument("--cudagraph-capture-sizes", nargs="+")

        dotted: dict[str, Any] = {}
        plain, rest = [], iter(words)
        for word in rest:
            flag, equals, value = word.partition("=")
            name, _, key = flag.partition(".")
            name = _SHORT.get(name, name.replace("_", "-"))
            if key and name.removeprefix("--") in _TABLES:  # As in -cc.cudagraph_mode=NONE.
                path = f"{name[2:]}.{key}".replace("-", "_")
                text = value if equals else next(rest, "")
                if path.endswith("+"):  # It adds to a list.
                    listed = dotted.get(path[:-1])
                    dotted[path[:-1]] = [*(listed if isinstance(listed, list) else ()), *text.split(",")]
                else:
                    dotted[path] = parse_json(text, flag) if text.startswith(("[", "{")) else text
            else:
                plain.append(word if key or not name.startswith("--") else f"{name}{equals}{value}")

        self._values: dict[str, object] = {}
        for name, given in (*vars(parser.parse_known_args(plain)[0]).items(), *dotted.items()):
            if given is not None and name.replace("_", "-") in _TABLES:
                given = parse_json(str(given), self._flag(name))
                if not isinstance(given, dict):
                    raise TkError(f"{self._flag(name)} is {values.shown(given)}; write a JSON object")
                if any(path.startswith(f"{name}.") for path in dotted):  # vLLM would drop the JSON.
                    raise TkError(f"{self._flag(name)} is given both as JSON and by dotted keys; put all in the JSON")
            self._set(name, given)

    def __bool__(self) -> bool:
        return bool(self._values)

    def _set(self, name: str, value: object) -> None:
        if isinstance(value, dict) and name.count(".") < 2:
            for key, item in value.items():
                self._set(f"{name}.{key}".replace("-", "_"), item)
        elif value is not None:
            self._values[name] = value

    @staticmethod
    def _flag(name: str) -> str:
        flag, dot, key = name.partition(".")
        return f"--{flag.replace('_', '-')}{dot}{key}"

    def has(self, name: str) -> bool:
        return any(f"{key}.".startswith(f"{name}.") for key in self._values)

    def get(self, name: str, read: Callable[[object, str], T], default: T) -> T:
        return read(self._values[name], self._flag(name)) if name in self._values else default

    def count(self, name: str, default: int) -> int:
        return self.get(name, _count, default)

    def is_on(self, name: str) -> bool:
        return self.get(name, values.truth, False)
