"""Run an op's shape inference, tiling and kernel on the host model, and compare the result with its formula."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass
from pathlib import Path

from micro_codegen.op.description import OpDescription
from micro_codegen.op.program import Executable, Fault
from toolkit import plural


@dataclass(frozen=True)
class DtypeVerdict:
    op: str
    dtype: str
    problem: str = ""
    runs: int = 0
    compared: int = 0
    """Output elements that have a defined value."""
    most_cols: int | None = None
    """The largest `cols` that tiling accepts on the chip, if the op has that size."""
    sanitized: bool = False
    """Whether it ran under AddressSanitizer."""

    @property
    def ok(self) -> bool:
        return not self.problem

    def __str__(self) -> str:
        if self.problem:
            return f"{self.op} ({self.dtype}) failed verification: {self.problem}"
        counts = f"{plural(self.compared, 'element')} in {plural(self.runs, 'run')}"
        sanitizer = "" if self.sanitized else ", without AddressSanitizer"
        limit = f"; cols may be up to {self.most_cols}" if self.most_cols else ""
        return f"{self.op} ({self.dtype}) matches its formula on the host model: {counts}{sanitizer}{limit}"


def verify_op(op: OpDescription, folder: Path) -> list[DtypeVerdict]:
    """One verdict for each dtype, on the sources in `folder`."""
    with tempfile.TemporaryDirectory(prefix="tk-op-") as scratch:
        try:
            executable = Executable(op, folder, Path(scratch))
        except Fault as fault:
            return [DtypeVerdict(op.name, op.variants[0].dtype.name, str(fault))]
        return [verify_variant(op, index, executable) for index in range(len(op.variants))]


def verify_variant(op: OpDescription, index: int, executable: Executable) -> DtypeVerdict:
    from micro_codegen.op.trials import Trials  # It needs numpy, which Executable has checked for.

    with executable.started() as program:
        trials = Trials(op, index, program)
        problem = trials.run()
    counts = (trials.runs, trials.compared.total(), trials.most_cols)
    return DtypeVerdict(op.name, op.variants[index].dtype.name, problem, *counts, executable.sanitized)
