"""Compare our template with the one that Autofuse dumped, which shows drift between versions."""

from __future__ import annotations

from ascir_opt.formats.reading import DumpedCase
from ascir_opt.passes.layout import ARCHS_910
from ascir_opt.passes.unaligned import SUFFIX
from toolkit import GraphInput, Kernel
from toolkit.ir import Graph


def compare(case: GraphInput, kernel: Kernel) -> list[str] | None:
    """The differences, or None if there is no dump to compare with. Order is ignored: Autofuse moves Loads later on."""
    if not isinstance(case, DumpedCase) or not case.upstream_templates or kernel.chip.npu_arch not in ARCHS_910:
        return None
    ours = next((g for g in (*kernel.templates, *kernel.refused) if g.name == case.graph.name + SUFFIX), None)
    if ours is None:
        return ["Autofuse made a template and tk made none"]
    differences = min((_differences(ours, theirs) for theirs in case.upstream_templates), key=len)
    # The converse proves nothing: later stages of Autofuse drop base cases too.
    if case.upstream_kept_base and not kernel.keep_base:
        differences.append("Autofuse kept the base case and tk dropped it")
    return differences


def _differences(ours: Graph, theirs: Graph) -> list[str]:
    found = [f"only Autofuse has {node.name}" for node in theirs.nodes if node.name not in ours.by_name]
    for node in ours.nodes:
        if (other := theirs.by_name.get(node.name)) is None:
            found.append(f"only tk has {node.name}")
            continue
        for key in ("op", "inputs", "vectorized_strides"):
            if (mine := getattr(node, key)) != (dumped := getattr(other, key)):
                found.append(f"{node.name} has {key} {_shown(mine)} in tk and {_shown(dumped)} in Autofuse")
    return found


def _shown(value: object) -> str:
    return f"[{', '.join(map(str, value))}]" if isinstance(value, tuple) else str(value)
