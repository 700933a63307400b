"""What a code generator is."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolkit.commands import Command
    from toolkit.ir import Graph
    from toolkit.workspace.chips import Chip
    from toolkit.workspace.workspace import Workspace


@dataclass(frozen=True)
class Generator:
    """A generator for the command line, for `fused_kernel` targets, or for both."""

    name: str
    command: Command | None = None
    """Becomes `tk codegen NAME`. Its report's `text` is the generated file; the core adds `-o` and `--check`."""
    for_kernel: Callable[[Graph, Chip], Mapping[str, str]] | None = None
    """The files, by name, for one candidate graph of a `fused_kernel`."""
    npu_archs: tuple[int, ...] = ()
    """The architectures for which `for_kernel` is called; empty means all."""
    default_output: str = ""
    """The file, from the workspace root, that `--check` reads when there is no `-o`."""
    writes_folder: bool = False
    """`-o` names a folder, and is required. The command itself writes it, or with `options.check` compares it."""


def generators(workspace: Workspace) -> dict[str, Generator]:
    return workspace.plugins.unique("tk_codegen", "generator", lambda generator: generator.name, workspace=workspace)
