"""`load_graphs`, and the formats that plugins add to it."""

import json

import pytest

PLUGIN = """
    from toolkit import Command, GraphInput, GraphReader, Report, hookimpl, load_graphs
    from toolkit.ir import Graph

    def read(file):
        if file.name.endswith(".names"):
            names = [f"{1 // len(name.strip('-'))}{name}" for name in file.text.split()]  # "-" makes it crash.
            return [GraphInput(file.name, Graph(name, ())) for name in names]

    @hookimpl
    def tk_graph_readers():
        yield GraphReader("a list of names", read, in_folders=("*.names",), by_products=("*.log",))

    @hookimpl
    def tk_commands():
        def run(workspace, options):
            found = load_graphs(workspace, *options.paths)
            return Report(data={"graphs": [[one.source, one.graph.name] for one in found]})

        yield Command("load", "", run, lambda parser: parser.add_argument("paths", nargs="+"))
"""


def graph(**fields):
    return json.dumps({"name": "g", "nodes": [{"name": "x", "op": "Load", "dtype": "half", **fields}], "axes": []})


@pytest.fixture
def load(repo):
    repo.write({"pants.toml": '[tk]\nlocal_plugins = ["names.py"]\n', "names.py": PLUGIN})
    return lambda *paths, **options: repo.tk("load", *paths, **options)


def test_files_folders_and_stdin_are_read_in_any_format(repo, load):
    repo.write({"in/深/B.names": "a b", "in/notes.txt": "x", "run.log": "x", "c.names": "c"})
    assert load("in", "-", "c.names", "run.log", stdin=graph()).json["graphs"] == [
        ["in/深/B.names", "1a"],
        ["in/深/B.names", "1b"],
        ["stdin", "g"],
        ["c.names", "1c"],
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("run.log", "x", "run.log holds no graph in a format that tk reads: tk's JSON, "),
        ("empty.names", "", "empty.names holds no graph"),
        ("crash.names", "-", "reading crash.names as a list of names"),
        ("cut.json", "name", "cut.json:1: not valid JSON"),
        (
            "g.json",
            graph(axis=["row"], vectorized_axis=["rows"]),
            "g.json: node 'x' names the axis 'rows', which is not",
        ),
        ("g.json", graph(axis=["row"]).replace("[]", '[{"name": "r", "size": 1}]'), "names the axis 'row'"),
    ],
)
def test_a_file_without_a_sound_graph_is_an_error(repo, load, name, text, message):
    repo.write({name: text})
    assert message in load(name, status=2, text=True).stderr
