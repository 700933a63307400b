"""Check generated functions by running them on the host model and comparing with numpy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from toolkit import TkError, did_you_mean, plural

if TYPE_CHECKING:
    from micro_codegen.header.function import VectorFunction


@dataclass(frozen=True)
class Verdict:
    name: str
    runs: int = 0
    compared: int = 0
    """Output elements."""
    undefined: int = 0
    """Output elements for which the API promises no value, and which were not compared."""
    problem: str = ""
    max_error: float | None = None
    """The largest distance from the true value in float64, relative where that is above 1. None if all is exact."""

    @property
    def ok(self) -> bool:
        return not self.problem

    def __str__(self) -> str:
        if self.problem:
            return f"{self.name} failed verification: {self.problem}"
        skipped = f"; {self.undefined} more have no defined value" if self.undefined else ""
        counts = f"{plural(self.compared, 'element')} in {plural(self.runs, 'run')}"
        error = "" if self.max_error is None else f"; largest error {self.max_error:.2g}, within the bounds"
        return f"{self.name} matches numpy on the host model: {counts}{skipped}{error}"


def include_dir() -> Path:
    """The folder to give the compiler, for the host model's `kernel_operator.h`."""
    return Path(__file__).parent.parent / "include"


def verify(functions: Sequence[VectorFunction], *, sizes: Mapping[str, int] | None = None) -> list[Verdict]:
    """Compile the functions together, with `$CXX`, g++ or clang++, and run each. `sizes` fixes symbols."""
    from micro_codegen.verification.tools import require_tools

    require_tools()
    if len({function.name for function in functions}) < len(functions):
        raise TkError("functions that are verified together need different names; rename a graph")
    symbols = {symbol for function in functions for symbol in function._tile.symbols}
    if unknown := [name for name in sizes or () if name not in symbols]:
        raise TkError(f"--size names {unknown[0]!r}, which is not a size here; {did_you_mean(unknown[0], symbols)}")

    from micro_codegen.verification.runner import run_all

    return run_all(functions, sizes or {})
