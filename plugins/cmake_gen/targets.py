"""The target types `ascend_op` and `ascend_adapter`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cmake_gen.layout import ArgumentStyle
from toolkit import Op, Target, TkError

if TYPE_CHECKING:
    from toolkit import Workspace

is_plain_name = re.compile(r"\w[\w.+-]*").fullmatch
DOCUMENTS = ("**/*.md", "**/*.MD", "**/*.png", "**/*.jpg", "**/*.jpeg", "**/*.svg")


@dataclass(frozen=True, kw_only=True)
class AscendOp(Target):
    """An op that `<build_ver>/run.sh` or `run.sh`, below the BUILD file, builds for each chip."""

    alias = "ascend_op"

    sources: tuple[str, ...] = ("**/*", "!BUILD", *(f"!{glob}" for glob in DOCUMENTS))
    chips: tuple[str, ...]
    arguments: ArgumentStyle = "auto"
    vendor: str = ""
    project: str = ""
    check_kernel: bool = True
    env: tuple[str, ...] = ()
    timeout: float | None = None

    def __post_init__(self) -> None:
        if not self.chips:
            raise TkError('chips is empty; name some, as in chips=["A2", "A5"]')
        for name in filter(None, (self.name, self.vendor, self.project)):
            if not is_plain_name(name):
                raise TkError(f"{name!r} goes into config.ini; use only letters, digits and `_.+-`")

    @property
    def vendor_name(self) -> str:
        """The folder that its installer makes under `vendors/`."""
        return self.vendor or self.name

    @property
    def project_name(self) -> str:
        """The folder in which `run.sh` generates and builds the project."""
        return self.project or self.name


@dataclass(frozen=True, kw_only=True)
class AscendAdapter(Target):
    """Sources of the torch adapter, in order, for the generated CMake file to hand on."""

    alias = "ascend_adapter"

    sources: tuple[str, ...] = ("**/*.cpp",)
    chips: tuple[str, ...] = ()


def declared_ops(workspace: Workspace) -> Iterator[Op]:
    graph = workspace.targets
    seen: dict[str, AscendOp] = {}
    for op in graph.of_type(AscendOp):
        if (first := seen.setdefault(op.name, op)) is not op:
            raise op.error(f"the op {op.name!r} is already declared at {first.location}; rename one")
        needs = tuple(other.name for other in graph.dependencies(op) if isinstance(other, AscendOp))
        yield Op(op.name, directory=op.folder, chips=op.chips, dependencies=needs, address=op.address)
