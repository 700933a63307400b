"""`--verify`: do a base case and its templates compute what the graph means?"""

from __future__ import annotations

import shlex
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from ascir_opt.analysis.sizes import TileSizes
from ascir_opt.passes.layout import ARCHS_910, ARCHS_950
from ascir_opt.passes.partitioning import Partition, partition
from toolkit import Kernel, TkError
from toolkit.ir import Graph


@dataclass(frozen=True)
class VerifyResult:
    graph: str
    status: Literal["ok", "wrong", "skipped"]
    detail: str


def verify(kernel: Kernel, tile: TileSizes) -> list[VerifyResult]:
    """Compare the base case and each template, run in its buffers, with the plain result."""
    if not find_spec("numpy"):
        raise TkError(f"--verify needs numpy; run `{shlex.quote(sys.executable)} -m pip install numpy`")
    from ascir_opt.analysis.addressing import Addressing
    from ascir_opt.analysis.arithmetic import Unmodelled
    from ascir_opt.analysis.execution import BufferRun, PlainRun, wrong_values

    graphs = (kernel.graph, *kernel.templates, *kernel.refused)
    arch = kernel.chip.npu_arch or 0
    try:
        if arch not in ARCHS_910 + ARCHS_950:
            raise Unmodelled(f"tk does not know how the calls of {kernel.chip.name} address their buffers")
        expected = PlainRun(kernel.graph, tile).results()
    except Unmodelled as why:
        return [VerifyResult(graph.name, "skipped", str(why)) for graph in graphs]

    def run(graph: Graph) -> VerifyResult:
        addressing = Addressing(graph, tile, arch, partition(graph) if arch in ARCHS_950 else Partition())
        try:
            found = BufferRun(graph, tile, addressing).results()
        except Unmodelled as why:
            return VerifyResult(graph.name, "skipped", str(why))
        faults = []
        for store, values in expected.items():
            count, first = wrong_values(values, found.get(store))
            if count:
                faults.append(f"{store} gets {count} of {values.size} values wrong; {first}")
        if faults:
            return VerifyResult(graph.name, "wrong", "; ".join(faults))
        return VerifyResult(
            graph.name, "ok", f"all {sum(v.size for v in expected.values())} values match the plain result"
        )

    return [run(graph) for graph in graphs]
