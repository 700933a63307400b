"""Find the projections of a model in its config. A layer whose shape is not certain is named as not covered."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from mc2_tiling.inputs.entries import printable
from mc2_tiling.inputs.hf_config import HfConfig, read_config
from mc2_tiling.ops.dtypes import HALVES
from mc2_tiling.ops.projections import Projection, Transformer, Units
from mc2_tiling.ops.words import joined
from toolkit import TkError, input_name, located
from toolkit.ir import find_dtype

# Without head_dim or num_key_value_heads, these types derive them from the heads. Others have defaults of their own.
_DERIVE_HEADS = ("llama", "qwen", "deepseek", "panguembedded")
_DERIVE_HEAD_DIM = (
    *(*_DERIVE_HEADS, "mistral", "mixtral", "mimo", "pangupromoe", "qwen3_moe", "qwen3_vl_moe"),
    *("qwen2", "qwen2_moe", "qwen2_vl", "qwen2_5_vl", "qwen2_5_omni"),
)
_GATE_THE_QUERY = ("qwen3_next", "qwen3_5", "qwen3_5_moe")
# No key says whether a layer is gated, so the width of a column-parallel layer is certain only for these types.
_KNOWN_TYPES = (
    *(*_DERIVE_HEAD_DIM, *_GATE_THE_QUERY, "qwen3", "qwen3_vl", "qwen3_omni_moe", "llama4", "ministral", "ministral3"),
    *("deepseek_v2", "deepseek_v3", "deepseek_v32", "deepseek_v4", "kimi_k2", "glm4_moe", "glm_moe_dsa", "gemma4"),
    *("minimax_m2", "minimax_m3", "minimax_m3_vl", "gpt_oss", "pangu_ultra_moe"),
)

# A key that matches a layer's pattern may change its shape, unless it is read below or is known to change none.
_ABOUT_ATTENTION = re.compile(r"head|attn|attention|kv|qk|lora|mla|query|channels")
_ABOUT_FEED_FORWARD = re.compile(r"intermediate|ffn|mlp|expert|moe|dense")
_ABOUT_ANY_LAYER = re.compile(r"(_dim|_size|_width)$|^block_configs$")
_UNDERSTOOD = re.compile(
    r"""hidden_size | num_(attention|key_value)_heads | (v_|qk_|qk_nope_|qk_rope_)?head_dim | (q|kv)_lora_rank
    | attn_output_gate | (dense_|moe_|shared_expert_)?intermediate_size | n_(routed|shared)_experts
    | first_k_dense_replace | moe_layer_freq | mlp_only_layers | mlp_layer_types | interleave_moe_layer_step""",
    re.VERBOSE,
)
_OF_GEMMA = ("global_head_dim", "num_global_key_value_heads", "num_kv_shared_layers", "use_double_wide_mlp")
_CHANGES_NO_SHAPE = re.compile(
    r"""^(index|linear|mamba|ssm|mtp|vision|image|audio|rope|rotary|router)_ | vocab | window | chunk | quantization
    | ^(ep_size|full_attention_interval|attn_type_list|num_experts_per_tok|num_expert_group|moe_latent_size)$""",
    re.VERBOSE,
)

_PLAIN_ATTENTION = ("full_attention", "sliding_attention", "chunked_attention", "deepseek_sparse_attention")
_OTHER_LAYERS = {
    "linear attention": ("linear_num_key_heads", "linear_attn_config"),
    "Mamba layers": ("mamba_num_heads",),
    "the indexer of sparse attention": ("index_n_heads", "sparse_attention_config"),
    "the projections around the routed experts": ("moe_latent_size",),
    "the inputs of each layer": ("hidden_size_per_layer_input",),
    "multi-token prediction": (
        "num_nextn_predict_layers",
        "mtp_num_hidden_layers",
        "num_mtp_layers",
        "num_mtp_modules",
    ),
    "the vision encoder": ("vision_config",),
    "the audio encoder": ("audio_config",),
    "the speech decoder": ("talker_config",),
}


def read_transformer(path: str, dtype: str | None = None) -> Transformer:
    """`dtype` overrides the config's."""
    config = read_config(path)
    with located(input_name(path)):
        return _Layers(config).transformer(dtype)


class _Layers:
    def __init__(self, config: HfConfig) -> None:
        self._config, self._has, self._size = config, config.has, config.size
        self._type = config.model_type.lower().removesuffix("_text")
        self._hidden = config.size("hidden_size")
        self._has_experts = any(map(config.has, ("n_routed_experts", "num_experts_per_tok", "moe_intermediate_size")))
        self._not_covered: list[str] = []
        self._notes: list[str] = []

    def transformer(self, dtype: str | None) -> Transformer:
        projections = [
            *self._if_certain("attention", _ABOUT_ATTENTION, self._attention),
            *self._if_certain("the dense and shared feed-forward layers", _ABOUT_FEED_FORWARD, self._feed_forward),
        ]
        if self._type not in _KNOWN_TYPES and (columns := [p.name for p in projections if p.parallel == "column"]):
            projections = [one for one in projections if one.parallel == "row"]
            why = f"as tk does not know the model_type {self._config.model_type}"
            self._not_covered.append(f"{joined(columns, 'and')}, {why}")
        not_covered = list(dict.fromkeys((*self._not_covered, *self._other_layers())))
        if not projections:
            raise TkError(f"tk covers none of this model's layers: {'; '.join(not_covered)}")
        dtype = dtype or self._dtype()
        if self._has("quantization_config"):
            self._notes.append(f"the weights are quantised, but every call here is in {dtype}")
        return Transformer(self._config.model_type, dtype, projections, not_covered, self._notes)

    def _if_certain(
        self, layer: str, about: re.Pattern[str], read: Callable[[], Iterator[Projection]]
    ) -> Iterator[Projection]:
        unknown = [
            printable(key)[:60]
            for key in self._unknown_size_keys()
            if about.search(key) or not (_ABOUT_ATTENTION.search(key) or _ABOUT_FEED_FORWARD.search(key))
        ]
        if unknown:
            self._not_covered.append(f"{layer}, as tk does not understand {joined(unknown[:4], 'and')}")
        else:
            yield from read()

    def _unknown_size_keys(self) -> Iterator[str]:
        for key, value in self._config.own.items():
            is_size = type(value) in (int, list, dict) or (value is True and re.search("gate|wide", key))
            is_about_a_layer = any(p.search(key) for p in (_ABOUT_ATTENTION, _ABOUT_FEED_FORWARD, _ABOUT_ANY_LAYER))
            is_read = _UNDERSTOOD.fullmatch(key) or (self._type, key) == ("qwen", "kv_channels")
            is_read = is_read or (self._type == "gemma4" and key in _OF_GEMMA)
            if is_size and is_about_a_layer and not (is_read or _CHANGES_NO_SHAPE.search(key)):
                yield key

    def _other_layers(self) -> Iterator[str]:
        if self._has_experts:
            count = f" {self._size('n_routed_experts')}" if self._has("n_routed_experts") else ""
            yield f"the{count} routed experts (`tk mc2 moe` checks those)"
        yield from (layer for layer, keys in _OTHER_LAYERS.items() if any(map(self._has, keys)))
        if isinstance(kinds := self._config.fields.get("layer_types"), list):
            yield from (printable(str(kind))[:60].replace("_", " ") for kind in kinds if kind not in _PLAIN_ATTENTION)
        yield "the embedding and lm_head"

    def _attention(self) -> Iterator[Projection]:
        heads = self._size("num_attention_heads")
        if self._has("kv_lora_rank"):
            yield from self._latent_attention(heads)
        elif not self._has("head_dim") and (self._type not in _DERIVE_HEAD_DIM or self._hidden % heads):
            self._not_covered.append("attention, as the config has no head_dim")
        else:
            head_dim = self._size("head_dim", self._hidden // heads)
            yield from self._grouped_query_attention("", heads, head_dim, "num_key_value_heads")
            if self._type == "gemma4":
                has_own_keys = self._has("attention_k_eq_v") and self._has("num_global_key_value_heads")
                key_heads = "num_global_key_value_heads" if has_own_keys else "num_key_value_heads"
                yield from self._grouped_query_attention("global.", heads, self._size("global_head_dim"), key_heads)

    def _grouped_query_attention(self, prefix: str, heads: int, head_dim: int, key_heads: str) -> Iterator[Projection]:
        fields, value_dim = self._config.fields, self._size("v_head_dim", head_dim)
        has_gate = fields.get("attn_output_gate", self._type in _GATE_THE_QUERY)
        query = Units("num_attention_heads", heads, head_dim * (2 if has_gate else 1))
        if self._has(key_heads) or self._type in _DERIVE_HEADS:
            key_value = Units(key_heads, self._size(key_heads, heads), head_dim + value_dim, may_repeat=True)
            if fields.get("attention_bias", self._type == "qwen" or self._type.startswith("qwen2")):
                self._notes.append("attention has a bias; AllGatherMatmul supports only zeros, so add it after the op")
            yield Projection(f"{prefix}qkv_proj", "column", self._hidden, (query, key_value))
        else:
            self._not_covered.append(f"{prefix}qkv_proj, as the config has no {key_heads}")
        yield Projection(f"{prefix}o_proj", "row", self._hidden, (query._replace(width=value_dim),))

    def _latent_attention(self, heads: int) -> Iterator[Projection]:
        def per_head(*keys: str) -> tuple[Units]:
            return (Units("num_attention_heads", heads, sum(map(self._size, keys))),)

        query = per_head("qk_nope_head_dim", "qk_rope_head_dim")
        if self._has("q_lora_rank"):
            self._not_covered.append("q_a_proj and kv_a_proj_with_mqa, which TP does not divide")
            yield Projection("q_b_proj", "column", self._size("q_lora_rank"), query)
        else:
            self._not_covered.append("kv_a_proj_with_mqa, which TP does not divide")
            yield Projection("q_proj", "column", self._hidden, query)
        yield Projection("kv_b_proj", "column", self._size("kv_lora_rank"), per_head("qk_nope_head_dim", "v_head_dim"))
        yield Projection("o_proj", "row", self._hidden, per_head("v_head_dim"))

    def _feed_forward(self) -> Iterator[Projection]:
        if not self._has_experts or self._type == "gemma4" or self._has_dense_layers():
            key = "dense_intermediate_size" if self._has("dense_intermediate_size") else "intermediate_size"
            # The first Qwen counts both halves of the gated layer.
            neurons = Units(self._config.written(key), self._size(key) // (2 if self._type == "qwen" else 1))
            yield from self._gated("", neurons)
            if self._has("use_double_wide_mlp") and self._has("num_kv_shared_layers"):
                yield from self._gated("wide.", Units(f"2 × {neurons.key}", 2 * neurons.number))
        elif self._type not in _KNOWN_TYPES:
            self._not_covered.append("any dense feed-forward layers")
        if self._has_experts:
            yield from self._shared_experts()

    def _has_dense_layers(self) -> bool:
        """Beside layers of experts."""
        fields = self._config.fields
        steps = map(fields.get, ("moe_layer_freq", "decoder_sparse_step", "interleave_moe_layer_step"))
        skips_layers = any(0 in step if isinstance(step, list) else step not in (None, 1) for step in steps)
        lists_one = isinstance(kinds := fields.get("mlp_layer_types"), list) and "dense" in kinds
        return skips_layers or lists_one or self._has("first_k_dense_replace") or self._has("mlp_only_layers")

    def _shared_experts(self) -> Iterator[Projection]:
        count = self._size("n_shared_experts") if self._has("n_shared_experts") else 0
        key = "intermediate_size" if self._type == "llama4" else "shared_expert_intermediate_size"
        if self._has(key) and count <= 1:
            yield from self._gated("shared_experts.", Units(self._config.written(key), self._size(key)))
        elif count and self._has("moe_intermediate_size") and not self._has(key):
            name = f"{self._config.written('n_shared_experts')} × moe_intermediate_size"
            yield from self._gated("shared_experts.", Units(name, count * self._size("moe_intermediate_size")))
        elif count:
            self._not_covered.append("the shared experts, as the config does not settle their size")

    def _gated(self, prefix: str, neurons: Units) -> Iterator[Projection]:
        yield Projection(f"{prefix}gate_up_proj", "column", self._hidden, (neurons._replace(width=2),))
        yield Projection(f"{prefix}down_proj", "row", self._hidden, (neurons,))

    def _dtype(self) -> str:
        written = self._config.fields.get("dtype") or self._config.fields.get("torch_dtype")
        if (dtype := find_dtype(str(written))) and dtype.name in HALVES:
            return dtype.name
        self._notes.append("the config names no 16-bit dtype, so the calls are in bfloat16; --dtype sets another")
        return "bfloat16"
