"""The scanner of imports, against Python's own parser."""

import ast
import sysconfig
from pathlib import Path

import pytest

from toolkit.sources.python_imports import PythonSource, read_python


def read(text):
    return PythonSource(*read_python.parse(text))


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("import a.b as c, 核\r\nif x: import d; import e", "a.b 核 d e"),
        ("from . import (a as b,  # c)\n d)\nfrom..p \\\n import \\\n *", ".a .d ..p.*"),
        ("# import a\n'''\nimport b\n'''\nx = 'import c'\nreimport = y.import_d\nyield from z", ""),
        ("patch('a.b'); s = '\\''; t = \"#\"; import c", "c"),
        ("import_module(name); importorskip(name, '1.0')", ".**"),
        ("import_module('.' + name, __name__)", ".**"),
        ("import a\nwalk_packages(a.__path__)", "a .** a.**"),
        ("import_module(spec['module'])", "module .**"),
        ("import_module('.b', package='a')", ".b a a.**"),
        ("import_module(f'.{name}', 'a.models')", "a.models .** a.models.**"),
        ("import_module(\n'a'); importorskip('b'); pytest_plugins: list = [\n'c', 'd']", "a b c d"),
        ("def broken(:\n  s = 'open\nimport a\nfrom b import (c", "a b.c"),
    ],
)
def test_spellings(source, names):
    assert read(source).imports == names.split()


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("patch('a.b.c'); register('M', 'a.model:Model'); x = 'plain'; y = 'no module.'", "a.b.c a.model"),
        ("load(f'a.models.{name}'); load('b.' + name)", "a.models.** b.**"),
        ("run('python -m a.cli --out=x'); run([python, '-c', '''\nimport b\n'''])", "b a.cli"),
    ],
)
def test_strings_that_may_import(source, names):
    assert read(source).mentions == names.split()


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
        assert wanted <= set(read(source).imports), file
