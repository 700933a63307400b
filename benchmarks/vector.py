"""How long `tk codegen vector` takes on a graph of 1,000 nodes, beside its target and a tenfold graph."""

from __future__ import annotations

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from micro_codegen import generate
from toolkit import format_table
from toolkit.ir import read_graph

TARGET_SECONDS = 0.5
ROUNDS = 5


def graph(count: int) -> dict[str, object]:
    """A chain of ten-node links: a padded or broadcast load, casts, arithmetic, a compare and a select."""
    nodes: list[dict[str, object]] = []

    def add(op: str, dtype: str, *inputs: str, **fields: object) -> str:
        nodes.append({"name": f"n{len(nodes)}", "op": op, "dtype": dtype, "inputs": inputs, **fields})
        return f"n{len(nodes) - 1}"

    def tensor(op: str, dtype: str, source: str, outer: str = "16 * Ceiling(cols / 16)") -> str:
        axes = ["row", "col"]
        return add(op, dtype, source, axis=axes, vectorized_axis=axes, vectorized_strides=[outer, "1"])

    total = tensor("Load", "float32", add("Data", "float32"))
    while len(nodes) < count - 2:
        narrow = add("Data", "float16")
        x = add("Cast", "float32", tensor("Load", "float16", narrow, *["0"] * (len(nodes) % 3 == 0)))
        scaled = add("Mul", "float32", x, add("Scalar", "float32", attrs={"value": 0.5}))
        chosen = add("Where", "float32", add("Gt", "bool", scaled, total), scaled, add("Abs", "float32", total))
        total = add("Sub", "float32", add("Add", "float32", chosen, x), total)
    add("Output", "float32", tensor("Store", "float32", total))
    axes = [{"name": "row", "size": "rows"}, {"name": "col", "size": "cols"}]
    return {"name": "chain", "sizes": ["rows", "cols"], "axes": axes, "nodes": nodes}


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(work: Callable[[], object]) -> tuple[float, float]:
    """The medians of wall and CPU seconds."""
    walls, cpus = [], []
    for _ in range(ROUNDS):
        wall, cpu = time.perf_counter(), cpu_seconds()
        work()
        walls.append(time.perf_counter() - wall)
        cpus.append(cpu_seconds() - cpu)
    return statistics.median(walls), statistics.median(cpus)


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.json")
        command = [sys.executable, "-m", "toolkit", "codegen", "vector", path.name]
        for count in (1_000, 10_000):
            path.write_text(json.dumps(graph(count)))
            loaded = read_graph(path)
            target = f"under {TARGET_SECONDS} s" if count == 1_000 else ""
            for name, work in (
                ("generate()", partial(generate, loaded)),
                ("tk codegen vector", partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)),
            ):
                rows.append((name, len(loaded.nodes), *(f"{seconds:.3f}" for seconds in measure(work)), target))
    print(format_table(("what", "nodes", "wall s", "CPU s", "target"), rows))


if __name__ == "__main__":
    main()
