"""`--verify`: do a base case and its templates compute what the graph means?"""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from ascir_opt.analysis.tile import Tile
from ascir_opt.layout import NPU_ARCHS
from toolkit import Kernel, TkError
from toolkit.ir import Graph


@dataclass(frozen=True)
class Verdict:
    graph: str
    status: Literal["ok", "wrong", "skipped"]
    detail: str


def verify(kernel: Kernel, tile: Tile) -> list[Verdict]:
    """Compare the base case and each template, run in its buffers, with the plain result."""
    if not find_spec("numpy"):
        raise TkError("--verify needs numpy; install it with `pip install 'ascend-tk[verify]'`")
    from ascir_opt.analysis.arithmetic import Unmodelled
    from ascir_opt.analysis.execution import BufferRun, PlainRun, wrong_values

    graphs = (kernel.graph, *kernel.templates, *kernel.refused)
    try:
        if kernel.chip.npu_arch not in NPU_ARCHS:
            raise Unmodelled(f"tk does not know how the calls of {kernel.chip.name} address their buffers")
        expected = PlainRun(kernel.graph, tile).results()
    except Unmodelled as why:
        return [Verdict(graph.name, "skipped", str(why)) for graph in graphs]

    def judge(graph: Graph) -> Verdict:
        try:
            found = BufferRun(graph, tile).results()
        except Unmodelled as why:
            return Verdict(graph.name, "skipped", str(why))
        faults = []
        for store, values in expected.items():
            count, first = wrong_values(values, found.get(store))
            if count:
                faults.append(f"{store} gets {count} of {values.size} values wrong; {first}")
        if faults:
            return Verdict(graph.name, "wrong", "; ".join(faults))
        return Verdict(graph.name, "ok", f"all {sum(v.size for v in expected.values())} values match the plain result")

    return [judge(graph) for graph in graphs]
