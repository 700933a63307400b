"""`tk codegen vector`, `tk build` and `tk test`, as a user runs them."""

import json
import shutil
from pathlib import Path

import pytest

from tests.micro_codegen.graphs import Sketch

EXAMPLE = Path(__file__).parents[2] / "examples" / "vector"

SOFTPLUS = """
    import numpy as np
    from toolkit import hookimpl

    def softplus(builder, node, x):
        return builder.op("Ln", builder.op("Add", builder.op("Exp", builder.op("Minimum", x, 80)), 1))

    @hookimpl(optionalhook=True)
    def tk_vector_emitters():
        from micro_codegen import Emitter

        def reference(node, x):
            return np.ma.masked_where(~(x < 80), np.logaddexp(0, x))

        yield Emitter("Softplus", 1, softplus, dtypes=("float32",), reference=reference, tolerance=1e-6)
"""

# Each puts one of upstream's defects back.
DEFECTS = {
    "strides_ignored": "memory.emit_load = lambda dtype, widest, strides, *rest: load(dtype, widest, [1], *rest)",
    "b64_stride": "memory.emit_load = lambda d, w, strides, *rest: load(d, w, [1] if d.size == 8 else strides, *rest)",
    "outer_stride_scaled": r"Spot._offset = lambda *a: re.sub(r'z0$', 'z0 * ELEMENT_PER_VECTOR_LENGTH', offset(*a))",
}


def unary(op, name="k"):
    sketch = Sketch(name)
    sketch.store(sketch.op(op, sketch.load()))
    return json.dumps(sketch.json)


def with_plugins(repo, **plugins):
    files = {f"{name}.py": text for name, text in plugins.items()}
    repo.write({"pants.toml": f"[tk]\nlocal_plugins = {list(files)}\n", **files})


def test_it_prints_writes_and_checks_without_a_workspace(repo):
    (repo.root / "pants.toml").unlink()
    repo.write({"图 1.json": unary("Exp").encode("utf-16")})
    text = repo.tk("codegen", "vector", "-", "--chip", "Ascend950", stdin=unary("Exp"), text=True).stdout
    repo.tk("codegen", "vector", "图 1.json", "-o", "k.h")
    assert "::Exp(vreg_1, vreg_0, preg_0);" in text
    assert repo.read("k.h") == text
    repo.tk("codegen", "vector", "-", "-o", "k.h", "--check", stdin=unary("Abs"), status=1)


def test_refusals_name_the_file_or_the_chip(repo):
    repo.write({"g.json": unary("Sin")})
    assert "g.json: node 'sin2' (Sin)" in repo.tk("codegen", "vector", "g.json", status=2, text=True).stderr
    refused = repo.tk("codegen", "vector", "g.json", "--chip", "910b", status=2, text=True)
    assert "A2 has no vector register API; pass --chip with one of A5" in refused.stderr


def test_a_formula_is_the_same_on_the_command_line_in_a_file_and_as_its_graph(repo):
    def vector(*arguments, **options):
        return repo.tk("codegen", "vector", *arguments, text=True, **options).stdout

    repo.write({"激活.Formula": "\ufeffT = float16\r\nx: T[m, 8]\r\nbias: T[8]\r\ny = gelu(x + bias)\r\n"})
    flags = ["--expr", "y = gelu(x + bias)", "--shape", "x=[m, 8]", "--shape", "bias = 8", "--name", "激活"]
    assert vector(*flags, "--dtype", "fp16") == vector("激活.Formula")
    assert vector(*flags, "--dtype", "x=bf16, bias=bf16") == vector("激活.Formula", "--dtype", "bfloat16")
    assert vector("-", stdin=vector(*flags, "--print-graph")) == vector(*flags)
    assert "high_precision" in vector("--expr", "y = a / b", "--precise-division")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bad.formula"], "bad.formula: line 2: unknown function 'gelo'"),
        (["g.json", "--dtype", "half"], "--dtype is for --expr or a .formula file"),
        (["--expr", "y = x", "--shape", "4,8"], "--shape 4,8: expected a name"),
        (["--expr", "y = x", "--shape", "z=4"], "--expr: 'z' has a shape or a dtype, but the formula does not use it"),
        (["--expr", "y = x", "--dtype", "half,float"], "--dtype is given twice"),
        (["--expr", "x: half[n]; y = x", "--dtype", "float"], "no tensor has the dtype T"),
    ],
)
def test_mistakes_with_formulas_are_named(repo, arguments, message):
    repo.write({"bad.formula": "z = x\ny = gelo(z)\n", "g.json": unary("Abs")})
    assert message in repo.tk("codegen", "vector", *arguments, status=2, text=True).stderr


def test_it_says_which_shapes_it_assumes(repo):
    outcome = repo.tk("codegen", "vector", "--expr", "y = gelu(x + bias)")
    assert "these inputs all have the shape [rows, cols]: x, bias" in outcome.stderr


def test_the_chips_passes_run_first_and_any_reader_serves(repo):
    plugin = """
        from dataclasses import replace
        from toolkit import GraphInput, GraphReader, Pass, hookimpl
        from toolkit.ir import Expr, parse_graph

        def negate(kernel):
            sizes = tuple(axis.size for axis in kernel.graph.axes)
            strides = (sizes[1].align(8), Expr(1))
            padded = {"repeats": sizes, "vectorized_axis": ("r", "c"), "vectorized_strides": strides}
            changes = {"Abs": {"op": "Neg"}, "Store": padded}
            nodes = tuple(replace(node, **changes.get(node.op, {})) for node in kernel.graph.nodes)
            return replace(kernel, graph=replace(kernel.graph, nodes=nodes))

        @hookimpl
        def tk_optimise():
            return [Pass("negate", "", negate, npu_archs=(3510,))]

        @hookimpl
        def tk_graph_readers():
            def read(file):
                return [GraphInput(file.name, parse_graph(file.text.removeprefix("graph"), file.name))]

            return [GraphReader("a dump", read, in_folders=("*.dump",))]
    """
    with_plugins(repo, dumps=plugin)
    repo.write({f"d/{name}.dump": "graph" + unary("Abs", name) for name in "ab"})
    outcome = repo.tk("codegen", "vector", "d", "--verify")
    done = outcome.json
    assert "d/a.dump: the passes padded 'store3'" in outcome.stderr
    assert [(one["name"], one["verification"]["ok"]) for one in done["functions"]] == [("a", True), ("b", True)]
    assert done["text"].count("::Neg(") == 2

    repo.write({"d/c.dump": "graph" + unary("Exp", "a")})
    assert "d/a.dump has another graph named a" in repo.tk("codegen", "vector", "d", status=2, text=True).stderr


def test_a_tile_too_large_for_the_chip_is_warned_of(repo):
    sketch = Sketch(r=256, c=256)
    sketch.store(sketch.load())
    done = repo.tk("codegen", "vector", "-", stdin=json.dumps(sketch.json))
    assert done.json["warnings"] == ["its tensors take 512 KiB, and the unified buffer has 248 KiB; tile the graph"]
    assert "warning: stdin: its tensors" in done.stderr


def test_any_name_stays_a_name(repo):
    sketch = Sketch("加 */ #error", **{"for\n#error\\": "宽::n"})
    sketch.store(sketch.op("Abs", sketch.load(name="x ??/"), name="\\"))
    done = repo.tk("codegen", "vector", "-", "--verify", "--size", "宽::n=70", stdin=json.dumps(sketch.json))
    exact = {"ok": True, "runs": 6, "compared": 420, "undefined": 0, "problem": "", "max_error": None}
    assert done.json["verification"] == exact


@pytest.mark.parametrize("defect", DEFECTS)
def test_verify_fails_with_a_defect_put_back_and_writes_nothing(repo, defect):
    sketch = Sketch()
    column = sketch.load("int64" if defect == "b64_stride" else "float32", "column")
    sketch.store(sketch.op("Add", sketch.load(sketch.dtypes[column], "padded"), column), "padded")
    preamble = (
        "import re\nfrom micro_codegen.lowering import memory\nfrom micro_codegen.lowering.statements import Spot\n"
        "load, offset = memory.emit_load, Spot._offset\n"
    )
    repo.env["CXX"] += " -Wno-unused-but-set-variable"
    with_plugins(repo, defect=preamble + DEFECTS[defect])
    done = repo.tk("codegen", "vector", "-", "--verify", "-o", "k.h", stdin=json.dumps(sketch.json), status=1)
    symptom = "where numpy has" if defect == "outer_stride_scaled" else "misaligned address"
    assert symptom in done.json["verification"]["problem"]
    assert not (repo.root / "k.h").exists()


def test_a_plugin_adds_an_op(repo):
    with_plugins(repo, softplus=SOFTPLUS)
    repo.write({"g.json": unary("Softplus"), "BUILD": 'fused_kernel(name="k", sources=["g.json"], chips=["A5"])'})
    assert "matches numpy" in repo.tk("codegen", "vector", "g.json", "--verify").stderr
    assert "Softplus" in repo.tk("codegen", "vector", "--list-ops", text=True).stdout
    repo.tk("build")
    assert "::Exp(" in repo.read("dist/k/A5/k.h")
    repo.tk("codegen", "vector", "g.json", "--disable-plugin", "softplus", status=2)
    repo.tk("list", "--disable-plugin", "micro_codegen")

    with_plugins(repo, buggy=SOFTPLUS.replace("builder.op", "builder.opp"))
    assert "plugin 'buggy'" in repo.tk("codegen", "vector", "g.json", status=2, text=True).stderr

    with_plugins(repo, softplus=SOFTPLUS, twin=SOFTPLUS)
    clash = repo.tk("codegen", "vector", "g.json", status=2, text=True).stderr
    assert "'twin' (from twin.py) both define the vector emitter 'Softplus'" in clash


@pytest.mark.slow
def test_the_examples_are_built_and_tested_once(repo):
    shutil.copytree(EXAMPLE, repo.root / "vector")
    assert repo.tk("build").built == ["vector:bias_relu (A5)", "vector:formulas (A5)"]
    assert (
        repo.read("dist/vector/formulas/A5/rope.h") == repo.tk("codegen", "vector", "vector/rope.formula").json["text"]
    )
    assert "void VFCallbias_relu(" in repo.read("dist/vector/bias_relu/A5/bias_relu.h")
    assert [[test["status"] for test in repo.tk("test").json["tests"]] for _ in range(2)] == [
        ["built"] * 2,
        ["cached"] * 2,
    ]


def test_a_wrong_emitter_fails_tk_test_and_other_chips_are_noted(repo):
    wrong = """
        from toolkit import hookimpl

        @hookimpl(optionalhook=True)
        def tk_vector_emitters():
            from micro_codegen import Emitter

            return [Emitter("Abs", 1, lambda builder, node, x: builder.call("Relu", x))]
    """
    with_plugins(repo, wrong=wrong)
    repo.write({"g.json": unary("Abs"), "BUILD": 'fused_kernel(name="k", sources=["g.json"], chips=["A5", "310P"])'})
    done = repo.tk("test", status=1, text=True)
    assert "g.json: k failed verification" in done.stdout + done.stderr
    assert "(310P): no vector function to test" in done.stdout
    repo.tk("build", "--chip", "310P")
    assert not list((repo.root / "dist/k/310P").glob("*.h"))

    repo.env["CXX"] = "absent++"
    assert "absent++ is missing" in repo.tk("doctor", status=1, text=True).stdout
