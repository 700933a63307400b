import json
import shutil
from xml.etree import ElementTree

import pytest

from mc2_tiling.inputs.hf_config import read_experts
from tests.checkout import ROOT
from tests.pages import follow
from toolkit import TkError

CONFIG = {"hidden_size": 7168, "num_experts": 256, "num_experts_per_tok": 8, "top_k": 50}


def test_the_manual_shows_what_the_commands_print(repo):
    shutil.copytree(ROOT / "examples/mc2/moe", repo.root / "examples/mc2/moe")
    follow(repo, "moe.md")


def test_the_exported_line_makes_every_ep_size_valid(repo):
    repo.write({"模型 a/config.json": "\ufeff" + json.dumps({"text_config": CONFIG})})
    command = ("mc2", "moe", "模型 a", "--chip", "a2", "--ep", "16:64", "--max-bs", 128)
    assert repo.tk(*command, text=True, status=1).stdout.splitlines()[-1] == "export HCCL_BUFFSIZE=900"
    repo.env["HCCL_BUFFSIZE"] = "899"
    assert [call["valid"] for call in repo.tk(*command, status=1).json["calls"]] == [True, False, False]
    repo.env["HCCL_BUFFSIZE"] = "900"
    assert repo.tk(*command).json["least_hccl_buffsize"] == 900
    assert "export HCCL_BUFFSIZE=200" in repo.tk(*command, "--hidden", 1024, text=True).stdout
    assert "export" not in repo.tk(*command, "--experts", 100, text=True, status=1).stdout
    assert "put it before --vllm" in repo.tk(*command[:5], "--vllm", "-ep", "--release=2025", status=2).stderr


def test_the_dp_size_may_come_from_the_environment(repo):
    repo.write({"config.json": json.dumps(CONFIG)})
    repo.env["VLLM_DP_SIZE"] = "32"
    assert repo.tk("mc2", "moe", ".", "--chip", "A3", "--vllm", "-ep", status=1).json["calls"][0]["ep"] == 32


def test_the_sizes_come_from_the_config_or_are_asked_for(tmp_path):
    def read(changes, given=()):
        (tmp_path / "config.json").write_text(json.dumps(CONFIG | changes))
        return read_experts(str(tmp_path / "config.json"), given)

    assert read({}) == {"hidden": 7168, "experts": 256, "top_k": 8}
    assert read({"num_experts_per_tok": None, "top_k_experts": 4})["top_k"] == 4
    assert read({"routed_expert_hidden_size": 3584})["hidden"] == read({"moe_latent_size": 3584})["hidden"] == 3584
    for changes, key in (({"num_experts_per_tok": None}, "top_k"), ({"latent_dim": 512}, "hidden")):
        with pytest.raises(TkError, match=f"config.json: .* give --{key.replace('_', '-')}"):
            read(changes)
        assert key not in read(changes, given=[key])


def test_a_target_guards_a_deployment_and_follows_the_environment(repo):
    call = {"chip": "A2", "hidden": 7168, "experts": 256, "top_k": 8, "vllm": "-tp 4 -dp 16 -ep --max-num-seqs 256"}
    repo.write({"BUILD": 'mc2_call(name="d", sources=["d.json"])', "d.json": json.dumps(call | {"hccl_buffsize": 300})})
    assert "d.json: M9: HCCL_BUFFSIZE is 300; it needs at least 452" in repo.tk("test", status=1).stderr
    repo.env |= {"HCCL_INTRA_PCIE_ENABLE": "1", "HCCL_INTRA_ROCE_ENABLE": "0"}
    repo.tk("build")
    assert json.loads(repo.read("dist/d/d.json.plan.json"))["calls"][0]["algorithm"] == "hierarchy"
    assert "max_bs 64" in "".join(ElementTree.fromstring(repo.read("dist/d/d.json.plan.svg")).itertext())
    del repo.env["HCCL_INTRA_ROCE_ENABLE"]
    repo.tk("build", status=1)
