import pytest

from mc2_tiling.inputs.ranges import parse_numbers
from toolkit import TkError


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
