"""Formulas on the host model, beside real PyTorch running the same text. Run them with `make test-torch`.

PyTorch rounds a 16-bit float after every op, and tk does not. So both must lie in one interval, which allows for either
at each step. The tests also check that these intervals are narrow, and that most elements have one.
"""

import os
import pickle
import subprocess
from collections import Counter
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from ascir_opt import promote
from micro_codegen.reference import calls, elementwise, evaluate, numpy_dtype, values
from tests.micro_codegen.formula.random_formulas import FORMS, OTHERS, random_formula, simple_formula
from tests.micro_codegen.formula.running import functions_of, run

VENV = Path(os.environ.get("TORCH_VENV", ""))
pytestmark = pytest.mark.skipif(not VENV.name, reason="needs real torch; run `make test-torch`")

SIZES = {"rows": 5, "cols": 67}
# Its own errors, in units of the last digit and absolute: it divides in several steps, and its erf and gelu are rough.
# Its gelu also overflows, so none of these is compared above 1e38.
LESS_EXACT_IN_TORCH = {"div": (1, 0), "floordivide": (2, 0), "erf": (0, 5e-7), "gelu": (0, 1e-6)}
# tk gives these no defined value, or else the one of mathematics.
ONLY_TORCH_REFUSES = ("ZeroDivisionError", "Integers to negative integer powers", "Subtraction", "Negation")


def in_torch(runs):
    def packed(array):
        return array.dtype.name, array.shape, array.tobytes()

    cases = [(r.text, r.sizes, {name: packed(x) for name, x in r.inputs.items()}, list(r.outputs)) for r in runs]
    command = [VENV / "bin/python", Path(__file__).with_name("in_torch.py")]
    return pickle.loads(subprocess.run(command, input=pickle.dumps(cases), stdout=subprocess.PIPE, check=True).stdout)


def rounded_either_way(low, high, dtype):
    small = numpy_dtype(dtype if "float8" not in dtype else "float32")
    ends = []
    for end, outward in ((low, -np.inf), (high, np.inf)):
        near = end.astype(np.float32).astype(small)
        is_inside = near.astype(np.float64) > end if outward < 0 else near.astype(np.float64) < end
        ends.append(np.where(is_inside, np.nextafter(near, np.array(outward, small)), near).astype(np.float64))
    return ends


def loosened(function, roundings, absolute):
    def loose(*arguments, **keywords):
        y = function(*arguments, **keywords)
        if "float" not in y.dtype:
            return y
        error = np.nan_to_num(roundings * float(ml_dtypes.finfo(y.dtype).eps) * np.abs(y.high), posinf=0) + absolute
        return values.between(y.dtype, y.low - error, y.high + error, y.undefined | (np.abs(y.high) > 1e38))

    return loose


def bounds_for_both(one):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(values, "held", rounded_either_way)
        for name, errors in LESS_EXACT_IN_TORCH.items():
            patch.setitem(calls._FUNCTIONS, name, loosened(elementwise.FUNCTIONS[name], *errors))
        return evaluate(one.text, one.inputs, one.sizes)


def disagreements(runs):
    """What differs, what only tk accepts, and how many elements were compared, and how closely."""
    wrong, refused, counts = {}, {}, Counter()
    for one, theirs in zip(runs, in_torch(runs), strict=True):
        if isinstance(theirs, str):
            refused[one.text] = theirs
            continue
        expected = bounds_for_both(one)
        for name, (dtype, shape, data) in theirs.items():
            bounds, ours = expected[name], one.outputs[name]
            for who, got in (("torch", np.frombuffer(data, numpy_dtype(dtype)).reshape(shape)), ("tk", ours)):
                if problem := bounds.mismatch(got):
                    wrong[one.text] = f"in {who}, {name} {problem}"
            with np.errstate(all="ignore"):
                low, high = bounds.low.astype(np.float64), bounds.high.astype(np.float64)
                digit = max(float(ml_dtypes.finfo(ours.dtype).eps), 1e-6) if "float" in dtype else 0
                is_wide = high - low > 8 * digit * np.abs(high)
            counts.update(all=ours.size, compared=bounds.compared, narrow=int((~is_wide & ~bounds.undefined).sum()))
    return wrong, refused, counts


def check(texts, kinds_of_data, least):
    functions = functions_of(texts, promote)
    wrong, refused, counts = disagreements(run(functions, SIZES, kinds_of_data))
    print(f"{len(functions)} of {len(texts)} formulas, {len(refused)} refused by PyTorch; elements: {dict(counts)}")
    assert wrong == {}
    assert {text: error for text, error in refused.items() if not error.startswith(ONLY_TORCH_REFUSES)} == {}
    assert len(functions) - len(refused) >= least
    assert counts["narrow"] > 0.8 * counts["all"]


def test_each_spelling_means_what_it_does_in_pytorch():
    dtypes = [("float32", "float16", "bfloat16"), OTHERS]
    texts = [simple_formula(form, kind[index % len(kind)]) for index, form in enumerate(FORMS) for kind in dtypes]
    check(texts, ("modest", "small", "any"), least=400)


def test_random_formulas_agree_with_pytorch():
    check([random_formula(seed) for seed in range(400)], ("modest", "any"), least=180)
