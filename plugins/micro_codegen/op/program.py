"""An op's own sources, compiled with the host model into a program that calls the op as CANN would."""

from __future__ import annotations

import struct
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

from micro_codegen.op.description import OpDescription
from micro_codegen.verification.programs import compile_program, run_program, why_it_stopped
from micro_codegen.verification.tools import require_tools
from toolkit.ir import DTYPES, DType

_HOST = Path(__file__).parent / "host"
_SANITIZER = "-fsanitize=address"


class Fault(Exception):
    """The op does not compile, or does something wrong."""


class Machine(NamedTuple):
    cores: int
    ub_bytes: int


class TensorDesc(NamedTuple):
    dtype: DType | None
    """None if shape inference gave no dtype that exists."""
    shape: tuple[int, ...]


class HostAnswer(NamedTuple):
    """The answer of shape inference and tiling."""

    refusal: str
    """What the op logged, if it refused the call."""
    blocks: int
    outputs: list[TensorDesc]


class RunningOp:
    """host/runtime.h is the other side of this."""

    def __init__(self, op: OpDescription, process: subprocess.Popen[bytes], log: IO[bytes]) -> None:
        assert process.stdin and process.stdout
        self._op, self._process, self._log = op, process, log
        self._requests, self._replies = process.stdin, process.stdout
        self._waits_for_launch = False

    def plan(
        self, machine: Machine, inputs: Sequence[tuple[DType, Sequence[int]]], attributes: Sequence[bytes]
    ) -> HostAnswer:
        words = [0] * self._waits_for_launch + [*machine, len(attributes)]
        words += [*(struct.unpack("=q", value.ljust(8, b"\0"))[0] for value in attributes)]
        words += [len(self._op.outputs), len(inputs)]
        self._send(*words, *(word for dtype, shape in inputs for word in (dtype.number, len(shape), *shape)))
        self._waits_for_launch = True
        blocks = self._word() - 1
        dtypes: Mapping[int, DType] = {dtype.number: dtype for dtype in DTYPES}
        outputs = [
            TensorDesc(dtypes.get(self._word()), tuple(self._word() for _ in range(self._word())))
            for _ in self._op.outputs
        ]
        logged = self._logged().decode(errors="replace").strip()
        return HostAnswer((logged or "it logged no reason") if blocks < 0 else "", blocks, outputs)

    def launch(self, inputs: Sequence[bytes], output_sizes: Sequence[int]) -> list[bytes]:
        """Run the kernel with the last plan. Returns the inputs as it left them, and then the outputs."""
        self._waits_for_launch = False
        self._send(1)
        for data in inputs:
            self._send(len(data), data=data)
        self._send(*output_sizes)
        tensors = [self._read(size) for size in (*map(len, inputs), *output_sizes)]
        self._word()
        return tensors

    def _send(self, *words: int, data: bytes = b"") -> None:
        with suppress(BrokenPipeError):  # The next read tells why.
            self._requests.write(struct.pack(f"={len(words)}q", *words) + data)
            self._requests.flush()

    def _word(self) -> int:
        return int(struct.unpack("=q", self._read(8))[0])

    def _read(self, size: int) -> bytes:
        if len(data := self._replies.read(size)) == size:
            return data
        status, logged = self._process.wait(), self._logged()
        if b"AddressSanitizer" in logged:  # The rest is addresses, which tell nothing without the program.
            logged = b"; ".join(line.split(b" at ")[0] for line in logged.splitlines() if _is_headline(line))
        raise Fault(why_it_stopped(subprocess.CompletedProcess([], status, b"", logged)))

    def _logged(self) -> bytes:
        """Since it was last asked."""
        self._log.seek(0)
        logged = self._log.read()
        self._log.seek(0)
        self._log.truncate()
        return logged


def _is_headline(line: bytes) -> bool:
    return b"ERROR: AddressSanitizer" in line or line.startswith((b"READ of", b"WRITE of"))


class Executable:
    def __init__(self, op: OpDescription, sources: Path, scratch: Path) -> None:
        """Compile the op in `sources`, into `scratch`."""
        self._op, self._path = op, scratch / "op"
        self.sanitized = _has_sanitizer(*require_tools())
        (scratch / "main.cpp").write_text(_main(op), encoding="utf-8")
        flags = [*[_SANITIZER] * self.sanitized, f"-I{_HOST}", f"-iquote{sources.absolute()}"]
        if errors := compile_program(scratch, "main.cpp", "op", flags):
            raise Fault(f"it does not compile on the host model: {errors.replace(f'{sources.absolute()}/', '')}")

    @contextmanager
    def started(self) -> Iterator[RunningOp]:
        with tempfile.TemporaryFile(buffering=0) as log:
            process = subprocess.Popen([self._path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
            try:
                yield RunningOp(self._op, process, log)
            finally:
                process.kill()
                process.communicate()


@cache  # For each compiler.
def _has_sanitizer(*compiler: str) -> bool:
    """Its library may be missing, and some kernels and limits on memory keep it from starting."""
    with tempfile.TemporaryDirectory(prefix="tk-op-") as scratch:
        Path(scratch, "probe.cpp").write_text('#include "sanitizer.h"\nint main() {}\n', encoding="utf-8")
        errors = compile_program(Path(scratch), "probe.cpp", "probe", [_SANITIZER, f"-I{_HOST}"])
        return not errors and run_program([f"{scratch}/probe"]).returncode == 0


def _main(op: OpDescription) -> str:
    addresses = ", ".join(f"at[{index}]" for index in range(len(op.tensors) + 2))
    entries = (f"[](uint8_t** at) {{ ::{op.name}<{key}>({addresses}); }}" for key in range(len(op.variants)))
    lines = [
        '#include "kernel_operator.h"',  # First, or g++ would not take a precompiled one.
        '#include "runtime.h"',
        f'#include "op_kernel/{op.name}.cpp"',
        f'#include "op_host/{op.name}_infershape.cpp"',
        f'#include "op_host/{op.name}_tiling.cpp"',
        f"int main() {{ return host_model::Serve({{{', '.join(entries)}}}); }}\n",
    ]
    return "\n".join(lines)
