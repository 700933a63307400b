"""What the plugin does for tk's core: graphs and `fused_kernel` targets. Every `tk test` loads it, so it is light."""

from __future__ import annotations

import os
import posixpath
import shlex
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from micro_codegen.header.inputs import NPU_ARCHS, candidates, formula_name, offered_emitters
from micro_codegen.op.discovery import is_generated
from toolkit import TkError, located, log

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit import Action, Chip, GraphFile, GraphInput, Target, TestPlan, TestRequest, Workspace
    from toolkit.ir import Graph


def read_formula(workspace: Workspace, file: GraphFile) -> list[GraphInput] | None:
    if (name := formula_name(file.name)) is None:
        return None
    from micro_codegen.formula import parse_formula
    from toolkit import GraphInput

    with located(file.name):
        return [GraphInput(file.name, parse_formula(file.text, name, emitters=offered_emitters(workspace)))]


def sources(workspace: Workspace, graph: Graph, chip: Chip) -> dict[str, str]:
    from micro_codegen.header.function import generate

    function = generate(graph, offered_emitters(workspace), chip=chip)
    for warning in function.warnings:
        log.warning(f"{graph.name}: {warning}")
    return {f"{function.name}.h": function.text}


def plan_tests(request: TestRequest) -> TestPlan:
    from toolkit import Test, TestPlan

    tests, notes = [], []
    for target, reason in request.targets("fused_kernel"):
        for chip in filter(None, request.chips_of(target)):
            if chip.npu_arch in NPU_ARCHS:
                tests.append(Test(_test_action(request, target, chip), reason))
            else:
                notes.append(f"{target.address} ({chip.name}): no vector function to test; the chip has no such API")
    return TestPlan(tests, notes)


def _test_action(request: TestRequest, target: Target, chip: Chip) -> Action:
    from micro_codegen.verification.tools import compiler_command, library_versions

    workspace = request.workspace
    graphs = workspace.targets.sources(target)
    strict = bool(getattr(target, "strict", True))
    compiler = compiler_command()
    return request.action(
        target,
        chip,
        argv=("verify vector functions", shlex.join(compiler), f"strict={strict}", *graphs),
        function=partial(_test, workspace, target, chip, strict, graphs),
        toolchain={**workspace.toolchain.describe(compiler), **library_versions()},
    )


def _test(workspace: Workspace, target: Target, chip: Chip, strict: bool, graphs: Sequence[str], folder: Path) -> str:
    """Verify what `tk build` generates: every candidate that the passes leave."""
    from micro_codegen.header.function import generate
    from micro_codegen.verification import verify
    from toolkit import load_graphs

    emitters = offered_emitters(workspace)
    passed: list[str] = []
    failed: list[str] = []
    root = os.path.normpath(folder / posixpath.relpath(".", target.folder or "."))
    for found in load_graphs(workspace, *graphs, root=root):
        try:
            for verdict in verify([generate(graph, emitters) for graph in candidates(workspace, found, chip, strict)]):
                (passed if verdict.ok else failed).append(f"{found.source}: {verdict}\n")
        except TkError as error:
            failed.append(f"{found.source}: {error}\n")
    if failed:
        raise TkError("".join(failed + passed).rstrip())
    return "".join(passed)


def check_machine(workspace: Workspace) -> Iterator[tuple[str, bool, str]]:
    from micro_codegen.verification.tools import require_tools

    try:
        yield "vector tests", True, f"numpy, ml_dtypes and {shlex.join(require_tools())}"
    except TkError as error:
        yield "vector tests", not _has_vector_kernels(workspace), str(error)


def _has_vector_kernels(workspace: Workspace) -> bool:
    kernels = (target for target in workspace.targets if target.type_name == "fused_kernel")
    chips = (chip for target in kernels for chip in workspace.chips.select(getattr(target, "chips", ())))
    ops = workspace.ops.values()
    return any(chip.npu_arch in NPU_ARCHS for chip in chips) or any(is_generated(workspace, op) for op in ops)
