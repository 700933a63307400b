"""The hooks of ascir_opt."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toolkit import Command, hookimpl

if TYPE_CHECKING:
    from toolkit import GraphReader, Pass

TK_API = 1
TK_TRACKS_READS = True

_EXAMPLE = """\
tk optimise autofuse_compile_debug/ --chip A2 --check
tk optimise bias_add.json --chip A2 --size s1=5 --verify --html report.html
tk optimise softmax.formula --chip A5 --check --dot functions.dot"""


@hookimpl
def tk_commands() -> list[Command]:
    summary = "run the passes on fused-kernel graphs, and explain and check the result"
    return [Command.from_module("optimise", summary, "ascir_opt.command", example=_EXAMPLE, aliases=("optimize",))]


@hookimpl
def tk_graph_readers() -> list[GraphReader]:
    from ascir_opt.formats.reading import readers

    return readers()


@hookimpl
def tk_optimise() -> tuple[Pass, ...]:
    from ascir_opt.passes.pipeline import PASSES

    return PASSES
