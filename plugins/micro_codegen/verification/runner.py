"""Compile functions into one program, and run each in a process of its own."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np

from micro_codegen.header.function import VectorFunction
from micro_codegen.verification import Verdict
from micro_codegen.verification.arrays import Data
from micro_codegen.verification.intervals import is_approximate
from micro_codegen.verification.programs import compile_program, run_program, why_it_stopped
from micro_codegen.verification.shapes import SizedTile, shapes_to_run
from micro_codegen.verification.trial import Trial
from toolkit import TkError

MAX_STATEMENTS = 5000
_LEAST_RUNS = 6
_SEARCHES = 10


def run_all(functions: Sequence[VectorFunction], sizes: Mapping[str, int]) -> list[Verdict]:
    """A function that cannot be run fails alone."""
    verdicts: dict[str, Verdict] = {}
    shapes: dict[str, list[SizedTile]] = {}
    for function in functions:
        try:
            if (count := function._schedule.statements) > MAX_STATEMENTS:
                raise TkError(f"it has {count} statements, and at most {MAX_STATEMENTS} are verified; split the graph")
            shapes[function.name] = shapes_to_run(function._tile, function._schedule.lanes, sizes, function._formula)
        except TkError as error:
            verdicts[function.name] = Verdict(function.name, problem=str(error))
    runnable = [function for function in functions if function.name in shapes]
    with tempfile.TemporaryDirectory(prefix="tk-vector-") as scratch, np.errstate(all="ignore"):
        errors = runnable and _compile(runnable, Path(scratch))
        for index, function in enumerate(runnable):
            verdicts[function.name] = (
                Verdict(function.name, problem=f"it does not compile: {errors}")
                if errors
                else _verdict(function, shapes[function.name], [f"{scratch}/driver", str(index)])
            )
    return [verdicts[function.name] for function in functions]


def _compile(functions: Sequence[VectorFunction], folder: Path) -> str:
    for function in functions:
        (folder / f"vf_{function.name}.h").write_text(function.text, encoding="utf-8")
    lines = [
        '#include "kernel_operator.h"',  # First, or g++ would not take a precompiled one.
        '#include "driver.h"',
        *(f'#include "vf_{function.name}.h"' for function in functions),
        "void (*const calls[])(const driver::Argument*) = {",
        *(f"  [](const driver::Argument* a) {{ {_call(function)}; }}," for function in functions),
        "};",
        "int main(int, char** argv) { return driver::Serve(calls[std::atoi(argv[1])]); }\n",
    ]
    (folder / "driver.cpp").write_text("\n".join(lines), encoding="utf-8")
    return compile_program(folder, "driver.cpp", "driver", [f"-I{Path(__file__).parent}"])


def _call(function: VectorFunction) -> str:
    program = function._schedule.program
    parameters = [
        *(f"Tensor<{buffer.node.dtype.c_name}>" for buffer in program.tile.tensors),
        *(f"Scalar<{scalar.node.dtype.c_name}>" for scalar in program.scalars if scalar.literal is None),
        *("Scalar<int64_t>" for _ in program.tile.symbols),
    ]
    return f"vf_{function.name}::Call({', '.join(f'a[{i}].{getter}()' for i, getter in enumerate(parameters))})"


def _verdict(function: VectorFunction, shapes: Sequence[SizedTile], command: list[str]) -> Verdict:
    cases = list(product(_kinds_of_data(function), shapes))
    cases = list(islice(cycle(cases), max(len(cases), _LEAST_RUNS)))
    compared: Counter[str] = Counter()
    with_text: Counter[str] = Counter()
    errors: list[float] = []
    runs = undefined = 0

    def verdict(problem: str) -> Verdict:
        return Verdict(function.name, runs, compared.total(), undefined, problem, max(errors, default=None))

    # One more round, with other data, while some output has had no defined element.
    for _ in range(_SEARCHES):
        trials = [Trial(function, shape, data, seed) for seed, (data, shape) in enumerate(cases, runs)]
        done = run_program(command, stdin=b"".join(trial.request() for trial in trials))
        images = np.frombuffer(done.stdout, np.uint8)
        for trial in trials:
            image, images = images[: trial.image.size], images[trial.image.size :]
            problem = trial.check(image) if image.size == trial.image.size else why_it_stopped(done)
            runs, compared, undefined = runs + 1, compared + trial.compared, undefined + trial.undefined
            errors += trial.errors
            with_text.update(trial.text.compared if trial.text else ())
            if problem:
                return verdict(f"{trial}: {problem}")
        unchecked = [buffer.node.name for buffer in function._tile.outputs if not compared[buffer.node.name]]
        unchecked += [name for name in (function._formula.outputs if function._formula else ()) if not with_text[name]]
        if done.returncode or not unchecked:
            return verdict(why_it_stopped(done) if done.returncode else "")
    return verdict(f"nothing was compared in {unchecked[0]!r}: no input that was tried gives it a defined value")


def _kinds_of_data(function: VectorFunction) -> tuple[Data, ...]:
    emitters = (function._emitters[node.op] for node in function._nodes if node.op in function._emitters)
    kinds: tuple[Data, ...] = ("modest", "small", "any") if any(map(is_approximate, emitters)) else ("any",)
    if function._tile.reductions:  # One huge element would hide every other of its row.
        return tuple(dict.fromkeys(("modest", "rising", "falling", *kinds)))
    return kinds
