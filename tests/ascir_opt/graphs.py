"""Small graphs for tests, and ways to run the passes on them."""

import json
import math
import random

from ascir_opt.analysis.sizes import TileSizes
from ascir_opt.analysis.verify import verify
from ascir_opt.formats.dump import format_dump
from ascir_opt.passes.pipeline import PASSES
from toolkit import ChipTable, Kernel
from toolkit.ir import Axis, Expr, Graph, Node, get_dtype, graph_to_json

A2, A5 = map(ChipTable().get, ("A2", "A5"))


def sizes(*values):
    return tuple(Expr.parse(str(value)) for value in values)


class Sketch:
    """Builds a graph with no vectorized strides. Every axis is a vector axis, but for the first `outer`."""

    def __init__(self, *shape, dtype="float16", outer=0, name="k"):
        self.shape, self.dtype, self.outer, self.name = shape, dtype, outer, name
        self.axes = tuple(f"z{index}" for index in range(len(shape)))
        self.nodes = {}

    def buffer(self, name, op="Data", *inputs, dtype=None):
        self.nodes[name] = Node(name, op, get_dtype(dtype or self.dtype), inputs)
        return name

    def op(self, name, op, *inputs, shape=None, strides=None, dtype=None, **fields):
        """Shape and dtype are those of the first input, and strides are dense, unless given."""
        first = self.nodes[inputs[0]]
        repeats = sizes(*shape) if shape else first.repeats or sizes(*self.shape)
        dense = [0 if extent == 1 else math.prod(repeats[d + 1 :]) for d, extent in enumerate(repeats)]
        fields = {"axis": self.axes, "vectorized_axis": self.axes[self.outer :], **fields}
        dtype = get_dtype(dtype) if dtype else first.dtype
        self.nodes[name] = Node(name, op, dtype, inputs, repeats=repeats, strides=sizes(*(strides or dense)), **fields)
        return name

    def load(self, name, dtype=None, **fields):
        return self.op(name, "Load", self.buffer(f"{name}_gm", dtype=dtype), **fields)

    def broadcast(self, name, source, shape=None):
        return self.op(name, "Broadcast", source, shape=shape or self.shape)

    def store(self, source, name="store", **fields):
        self.op(name, "Store", source, **fields)
        self.buffer(f"{name}_gm", "Output", name, dtype=self.nodes[name].dtype.name)
        return self.graph

    @property
    def graph(self):
        axes = tuple(map(Axis, self.axes, sizes(*self.shape)))
        symbols = sorted({symbol for axis in axes for symbol in axis.size.symbols})
        return Graph(self.name, tuple(self.nodes.values()), axes, tuple(symbols))


def bias_add(columns="n", **options):
    k = Sketch("t", columns, **options)
    return k.store(k.op("add", "Add", k.load("x"), k.broadcast("rows", k.load("bias", shape=(1, columns)))))


def shared_load(**options):
    """`x` feeds a Store that the template makes dense and one that it skips."""
    k = Sketch("t", 8, **options)
    k.store(k.op("add", "Add", k.load("x"), k.broadcast("rows", k.load("bias", shape=(1, 8)))), "narrow")
    return k.store(k.op("cast", "Cast", k.op("mul", "Mul", "x", k.load("scale")), dtype="float32"), "wide")


def concat(*columns, dtype="float32", store_strides=None, **fields):
    total = " + ".join(map(str, columns))
    k = Sketch("t", total, dtype=dtype)
    loads = [k.load(f"in{index}", shape=("t", count)) for index, count in enumerate(columns)]
    return k.store(k.op("cat", "Concat", *loads, shape=k.shape, **fields), strides=store_strides)


def random_graph(seed):
    """Loads with and without gaps, Broadcasts, Casts and Concats, shared at random by several Stores."""
    rng = random.Random(seed)
    shape = ("t", *rng.choices([2, 3, 5, 8, 16, 17, "m", "n"], k=rng.choice([1, 1, 2])))
    k = Sketch(*shape, dtype=rng.choice(["float16", "float32"]), outer=rng.choice([0, 0, len(shape) - 2]))
    full = []
    for index in range(rng.randint(1, 3)):
        own = [1 if rng.random() < 0.25 else extent for extent in shape]
        gaps = rng.choices([1, 1, 1, 1, 2], k=len(shape))
        steps = [f"{gaps[d]} * {math.prod(gaps[d + 1 :])} * {math.prod(sizes(*own[d + 1 :]))}" for d in range(len(own))]
        name = k.load(f"load{index}", shape=own, strides=[0 if e == 1 else s for e, s in zip(own, steps, strict=True)])
        if tuple(own) != shape:
            if rng.random() < 0.3:
                k.store(name, f"early{index}")
            name = k.broadcast(f"brc{index}", name)
        full.append(name)
    for index in range(rng.randint(0, 4)):
        first, op = rng.choice(full), rng.choice(["Add", "Sub", "Mul", "Tanh", "Cast"])
        second = rng.choice([name for name in full if k.nodes[name].dtype == k.nodes[first].dtype])
        dtype = rng.choice(["float16", "float32"]) if op == "Cast" else None
        full.append(k.op(f"op{index}", op, first, *[second] * (op not in ("Tanh", "Cast")), dtype=dtype))
    if rng.random() < 0.2:
        k.store(k.op("cat", "Concat", full[-1], full[-1], shape=(*shape[:-1], f"2 * {shape[-1]}")), "joined")
    unused = [name for name in full if not k.graph.consumers[name]]
    for index, name in enumerate(dict.fromkeys([*unused, *rng.choices(full, k=rng.randint(0, 1))])):
        k.store(name, f"store{index}")
    return k.graph


def optimise(graph, chip=A2, **fields):
    kernel = Kernel(chip=chip, graph=graph, **fields)
    for step in PASSES:
        if chip.npu_arch in step.npu_archs:
            kernel = step.run(kernel)
    return kernel


def verdicts(kernel, **given):
    return verify(kernel, TileSizes([kernel.graph, *kernel.templates, *kernel.refused], given))


def statuses(kernel, **given):
    return [verdict.status for verdict in verdicts(kernel, **given)]


def strides(graph):
    return {node.name: [str(s) for s in node.vectorized_strides] for node in graph.nodes if node.vectorized_strides}


def as_json(graph):
    return json.dumps(graph_to_json(graph), ensure_ascii=False)


def dumps(folder, *stages):
    return {f"{folder}/ascgraph_{n:05}_{g.name}_{stage}_0.txt": format_dump(g) for n, (stage, g) in enumerate(stages)}
