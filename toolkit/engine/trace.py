"""Write a run's timeline in the Chrome trace format, which Perfetto opens."""

from __future__ import annotations

import json
from collections.abc import Sequence

from toolkit.engine.action import Result
from toolkit.text import write_text


def write_trace(path: str, results: Sequence[Result]) -> None:
    ran = sorted((result for result in results if result.started), key=lambda result: result.started)
    lane_ends: list[float] = []
    events: list[dict[str, object]] = [{"name": "process_name", "ph": "M", "pid": 1, "args": {"name": "tk"}}]
    for result in ran:
        lane = next((n for n, end in enumerate(lane_ends) if end <= result.started), len(lane_ends))
        lane_ends[lane : lane + 1] = [result.started + result.seconds]
        events.append(
            {
                "name": result.action.name,
                "cat": result.status,
                "ph": "X",
                "pid": 1,
                "tid": lane + 1,
                "ts": int((result.started - ran[0].started) * 1e6),
                "dur": int(result.seconds * 1e6),
                "args": {"reasons": result.reasons[:20], "source": result.source, "log": result.log},
            }
        )
    write_text(path, json.dumps({"traceEvents": events, "displayTimeUnit": "ms"}) + "\n")
