import json
from xml.etree import ElementTree

import pytest

from tests.checkout import ROOT
from tests.mc2_tiling.calls import call, half, short, split_of
from tests.pages import follow

FLAGS = ("--m", 4096, "--k", 3584, "--n", 8192, "--dtype", "bf16", "--ranks", 8, "--chip", "910B2")
SVG = "{http://www.w3.org/2000/svg}"


def test_the_manual_shows_what_the_commands_print(repo):
    repo.write({"examples/mc2/config.json": (ROOT / "examples/mc2/config.json").read_bytes()})
    follow(repo, "mc2_tiling.md")


def test_flags_alone_outside_any_workspace(repo):
    (repo.root / "pants.toml").unlink()
    text = repo.tk("mc2", "plan", *FLAGS, text=True).stdout
    for words in (
        "512 + 4 × 896 rows",
        "c29bc10",
        "with no overlap",
        "upstream's planning model",
        "Cube tiling is not",
    ):
        assert words in text
    assert "█▒" in text and "\x1b" not in text


def test_a_single_tile_is_called_out_even_in_ascii(repo):
    repo.env["PYTHONIOENCODING"] = "ascii"
    text = repo.tk("mc2", "plan", *FLAGS, "--m", 64, "--weight-dtype", "int8", text=True).stdout
    assert "M = 64 gives a single tile" in text and "the next M that is split is 768" in text
    assert "at least 16777216 bytes" in text and "####" in text and "\\" not in text


@pytest.mark.parametrize(
    ("bad", "status", "verdict"),
    [
        (call(rank_size=3), 1, "failed"),
        (call(is_trans_a=True), 1, "ok"),
        (call("quant", soc="950"), 1, "not_covered"),
        (short(dtype="fp17"), 2, "malformed"),
    ],
)
def test_one_bad_call_hides_no_other(repo, bad, status, verdict):
    result = repo.tk("mc2", "plan", "-", stdin=json.dumps([short(), bad, short()]), status=status).json
    assert result["ok"] is False
    assert [(one["status"], one["valid"]) for one in result["calls"]] == [
        ("ok", True),
        (verdict, False),
        ("ok", True),
    ]


def test_a_spreadsheet_from_windows_with_the_place_given_by_flags(repo):
    repo.write({"层 表.csv": "name,m,k,n,dtype,chip\r\n下投影,4096,3584,8192,bf16,310P\r\n".encode("utf-16")})
    [result] = repo.tk("mc2", "plan", "层 表.csv", "--chip", "ascend910b2", "--ranks", 8).json["calls"]
    assert (result["name"], result["soc"], split_of(result)) == ("下投影", "Ascend910B2", (512, 1, 896, 4))


def test_the_picture_has_a_bar_for_each_stage_of_each_tile_and_keeps_text_as_text(repo):
    repo.write({"calls.json": json.dumps([short(name="<script>&\x01"), short(ranks=3)])})
    repo.tk("mc2", "plan", "calls.json", "--svg", "out/plan.svg", status=1)
    picture = ElementTree.fromstring(repo.read("out/plan.svg"))
    bars = [title.text.partition(":")[0] for title in picture.findall(f"{SVG}rect/{SVG}title")]
    assert bars[:5] == ["matmul of 512 rows", *["matmul of 896 rows"] * 4] and len(bars) == 12
    words = " ".join(picture.itertext())
    assert "(<script>&?)" in words and "G4: the group has 3 ranks" in words and "not measured" in words


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "give a FILE"),
        (("missing.json",), "cannot read missing.json"),
        (("calls.json", "--m", 1), "--m cannot go with a file"),
        (("calls.json", "--svg", "./calls.json"), "would replace an input"),
        (FLAGS[:-2], "pass --chip"),
    ],
)
def test_bad_usage(repo, arguments, message):
    repo.write({"calls.json": json.dumps(short())})
    assert message in repo.tk("mc2", "plan", *arguments, status=2).json["error"]
    assert json.loads(repo.read("calls.json")) == short()


@pytest.mark.parametrize(("flag", "theirs"), [("--svg", "<svg><title>Logo</title></svg>"), ("--csv", "chip,ranks,m\n")])
def test_a_report_replaces_only_an_earlier_report(repo, flag, theirs):
    repo.write({"theirs": theirs})
    assert "no such report" in repo.tk("mc2", "sweep", *FLAGS, flag, "theirs", status=2).json["error"]
    assert repo.read("theirs") == theirs
    for command in (("sweep", *FLAGS), ("model", ROOT / "examples/mc2", "--tokens", 4096)):
        for chip in ("910B2", "910B3"):
            repo.tk("mc2", *command, "--chip", chip, flag, command[0])
        assert "910B3" in repo.read(command[0])


def test_a_picture_of_many_calls_says_that_it_is_cut_short(repo):
    repo.tk("mc2", "plan", "-", "--svg", "a.svg", stdin=json.dumps([short(m=1)] * 501))
    assert repo.read("a.svg").count(": valid") == 500 and "first 500 of 501 calls" in repo.read("a.svg")


def test_hccl_buffsize(repo):
    repo.env["HCCL_BUFFSIZE"] = "64"
    assert repo.tk("mc2", "plan", *FLAGS).json["calls"][0]["buffer"] == "output"
    repo.env["HCCL_BUFFSIZE"] = "64M"
    assert "HCCL_BUFFSIZE is '64M'" in repo.tk("mc2", "plan", *FLAGS, status=2).stderr


def test_hccl_deterministic(repo):
    flags = ("--op", "MatmulReduceScatter", "--m", 2816, "--k", 7168, "--n", 3584, "--dtype", "bf16", "--ranks", 4)
    splits = []
    for repo.env["HCCL_DETERMINISTIC"] in ("false", "1", "True"):
        splits += map(split_of, repo.tk("mc2", "plan", *flags, "--chip", "910B2").json["calls"])
    assert splits[0] == splits[1] != splits[2] == (256, 2, 192, 1)


def test_a_flag_of_another_subcommand_is_not_offered_as_its_own_correction(repo):
    assert "--svg belongs to another subcommand" in repo.tk("mc2", "context", "--svg=a.svg", status=2).stderr


def test_context_names_what_each_field_holds_and_fails_on_the_shape_check(repo):
    calls = [call(fused=True), call(fused=True, x1=half(3, 512)), call(x2=None)]
    text = repo.tk("mc2", "context", "-", stdin=json.dumps(calls), text=True, status=1).stdout
    assert ["arn.y", "output", "norm_out"] in [line.split()[:3] for line in text.splitlines()]
    assert "shape check: ok" in text and "x1 has 3 rows" in text and "x2 is missing" in text


def test_help_says_what_is_not_covered(repo):
    assert "Not covered: quantised calls on 950" in repo.tk("mc2", "plan", "--help", text=True).stdout


def test_the_ops_are_in_the_registry(repo):
    chips = {op["op"]: op["chips"] for op in repo.tk("list", "--ops").json["ops"]}
    assert chips == {
        "MoeDistributeDispatchV2": ["A2", "A3", "A5", "ascend350"],
        "MoeDistributeCombineV2": ["A2", "A3", "A5", "ascend350"],
        "DispatchFFNCombine": ["A2", "A3"],
        "DispatchFFNCombineBF16": ["A3"],
        "MatmulAllReduce": ["A2", "A5", "310P", "ascend350"],
        "MatmulAllReduceAddRmsNorm": ["A2"],
        "InplaceMatmulAllReduceAddRmsNorm": ["A2"],
        "AllGatherMatmul": ["A2", "A3"],
        "MatmulReduceScatter": ["A2", "A3"],
        "AllGatherMatmulV2": ["A2", "A3", "A5", "ascend350"],
        "MatmulReduceScatterV2": ["A2", "A3", "A5", "ascend350"],
    }
