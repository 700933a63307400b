"""`tk mc2 model`."""

import csv
import io
import json
from xml.etree import ElementTree

import pytest

from mc2_tiling import plan_call
from tests.mc2_tiling.calls import GATHER, REDUCE, SCATTER

CONFIG = {
    "model_type": "qwen3",
    "dtype": "bfloat16",
    "hidden_size": 2048,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "head_dim": 128,
    "intermediate_size": 12288,
}


@pytest.fixture
def model(repo):
    repo.write({"模型/config.json": json.dumps(CONFIG)})
    return lambda *flags, **options: repo.tk("mc2", "model", "模型", *flags, **options)


def by_way(result):
    return {(row["projection"], row["tp"], row["sequence_parallel"]): row for row in result.json["projections"]}


def test_each_projection_gets_its_op_its_shapes_and_a_verdict(model):
    rows = by_way(model("--chip", "910B3", "--tp", 8, "--tokens", 1024))
    assert {way: tuple(row[key] for key in ("op", "m", "k", "n", "valid")) for way, row in rows.items()} == {
        ("qkv_proj", 8, False): (None, "T", 2048, 384, None),
        ("o_proj", 8, False): (REDUCE, "T", 128, 2048, True),
        ("gate_up_proj", 8, False): (None, "T", 2048, 3072, None),
        ("down_proj", 8, False): (REDUCE, "T", 1536, 2048, True),
        ("qkv_proj", 8, True): (GATHER, "T/8", 2048, 384, True),
        ("o_proj", 8, True): (SCATTER, "T", 128, 2048, False),
        ("gate_up_proj", 8, True): (GATHER, "T/8", 2048, 3072, True),
        ("down_proj", 8, True): (SCATTER, "T", 1536, 2048, True),
    }
    assert "breaks C9" in rows["o_proj", 8, True]["problem"]


def test_each_threshold_is_what_planning_those_calls_gives(model):
    tokens = range(1024, 16385, 1024)
    rows = [row for row in model("--chip", "910B3", "--tokens", "1024:16384:1024").json["projections"] if row["valid"]]
    for row in rows:
        given = {"op": row["op"], "k": row["k"], "n": row["n"], "dtype": "bf16", "ranks": row["tp"], "chip": "910B3"}
        times = {t: plan_call(given | {"m": t // row["tp"] if row["op"] == GATHER else t})["model"] for t in tokens}
        gaining = [t for t in tokens if times[t]["time_us"] < times[t]["no_overlap_us"]]
        steady = [t for t in tokens if all(later in gaining for later in tokens if later >= t)]
        assert row["first_gain_tokens"] == min(gaining, default=None)
        assert row["gains_from_tokens"] == min(steady, default=None)
    assert {row["verdict"] for row in rows} >= {"gains", "never"}


def test_the_table_says_never_and_whose_times_they_are(model):
    text = model("--chip", "A2", "--tp", "2,8", text=True).stdout
    rows = [line.split() for line in text.partition("TP 8")[2].splitlines()]
    assert ["o_proj", REDUCE, "T", "128", "2048", "valid", "never", "-", "-"] in rows
    assert "TP 8, with SP" in text and "o_proj: breaks C9" in text
    for words in ("nothing is sent", "not covered: the embedding", "ignores the rank count", "not measured"):
        assert words in text


def test_a_tp_size_that_does_not_divide_spoils_only_its_own_rows(model):
    rows = by_way(model("--chip", "A3", "--tp", "3,16", "--tokens", 1000))
    assert rows["qkv_proj", 16, True]["problem"] == "TP 16 does not divide num_attention_heads = 8"
    assert "breaks S8" in rows["down_proj", 3, True]["problem"]
    assert "does not exist on A3" in rows["down_proj", 16, False]["problem"]
    assert [tokens for tokens, _ in rows["down_proj", 16, True]["gains"]] == [1008]


def test_950_has_times_only_without_sequence_parallelism(model):
    result = model("--chip", "950", "--tp", 4)
    rows = by_way(result)
    assert rows["down_proj", 4, False]["verdict"] and "evidence for 950 is weaker" in " ".join(result.json["notes"])
    assert (rows["down_proj", 4, True]["valid"], rows["down_proj", 4, True]["verdict"]) == (True, None)
    assert (rows["qkv_proj", 4, True]["valid"], "not covered" in rows["qkv_proj", 4, True]["problem"]) == (None, True)


@pytest.mark.parametrize("flags", [("--chip", "A2", "--tp", "1,5"), ("--chip", "310P")])
def test_it_fails_if_nothing_can_be_fused(model, flags):
    assert "no projection has a valid fused call" in model(*flags, status=1).stderr


def test_csv_and_chart(repo, model):
    flags = ("--chip", "A2", "--tp", "2,4", "--tokens", "512:4096")
    printed = model(*flags, "--csv", text=True).stdout
    expected = model(*flags, "--csv", "out/a.csv", "--svg", "out/a.svg").json["projections"]
    assert repo.read("out/a.csv") == printed
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert [(row["k"], row["verdict"] or None) for row in rows] == [(str(row["k"]), row["verdict"]) for row in expected]
    assert "not measured" in rows[-1]["caveat"]
    chart = ElementTree.fromstring(repo.read("out/a.svg"))
    assert [line.text for line in chart.findall("{*}polyline/{*}title")] == ["TP 2", "TP 4"] * 6
    assert "not measured" in "".join(chart.itertext())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--csv", "模型/config.json"), "would replace an input"),
        (("--csv", "a.csv", "--svg", "模型/config.json"), "would replace an input"),
        (("--csv", "a.csv", "--svg", "./a.csv"), "a file of its own"),
        (("--tp", "1:65:1"), "the limit is 64"),
        (("--tp", "0"), "--tp is '0'"),
        (("--tokens", "1:15000:1"), "the limit is 20000"),
        (("--dtype", "int8"), "write float16 or bfloat16"),
    ],
)
def test_bad_usage_writes_nothing(repo, model, flags, message):
    assert message in model("--chip", "A2", *flags, status=2).json["error"]
    assert json.loads(repo.read("模型/config.json")) == CONFIG and not (repo.root / "a.csv").exists()


def test_the_comm_mode_is_named_and_decides_the_ops(model):
    flags = ("--chip", "A3", "--tp", "8,16", "--tokens", 1024)
    default, aiv = model(*flags), model(*flags, "--comm-mode", "aiv")
    assert (default.json["comm_mode"], by_way(default)["down_proj", 16, True]["valid"]) == ("ai_cpu", True)
    assert (aiv.json["comm_mode"], by_way(aiv)["down_proj", 8, True]["op"]) == ("aiv", f"{SCATTER}V2")
    assert "breaks V2.2" in by_way(aiv)["down_proj", 16, True]["problem"]
