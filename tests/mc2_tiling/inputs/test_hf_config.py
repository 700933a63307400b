"""The configs are made up, with the keys that each family uses."""

import json

import pytest

from mc2_tiling.inputs.hf_config import read_transformer
from toolkit import TkError

DENSE = {
    "model_type": "llama",
    "torch_dtype": "float16",
    "hidden_size": 1024,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "intermediate_size": 3072,
}
LATENT = DENSE | {"model_type": "deepseek_v3", "q_lora_rank": 384, "kv_lora_rank": 256}
LATENT |= {"qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 96}
ATTENTION = {"qkv_proj": (1024, 768), "o_proj": (512, 1024)}
MLP = {"gate_up_proj": (1024, 3072), "down_proj": (1536, 1024)}
SHARED = {"shared_experts.gate_up_proj": (1024, 512), "shared_experts.down_proj": (256, 1024)}


@pytest.fixture
def read(tmp_path):
    def read(config):
        (tmp_path / "config.json").write_text(json.dumps(config))
        return read_transformer(str(tmp_path / "config.json"))

    return read


def shapes(model, tp=2):
    return {projection.name: projection.k_and_n(tp) for projection in model.projections}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ATTENTION | MLP),
        ({"num_key_value_heads": None, "head_dim": None}, ATTENTION | MLP | {"qkv_proj": (1024, 1536)}),
        ({"head_dim": 128}, MLP | {"qkv_proj": (1024, 1536), "o_proj": (1024, 1024)}),
        ({"v_head_dim": 32}, MLP | {"qkv_proj": (1024, 704), "o_proj": (256, 1024)}),
        ({"attn_output_gate": True}, ATTENTION | MLP | {"qkv_proj": (1024, 1280)}),
        ({"model_type": "qwen", "intermediate_size": 6144}, ATTENTION | MLP),
        ({"num_local_experts": 8}, ATTENTION),
        ({"num_experts_per_tok": 2}, ATTENTION),
        (
            {"num_experts": 8, "mlp_only_layers": [0], "intermediate_size": 8, "dense_intermediate_size": 3072},
            ATTENTION | MLP,
        ),
        ({"num_experts": 8, "decoder_sparse_step": 1, "mlp_only_layers": []}, ATTENTION),
        ({"num_experts": 8, "mlp_only_layers": [0]}, ATTENTION | MLP),
        ({"num_experts": 8, "shared_expert_intermediate_size": 512}, ATTENTION | SHARED),
        (
            {"n_routed_experts": 8, "first_k_dense_replace": 1, "n_shared_experts": 2, "moe_intermediate_size": 256},
            ATTENTION | MLP | SHARED,
        ),
        (LATENT, MLP | {"q_b_proj": (384, 1536), "kv_b_proj": (256, 1792), "o_proj": (768, 1024)}),
        (
            LATENT | {"q_lora_rank": None},
            MLP | {"q_proj": (1024, 1536), "kv_b_proj": (256, 1792), "o_proj": (768, 1024)},
        ),
    ],
)
def test_k_and_n_on_one_of_two_ranks(read, changes, expected):
    assert shapes(read(DENSE | changes)) == expected


def test_with_more_ranks_than_key_value_heads_each_rank_holds_one(read):
    assert shapes(read(DENSE), tp=8)["qkv_proj"] == (1024, (2 + 1 + 1) * 64)


@pytest.mark.parametrize(
    "wrap", [lambda text: text, lambda text: {"thinker_config": text}], ids=["one level", "two levels"]
)
def test_the_language_model_inside_a_multimodal_one(read, wrap):
    inner = {"text_config": DENSE | {"torch_dtype": None}, "vision_config": {"hidden_size": 8}}
    model = read({"model_type": "x", "hidden_size": 8, "torch_dtype": "float16", **wrap(inner)})
    assert (shapes(model), model.dtype, model.notes) == (ATTENTION | MLP, "float16", [])
    assert "the vision encoder" in model.not_covered


def test_layers_that_are_not_covered_are_named(read):
    named = "; ".join(read(LATENT | {"n_routed_experts": 64, "linear_num_key_heads": 4}).not_covered)
    for layer in ("q_a_proj", "the 64 routed experts", "linear attention", "lm_head"):
        assert layer in named


def test_experts_are_named_even_if_their_count_is_under_an_unknown_key(read):
    assert "the routed experts" in read(DENSE | {"experts": 64, "num_experts_per_tok": 8}).not_covered


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"model_type": "bert"}, "does not know the model_type bert"),
        ({"model_type": "qwen2"}, "attention has a bias"),
        ({"torch_dtype": "float32"}, "the calls are in bfloat16"),
        ({"quantization_config": {"quant_method": "fp8"}}, "every call here is in float16"),
    ],
)
def test_what_is_assumed_is_said(read, changes, words):
    [note] = read(DENSE | changes).notes
    assert words in note


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ([], "config.json: it holds"),
        ({"n_embd": 768}, "config.json: it has no hidden_size"),
        (DENSE | {"num_attention_heads": 0}, "num_attention_heads is 0"),
        (DENSE | {"num_attention_heads": 24}, "add head_dim"),
        (DENSE | {"intermediate_size": [1, 2]}, r"intermediate_size is \[1, 2\]"),
        (LATENT | {"v_head_dim": None}, "it has no v_head_dim"),
        (DENSE | {"o_lora_rank": 64, "num_experts": 8}, "covers none of this model's layers"),
    ],
)
def test_a_config_that_cannot_be_read(read, config, message):
    with pytest.raises(TkError, match=message):
        read(config)
