"""How long `tk codegen vector` takes on a graph of 1,000 nodes, beside its target and a tenfold graph."""

from __future__ import annotations

import json
import os
import statistics
import tempfile
import timeit
from functools import partial
from pathlib import Path

from measure import TK, measure, median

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


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.json")
        command = [TK, "codegen", "vector", path.name]
        for count in (1_000, 10_000):
            path.write_text(json.dumps(graph(count)))
            loaded = read_graph(path)
            target = f"under {TARGET_SECONDS} s" if count == 1_000 else ""
            in_process = statistics.median(timeit.repeat(partial(generate, loaded), number=1, repeat=ROUNDS))
            whole = median(measure(command, path.parent, os.environ, "__simd_vf__") for _ in range(ROUNDS))
            rows.append((len(loaded.nodes), f"{in_process:.3f} s", f"{whole.wall:.3f} s", f"{whole.cpu:.3f} s", target))
    print(format_table(("nodes", "generate()", "tk codegen vector", "its CPU time", "target"), rows))


if __name__ == "__main__":
    main()
