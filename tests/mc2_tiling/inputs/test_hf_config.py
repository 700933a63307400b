"""The configs are made up, with the keys that each family uses."""

import json

import pytest

from mc2_tiling.inputs.hf_projections import read_transformer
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
    named = read(DENSE | {"experts": 64, "num_experts_per_tok": 8}).not_covered
    assert "the routed experts (`tk mc2 moe` checks those)" in named


def test_gemma_4_has_global_attention_and_a_dense_layer_beside_its_experts(read):
    config = {"model_type": "gemma4_text", "hidden_size": 2816, "num_attention_heads": 16, "intermediate_size": 2112}
    config |= {"head_dim": 256, "num_key_value_heads": 8, "global_head_dim": 512, "num_global_key_value_heads": 2}
    config |= {"attention_k_eq_v": True, "enable_moe_block": True, "num_experts": 128, "top_k_experts": 8}
    assert shapes(read(config), tp=8) == {
        "qkv_proj": (2816, 1024),
        "o_proj": (512, 2816),
        "global.qkv_proj": (2816, 2048),
        "global.o_proj": (1024, 2816),
        "gate_up_proj": (2816, 528),
        "down_proj": (264, 2816),
    }
    small = read(config | {"use_double_wide_mlp": True, "num_kv_shared_layers": 4, "hidden_size_per_layer_input": 256})
    assert shapes(small, tp=8)["wide.down_proj"] == (528, 2816) and "the inputs of each layer" in small.not_covered


def test_openpangu_spells_latent_attention_and_dense_layers_its_own_way(read):
    config = {"model_type": "pangu_ultra_moe", "hidden_size": 7680, "num_attention_heads": 128, "num_dense_layers": 3}
    config |= {"attention_kv_lora_dim": 512, "attention_q_lora_dim": 1536, "attention_v_dim": 128}
    config |= {"attention_qk_dim": 128, "attention_qk_rope_dim": 64, "intermediate_size": 18432}
    config |= {"num_routed_experts": 256, "num_shared_experts": 1, "moe_intermediate_size": 2048}
    found = shapes(read(config), tp=8)
    assert (found["o_proj"], found["down_proj"], found["q_b_proj"]) == ((2048, 7680), (2304, 7680), (1536, 3072))
    assert found["shared_experts.down_proj"] == (256, 7680) and "qkv_proj" not in found


@pytest.mark.parametrize(
    ("changes", "rows", "words"),
    [
        ({"swa_head_dim": 32}, [*MLP], "attention, as tk does not understand swa_head_dim"),
        ({"attention_output_gate": True}, [*MLP], "does not understand attention_output_gate"),
        ({"global_head_dim": 512}, [*MLP], "does not understand global_head_dim"),
        ({"ffn_width": 64}, [*ATTENTION], "feed-forward layers, as tk does not understand ffn_width"),
        ({"num_attention_heads": 24}, [*MLP], "attention, as the config has no head_dim"),
        ({"model_type": "qwen3"}, [*MLP], "attention, as the config has no head_dim"),
        ({"model_type": "mistral", "num_key_value_heads": None}, ["o_proj", *MLP], "qkv_proj, as the config has no"),
        ({"model_type": "new", "head_dim": 64}, ["o_proj", "down_proj"], "qkv_proj and gate_up_proj, as tk does not"),
        ({"model_type": "new", "head_dim": 64, "num_experts": 8}, ["o_proj"], "any dense feed-forward layers"),
        ({"num_experts": 8, "n_shared_experts": 2}, [*ATTENTION], "the shared experts, as the config does not"),
        ({"layer_types": ["full_attention", "conv"]}, [*ATTENTION, *MLP], "conv"),
    ],
)
def test_a_layer_whose_shape_is_not_certain_gets_no_row_and_is_named(read, changes, rows, words):
    model = read(DENSE | changes)
    assert list(shapes(model)) == rows and words in "; ".join(model.not_covered)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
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
        (DENSE | {"intermediate_size": [1, 2]}, r"intermediate_size is \[1, 2\]"),
        (LATENT | {"v_head_dim": None}, "it has no v_head_dim"),
        (DENSE | {"o_lora_rank": 64, "num_experts": 8}, "covers none of this model's layers"),
        (DENSE | {"patch_dim": 64}, "covers none .* does not understand patch_dim"),
    ],
)
def test_a_config_that_cannot_be_read(read, config, message):
    with pytest.raises(TkError, match=message):
        read(config)
