"""What a workspace gives the generator: the emitters of other plugins, and graphs that went through the passes."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from toolkit import log

if TYPE_CHECKING:
    from micro_codegen.lowering.builder import Emitter
    from toolkit import Chip, GraphInput, Workspace
    from toolkit.ir import Graph

NPU_ARCHS = (3510, 5102)


def offered_emitters(workspace: Workspace) -> list[Emitter]:
    """Those of other plugins, wrapped so that a crash in one names its plugin and not this one."""
    plugins = workspace.plugins
    emitters = []
    for emitter in plugins.unique("tk_vector_emitters", "vector emitter", lambda emitter: emitter.op).values():
        blamed = plugins.blame(plugins.owner(emitter), f"in the emitter for {emitter.op}")
        reference = emitter.reference and blamed(emitter.reference)
        emitters.append(replace(emitter, emit=blamed(emitter.emit), reference=reference))
    return emitters


def formula_name(path: str) -> str | None:
    """The name of the function in this file, if it holds a formula."""
    stem, suffix = os.path.splitext(os.path.basename(path))
    return stem if suffix.lower() == ".formula" else None


def candidates(workspace: Workspace, found: GraphInput, chip: Chip, strict: bool = False) -> tuple[Graph, ...]:
    """The graphs to generate code for, after the chip's passes."""
    from toolkit import Kernel, run_passes

    kernel = run_passes(workspace, Kernel(chip=chip, graph=found.graph, origin=found.origin, strict=strict))
    graphs = kernel.require_candidates()
    for problem in kernel.problems:
        log.warning(f"{found.source}: {problem}")
    return tuple(replace(graph, source=found.graph.source) for graph in graphs)
