"""Time `tk optimise` on chains of 1,000 and 10,000 nodes: aligning, the template, the layout check and the report.

The targets are under 3 s for the long chain, and at most 12 times the short one. Exits 1 if one is missed.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
from pathlib import Path

from measure import TK, Cost, measure

from ascir_opt.formats.ascgraph import format_ascgraph
from ascir_opt.formats.dump import format_dump
from toolkit import format_table
from toolkit.ir import Graph, graph_from_json, graph_to_json

SHORT, LONG = 1_000, 10_000
MOST_SECONDS, MOST_RATIO = 3, 12
RUNS = 3
WRITERS = {
    "JSON": lambda graph: json.dumps(graph_to_json(graph)),
    "text dump": format_dump,
    "protobuf": format_ascgraph,
}


def chain(length: int) -> Graph:
    """A Load with gaps and then Abs after Abs, so that every tensor is padded and then made dense."""
    tensor = {"axis": ["r", "c"], "repeats": ["t", "n"], "strides": ["n", "1"], "vectorized_axis": ["r", "c"]}
    ops = ["Data", "Load", *["Abs"] * (length - 4), "Store", "Output"]
    nodes = [
        {"name": f"n{index}", "op": op, "dtype": "float16", "inputs": [f"n{index - 1}"] if index else []}
        | ({} if op in ("Data", "Output") else tensor)
        | ({"strides": ["2 * n", "1"]} if op == "Load" else {})
        for index, op in enumerate(ops)
    ]
    axes = [{"name": "r", "size": "t"}, {"name": "c", "size": "n"}]
    return graph_from_json({"name": "chain", "sizes": ["t", "n"], "axes": axes, "nodes": nodes})


def time_tk(path: Path) -> Cost:
    argv = [TK, "optimise", path.name, "--chip", "A2", "--check", "--json"]
    return measure(argv, path.parent, os.environ, '"generated": true')


def main() -> int:
    rows, met = [], True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain")
        for name, write in WRITERS.items():
            best = {}
            for length in (SHORT, LONG):
                path.write_text(write(chain(length)))
                best[length] = min(time_tk(path) for _ in range(RUNS))
            (short, _, _), (long, cpu, _) = best[SHORT], best[LONG]
            met &= long < MOST_SECONDS and long / short <= MOST_RATIO
            rows.append([name, f"{short:.2f} s", f"{long:.2f} s", f"{cpu:.2f} s", f"{long / short:.1f}x"])
    rows.append(["target", "", f"< {MOST_SECONDS} s", "", f"<= {MOST_RATIO}x"])
    print(format_table([f"best of {RUNS}", f"{SHORT:,} nodes", f"{LONG:,} nodes", "its CPU time", "ratio"], rows))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
