"""Find the projections of a Llama, Qwen or DeepSeek style model in its Hugging Face `config.json`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from mc2_tiling.inputs import values
from mc2_tiling.inputs.entries import printable
from mc2_tiling.ops.dtypes import HALVES
from mc2_tiling.ops.projections import Projection, Transformer, Units
from toolkit import TkError, input_name, located, parse_json, read_text
from toolkit.ir import find_dtype

MOST_BYTES = 16 << 20

_FAMILIES = ("llama", "qwen", "deepseek", "mistral", "mixtral", "kimi_k2")
_NESTED_UNDER = ("thinker_config", "text_config", "llm_config", "language_config")
_EXPERT_COUNTS = ("n_routed_experts", "num_routed_experts", "num_experts", "num_local_experts", "moe_num_experts")
_OTHER_LAYERS = {
    "linear_num_key_heads": "linear attention",
    "linear_attn_config": "linear attention",
    "mamba_num_heads": "Mamba layers",
    "index_n_heads": "the indexer of sparse attention",
    "num_nextn_predict_layers": "multi-token prediction",
    "mtp_num_hidden_layers": "multi-token prediction",
    "vision_config": "the vision encoder",
    "audio_config": "the audio encoder",
    "talker_config": "the speech decoder",
}


def config_path(path: str) -> str:
    """A model's folder stands for its config."""
    return os.path.join(path, "config.json") if os.path.isdir(path) else path


def read_transformer(path: str, dtype: str | None = None) -> Transformer:
    """`dtype` overrides the config's."""
    source = input_name(path)
    document = parse_json(read_text(path, limit=MOST_BYTES), source)
    with located(source):
        if not isinstance(document, dict):
            raise TkError(f"it holds {values.shown(document)}; give a model's config.json, which is one object")
        return _Config(document).transformer(dtype)


class _Config:
    def __init__(self, document: Mapping[str, object]) -> None:
        self._fields = dict(document)
        for key in _NESTED_UNDER:  # A multimodal model keeps its language model one or two levels down.
            if isinstance(nested := self._fields.get(key), dict):
                self._fields |= {name: value for name, value in nested.items() if value is not None}
        self._type = printable(str(self._fields.get("model_type") or "unknown"))[:60]
        self._hidden = self._size("hidden_size")
        self._not_covered: list[str] = []
        self._notes: list[str] = []

    def transformer(self, dtype: str | None) -> Transformer:
        if not self._type.startswith(_FAMILIES):
            self._notes.append(f"tk does not know the model_type {self._type}, so check the shapes that it found")
        projections = [*self._attention(), *self._feed_forward()]
        if not projections:
            raise TkError(f"tk covers none of this model's layers: {', '.join(self._not_covered)}")
        others = dict.fromkeys(layer for key, layer in _OTHER_LAYERS.items() if self._fields.get(key))
        not_covered = [*self._not_covered, *others, "the embedding and lm_head"]
        dtype = dtype or self._dtype()
        if self._fields.get("quantization_config"):
            self._notes.append(f"the weights are quantised, but every call here is in {dtype}")
        return Transformer(self._type, dtype, projections, not_covered, self._notes)

    def _attention(self) -> Iterator[Projection]:
        heads = self._size("num_attention_heads")
        if self._fields.get("kv_lora_rank"):
            yield from self._latent_attention(heads)
        elif self._fields.get("o_lora_rank"):
            self._not_covered.append("attention, whose output projection has low rank")
        else:
            yield from self._grouped_query_attention(heads)

    def _grouped_query_attention(self, heads: int) -> Iterator[Projection]:
        if not self._fields.get("head_dim") and self._hidden % heads:
            raise TkError(f"num_attention_heads = {heads} does not divide hidden_size = {self._hidden}; add head_dim")
        head_dim = self._size("head_dim", self._hidden // heads)
        has_gate = self._fields.get("attn_output_gate", self._type == "qwen3_next")
        value_dim, key_heads = self._size("v_head_dim", head_dim), self._size("num_key_value_heads", heads)
        query = Units("num_attention_heads", heads, head_dim * (2 if has_gate else 1))
        key_value = Units("num_key_value_heads", key_heads, head_dim + value_dim, may_repeat=True)
        if self._fields.get("attention_bias", self._type == "qwen" or self._type.startswith("qwen2")):
            self._notes.append("attention has a bias; AllGatherMatmul supports only zeros, so add it after the op")
        yield Projection("qkv_proj", "column", self._hidden, (query, key_value))
        yield Projection("o_proj", "row", self._hidden, (query._replace(width=value_dim),))

    def _latent_attention(self, heads: int) -> Iterator[Projection]:
        def per_head(*keys: str) -> tuple[Units]:
            return (Units("num_attention_heads", heads, sum(map(self._size, keys))),)

        query = per_head("qk_nope_head_dim", "qk_rope_head_dim")
        if self._fields.get("q_lora_rank"):
            self._not_covered.append("q_a_proj and kv_a_proj_with_mqa, which TP does not divide")
            yield Projection("q_b_proj", "column", self._size("q_lora_rank"), query)
        else:
            self._not_covered.append("kv_a_proj_with_mqa, which TP does not divide")
            yield Projection("q_proj", "column", self._hidden, query)
        yield Projection("kv_b_proj", "column", self._size("kv_lora_rank"), per_head("qk_nope_head_dim", "v_head_dim"))
        yield Projection("o_proj", "row", self._hidden, per_head("v_head_dim"))

    def _feed_forward(self) -> Iterator[Projection]:
        count = self._first_of(*_EXPERT_COUNTS)
        experts = count or self._first_of("num_experts_per_tok", "moe_intermediate_size")
        if not experts or self._has_dense_layers():
            key = self._first_of("intermediate_size_mlp", "dense_intermediate_size") or "intermediate_size"
            # The first Qwen counts both halves of the gated layer.
            yield from self._gated("", Units(key, self._size(key) // (2 if self._type == "qwen" else 1)))
        if experts:
            self._not_covered.append(f"the {self._size(count)} routed experts" if count else "the routed experts")
            if shared := self._shared_experts():
                yield from self._gated("shared_experts.", shared)

    def _has_dense_layers(self) -> bool:
        """Beside layers of experts."""
        steps = (
            self._fields.get(key) for key in ("moe_layer_freq", "decoder_sparse_step", "interleave_moe_layer_step")
        )
        skips_layers = any(0 in step if isinstance(step, list) else step not in (None, 1) for step in steps)
        return skips_layers or bool(self._first_of("first_k_dense_replace", "mlp_only_layers"))

    def _shared_experts(self) -> Units | None:
        if count := self._first_of("n_shared_experts", "num_shared_experts"):
            one = self._first_of("moe_intermediate_size") or "intermediate_size"
            return Units(f"{count} × {one}", self._size(count) * self._size(one))
        key = "intermediate_size" if self._type.startswith("llama4") else "shared_expert_intermediate_size"
        return Units(key, self._size(key)) if self._fields.get(key) else None

    def _gated(self, prefix: str, neurons: Units) -> Iterator[Projection]:
        yield Projection(f"{prefix}gate_up_proj", "column", self._hidden, (neurons._replace(width=2),))
        yield Projection(f"{prefix}down_proj", "row", self._hidden, (neurons,))

    def _dtype(self) -> str:
        written = self._fields.get("dtype") or self._fields.get("torch_dtype")
        if (dtype := find_dtype(str(written))) and dtype.name in HALVES:
            return dtype.name
        self._notes.append("the config names no 16-bit dtype, so the calls are in bfloat16; --dtype sets another")
        return "bfloat16"

    def _first_of(self, *keys: str) -> str | None:
        """The first of these keys that the config sets."""
        return next(filter(self._fields.get, keys), None)

    def _size(self, key: str, default: int | None = None) -> int:
        if (value := self._fields.get(key)) is None:
            if default is None:
                raise TkError(f"it has no {key}; give the full config.json of a Llama, Qwen or DeepSeek style model")
            return default
        if not 0 < (size := values.integer(value, key)) < 1 << 24:
            raise TkError(f"{key} is {size}; write a size above 0 and below 2^24")
        return size
