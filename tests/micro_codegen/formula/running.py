"""Run formulas on the host model, and hand back their tensors."""

from contextlib import contextmanager
from itertools import product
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
    """On seeded data. Each run must pass verification."""
    runs = []
    with _compiled(functions) as commands:
        for (seed, function), data in product(enumerate(functions), kinds_of_data):
            shape, trial = _trial(function, sizes, data, seed)
            after = _image_after(commands[seed], trial)
            formula = function._formula
            assert trial.check(after) == "", formula.text
            inputs = _typed(
                trial._named(trial.text, trial.image, function._tile.inputs) | trial._scalars, formula.inputs
            )
            for name, (dtype, extents) in formula.unused.items():
                inputs[name] = np.ones([int(one.evaluate(shape.sizes)) for one in extents], numpy_dtype(dtype.name))
            runs.append(Run(formula.text, shape.sizes, inputs, _outputs(function, trial, after)))
    return runs


def run_on(functions, inputs):
    """The outputs of each function, for its own inputs."""
    results = []
    with _compiled(functions) as commands:
        for function, command, given in zip(functions, commands, inputs, strict=True):
            _, trial = _trial(function, {}, "any", 0)
            for name, bits in trial._named(trial.text, trial.image, function._tile.inputs).items():
                bits[...] = given[name].view(bits.dtype)
            results.append(_outputs(function, trial, _image_after(command, trial)))
    return results


@contextmanager
def _compiled(functions):
    with TemporaryDirectory() as folder, np.errstate(all="ignore"):
        assert runner._compile(functions, Path(folder)) == ""
        yield [[f"{folder}/driver", str(index)] for index in range(len(functions))]


def _trial(function, sizes, data, seed):
    shape = shapes_to_run(function._tile, function._schedule.lanes, sizes, function._formula)[0]
    return shape, Trial(function, shape, data, seed)


def _image_after(command, trial):
    return np.frombuffer(run_program(command, stdin=trial.request()).stdout, np.uint8)


def _outputs(function, trial, image):
    return _typed(trial._named(trial.text, image, function._tile.outputs), function._formula.outputs)


def _typed(arrays, parameters):
    return {name: arrays[name].copy().view(numpy_dtype(one.dtype.name)) for name, one in parameters.items()}
