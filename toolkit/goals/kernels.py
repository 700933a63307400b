"""The target type `fused_kernel`: graphs that go through the passes and then the generators."""

from __future__ import annotations

import json
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from toolkit.errors import TkError, located
from toolkit.logs import log
from toolkit.workspace.targets import Target

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit import Action, Build, Chip, Kernel, Workspace

_OUT = ".tk-out"


@dataclass(frozen=True, kw_only=True)
class FusedKernel(Target):
    """Graphs or dumps of them, optimised and turned into source for each chip."""

    alias = "fused_kernel"

    chips: tuple[str, ...]
    strict: bool = True

    def __post_init__(self) -> None:
        if not self.sources or not self.chips:
            raise TkError('it needs graphs and chips, as in sources=["add.json"], chips=["A2"]')


def plan_kernel(build: Build, target: FusedKernel, chip: Chip) -> Action:
    graphs = build.workspace.targets.sources(target)
    return build.action(
        target,
        chip,
        argv=("fused_kernel", f"strict={target.strict}", *graphs),
        function=partial(_build_kernels, build.workspace, target, chip, graphs),
        outputs=[_OUT],
        strip_prefix=_OUT,
    )


def _build_kernels(workspace: Workspace, target: FusedKernel, chip: Chip, graphs: list[str], folder: Path) -> str:
    from toolkit.engine.action import is_inside
    from toolkit.goals.graph_readers import load_graphs
    from toolkit.goals.optimise import Kernel, run_passes
    from toolkit.text import write_text

    lines = []
    root = os.path.normpath(folder / posixpath.relpath(".", target.folder or "."))
    for found in load_graphs(workspace, *graphs, root=root):
        path = found.source
        with located(path):
            kernel = Kernel(chip=chip, graph=found.graph, origin=found.origin, strict=target.strict)
            kernel = run_passes(workspace, kernel)
            kernel.require_candidates()
            for name, text in _files(workspace, kernel):
                if not is_inside(name) or os.path.exists(folder / _OUT / name):
                    raise TkError(f"the output {name!r} is taken or leaves its folder; rename the graph")
                write_text(folder / _OUT / name, text)
        for problem in kernel.problems:
            log.warning(f"{path} ({chip.name}): {problem}")
        lines += [f"{path}: {note}\n" for note in (*kernel.notes, *kernel.problems)]
    return "".join(lines)


def _files(workspace: Workspace, kernel: Kernel) -> Iterator[tuple[str, str]]:
    from toolkit.goals.codegen import generators
    from toolkit.ir import graph_to_json

    def as_json(graph_name: str, suffix: str, value: object) -> tuple[str, str]:
        return re.sub(r"[^\w.+-]", "_", graph_name) + suffix, json.dumps(value, indent=1, ensure_ascii=False) + "\n"

    candidates = [graph.name for graph in kernel.candidates]
    summary = {"candidates": candidates, "notes": kernel.notes, "problems": kernel.problems}
    yield as_json(kernel.graph.name, ".report.json", {**kernel.report, **summary})
    for graph in kernel.candidates:
        yield as_json(graph.name, ".json", graph_to_json(graph))
        for generator in generators(workspace).values():
            if generator.for_kernel and (not generator.npu_archs or kernel.chip.npu_arch in generator.npu_archs):
                with workspace.plugins.blame(workspace.plugins.owner(generator), f"in {generator.name!r}"):
                    files = dict(generator.for_kernel(graph, kernel.chip))
                yield from files.items()
