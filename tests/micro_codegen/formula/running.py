"""Run formulas on the host model, and hand back their tensors."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from micro_codegen import generate, parse_formula
from micro_codegen.reference import numpy_dtype
from micro_codegen.verification import runner
from micro_codegen.verification.programs import run_program
from micro_codegen.verification.shapes import shapes_to_run
from micro_codegen.verification.trial import Trial
from toolkit import TkError


class Run(NamedTuple):
    text: str
    sizes: dict
    inputs: dict
    outputs: dict


def functions_of(texts, passes=lambda graph: graph):
    """Of the texts that are not refused."""
    functions = []
    for number, text in enumerate(texts):
        try:
            functions.append(generate(passes(parse_formula(text, f"f{number}"))))
        except TkError:
            continue
    return functions


def run(functions, sizes, kinds_of_data):
    with TemporaryDirectory() as folder, np.errstate(all="ignore"):
        assert runner._compile(functions, Path(folder)) == ""
        return [
            _run(function, [f"{folder}/driver", str(index)], sizes, data)
            for index, function in enumerate(functions)
            for data in kinds_of_data
        ]


def _run(function, command, sizes, data):
    tile, formula = function._tile, function._formula
    shape = shapes_to_run(tile, function._schedule.lanes, sizes, formula)[0]
    trial = Trial(function, shape, data, int(command[1]))
    after = np.frombuffer(run_program(command, stdin=trial.request()).stdout, np.uint8)
    assert trial.check(after) == "", formula.text

    def typed(arrays, parameters):
        return {name: arrays[name].copy().view(numpy_dtype(one.dtype.name)) for name, one in parameters.items()}

    inputs = typed(trial._named(trial.text, trial.image, tile.inputs) | trial._scalars, formula.inputs)
    for name, one in formula.unused.items():
        inputs[name] = np.ones([int(size.evaluate(shape.sizes)) for size in one.shape], numpy_dtype(one.dtype.name))
    return Run(formula.text, shape.sizes, inputs, typed(trial._named(trial.text, after, tile.outputs), formula.outputs))
