import csv
import io
from xml.etree import ElementTree

import pytest

from mc2_tiling import plan_call
from tests.mc2_tiling.calls import short

SHAPE = ("--k", 3584, "--n", 8192, "--dtype", "fp16")


@pytest.mark.parametrize("shape", [{"k": 3584}, {"k": 8192}, {"k": 1024, "dtype": "int8", "int8_comm": True}])
def test_overlap_begins_at_the_first_m_with_several_tiles(repo, shape):
    flags = [
        f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in short(**shape).items()
    ]
    [overlap] = repo.tk("mc2", "sweep", *flags).json["overlap"]
    tiles = [len(plan_call(short(**shape, m=m))["model"]["tiles"]) for m in range(1, overlap["from_m"] + 1)]
    assert set(tiles[:-1]) == {1} and tiles[-1] > 1


def gains(**changes):
    model = plan_call(short(**changes))["model"]
    return model["time_us"] < model["no_overlap_us"]


def test_fusing_gains_from_where_the_last_loss_ends_not_from_the_first_split(repo):
    shape = {"k": 1024, "n": 5120, "chip": "910B3"}
    flags = (f"--{key}={value}" for key, value in short(m="1638,2048", **shape).items())
    [overlap] = repo.tk("mc2", "sweep", *flags).json["overlap"]
    first, steady = overlap["first_gain_m"], overlap["gains_from_m"]
    assert overlap["from_m"] == 1638 < first < steady
    assert gains(m=first, **shape) and not any(gains(m=m, **shape) for m in (*range(128, first, 128), steady - 128))
    assert all(gains(m=m, **shape) for m in range(steady, 32769, 128))


def test_a_shape_that_never_gains(repo):
    arguments = ("mc2", "sweep", "--k", 128, "--n", 5120, "--dtype", "bf16", "--ranks", 8, "--chip", "A2")
    assert "8 ranks: fusing never gains" in repo.tk(*arguments, text=True).stdout
    assert repo.tk(*arguments, "--csv", text=True).stdout.endswith(",never\n")


@pytest.mark.parametrize("op", ["AllGatherMatmul", "npu_mm_reduce_scatter_base"])
def test_the_other_ops_with_a_chart(repo, op):
    result = repo.tk("mc2", "sweep", *SHAPE, "--op", op, "--ranks", "2,8", "--chip", "A2,A3", "--svg", "s.svg").json
    assert len(result["calls"]) == 4 * 9 and all("tile_m" in call for call in result["calls"])
    lines = ElementTree.fromstring(repo.read("s.svg")).findall("{*}polyline/{*}title")
    assert [line.text for line in lines] == ["2 ranks", "8 ranks"] * 2


def test_a_valid_point_with_no_times_says_why(repo):
    flags = ("--op", "MatmulReduceScatter", "--comm-mode", "aiv", "--ranks", 8, "--chip", "A2")
    assert "every M: valid; only the rules were checked" in repo.tk("mc2", "sweep", *SHAPE, *flags, text=True).stdout


def test_the_table_keeps_valid_points_beside_invalid_ones(repo):
    text = repo.tk("mc2", "sweep", *SHAPE, "--ranks", "2,8", "--chip", "910b2,310P3", text=True, status=1).stdout
    assert "Ascend910B2, 8 ranks: fusing gains from M = " in text
    assert "model ignores the rank count" in text and "K and N stay fixed" in text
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
