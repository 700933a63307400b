"""The hooks of micro_codegen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from micro_codegen import hookspecs
from toolkit import Command, hookimpl

if TYPE_CHECKING:
    from toolkit import Generator, GraphReader, Op, TestPlan, TestRequest, Workspace

TK_API = 1
TK_TRACKS_READS = True
TK_HOOKSPECS = hookspecs


@hookimpl
def tk_codegen(workspace: Workspace) -> Iterator[Generator]:
    from micro_codegen import kernels
    from micro_codegen.header.inputs import NPU_ARCHS
    from toolkit import Generator

    command = Command.from_module(
        "vector",
        "write the vector function of a formula or a graph, for Ascend 950",
        "micro_codegen.command",
        example='tk codegen vector --expr "y = x * sigmoid(x)" --dtype float16 --verify -o silu.h',
    )
    yield Generator(
        "vector",
        command,
        for_kernel=lambda graph, chip: kernels.sources(workspace, graph, chip),
        npu_archs=NPU_ARCHS,
    )
    command = Command.from_module(
        "op",
        "write the whole op of a formula, for Ascend 950: kernel, tiling, definition and CMake",
        "micro_codegen.op.command",
        example="tk codegen op rms_norm.formula -o norm/rms_norm --verify",
    )
    yield Generator("op", command, writes_folder=True)


@hookimpl
def tk_graph_readers(workspace: Workspace) -> Iterator[GraphReader]:
    from micro_codegen import kernels
    from toolkit import GraphReader

    yield GraphReader("a formula in a file named *.formula", lambda file: kernels.read_formula(workspace, file))


@hookimpl
def tk_ops(workspace: Workspace) -> Iterator[Op]:
    from micro_codegen.op import discovery

    return discovery.generated_ops(workspace)


@hookimpl
def tk_test(request: TestRequest) -> list[TestPlan]:
    from micro_codegen import kernels
    from micro_codegen.op import discovery

    return [kernels.plan_tests(request), discovery.plan_tests(request)]


@hookimpl
def tk_doctor(workspace: Workspace) -> Iterator[tuple[str, bool, str]]:
    from micro_codegen import kernels

    return kernels.check_machine(workspace)
