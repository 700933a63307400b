import json

import pytest

BUILD = """
    ub_plan(name="ub", chips=["A2", "small"], buffers={"x": 100, "y": 40_000, "z": 40_000})
    build_step(
        name="offset",
        command="g++ main.cpp -o main && ./main > offset.txt",
        sources=["main.cpp"],
        outputs=["offset.txt"],
        chips=["A2"],
        dependencies=[":ub"],
    )
"""
MAIN = """
    #include <cstdio>
    #include "ub_plan.h"
    int main() { std::printf("%u", ub_plan::y_offset); }
"""


@pytest.fixture
def repo(repo):
    repo.write({"add/BUILD": BUILD, "add/main.cpp": MAIN})
    return repo


def test_a_kernel_compiles_against_the_header(repo):
    repo.tk("build")
    assert repo.read("dist/add/offset/A2/offset.txt") == "128"
    printed = repo.tk("codegen", "ub-plan", "add:ub", "--chip", "910b", text=True).stdout
    assert printed == repo.read("dist/add/ub/A2/ub_plan.h")


def test_only_the_small_chip_is_too_small(repo):
    tests = repo.tk("test", status=1).json["tests"]
    assert [(test["chip"], test["verdict"]) for test in tests] == [("A2", "passed"), ("Small", "failed")]
    assert "80128 bytes of 65536" in tests[1]["error"]


def test_headroom_overturns_a_cached_pass(repo):
    repo.tk("test", "--chip", "A2")
    repo.write({"pants.toml": "[tk.plugins.ub_plan]\nheadroom = 150_000"})
    repo.tk("test", "--chip", "A2", status=1)


def test_usage(repo):
    plans = repo.tk("ub", status=1).json["plans"]
    assert plans[0] == {"target": "add:ub", "chip": "A2", "used": 80128, "available": 192 * 1024 - 256}


def test_a_buffer_name_must_be_an_identifier(repo):
    repo.write({"add/BUILD": 'ub_plan(chips=["A2"], buffers={"x; int y": 1})'})
    assert "add/BUILD:1: ub_plan(): the buffer 'x; int y'" in repo.tk("build", status=2).stderr


def test_dead_nodes_are_dropped(repo):
    tile = {"axis": ["i"], "repeats": ["64"], "strides": ["1"], "vectorized_axis": ["i"], "vectorized_strides": ["1"]}
    ops = [("x", "Data"), ("load", "Load", "x"), ("unused", "Abs", "load"), ("store", "Store", "load")]
    nodes = [{"name": name, "op": op, "inputs": inputs, "dtype": "float32", **tile} for name, op, *inputs in ops]
    graph = {"name": "copy", "axes": [{"name": "i", "size": "64"}], "nodes": nodes}
    repo.write({"k/BUILD": 'fused_kernel(sources=["copy.json"], chips=["Small"])', "k/copy.json": json.dumps(graph)})
    repo.tk("build", "k")
    built = json.loads(repo.read("dist/k/k/Small/copy.json"))
    assert [node["name"] for node in built["nodes"]] == ["x", "load", "store"]
