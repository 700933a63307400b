"""Graph passes: what they work on, their order, and running them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from toolkit.errors import TkError

if TYPE_CHECKING:
    from toolkit.ir import Graph
    from toolkit.workspace.chips import Chip
    from toolkit.workspace.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """One base case on its way through the passes. A pass returns a changed copy (`dataclasses.replace`)."""

    chip: Chip
    graph: Graph
    origin: Graph | None = None
    """The graph before tiling, if it is at hand."""
    strict: bool = False
    """Refuse a result that fails a check, where upstream would keep it."""
    templates: tuple[Graph, ...] = ()
    """Alternatives to `graph`."""
    refused: tuple[Graph, ...] = ()
    """Templates that `strict` turned down, kept so that they can be shown."""
    keep_base: bool = True
    report: Mapping[str, object] = field(default_factory=dict)
    """JSON values: what the passes decided."""
    notes: tuple[str, ...] = ()
    """The same, in sentences."""
    problems: tuple[str, ...] = ()
    """Checks that failed. They fail `tk build`, unless the target has `strict=False`."""

    @property
    def candidates(self) -> tuple[Graph, ...]:
        """The graphs to generate code for."""
        return (self.graph, *self.templates) if self.keep_base else self.templates

    def require_candidates(self) -> tuple[Graph, ...]:
        """The same, or an error if there is none, or if a check failed under `strict`."""
        if not self.candidates:
            raise TkError("; ".join(("the passes left no graph to generate code for", *self.problems)))
        if self.strict and self.problems:
            raise TkError("; ".join((*self.problems, "correct the graph, or set strict=False to build it as it is")))
        return self.candidates


@dataclass(frozen=True)
class Pass:
    """Valid graphs in, valid graphs out. `before` and `after` name other passes, which need not exist."""

    name: str
    summary: str
    run: Callable[[Kernel], Kernel]
    npu_archs: tuple[int, ...] = ()
    """The architectures that it applies to; empty means all."""
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    last: bool = False
    """Wait for every pass that does not ask to follow this one. For checks of the final graphs."""


def ordered_passes(workspace: Workspace) -> list[Pass]:
    passes: dict[str, Pass] = workspace.plugins.unique("tk_optimise", "pass", lambda step: step.name)
    earlier = {
        name: [other for other in passes if other in step.after or name in passes[other].before]
        for name, step in passes.items()
    }
    try:
        TopologicalSorter(earlier).prepare()
    except CycleError as error:
        names = error.args[1]
        raise workspace.plugins.owner(passes[max(names, key=list(passes).index)]).fault(
            f"orders passes in a cycle: {' -> '.join(names)}"
        ) from None
    order: dict[str, Pass] = {}

    def place(name: str) -> None:
        if name not in order:
            for other in earlier[name]:
                place(other)
            order[name] = passes[name]

    @cache
    def waits(name: str) -> bool:
        return passes[name].last or any(map(waits, earlier[name]))

    for name in sorted(passes, key=waits):
        place(name)
    return list(order.values())


def run_passes(workspace: Workspace, kernel: Kernel) -> Kernel:
    """Apply every plugin's passes in order. A plugin that has none for the kernel's chip leaves a note."""
    chip, plugins = kernel.chip, workspace.plugins
    passes = ordered_passes(workspace)
    applying = [step for step in passes if not step.npu_archs or chip.npu_arch in step.npu_archs]
    active = {plugins.owner(step).name for step in applying}
    for step in passes:
        if plugins.owner(step).name not in active:
            archs = ", ".join(map(str, step.npu_archs))
            note = f"the {step.name} pass does not apply to {chip.name}: it is for NPU arch {archs}"
            kernel = replace(kernel, notes=(*kernel.notes, note))
    for step in applying:
        with plugins.blame(plugins.owner(step), f"in the pass {step.name!r}"):
            kernel = step.run(kernel)
        if not isinstance(kernel, Kernel):
            raise TkError(f"the pass {step.name!r} of {plugins.owner(step)} must return a Kernel")
    return kernel
