import pytest

from mc2_tiling import plan_call
from toolkit import TkError

MODEL = {"chip": "A3", "hidden": 7168, "experts": 256, "top_k": 8}
BASE = "vllm serve 模型 -tp 4 -dp 4 -ep"
FUSED = "VLLM_ASCEND_ENABLE_FUSED_MC2=1"
DISPATCH = "MoeDistributeDispatchV2"


def serve(flags="", before="", **changes):
    return plan_call(MODEL | {"vllm": f"{before} {BASE} {flags}"} | changes)


@pytest.mark.parametrize(
    ("flags", "max_bs"),
    [
        ("", 64),
        ("--performance-mode throughput --hf-overrides.rope_theta 1e6 --enable-expert-parallel", 128),
        ("--max_num_seqs=30 --data-parallel-size-local 2 -dpl 2", 6),
        ("--max-num-seqs 30 --performance-mode interactivity", 7),
        ("--max-num-seqs 30 --enforce-eager", 8),
        ("--max-num-seqs 30 --enforce-eager --no-enforce-eager", 6),
        ("--max-num-seqs 30 -O0", 8),
        ("--trust-remote-code\xa0--max-num-seqs\u3000 30", 6),
        ("--max-num-seqs 30 -cc.cudagraph_mode=NONE", 8),
        ("--max-num-seqs 30 \\\r\n -sc '{\"num_speculative_tokens\": 3}'", 30),
        ("--max-num-seqs 300 --speculative-config.num_speculative_tokens 3", 128),
        ("--max-num-seqs 1000 --spec-tokens 3 --enforce-eager", 512),
        ("--max-num-batched-tokens 100 --port $PORT --served-model-name ${NAME}", 25),
        ("-cc.cudagraph_capture_sizes+ 8,400 -cc.cudagraph_capture_sizes+=16", 100),
        ("--max-cudagraph-capture-size 1K", 256),
        ("--max-cudagraph-capture-size 1K -tp 7", 144),
        ("--max-cudagraph-capture-size 2000m --max-num-batched-tokens 2000m -tp 1000m", 2),
        ("--cudagraph-capture-sizes 8 40 42 4096", 10),
        ("-cc '{\"cudagraph_capture_sizes\": [8, 42]}' -dp 1", 11),
        ("--cudagraph-capture-sizes 8 42 -dp 1 --additional-config.enable_dsa_cp true", 2),
        ("--max-num-batched-tokens 1k --additional_config '{\"enable_prefill_mc2\": true}'", 250),
    ],
)
def test_the_tokens_on_a_rank(flags, max_bs):
    assert serve(flags)["max_bs"] == max_bs


@pytest.mark.parametrize(
    ("before", "flags", "changes", "op", "max_bs"),
    [
        ("", "--no-enable-expert-parallel", {}, None, None),
        ("", "--enable-lora", {}, None, None),
        ("", "-tp 1 -dp 1", {}, None, None),
        ("", "", {"chip": "310P"}, None, None),
        ("", "-dp 2", {"chip": "A2", "experts": 128}, None, None),
        ("", "", {"chip": "A2", "experts": 400}, None, None),
        ("", "", {"chip": "A2", "experts": 384}, DISPATCH, 64),
        (FUSED, "", {"chip": "950"}, DISPATCH, 64),
        (FUSED, "-q ascend --max-num-batched-tokens 16384", {"mega_moe": False}, "DispatchFFNCombine", 4096),
        (FUSED, "", {"mega_moe": False}, "DispatchFFNCombineBF16", 512),
        (FUSED, "-dp 16", {"mega_moe": False}, DISPATCH, 64),
        (FUSED, "", {"mega_moe": True, "expert_size": 768}, DISPATCH, 64),
        (FUSED, "--additional-config.enable_fused_mc2 0", {}, DISPATCH, 64),
    ],
)
def test_the_op(before, flags, changes, op, max_bs):
    result = serve(flags, before, hccl_buffsize=4000, **changes)
    assert (result["op"], result["max_bs"], result["valid"]) == (op, max_bs, True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("$EXTRA", r"'\$EXTRA', which may stand for flags"),
        ('--trust-remote-code "$@"', "may stand for flags"),
        ("--port=1 $(cat flags)", "may stand for flags"),
        ("--hf-overrides '{\"num_experts_per_tok\": 16}'", "resizes the model"),
        ("--hf_overrides.hidden_size=8192", "resizes the model"),
        ("--max-num-seqs $N", r"--max-num-seqs is '\$N'"),
        ("--max-num-seqs 8 &\nvllm serve other -tp 2", "more than one `vllm serve`"),
        ("-cc '{\"cudagraph_capture_sizes\": [8]}' -cc.cudagraph_mode=FULL", "both as JSON and by dotted keys"),
    ],
)
def test_what_could_change_the_answer_unseen_is_refused(flags, message):
    with pytest.raises(TkError, match=message):
        serve(flags)


def test_the_ranks_the_experts_the_algorithm_and_the_setting():
    assert serve("-pcp 2 --pipeline-parallel-size 2")["ep"] == 32
    balance = '--additional-config \'{"eplb_config": {"dynamic_eplb": %s, "num_redundant_experts": 16}}\''
    assert [serve(balance % word)["experts"] for word in ("true", "false")] == [272, 256]
    assert serve("--enable-eplb --eplb-config.num_redundant_experts 32")["experts"] == 288
    assert serve("--additional-config.enable_mc2_hierarchy_comm true")["algorithm"] == "hierarchy"
    variables = "HCCL_INTRA_PCIE_ENABLE=1 HCCL_INTRA_ROCE_ENABLE=0"
    assert [serve("", variables, chip=chip)["algorithm"] for chip in ("A2", "A3")] == ["hierarchy", "fullmesh_v1"]
    assert [serve("", f"HCCL_BUFFSIZE={size}")["valid"] for size in (478, 477)] == [True, False]


def test_a_variable_gives_the_dp_size_unless_the_flag_is_above_1():
    by_variable, by_flag = serve("-dp 1 --cudagraph-capture-sizes 8 42", "VLLM_DP_SIZE=8"), serve("", "VLLM_DP_SIZE=$1")
    assert (by_variable["ep"], by_variable["max_bs"], by_flag["ep"]) == (32, 2, 16)
    with pytest.raises(TkError, match=r"VLLM_DP_SIZE is '\$1'"):
        serve("-dp 1", "VLLM_DP_SIZE=$1")


@pytest.mark.parametrize("quoted", ["-tp 4 -dp 8", "vllm serve model -tp=4", "--data-parallel-size 8"])
def test_flags_in_quotes_beside_others_are_refused(quoted):
    with pytest.raises(TkError, match="several words in one"):
        plan_call(MODEL | {"vllm": [quoted, "-ep"]})


def test_what_tk_cannot_size_is_not_covered():
    assert serve("", FUSED, mega_moe=True, expert_size=2048)["status"] == "not_covered"
    assert serve("--additional-config.mix_placement true")["status"] == "not_covered"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-tp $7", r"--tensor-parallel-size is '\$7'"),
        ("--max-num-seqs", "expected one argument"),
        ("-cc '{'", "--compilation-config:1: not valid JSON"),
        ("-cc '{", "a shell could not split"),
        ("--config serve.yaml", "give its settings as flags"),
        ("-sc.method mtp", "leaves num_speculative_tokens to the draft model"),
        ("--no-enable-chunked-prefill", "give --max-num-batched-tokens"),
        ("--max-num-seqs 2", "no graph capture size is a multiple of 4"),
        ("--cudagraph-capture-sizes 8 --max-cudagraph-capture-size 16", "other than 8"),
        ("--additional-config.enable_fused_mc2 1", "--mega-moe true or false"),
        ("--additional-config.enable_fused_mc2 1 --additional-config.enable_mc2_hierarchy_comm 1", "without fused"),
    ],
)
def test_flags_that_do_not_settle_the_call_are_refused(flags, message):
    with pytest.raises(TkError, match=message):
        serve(flags)
