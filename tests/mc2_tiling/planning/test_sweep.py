import csv
import io

import pytest

from mc2_tiling import plan_call
from mc2_tiling.planning.sweep import parse_numbers
from tests.mc2_tiling.calls import short
from toolkit import TkError

SHAPE = ("--k", 3584, "--n", 8192, "--dtype", "fp16")


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("8,2 4,2", [2, 4, 8]),
        ("256:1024:256", [256, 512, 768, 1024]),
        ("1:8", [1, 2, 4, 8]),
        ("100..500", [100, 200, 400, 500]),
        ("1-2，7", [1, 2, 7]),
    ],
)
def test_ranges(text, numbers):
    assert parse_numbers(text, "--m") == numbers


@pytest.mark.parametrize("text", ["", "8:1", "0:8", "1:8:0", "1:2:3:4", "a", "4,096", "1:9223372036854775807:1"])
def test_bad_ranges(text):
    with pytest.raises(TkError, match="--m"):
        parse_numbers(text, "--m")


@pytest.mark.parametrize("shape", [{"k": 3584}, {"k": 8192}, {"k": 1024, "dtype": "int8", "int8_comm": True}])
def test_overlap_begins_at_the_first_m_with_several_tiles(repo, shape):
    flags = [
        f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in short(**shape).items()
    ]
    [overlap] = repo.tk("mc2", "sweep", *flags).json["overlap"]
    tiles = [len(plan_call(short(**shape, m=m))["model"]["tiles"]) for m in range(1, overlap["from_m"] + 1)]
    assert set(tiles[:-1]) == {1} and tiles[-1] > 1


def test_the_table_keeps_valid_points_beside_invalid_ones(repo):
    text = repo.tk("mc2", "sweep", *SHAPE, "--ranks", "2,8", "--chip", "910b2,310P3", text=True, status=1).stdout
    assert "Ascend910B2, 8 ranks: overlap begins at M = 768" in text
    assert "512 + 4 × 896" in text and "single tile" in text and "upstream's planning model" in text
    assert "Ascend310P3, 8 ranks\n  every M: breaks G4" in text


def test_the_csv_can_be_planned_again(repo):
    arguments = ("mc2", "sweep", *SHAPE, "--trans-b", "--m", "512,4096", "--ranks", "2,8", "--chip", "910B2", "--csv")
    printed = repo.tk(*arguments, text=True).stdout
    repo.tk(*arguments, "out/sweep.csv")
    assert repo.read("out/sweep.csv") == printed
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert [(row["ranks"], row["tiles"]) for row in rows[2:]] == [("8", "1"), ("8", "5")]
    again = repo.tk("mc2", "plan", "out/sweep.csv")
    assert [str(result["tile_m"]) for result in again.json["calls"]] == [row["tile_m"] for row in rows]
    assert "ignoring the columns" in again.stderr


def test_too_many_points_are_refused(repo):
    outcome = repo.tk("mc2", "sweep", *SHAPE, "--m", "1:15000:1", "--ranks", "2,4", "--chip", "A2", status=2)
    assert "30000 points" in outcome.stderr
