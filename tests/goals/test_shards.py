import random

import pytest

from toolkit import TkError
from toolkit.goals.shards import Shard, read_durations


@pytest.mark.parametrize("seed", range(30))
def test_shards_are_a_balanced_partition_whatever_the_order(seed):
    rng = random.Random(seed)
    durations = {f"test {n}": rng.choice([1, 2, 60, rng.uniform(1, 100)]) for n in range(rng.randrange(1, 40))}
    total = rng.randrange(1, 8)
    shares = [
        Shard(n, total).share(rng.sample(list(durations), len(durations)), durations) for n in range(1, total + 1)
    ]
    assert sorted(name for share in shares for name in share) == sorted(durations)
    loads = [sum(durations[name] for name in share) for share in shares]
    assert max(loads) - min(loads) <= max(durations.values()) + 1e-9


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 2.5, "cached": 0}',
        '{"tests": [{"name": "a", "seconds": 2.5}, {"name": "cached"}]}',
        '<?xml version="1.0"?><testsuite><testcase name="a" time="2.5"/></testsuite>',
    ],
)
def test_durations_come_from_any_report(tmp_path, text):
    (tmp_path / "times").write_text(text, encoding="utf-16")
    assert read_durations(str(tmp_path / "times")) == {"a": 2.5}


@pytest.mark.parametrize("text", ["", "[1]", '{"a": "slow"}', '{"a": -1}', '{"a": NaN}', '{"tests": [1]}', "<a"])
def test_bad_durations_name_the_file(tmp_path, text):
    (tmp_path / "times").write_text(text)
    with pytest.raises(TkError, match="times"):
        read_durations(str(tmp_path / "times"))
