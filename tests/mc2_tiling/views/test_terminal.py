from mc2_tiling.planning.timeline import Bar, Timeline
from mc2_tiling.views.terminal import Screen, draw_timeline


def bars(stage, *spans, first=0):
    return [Bar(stage, tile, 1, *span) for tile, span in enumerate(spans, first)]


def test_lanes_share_one_scale():
    unfused = bars("matmul", (0, 4)) + bars("all-reduce", (4, 12), first=1)
    timeline = Timeline("all-reduce", bars("matmul", (0, 2), (2, 4)), bars("all-reduce", (2, 6), (6, 10)), unfused)
    assert draw_timeline(timeline, Screen(columns=44)) == [
        "  matmul          ██▒▒ 4 µs",
        "  all-reduce        ████▒▒▒▒ 10 µs",
        "  no overlap      ████▒▒▒▒▒▒▒▒ 12 µs",
    ]


def test_an_all_gather_comes_first_and_a_tile_keeps_its_shade():
    unfused = bars("all-gather", (0, 5)) + bars("matmul", (5, 12), first=1)
    timeline = Timeline("all-gather", bars("matmul", (0, 2), (6, 11), first=-1), bars("all-gather", (0, 6)), unfused)
    assert draw_timeline(timeline, Screen(columns=44))[:2] == [
        "  all-gather      ██████ 6 µs",
        "  matmul          ▒▒    █████ 11 µs",
    ]
