"""The scanner of imports, against Python's own parser."""

import ast
import sysconfig
from pathlib import Path

import pytest

from ci_ut.python.imports import imported_names


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("import a.b as c, 核\r\nif x: import d; import e", "a.b 核 d e"),
        ("from . import (a as b,  # c)\n d)\nfrom..p \\\n import \\\n *", ".a .d ..p.*"),
        ("# import a\n'''\nimport b\n'''\nx = 'import c'\nreimport = y.import_d\nyield from z", ""),
        ("patch('a.b'); s = '\\''; t = \"#\"; import c", "a.b c"),
        ("import_module(\n'a'); importorskip('b'); pytest_plugins: list = [\n'c', 'd']", "a b c d"),
        ("def broken(:\n  s = 'open\nimport a\nfrom b import (c", "a b.c"),
    ],
)
def test_spellings(source, names):
    assert list(imported_names(source)) == names.split()


def test_it_finds_every_import_in_a_part_of_the_standard_library():
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-e]*.py"))
    assert files
    for file in files:
        source, wanted = file.read_text("utf-8"), set()
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                wanted |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                start = "." * node.level + (f"{node.module}." if node.module else "")
                wanted |= {start + alias.name for alias in node.names}
        assert wanted <= set(imported_names(source)), file
