"""A formula means what the same text means to numpy."""

import json
import random
import re
from contextlib import suppress

import numpy as np
import pytest

from micro_codegen import Emitter, generate, parse_formula
from micro_codegen.verification.intervals import Reduced, evaluate
from toolkit import TkError
from toolkit.ir import graph_from_json, graph_to_json

SHAPES = {"x": (2, 3, 8), "w": (3, 8), "bias": (8,), "scale": (2, 3, 1)}


def along(function):
    return lambda x, axis=-1: function(x, axis, keepdims=True)


NUMPY = {
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "abs", "tanh", "where", "floor", "maximum", "clip")},
    "sum": along(np.sum),
    "mean": along(np.mean),
    "amax": along(np.max),
    "min": along(np.min),
    "inf": np.inf,
    "softmax": lambda x, axis=-1: np.exp(x) / np.exp(x).sum(axis, keepdims=True),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "rsqrt": lambda x: x**-0.5,
    "masked_fill": lambda x, mask, value: np.where(mask, value, x),
    "leaky_relu": lambda x, slope: np.where(x > 0, x, x * slope),
}


def computed(graph, arrays):
    """The graph's outputs, reading and writing dense tensors as its Loads and Stores say."""
    function = generate(graph_from_json(json.loads(json.dumps(graph_to_json(graph), allow_nan=False))))
    tile = function._tile
    extents = [int(axis.size.number) for axis in tile.axes]

    def view(array, buffer):
        strides = [int(stride.number) for stride in buffer.strides]
        shape = [extent if stride else 1 for extent, stride in zip(extents, strides, strict=True)]
        return np.ndarray(shape, float, array, 8 * int(buffer.offset.number), [8 * stride for stride in strides])

    given = {one.node.name: view(arrays[one.node.name.partition("[")[0]], one) for one in tile.inputs}
    reduced = {
        name: Reduced(axes, tuple(extent if axis in axes else 1 for axis, extent in enumerate(extents)), 0)
        for name, axes in tile.reductions.items()
    }
    with np.errstate(all="ignore"):
        results = evaluate(function._nodes, given, function._emitters, reduced)
    for output in tile.outputs:
        view(arrays["y"], output)[...] = results[output.node.name].low
    return arrays["y"]


@pytest.mark.parametrize(
    ("formula", "python"),
    [
        ("x * scale - bias / (w * w + 1)", None),
        ("-x ** 3 + 2 ** -1 * abs(w) ** 0.5 - (x * x + 1) ** -2 + 7 / 2", None),
        ("x * rsqrt(mean(x ** 2) + 1e-6) * bias", None),
        ("(x - mean(x, axis=(0, 1))) / amax(abs(x), 0)", None),
        ("x - sum(w, axis=0) + min(bias) + sum(x, axis=None)", None),
        ("softmax(masked_fill(x, bias > 1, -inf)) + softmax(x, axis=1)", None),
        ("silu(x[..., :4]) * x[:, :, 4:] + w[1:2, -4:]", None),
        ("x[..., 1::2] - x[..., ::2] + x[..., 7:]", None),
        ("x - x[..., :1]", None),
        ("F.leaky_relu(x)", "leaky_relu(x, 0.01)"),
        ("where((x > 0) & ~(w <= bias), floor(x), clip(w, -0.5, 0.5)) + leaky_relu(x, 0.25)", None),
        ("x * (x > w) + sum(x > 0) / 8", None),
        ("x if -1 < w < 1 and not bias > 0 else 2", "where((-1 < w) & (w < 1) & ~(bias > 0), x, 2)"),
        ("max(x, 0) + x.max(0) + torch.tanh(x).mean(1, keepdim=True)", "maximum(x,0) + amax(x,0) + mean(tanh(x),1)"),
        ("clamp(x, min=bias) + x.pow(2).float() * sqrt(4)", "maximum(x, bias) + 2 * x * x"),
        ("float32(int8(x * 100, round_mode='floor', saturate=True))", "clip(floor(x * 100), -128, 127)"),
    ],
)
def test_it_computes_what_numpy_does(formula, python):
    compare_with_numpy(formula, python)


def test_random_formulas_compute_what_numpy_does():
    dice = random.Random(0)
    forms = ["({} + {})", "({} - {})", "({} * {})", "maximum({}, {})", "where(x > w, {}, {})", "tanh({})", "silu({})"]
    forms += [f"{name}({{}}, axis={axis})" for name in ("sum", "mean", "amax", "softmax") for axis in (0, -1)]

    def formula(depth):
        leaves = [*SHAPES, "x[..., 2:3]", "w[1:2]"]
        return dice.choice(forms).format(formula(depth - 1), formula(depth - 1)) if depth else dice.choice(leaves)

    for _ in range(100):
        compare_with_numpy(formula(dice.randint(1, 4)))


def compare_with_numpy(formula, python=None):
    dice = np.random.default_rng(0)
    arrays = {name: dice.integers(-128, 128, shape) / 64 for name, shape in SHAPES.items()}
    want = eval(python or formula, NUMPY | arrays)
    shapes = {name: shape for name, shape in SHAPES.items() if re.search(rf"\b{name}\b", formula)}
    got = computed(parse_formula(f"y = {formula}", shapes=shapes), arrays | {"y": np.zeros(want.shape)})
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, err_msg=formula)


def test_slices_of_an_output_make_one_tensor():
    x = np.arange(12.0).reshape(2, 6)
    graph = parse_formula("x: T[2, 6]; y: T[2, 6]; y[:, :3] = -x[:, 3:]; y[:, 3:] = x[:, :3]")
    assert computed(graph, {"x": x, "y": np.zeros((2, 6))}).tolist() == np.hstack([-x[:, 3:], x[:, :3]]).tolist()


def parameters(text, **options):
    """As the comment above `Call` lists them."""
    header = generate(parse_formula(text, **options)).text
    return [" ".join(line.split()) for line in re.findall(r"^//   \w+ +(.*)", header, re.MULTILINE)]


def test_parameters_come_in_the_order_of_their_declarations_or_else_of_the_text():
    assert parameters("y = b - a if c else a", dtypes={"T": "half", "c": "bool"}) == [
        "out y float16 strides [1]",
        "in b float16 strides [1]",
        "in a float16 strides [1]",
        "in c bool strides [1]",
    ]
    text = "k: float32; a: bf16[m, 1]; b: bf16[n]; total: float32[m, 1]; z = b * a * k; total = sum(z); return total, z"
    assert parameters(text) == [
        "out total float32 strides [1, 0]",
        "out z bfloat16 strides [n, 1]",
        "in a bfloat16 strides [1, 0]",
        "in b bfloat16 strides [0, 1]",
        "in k float32",
    ]


def test_rows_are_padded_on_request():
    text = "x: half[m, 5]; b: half[5]; y: float = x + b"
    assert parameters(text)[:2] == ["out y float32 strides [5, 1]", "in x float16 strides [5, 1]"]
    assert parameters(text, pad_rows=True)[:2] == ["out y float32 strides [8, 1]", "in x float16 strides [16, 1]"]
    assert parameters(f"PAD_ROWS = True\n{text}") == parameters(text, pad_rows=True)


@pytest.mark.parametrize(
    ("formula", "a", "b", "result"),
    [
        ("a + b", "float16", "bfloat16", "float32"),
        ("a * b * 0.5", "float16", "int64", "float16"),
        ("a + b + 1", "int8", "uint8", "int16"),
        ("a + b * 0.5", "int8", "int8", "float32"),
        ("a / b", "int32", "int32", "float32"),
        ("a + b", "bool", "bool", "bool"),
        ("add(a, b) - (a - b)", "bool", "bool", "int32"),
        ("-a + b", "uint8", "uint8", "uint8"),
        ("a * 2 + b", "bool", "int8", "int64"),
        ("a.sum() + torch.sum(b)", "int32", "int8", "int64"),
        ("a.to(b.dtype)", "float32", "float8_e5m2", "float8_e5m2"),
        ("a > b", "float16", "float32", "bool"),
        ("sum(a * b)", "int8", "int8", "int32"),
        ("where(a, b, 0) * sqrt(2)", "float32", "bfloat16", "bfloat16"),
    ],
)
def test_the_dtype_of_a_result(formula, a, b, result):
    assert parameters(f"y = {formula}", dtypes={"a": a, "b": b})[0].split()[2] == result


def test_short_floats_are_rounded_once():
    graph = parse_formula("y = exp(x * x + x) * x", dtypes={"T": "bfloat16"})
    assert [node.dtype.name for node in graph.nodes if node.op == "Cast"] == ["float32", "bfloat16"]


@pytest.mark.parametrize(
    "text",
    [
        "\r\n  x: T[m, n]\r\n  b: T[n]\r\n  y = gelu(x + b)  # 激活\r\n",
        "x：T[m，n]\nb: torch.float32[n]\ny = GELU（x + b）",
        '"""A docstring."""\nx: [m, n]\nb: [n]\ny = gelu(x + b)\nreturn y',
        "x: T[m, n]; b: T[n]; y = x; y += b; y = gelu(y)",
    ],
)
def test_ordinary_variation_gives_the_same_function(text):
    assert generate(parse_formula(text)).text == generate(parse_formula("x: T[m, n]; b: T[n]; y = gelu(x + b)")).text


def test_an_op_of_a_plugin_can_be_called():
    twice = Emitter("MyTwice", 1, lambda builder, node, x: builder.op("Add", x, x), dtypes=("float16",))
    graph = parse_formula("y = my_twice(x)", dtypes={"x": "half"}, emitters=[twice])
    assert "::Add(vreg_1, vreg_0, vreg_0," in generate(graph, [twice]).text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no output"),
        ("gelu(x)", r"line 1: `gelu\(x\)` is not an assignment"),
        ("import os", "not an assignment"),
        ("y = x\nz = (y +", "line 2: .*written as in Python"),
        ("y = x\0", "null bytes"),
        ("y = sigmod(x)", "unknown function 'sigmod'; did you mean 'sigmoid'"),
        ("y = __import__('os').system(x)", "unknown function '__import__'"),
        ("y = sin(x)", r"sin\(\): there is no emitter"),
        ("y = exp(x, x)", "takes 1 input, not 2"),
        ("y = gelu(x, fast=True)", "unknown attribute 'fast'"),
        ("y = silu(x, inplace=True)", "remove inplace"),
        ("y = sum(x, axis=2)", "axis=2 of a tensor with 2 axes"),
        ("y = sum(x, axis=0, dim=1)", "unexpected keyword argument 'axis'"),
        ("y = max(x, -1)", "can mean two things"),
        ("y = x ^ 2", r"a power is written x \*\* 2"),
        ("x: int8[n]; y = 2 ** x", "a power of integers must be"),
        ("y = x @ w", "the operator of `x @ w`"),
        ("y = x + 1 / 0", "`1 / 0` has no value"),
        ("y = x + 9 ** 9 ** 9", "has no value"),
        ("y = x + 1j", "`1j` cannot be"),
        ("eps = 1e-6\ny = x", "eps is a number that nothing reads"),
        ("x = x + 1", "x is an input too"),
        ("y = x\nreturn z", "returns z, which is not assigned"),
        ("x: T[m, n]; bias: T[n]; y = x + bais", "'bias' has a shape or a dtype.*did you mean 'bais'"),
        ("x: T[m, n]; y = x + b", "'b' has no shape"),
        ("x: T[m, n]; b: T[m]; y = x + b", r"\[m, n\] and \[m\] do not broadcast"),
        ("x: T[m, 0]; y = x", "0 cannot be a size"),
        ("x: T[m, 2.5]; y = x", "`2.5` is not a size"),
        ("x: flaot16[n]; y = x", "line 1: unknown dtype 'flaot16'"),
        ("x: float64[n]; y = x", "cannot hold float64"),
        ("x: int8[n]; y = x + 300", "300 is no int8"),
        ("x: T[m, n]; y: T[m, 1] = x", r"y has the shape \[m, 1\], and its value has \[m, n\]"),
        ("x: T[m, n]; y = x / n", "'n' is a size"),
        ("x: T[4, 8]; y = x[:, 4:9]", "goes outside the 8 elements"),
        ("x: T[n]; y = x[: n // 2] * x[n // 2 :]", r"declare its size as a product, such as 2 \* half"),
        ("y = x[x > 0]", "for a mask, use where"),
        ("x: T[4, 8]; y[:, :8] = x", "y is assigned in slices, so it needs a shape"),
        ("x: T[4]; y: T[6]; y[:4] = x; y[2:] = -x", r"y\[:4\] and y\[2:\] overlap"),
        ("x: T[n]; y: T[2 * n]; y[:n] = x; y[1 : n + 1] = -x", "overlap; assign each element once"),
        ("x: T[n]; y: T[3 * n]; y[n : 2 * n] = x; y[1 : n + 1] = -x", "overlap; assign each element once"),
        ("x: T[4]; y: T[12]; y[:8:2] = x; y[1::3] = -x", "overlap; assign each element once"),
        ("y = " + " + ".join(["x"] * 200), "nested more than 100 deep"),
        ("y = " + "-" * 50_000 + "x", "nested more than 100 deep"),
        ("y = x\n" * 20_000, "above the limit of 65536"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_refusals_say_what_to_write(text, message):
    with pytest.raises(TkError, match=message):
        generate(parse_formula(text))


WORDS = (
    "x b k y n T ( ) [ ] , : ... + - * / ** < & ~ = ; 0 1 -1 2.5 inf True if else not sum max softmax where int8 .to"
)
GOOD = ["x : T [ m , n ] ; b : int8 [ n ] ; k : T ; y = where ( x < b , sum ( x , 0 ) ** 2 , k ) + x [ : , 0 : 1 ]"]
GOOD += ["x : T [ 2 , 4 ] ; y : T [ 2 , 4 ] ; y [ : , : 2 ] = int8 ( max ( x [ ... , 2 : ] , axis = -1 ) * 2 ) / 1"]
GOOD += ["x : T [ m , 2 * n ] ; b , k = x . chunk ( 2 , -1 ) ; y = torch . cat ( ( b , k . max ( 0 ) . values * k ) )"]
GOOD += [
    "x : T [ m , n ] ; y = F . elu ( x , 2.5 ) . var ( -1 , True ) [ : , None ] . to ( x . dtype ) // np . exp ( 1 )"
]


def test_a_damaged_formula_gives_a_function_or_a_tk_error():
    dice = random.Random(0)
    generated = 0
    for _ in range(1500):
        words = dice.choice(GOOD).split()
        for _ in range(dice.randint(1, 2)):
            words[dice.randrange(len(words))] = dice.choice([*WORDS.split(), ""])
        with suppress(TkError):
            generated += "void Call(" in generate(parse_formula(" ".join(words))).text
    assert generated > 20
