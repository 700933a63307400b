"""Compile functions into one program, and run each in a process of its own."""

from __future__ import annotations

import signal
import subprocess
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np

from micro_codegen.header.function import VectorFunction
from micro_codegen.verification import Verdict, include_dir
from micro_codegen.verification.arrays import Data
from micro_codegen.verification.intervals import is_approximate
from micro_codegen.verification.shapes import Shape, shapes_to_run
from micro_codegen.verification.trial import Trial
from toolkit import TkError

_TIMEOUT_SECONDS = 600
_FLAGS = ("-std=c++17", "-O0", "-fno-strict-aliasing", "-DHOST_MODEL_CHECK_UNUSED_FIELDS=1")
_MOST_ERRORS = 5
_LEAST_RUNS = 6
_SEARCHES = 10


def run_all(functions: Sequence[VectorFunction], compiler: Sequence[str], sizes: Mapping[str, int]) -> list[Verdict]:
    shapes = [shapes_to_run(f._tile, f._schedule.lanes, sizes) for f in functions]
    with tempfile.TemporaryDirectory(prefix="tk-vector-") as scratch, np.errstate(all="ignore"):
        folder = Path(scratch)
        if errors := _compile(functions, compiler, folder):
            return [Verdict(function.name, problem=f"it does not compile: {errors}") for function in functions]
        return [
            _verdict(function, shapes[index], [str(folder / "driver"), str(index)])
            for index, function in enumerate(functions)
        ]


def _compile(functions: Sequence[VectorFunction], compiler: Sequence[str], folder: Path) -> str:
    for function in functions:
        (folder / f"vf_{function.name}.h").write_text(function.text, encoding="utf-8")
    lines = [
        '#include "driver.h"',
        *(f'#include "vf_{function.name}.h"' for function in functions),
        "void (*const calls[])(const driver::Argument*) = {",
        *(f"  [](const driver::Argument* a) {{ {_call(function)}; }}," for function in functions),
        "};",
        "int main(int, char** argv) { return driver::Serve(calls[std::atoi(argv[1])]); }\n",
    ]
    (folder / "driver.cpp").write_text("\n".join(lines), encoding="utf-8")
    includes = (f"-I{include_dir()}", f"-I{Path(__file__).parent}")
    done = _run([*compiler, *_FLAGS, *includes, "driver.cpp", "-o", "driver"], cwd=folder)
    if done.returncode == 0:
        return ""
    output = done.stderr.decode(errors="replace").splitlines()
    errors = [line for line in output if "error" in line] or output
    return "\n".join(errors[:_MOST_ERRORS]) or f"{compiler[0]} exited with {done.returncode}"


def _call(function: VectorFunction) -> str:
    program = function._schedule.program
    parameters = [
        *(f"Tensor<{buffer.node.dtype.c_name}>" for buffer in program.tile.tensors),
        *(f"Scalar<{scalar.node.dtype.c_name}>" for scalar in program.scalars if scalar.literal is None),
        *("Scalar<int64_t>" for _ in program.tile.symbols),
    ]
    return f"vf_{function.name}::Call({', '.join(f'a[{i}].{getter}()' for i, getter in enumerate(parameters))})"


def _verdict(function: VectorFunction, shapes: Sequence[Shape], command: list[str]) -> Verdict:
    cases = list(product(_kinds_of_data(function), shapes))
    cases = list(islice(cycle(cases), max(len(cases), _LEAST_RUNS)))
    compared: Counter[str] = Counter()
    errors: list[float] = []
    runs = undefined = 0

    def verdict(problem: str) -> Verdict:
        return Verdict(function.name, runs, compared.total(), undefined, problem, max(errors, default=None))

    # One more round, with other data, while some output has had no defined element.
    for _ in range(_SEARCHES):
        trials = [Trial(function, shape, data, seed) for seed, (data, shape) in enumerate(cases, runs)]
        done = _run(command, stdin=b"".join(trial.request() for trial in trials))
        images = np.frombuffer(done.stdout, np.uint8)
        for trial in trials:
            image, images = images[: trial.image.size], images[trial.image.size :]
            problem = trial.check(image) if image.size == trial.image.size else _why_it_stopped(done)
            runs, compared, undefined = runs + 1, compared + trial.compared, undefined + trial.undefined
            errors += trial.errors
            if problem:
                return verdict(f"{trial}: {problem}")
        unchecked = [buffer.node.name for buffer in function._tile.outputs if not compared[buffer.node.name]]
        if done.returncode or not unchecked:
            return verdict(_why_it_stopped(done) if done.returncode else "")
    return verdict(f"nothing was compared in {unchecked[0]!r}: no input that was tried gives it a defined value")


def _kinds_of_data(function: VectorFunction) -> tuple[Data, ...]:
    if function._tile.reductions:  # One huge element would hide every other of its row.
        return ("modest", "rising", "falling", "any")
    emitters = (function._emitters[node.op] for node in function._nodes if node.op in function._emitters)
    return ("modest", "any") if any(map(is_approximate, emitters)) else ("any",)


def _why_it_stopped(done: subprocess.CompletedProcess[bytes]) -> str:
    status = signal.strsignal(-done.returncode) if done.returncode < 0 else f"exit status {done.returncode}"
    return done.stderr.decode(errors="replace").strip()[:1000] or f"it stopped: {status}"


def _run(argv: list[str], *, stdin: bytes = b"", cwd: Path | None = None) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(argv, input=stdin, cwd=cwd, capture_output=True, timeout=_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise TkError(f"{argv[0]} ran for more than {_TIMEOUT_SECONDS} s; verify a smaller graph") from None
    except OSError as error:
        raise TkError(f"cannot run {argv[0]}: {error.strerror}; check CXX, and that TMPDIR may hold programs") from None
