import random
from contextlib import suppress

import pytest

from toolkit import TkError
from toolkit.goals.cases import Case, read_cases

XML = '<testsuite name="S"><testcase name="a" time="%s"/><testcase name="b"><failure/></testcase></testsuite>'
LOG = """\
[2026-01-01 00:00:00] [ RUN      ] Sizes/S.a/0
[2026-01-01 00:00:00] [  FAILED  ] Sizes/S.a/0, where GetParam() = 1.5 (250 ms)
[ RUN      ] S.b
[ERROR] Test case TIMEOUT (120s): S.b
[ RUN      ] S.c
[  FAILED  ] Sizes/S.a/0, where GetParam() = 1.5
"""


def test_the_log_tells_failures_timeouts_and_crashes_apart():
    assert read_cases([], LOG.splitlines()) == [
        Case("Sizes/S", "a/0", "failed", 0.25),
        Case("S", "b", "timed out"),
        Case("S", "c", "crashed"),
    ]


def test_coloured_output_counts_each_case_once(tmp_path):
    (report := tmp_path / "ut.xml").write_text(XML % 1)
    lines = ["\x1b[0;32m[ RUN      ] \x1b[mS.a", "\x1b[0;32m[       OK ] \x1b[mS.a (0 ms)"]
    assert [case.id for case in read_cases([str(report)], lines)] == ["S.a", "S.b"]


@pytest.mark.parametrize(("time", "seconds"), [("1.5", 1.5), ("0.", 0), ("1e-05", 1e-5), ("nan", 0), ("1e999", 0)])
def test_a_time_that_is_no_duration_counts_as_none(tmp_path, time, seconds):
    (tmp_path / "r.xml").write_text(XML % time)
    assert read_cases([str(tmp_path / "r.xml")])[0].seconds == seconds


def test_damaged_reports_give_cases_or_an_expected_error(tmp_path):
    rng, read = random.Random(0), 0

    def damaged(text):
        at = rng.randrange(len(text))
        return text[:at] + rng.choice(["", "\0", "9" * 5000, "<", '"', "核"]) + text[at + rng.randrange(3) :]

    for _ in range(500):
        (tmp_path / "r.xml").write_text(damaged(XML % 1), encoding="utf-8")
        with suppress(TkError):
            cases = read_cases([str(tmp_path / "r.xml")], damaged(LOG).splitlines())
            assert all(0 <= case.seconds < 1e10 for case in cases)
            read += 1
    assert read > 50
