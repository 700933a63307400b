import pytest

from micro_codegen.op.files import render_files
from micro_codegen.op.reading import read_op
from toolkit import Workspace, write_text


@pytest.fixture
def write_op(repo):
    """The op of a formula, and its folder."""

    def write(formula, name="demo"):
        op = read_op(Workspace(repo.root), formula, name)
        for path, text in render_files(op).items():
            write_text(repo.root / name / path, text)
        return op, repo.root / name

    return write
