"""What each library means by a name. The values here are PyTorch's, and need no PyTorch to be checked."""

import math
import random
import re
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from micro_codegen import generate, parse_formula, verify
from micro_codegen.formula.libraries import LIBRARIES
from micro_codegen.ops import BUILTIN
from micro_codegen.reference import evaluate, numpy_dtype
from tests.micro_codegen.formula.random_formulas import FORMS, random_formula
from tests.micro_codegen.formula.running import functions_of, run, run_on
from toolkit import TkError

NAN, INF = math.nan, math.inf
SQUARE = [[1, 2], [4, 8]]
# The expression, the dtype and the values of x, then those of the result.
VALUES = [
    ("x.where(x > 0, x * -10)", "float32", [5, -2], "float32", [5, 20]),
    ("x / x.abs().max()", "float32", SQUARE, "float32", [[0.125, 0.25], [0.5, 1]]),
    ("x / max(abs(x))", "float32", SQUARE, "float32", [[0.5, 1], [0.5, 1]]),
    ("torch.mean(x) + np.sum(x)", "float32", SQUARE, "float32", 18.75),
    ("x - x.sum(-1)", "float32", SQUARE, "float32", [[-2, -10], [1, -4]]),
    ("x - x.sum(-1)[:, None]", "float32", SQUARE, "float32", [[-2, -1], [-8, -4]]),
    ("x.var(-1) + 100 * np.var(x, -1)", "float32", SQUARE, "float32", [25.5, 408]),
    ("x.max(0).values + x.min(-1)[0]", "int32", SQUARE, "int32", [5, 12]),
    ("torch.cat((-x[..., 1:], x[..., :1]), -1) * x", "float32", SQUARE, "float32", [[-2, 2], [-32, 32]]),
    ("F.gelu(x)", "float32", [-3], "float32", [-0.00404969]),
    ("gelu(x)", "float32", [-3], "float32", [-0.00363739]),
    ("x == 0.1", "float16", [0.1, 0.2], "bool", [True, False]),
    ("x / 10 == 0.1", "float16", [1], "bool", [True]),
    ("x > 0.1", "bfloat16", [0.1], "bool", [False]),
    ("x < 1e5", "float16", [65504, INF], "bool", [True, False]),
    ("torch.expm1(x)", "float32", [1e-8, -3e-8, 1e-30, -INF], "float32", [1e-8, -3e-8, 1e-30, -1]),
    ("F.elu(x)", "bfloat16", [-(2.0**-30)], "bfloat16", [-(2.0**-30)]),
    ("torch.log1p(x)", "float32", [1e-10, -1, INF], "float32", [1e-10, -INF, INF]),
    ("x + x", "bool", [True, False], "bool", [True, False]),
    ("-x", "uint8", [1, 0], "uint8", [255, 0]),
    ("x.sum()", "int32", [2**31 - 1, 1], "int64", 2**31),
    ("x ** -2", "uint8", [16], "float32", [1 / 256]),
    ("x // 2 * 10 + x % 2", "int32", [-3, 3], "int32", [-19, 11]),
    ("x % -3.0", "float32", [1e30, 7, -7], "float32", [float(np.float32(1e30)) % -3, -2, -1]),
    ("(x >> 1) + (x << 6)", "int8", [-3, 2], "int8", [62, -127]),
    ("2 ** x", "float32", [-126, 10, 127, 128], "float32", [2.0**-126, 1024, 2.0**127, INF]),
    ("1e-50 ** x", "float32", [2, 0], "float32", [0, 1]),
    ("x * pow(2, 3) + pow(2, -1)", "float32", [1], "float32", [8.5]),
    ("(-2) ** x * math.e ** 0", "float32", [3, 0, 0.5], "float32", [-8, 1, NAN]),
    ("x.to(torch.float8_e4m3fn)", "float32", [17, 19, 1e9, NAN, 2e-3], "float8_e4m3fn", [16, 20, 448, NAN, 2**-9]),
    ("x.to(torch.float8_e5m2)", "float32", [61439, 61440, -4.5], "float8_e5m2", [57344, INF, -4]),
    ("x.float() * torch.finfo(x.dtype).max", "float8_e4m3fn", [-0.5], "float32", [-224]),
]


def test_the_function_and_the_reference_both_give_the_librarys_values():
    inputs = [
        np.array(x, np.float64 if "float" in dtype else dtype).astype(numpy_dtype(dtype)) for _, dtype, x, *_ in VALUES
    ]
    texts = [f"x: {x.dtype}{list(x.shape)}\ny = {case[0]}" for case, x in zip(VALUES, inputs, strict=True)]
    functions = [generate(parse_formula(text, f"f{number}")) for number, text in enumerate(texts)]
    results = run_on(functions, [{"x": x} for x in inputs])
    for text, x, got, (*_, dtype, wanted) in zip(texts, inputs, results, VALUES, strict=True):
        y = got["y"]
        assert (y.dtype.name, y.shape) == (dtype, np.shape(wanted)), text
        tolerance = 1e-4 if "gelu" in text else 3e-7 * ("float" in dtype)
        np.testing.assert_allclose(y.astype(np.float64), wanted, rtol=tolerance, err_msg=text)
        assert evaluate(text, {"x": x}, {})["y"].mismatch(y) == "", text


@pytest.mark.parametrize("error", [-(2**-24), 2**-23])
def test_a_whole_quotient_survives_a_division_that_is_wrong_in_its_last_bit(error):
    def divide(builder, node, a, b):
        quotient = BUILTIN["Div"].emit(builder, node, a, b)
        return quotient if node.attrs.get("precise") else builder.op("Mul", quotient, 1 + error)

    graph = parse_formula("x: T[4]; down = x // 3; inward = x.div(3, rounding_mode='trunc'); rest = x % 3")
    function = generate(graph, [replace(BUILTIN["Div"], emit=divide)])
    (got,) = run_on([function], [{"x": np.array([6, -6, 7, -8], np.float32)}])
    assert {name: y.tolist() for name, y in got.items()} == {
        "down": [2, -2, 2, -3],
        "inward": [2, -2, 2, -2],
        "rest": [0, 0, 1, 1],
    }


def test_parts_of_an_output_that_are_accepted_never_overlap_within_their_limits():
    dice, accepted = random.Random(0), 0
    for _ in range(300):
        starts = [dice.choice(["0", "1", "2", "n", "n + 1", "2 * n", "2 * n + 1", "h", "3 * n"]) for _ in range(2)]
        steps, length = [dice.choice([1, 1, 2, 3]) for _ in range(2)], dice.choice(["1", "3", "n"])
        parts = [f"{start} : {start} + {step} * {length} : {step}" for start, step in zip(starts, steps, strict=True)]
        if graph := parses(f"x: T[{length}]; y: T[size]; y[{parts[0]}] = x; y[{parts[1]}] = -x"):
            accepted += 1
            for n, h in product((1, 2, 4), (0, 1, 3, 8) if "h" in str(parts) else [0]):
                sizes = {"n": n, "h": h, "size": 99}
                if all(limit.evaluate(sizes) >= 0 for limit in graph.source.limits):
                    first, second = (eval(f"range(99)[{part}]", dict(sizes)) for part in parts)
                    assert set(first).isdisjoint(second), (parts, sizes)
    assert 100 < accepted < 300


# What is typed, and what a writer that misreads it makes of it.
MISREAD = {
    "x.where(x > 0, z)": "where(x, x > 0, z)",
    "x / x.abs().max() + z": "x / max(abs(x)) + z",
    "F.gelu(x) * z": "gelu(x) * z",
    "(x.half() == 0.5001) * z": "(x.half().float() == 0.5001) * z",
    "torch.expm1(x) * z": "(exp(x) - 1) * z",
    "torch.log1p(x.abs()) * z": "log(1 + abs(x)) * z",
    "x.bfloat16() * z": "x * z",
    "x.var(-1, keepdim=True) * z": "x.var(-1, False, True) * z",
    "x[:, 1:] - z[:, :-1]": "x[:, :-1] - z[:, 1:]",
    "(x > 0) + (z > 0)": "add(x > 0, z > 0)",
    "x.sum(-1) + z.sum(-1)": "sum(x) + sum(z)",
}


def test_a_misread_formula_fails_though_the_function_matches_its_graph():
    def graph(expression, name):
        return parse_formula(f"x: T[rows, cols]; z: T[rows, cols]; y = {expression}", name)

    functions = []
    for number, (typed, read) in enumerate(MISREAD.items()):
        right, wrong = graph(typed, f"right{number}"), graph(read, f"wrong{number}")
        functions += [generate(right), generate(replace(wrong, source=replace(wrong.source, text=right.source.text)))]
    verdicts = verify(functions)
    assert [str(verdict) for verdict in verdicts[::2] if not verdict.ok] == []
    assert [verdict.name for verdict in verdicts[1::2] if "where the formula gives" not in verdict.problem] == []


def parses(text):
    with suppress(TkError):
        return parse_formula(text)


def failures(texts):
    return [
        str(one)
        for one in verify([generate(parse_formula(text, f"f{n}")) for n, text in enumerate(texts)])
        if not one.ok
    ]


@pytest.mark.slow
def test_both_readings_agree_on_every_op_by_its_bare_name():
    calls = {op: f"{op}({', '.join('xzx'[: one.operands])}{', 3' * (op == 'Axpy')})" for op, one in BUILTIN.items()}
    del calls["Cast"]
    others = ["softplus(x)", "log_softmax(x)", "var(x, correction=1)", "max(x, 0)", "clamp(x, None, 1)", "silu(x)"]
    texts = []
    for dtype in ("float16", "uint8", "bool"):
        head = f"x: {dtype}[3, 70]; z: {dtype}[3, 70]\n"
        taken = [call for call in (*calls.values(), *others) if parses(f"{head}y = {call}; w = where(x, z, z)")]
        assert len(taken) > 55
        texts.append(head + "\n".join(f"y{number} = {call}" for number, call in enumerate(taken)))
    assert failures(texts) == []


def test_both_readings_agree_on_statements_and_shapes():
    texts = [
        "x: bf16[m, n]; w: bf16[n]; kind = x.dtype; x = x.float(); y = w * (x * x.mean(-1, True)).to(kind)",
        "x: T[m, n]; top, _ = x.max(dim=-1, keepdim=True); y = x - top; return y, top",
        "x: half[m, n]; b: T[n]; y = x * 2; y += b",
        "a: T[m]; b: T[n]; y = a[:, None] * b[None]; minus = -a",
        "x: T[b, m, n]; y = x.sum(1); z = x.amax((0, 2)); total = x.mean()",
        "PAD_ROWS = True; x: half[b, m, n]; y = x.sum(-1); z = x[:, :, -1]",
        "x: T[m, 2 * h]; c: T[2 * h]; a, b = x.float().chunk(2, -1); y = x * c + torch.cat((-b, a), dim=-1)",
        "x: T[m, 3 * h]; q, k, v = x.split([h, h, h], -1); y = torch.cat([q * k, v], -1)",
        "x: T[m, n]; y = x[:, start : start + h] * 2",
        "x: T[m, n]; y = x[:, 1:].mean(-1) + x[:, :-1].amax(-1)",
        "x: T[n]; unused: T[k]; y = x[:h]; z = -unused; return y",
        "x: T[m, n]; y: half[2, m, n] = x.softmax(-1)[None]",
    ]
    assert failures(texts) == []


def test_both_readings_agree_on_random_formulas():
    functions = functions_of(map(random_formula, range(1000, 1060)))
    assert len(run(functions, {"rows": 3, "cols": 67}, ["any"])) > 20


def test_numpys_names_give_numpys_dtypes_and_values():
    counts = dict.fromkeys(("where", "clip"), 3) | {
        name: getattr(np, name).nin for name in LIBRARIES["np"] if hasattr(getattr(np, name), "nin")
    }
    calls = [f"np.{name}({', '.join('xzx'[: counts.get(name, 1)])})" for name in LIBRARIES["np"]]
    calls += ["np.var(x, 0, ddof=1)", "np.max(x, axis=-1, keepdims=True)", "np.expand_dims(x, 0)", "np.power(x, 2)"]
    calls += ["np.concatenate((x, z), axis=-1)", "np.maximum(x, 0.5)", "np.where(x > z, x, 1)"]
    dice, compared = np.random.default_rng(0), set()
    for dtypes in (
        ["float32"] * 2,
        ["float16", "float32"],
        ["int16"] * 2,
        ["int32", "float16"],
        ["uint8"] * 2,
        ["bool"] * 2,
    ):
        arrays = {name: dice.uniform(1, 7, (2, 4)).astype(dtype) for name, dtype in zip("xz", dtypes, strict=True)}
        for call in calls:
            used = {name: x for name, x in arrays.items() if re.search(rf"\b{name}\b", call)}
            text = "".join(f"{name}: {x.dtype}[2, 4]; " for name, x in used.items()) + f"y = {call}"
            if graph := parses(text):
                wanted, expected = np.asarray(eval(call, {"np": np, **used})), evaluate(text, used, {})["y"]
                assert graph.source.outputs["y"].dtype.name == wanted.dtype.name, text
                assert replace(expected, tolerance=2e-3 * (wanted.dtype == "float16")).mismatch(wanted) == "", text
                compared.add(re.match(r"np\.(\w+)", call)[1])
    assert compared == LIBRARIES["np"].keys()


def test_the_comparison_with_pytorch_has_every_function():
    names = {name for library in ("torch", "F", "x") for name in LIBRARIES[library]}
    assert names - set(re.findall(r"\.(\w+)\(", " ".join(FORMS))) == {"astype", "double"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t = x.mul_(2); y = t + x", r"\.mul_\(\): it changes a tensor in place; write x = x\.mul"),
        ("t = x; t *= 2; y = t + x", "x shares its memory with t, which was changed in place"),
        ("t = -x; u = t[:, :1]; t += 1; y = t + u", "u shares its memory with t"),
        ("x: int8[n]; y = -x; y *= 0.5", r"`y` is int8\[n\], and cannot become float32"),
        ("y = F.relu(x, inplace=True)", "remove inplace"),
        ("y = torch.softplus(x)", r"but it has F\.softplus"),
        ("y = F.log_sigmoid(x)", r"but it has F\.logsigmoid"),
        ("y = F.celu(x)", "tk does not have it; write it with others"),
        ("y = prelu(x)", "unknown function 'prelu'; write it with others"),
        ("y = torch.Exp(x)", r"but it has torch\.exp"),
        ("y = F.softmax(x)", "missing a required argument: 'dim'"),
        ("y = torch.add(x, x, alpha=2)", r"unexpected keyword argument 'alpha'; here it takes \(input, other\)"),
        ("y = x.sum(-1, 1.5)", "keepdim must be True or False, not 1.5"),
        ("y = x.sum((0, 0))", "hold one twice"),
        ("y = x - x.mean(-1)", "do not broadcast.*keepdim=True keeps"),
        ("y = x.max(-1).indices + 1", "does not compute the indices"),
        ("y = x - max(x, dim=-1, keepdim=True)[0]", "a bare max\\(\\) gives no indices"),
        ("k: float32; y = x * (k or 0.5)", "gives True or False here, and never 0.5"),
        ("x: T[n]; return x * 2", r"line 1: expected a name, not `x \* 2`"),
        ("x: T[n]; y = z = x", "`y = z = x` is not an assignment"),
        ("y = var(x)", "add correction=0"),
        ("y = torch.where(x, x, 0)", "the condition must be bool"),
        ("x: int32[n]; y = x.mean()", "only for floats"),
        ("x: int32[n]; y = np.exp(x)", "NumPy promotes int32 in a way of its own"),
        ("x: half[n]; k: float32; y = np.maximum(x, k)", "NumPy promotes float16 and float32"),
        ("y = x.to(float)", "cannot hold float64"),
        ("y = x.to(flaot16)", "unknown dtype 'flaot16'"),
        ("y = math.exp(x)", "plain numbers only"),
        ("h = 4; y = x[:, :h]; return y", "h is a value, and only a size can stand here"),
        ("y = x.pi", "cannot be in a formula"),
        ("y = x / x.shape[-1]", "use the names in the tensor's declaration"),
        ("x: float8_e5m2[n]; y = x * 2", r"no arithmetic on float8_e5m2; cast it first"),
        ("x: T[m, n]; y = x.squeeze(0)", "only where m is 1"),
        ("x: T[m, n]; y = torch.cat((x, x), -1).sum(-1)", "across the parts of a cat"),
        ("x: T[m, n]; z: T[m, k]; y = torch.cat((x, z), -1)", "loops of both n and k elements"),
        ("x: T[m, 2 * h]; y = x.chunk(2, -1)", "a tuple of 2, not a tensor"),
        ("x: T[m, 2 * h]; a, b, c = x.chunk(2, -1)", "needs 3 values"),
    ],
    ids=lambda value: value[:30],
)
def test_what_would_mean_something_else_is_refused(text, message):
    with pytest.raises(TkError, match=message):
        generate(parse_formula(text))


def test_a_long_formula_meets_no_recursion_limit_and_one_that_explodes_is_refused():
    assert len(parse_formula("y = x + 1\n" + "y = y * 3\n" * 3000).nodes) > 3000
    steps = "".join(f"y = y[:, :-{2**n}] + y[:, {2**n}:]\n" for n in range(30))
    with pytest.raises(TkError, match="256 slices of one value"):
        parse_formula(f"y = -x\n{steps}")
