"""Read a model's Hugging Face `config.json`, under one spelling of each key."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping

from mc2_tiling.inputs import values
from mc2_tiling.inputs.entries import printable
from toolkit import TkError, input_name, located, parse_json, read_text

MOST_BYTES = 16 << 20

_NESTED_UNDER = ("thinker_config", "text_config", "llm_config", "language_config")
# Not `top_k`, which is a setting of sampling.
_OTHER_SPELLINGS = {
    "n_routed_experts": ("num_routed_experts", "num_experts", "num_local_experts", "moe_num_experts"),
    "num_experts_per_tok": ("num_experts_per_token", "experts_per_token", "top_k_experts", "moe_top_k", "moe_topk"),
    "n_shared_experts": ("num_shared_experts",),
    "shared_expert_intermediate_size": ("shared_intermediate_size",),
    "dense_intermediate_size": ("intermediate_size_mlp",),
    "first_k_dense_replace": ("num_dense_layers",),
    "moe_latent_size": ("routed_expert_hidden_size",),
    "kv_lora_rank": ("attention_kv_lora_dim",),
    "q_lora_rank": ("attention_q_lora_dim",),
    "qk_nope_head_dim": ("attention_qk_dim",),
    "qk_rope_head_dim": ("attention_qk_rope_dim",),
    "v_head_dim": ("attention_v_dim",),
}
_USUAL_SPELLING = {other: usual for usual, others in _OTHER_SPELLINGS.items() for other in others}
_MAY_RESIZE_A_TOKEN = re.compile(r"latent|routed.*(hidden|dim)|expert_hidden")


class HfConfig:
    def __init__(self, document: Mapping[str, object]) -> None:
        self.fields = {key: value for key, value in document.items() if value is not None}
        own = document
        for key in _NESTED_UNDER:  # A multimodal model keeps its language model one or two levels down.
            if isinstance(nested := self.fields.get(key), dict):
                self.fields |= {name: value for name, value in nested.items() if value is not None}
                own = nested
        self.own = {key: value for key, value in own.items() if value and key not in _USUAL_SPELLING}
        """What the language model itself sets, without the keys that `fields` has under another spelling."""
        self._written: dict[str, str] = {}
        for other, usual in _USUAL_SPELLING.items():
            if self.fields.get(other) and not self.fields.get(usual):
                self.fields[usual], self._written[usual] = self.fields[other], other
        self.model_type = printable(str(self.fields.get("model_type") or "unknown"))[:60]

    def has(self, key: str) -> bool:
        return bool(self.fields.get(key))

    def written(self, key: str) -> str:
        """As this config spells it."""
        return self._written.get(key, key)

    def size(self, key: str, default: int | None = None) -> int:
        if (value := self.fields.get(key)) is None:
            if default is None:
                raise TkError(f"it has no {key}; give the full config.json of a language model")
            return default
        if not 0 < (size := values.integer(value, self.written(key))) < 1 << 24:
            raise TkError(f"{self.written(key)} is {size}; write a size above 0 and below 2^24")
        return size


def config_path(path: str) -> str:
    """A model's folder stands for its config."""
    return os.path.join(path, "config.json") if os.path.isdir(path) else path


def read_config(path: str) -> HfConfig:
    document = parse_json(read_text(path, limit=MOST_BYTES), input_name(path))
    if not isinstance(document, dict):
        shown = values.shown(document)
        raise TkError(f"{input_name(path)}: it holds {shown}; give a model's config.json, which is one object")
    return HfConfig(document)


def read_experts(path: str, given: Collection[str]) -> dict[str, int]:
    """The sizes of the routed experts, under the keys of a MoE call. Those in `given` are not read."""
    config = read_config(path)
    # Some models project each token to a smaller size before they send it.
    hidden = "moe_latent_size" if config.has("moe_latent_size") else "hidden_size"
    keys = {"experts": "n_routed_experts", "top_k": "num_experts_per_tok", "hidden": hidden}
    with located(input_name(path)):
        for name, key in keys.items():
            if name not in given and not config.has(key):
                flag = f"--{name.replace('_', '-')}"
                raise TkError(f"it has no {key} in any spelling that tk knows; if it has routed experts, give {flag}")
        for key, value in config.own.items():
            if "hidden" not in given and type(value) is int and key != hidden and _MAY_RESIZE_A_TOKEN.search(key):
                raise TkError(f"tk cannot tell whether {values.shown(key)} is the size of a sent token; give --hidden")
        if type(config.fields.get("moe_intermediate_size")) is int:
            keys["expert_size"] = "moe_intermediate_size"
        return {name: config.size(key) for name, key in keys.items() if name not in given}
