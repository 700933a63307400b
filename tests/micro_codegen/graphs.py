"""Graphs for tests, written in few words."""

import random
from functools import cache

from micro_codegen import generate, verify
from micro_codegen.cpp.api import FP8, REGISTER_DTYPES
from micro_codegen.ops import BUILTIN
from toolkit import TkError
from toolkit.ir import DTYPES, get_dtype, graph_from_json

ALL_DTYPES = [dtype.name for dtype in DTYPES if dtype.name in REGISTER_DTYPES and dtype.name not in FP8]
WIDEST = {1: "int8", 2: "float16", 4: "float32", 8: "int64"}

PITCH = "32 * Ceiling(n / 32)"
STRIDES = {"padded": [PITCH, 1], "dense": ["n", 1], "row": [0, 1], "column": [1, 0], "spaced": [3, 0], "single": [0, 0]}
REQUIRED_ATTRS = {"LeakyRelu": {"negative_slope": 0.1}, "Axpy": {"alpha": 3}}


class Sketch:
    """A graph over `axes`. Each method adds nodes and returns the name of the last."""

    def __init__(self, name="k", **axes):
        self.name = name
        self.axes = axes or {"r": "m", "c": "n"}
        self.nodes = []
        self.dtypes = {}

    def op(self, op, *inputs, dtype=None, name=None, **fields):
        name = name or f"{op.lower()}{len(self.nodes)}"
        self.dtypes[name] = dtype or self.dtypes[inputs[-1]]
        fields.setdefault("attrs", REQUIRED_ATTRS.get(op, {}))
        self.nodes.append({"name": name, "op": op, "inputs": list(inputs), "dtype": self.dtypes[name], **fields})
        return name

    def load(self, dtype="float32", strides=None, **fields):
        return self.op("Load", self.op("Data", dtype=dtype), **self._tensor(strides) | fields)

    def store(self, value, strides=None, **fields):
        return self.op("Output", self.op("Store", value, **self._tensor(strides) | fields))

    def scalar(self, dtype="float32", value=None):
        if value is None:
            return self.op("ScalarData", dtype=dtype)
        return self.op("Scalar", dtype=dtype, attrs={"value": value})

    def cast(self, value, dtype, **attrs):
        return self.op("Cast", value, dtype=dtype, attrs=attrs)

    def reduce(self, op, value, *along, **fields):
        repeats = [1 if name in along and op != "Softmax" else size for name, size in self.axes.items()]
        return self.op(op, value, axis=list(self.axes), repeats=repeats, **fields)

    def _tensor(self, strides):
        if strides is None:
            return {"axis": list(self.axes)}
        strides = STRIDES[strides] if isinstance(strides, str) else strides
        return {"axis": list(self.axes), "vectorized_axis": list(self.axes), "vectorized_strides": strides}

    @property
    def json(self):
        axes = [{"name": name, "size": size} for name, size in self.axes.items()]
        return {"name": self.name, "axes": axes, "nodes": self.nodes}

    def generate(self, *emitters, **options):
        return generate(graph_from_json(self.json), emitters, **options)


def failures(*sketches):
    """What goes wrong when these are compiled together and run."""
    return [str(verdict) for verdict in verify([sketch.generate() for sketch in sketches]) if not verdict.ok]


@cache
def accepts(op, dtype):
    sketch = Sketch()
    sketch.store(sketch.op(op, *[sketch.load(dtype)] * BUILTIN[op].operands))
    return _generates(sketch)


@cache
def castable(source, target):
    sketch = Sketch()
    sketch.store(sketch.cast(sketch.load(source), target))
    return _generates(sketch)


def _generates(sketch):
    try:
        sketch.generate()
    except TkError:
        return False
    return True


RECIPES = ["Sigmoid", "Tanh", "Erf", "Gelu", "Rsqrt", "Expm"]
UNARY = [
    *("Abs", "Neg", "Exp", "Ln", "Sqrt", "Relu", "LeakyRelu", "BitwiseNot", "LogicalNot", "Broadcast"),
    *("Square", "Reciprocal", "Sign", "Floor", "Ceil", "Trunc", "Round", "Isnan", "IsInf", "IsFinite", *RECIPES),
]
ARITHMETIC = ["Add", "Sub", "Mul", "Div", "TrueDiv", "Maximum", "Minimum", "Axpy"]
BITWISE = ["BitwiseAnd", "BitwiseOr", "BitwiseXor", "Xor", "LogicalAnd", "LogicalOr", "LogicalXor"]
LONGER = ["Log1p", "Exp2", "Pow", "FloorDiv", "Remainder", "LShift", "RShift"]
COMPARISONS = ["Eq", "Ne", "Lt", "Le", "Gt", "Ge"]
TERNARY = ["Fma", "ClipByValue", "Where", "Select", "MaskedFill"]
REDUCTIONS = ["Sum", "Max", "Min", "Mean", "Softmax"]


def random_sketch(seed, reductions=False):
    """Mixed widths, every kind of stride and scalar, several outputs, and nodes in any order."""
    dice = random.Random(seed)
    sketch = Sketch(f"random_{seed}")
    widest = dice.choice([2, 4, 4, 8, 8])
    dtypes = [name for name in ALL_DTYPES if get_dtype(name).size <= widest]
    dtypes += [name for name in dtypes if "float" in name]

    def fresh(dtype):
        kind = dice.choice([*STRIDES, "padded", "constant", "argument"])
        if kind in STRIDES:
            return sketch.load(dtype, kind)
        return sketch.scalar(dtype, 1 if kind == "constant" else None)

    def partner(dtype):
        others = [value for value in values if sketch.dtypes[value] == dtype]
        return dice.choice(others) if dice.random() < 0.4 else fresh(dtype)

    first = dice.choice(dtypes)
    other_width = dice.choice([name for name in dtypes if get_dtype(name).size != get_dtype(first).size])
    values = [sketch.load(first, "padded"), sketch.load(other_width, dice.choice(list(STRIDES)))]
    ops = [*UNARY, *ARITHMETIC * 3, *BITWISE, *COMPARISONS, *TERNARY * 2, *["Cast"] * 20, *REDUCTIONS * 5 * reductions]
    while len(values) < 8:
        value = dice.choice(values[-3:])
        dtype, op = sketch.dtypes[value], dice.choice(ops)
        if op == "Cast":
            if castable(dtype, target := dice.choice(dtypes)):
                values.append(sketch.cast(value, target, **dice.choice([{}, {}, {"saturate": True}])))
        elif op in REDUCTIONS:
            if dtype != "bool" and ("float" in dtype or op not in ("Mean", "Softmax")):
                whole = sketch.op("Broadcast", value, axis=["r", "c"])
                values.append(sketch.reduce(op, whole, *dice.choice(["c", "c", "r", "rc"])))
        elif op in ("Where", "Select"):
            values.append(sketch.op(op, dice.choice(values), value, partner(dtype)))
        elif op == "MaskedFill":
            values.append(sketch.op(op, value, dice.choice(values), partner(dtype)))
        # A root of a value that is never positive would leave nothing to compare.
        elif accepts(op, dtype) and (op not in ("Ln", "Sqrt", "Rsqrt") or value.startswith("load")):
            others = [fresh(dtype) if "Div" in op else partner(dtype) for _ in range(BUILTIN[op].operands - 1)]
            operands = [value, *others] if "Div" in op else dice.sample([value, *others], len(others) + 1)
            values.append(
                sketch.op(op, *operands, dtype=dice.choice(["bool", "uint8"]) if op in COMPARISONS else dtype)
            )
    read = {name for node in sketch.nodes for name in node["inputs"]}
    for value in values:
        if value not in read or dice.random() < 0.15:
            sketch.store(value, dice.choice(["padded", "dense"]))
    dice.shuffle(sketch.nodes)
    return sketch
