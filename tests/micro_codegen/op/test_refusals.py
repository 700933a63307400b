"""What cannot be an op is refused with the reason."""

import pytest

from tests.checkout import ROOT
from toolkit import TkError

X = "x: T[rows, cols]\n"
MANY = [f"x{index}" for index in range(9)]


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ((ROOT / "examples/vector/rope.formula").read_text(), r"cos has the shape \[tokens, 1, half\].*all of them"),
        (X + "dw = sum(x, axis=0)", "dw reduces along rows"),
        (X + "y = x / x.abs().max()", "y reduces along rows"),
        (X + "w: T[cols]\ny = x * w\nz = w + 1", "the output z has no rows"),
        (X + "y = x[1:] - x[:-1]", "y has the shape"),
        (X + "y = x - x[0:1]", "a slice leaves its tensor.* if .*rows"),
        (X + "y = x[:, :4]", "a slice leaves its tensor.* if .*cols"),
        (X + "y = x[:, 2:].sum(-1)", r"a slice leaves its tensor.* if \(-2 \+ cols\) is negative"),
        (X + "y: T[rows, cols]\ny[:, :1] = x[:, :1]\ny[:, -1:] = -x[:, :1]", "or meets another, if .*cols"),
        (X + "y = x[:, 1:] - x[:, :-1]", "the rows of y have .* elements"),
        (X + "y: T[rows, 2 * cols]\ny[:, :cols] = x", r"assigns cols of the 2 \* cols elements in a row of y"),
        (X + "w: T[rows, other]\ny = x * sum(w)", "both cols and other"),
        (X + "w: float16[cols]\ny = x.type_as(w)", "no output depends on the input w"),
        ("x: T[n, n]\ny = softmax(x)", "one size that names no other axis"),
        ("x: T[32, cols]\ny = softmax(x)", r"declare `x: T\[rows, cols\]`"),
        ("x: T[n]\ny = softmax(x)", r"declare `x: T\[rows, n\]`"),
        ("x: T[rows]\ny = softmax(x)", r"declare `x: T\[rows, cols\]`"),
        ("s: T[rows, 1]\ny: T[rows, cols]\ny = s", "the shape of y does not follow"),
        ("k: float32\ny: T[rows, cols]\ny = k", "it has no input tensor"),
        ("T = float16, float32\nx: int8[rows, cols]\ny = x.to(T)", "could not tell which T"),
        (X + "k: float16\ny = x * k", "k becomes an attribute of the op, which cannot be float16"),
        ("x: float32[rows, 40000]\ny = softmax(x)", "one row needs 625.* of UB .* has 248"),
        (f"y = {' + '.join(MANY)}", "9 input tensors, and a kernel has queues for 8"),
        (X + "new = x + 1", "'new' cannot name a parameter in C"),
        (X + "X = x + 1", "'x' and 'X' would have the same name"),
    ],
)
def test_a_formula(write_op, formula, reason):
    with pytest.raises(TkError, match=reason):
        write_op(formula)


def test_a_pass_that_lays_rows_out_otherwise(repo):
    plugin = """
        from dataclasses import replace
        from toolkit import Pass, hookimpl

        def spread(kernel):
            def spread_node(node):
                strides = node.vectorized_strides
                return replace(node, vectorized_strides=(strides[0] * 2, strides[1])) if node.op == "Load" else node

            return replace(kernel, graph=replace(kernel.graph, nodes=tuple(map(spread_node, kernel.graph.nodes))))

        @hookimpl
        def tk_optimise():
            yield Pass("spread", "double each pitch", spread, last=True)
    """
    repo.write(
        {"pants.toml": '[tk]\nlocal_plugins = ["spread.py"]', "spread.py": plugin, "f.formula": "y = softmax(x)"}
    )
    refused = repo.tk("codegen", "op", "f.formula", "-o", "demo", status=2)
    assert "f.formula: a pass gave the rows of x the pitch" in refused.stderr
    assert not (repo.root / "demo").exists()
