"""`tk optimise`, as a user runs it."""

import json
import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from ascir_opt import align, read_graphs, unalign
from tests.ascir_opt.graphs import Sketch, as_json, bias_add, concat, dumps, shared_load, sizes

CONFLICT = "x -> mul: x writes a row pitch of 8, mul reads a row pitch of 16"


@pytest.fixture
def optimise(repo):
    (repo.root / "pants.toml").unlink()
    repo.write({"bias.json": as_json(bias_add()), "shared.json": as_json(shared_load(name="shared"))})
    return lambda *arguments, **options: repo.tk("optimise", "--chip", "A2", *arguments, **options)


def test_the_decision_and_the_padding_are_explained(optimise):
    text = optimise("bias.json", "--size", "t=2048, n = 5", "--check", "--verify", text=True).stdout
    assert "RemovePad after rows, for add: a Broadcast writes padded rows" in text
    assert "base case kept: the first Store, store, has rows of symbolic size" in text
    assert "verify template: all 10240 values match" in text
    assert re.search(r"add +float16 +2048x5 +65536 +45056 \(69%\) +20480 +0\n", text)
    assert "the buffers of the base take 196618 bytes, more than the 196608 of UB" in text
    assert "\x1b" not in text


def test_sizes_that_are_not_given_are_assumed_and_named(optimise):
    (report,) = optimise("bias.json", "--size", "n=5").json["graphs"]
    memory = report["memory"]
    assert (memory["sizes"], memory["assumed"], memory["ub_bytes"]) == ({"n": 5, "t": 5}, ["t"], 192 * 1024)
    assert memory["graphs"]["k"]["tensors"]["add"] == {"bytes": 160, "padding": 110}


def test_a_conflict_is_always_shown_but_fails_only_a_check(optimise):
    assert CONFLICT in optimise("shared.json", text=True).stdout
    failed = optimise("bias.json", "shared.json", "--check", status=1).json
    assert [report["layout_conflicts"] for report in failed["graphs"]] == [[], [["x", "mul"]]]


def test_verify_fails_on_wrong_values_unless_strict_refuses_them(optimise):
    (report,) = optimise("shared.json", "--verify", status=1).json["graphs"]
    assert (report["candidates"], [v["status"] for v in report["verify"]]) == (["shared_unaligned"], ["ok", "wrong"])
    (report,) = optimise("shared.json", "--verify", "--check", "--strict").json["graphs"]
    assert (report["candidates"], report["reason"]) == (["shared"], "layout_conflict")


def test_another_chip_says_that_nothing_applies(repo, optimise):
    done = repo.tk("optimize", "-", "--chip", "310p", "--check", stdin=repo.read("shared.json"), status=1)
    (report,) = done.json["graphs"]
    assert (report["generated"], report["reason"]) == (False, "not_applicable")
    assert "the unaligned pass does not apply to 310P: it is for NPU arch 2201" in report["notes"]
    assert "were not checked" in done.stderr


def test_origin_is_what_the_gate_reads(repo, optimise):
    repo.write({"cat.json": as_json(concat(33, 64, concat_small_tail=True))})
    assert optimise("cat.json", "--origin", "cat.json").json["graphs"][0]["generated"]


def test_a_dump_folder_pairs_each_base_case_and_compares_templates(repo, optimise):
    k = Sketch("t", 5)
    reducing = k.store(k.op("sum", "Sum", k.load("x")))
    base = align(bias_add(name="k_B0Y0"))
    final = replace(unalign(base).graph, name="k_B0Y0_unaligned_S0G0C1")
    drifted = replace(
        final, nodes=tuple(replace(n, vectorized_strides=sizes(9, 1)) if n.name == "x" else n for n in final.nodes)
    )
    start = [("BeforeAutoSchedule", bias_add()), ("AfterDoTiling", base)]
    repo.write(dumps("debug/a", *start, ("AutoFuseAfterOptimize", replace(final, nodes=final.nodes[::-1]))))
    repo.write(dumps("debug/b", *start, ("AutoFuseAfterOptimize", drifted)))
    repo.write(dumps("debug/c", *start, ("BeforeAutoSchedule", reducing), ("AfterDoTiling", base)))
    repo.write({"debug/a/py_code_k.py": "raise SystemExit", "debug/a/ascgraph_00009_k_AfterMerge_0.txt": "junk"})

    reports = optimise("debug", "-o", "out").json["graphs"]
    assert [(r["origin"], r["reason"]) for r in reports] == [*[("k", None)] * 3, ("k", "unsupported_op")]
    assert [r["upstream"] for r in reports] == [
        {"agrees": True, "differences": []},
        {"agrees": False, "differences": ["x has vectorized_strides [n, 1] in tk and [9, 1] in Autofuse"]},
        None,
        None,
    ]
    assert len(list((repo.root / "out").iterdir())) == 7
    assert optimise(reports[3]["source"]).json["graphs"][0]["reason"] == "unsupported_op"


def test_candidates_are_written_in_each_format_and_leftovers_are_named(repo, optimise):
    files = optimise("shared.json", "-o", "out", "--format", "JSON,view2", "--format", "proto").json["files"]
    assert files == [f"out/shared_unaligned.{suffix}" for suffix in ("json", "txt", "textproto")]
    assert all("rows_remove_pad_0" in read_graphs(repo.root / file)[0].by_name for file in files)
    repo.append("out/shared_unaligned.txt")
    done = optimise("shared.json", "-o", "out", "--strict", "--format", "json,view2")
    assert "out/shared_unaligned.txt is not a candidate" in done.stderr
    assert [(repo.root / file).exists() for file in files] == [False, True, True]
    optimise("shared.json", "-o", "out", "--strict", "--format", "json,view2")


def test_a_candidate_does_not_replace_a_file_that_only_has_its_name(repo, optimise):
    repo.write({"k.json": (mine := as_json(shared_load()))})
    assert "-o k.json would replace a file" in optimise("bias.json", "-o", ".", status=2).stderr
    assert repo.read("k.json") == mine


def test_drawings_mark_changes_and_keep_names_as_text(repo, optimise):
    name = '<b>&amp;"\\N 加'
    repo.write({"odd.json": as_json(shared_load(name=name)).replace('"add"', json.dumps(name))})
    optimise("odd.json", "--html", "r.html", "--dot", "r.dot")

    page = repo.read("r.html")
    assert not re.search(r"<b>|<script|src=|https?:", page)
    template = ElementTree.fromstring(re.findall(r"<svg.*?</svg>", page, re.DOTALL)[1])
    assert {g.findtext("text") for g in template.findall("g[@class='node changed']")} == {"x", name, "narrow"}
    assert [g.findtext("text") for g in template.findall("g[@class='node added']")] == ["rows_remove_pad_0"]
    assert [g.findtext("title") for g in template.findall("g[@class='edge conflict']")] == [CONFLICT]

    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed, so the DOT file was not rendered")
    texts = set(ElementTree.fromstring(repo.run("dot", "-Tsvg", "r.dot").stdout).itertext())
    assert {name, "writes a row pitch of 8", "reads a row pitch of 16"} <= texts


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.json"], "cannot read missing.json"),
        (["."], ". holds no base case"),
        (["bias.json", "--size", "nn=5"], "no graph has the size 'nn'; expected one of n, t"),
        (["bias.json", "--size", "n=0"], "--size n=0: expected a name and a whole number"),
        (["bias.json", "--size", "n=5,n=6"], "n is both 5 and 6"),
        (["bias.json", "--format", "proto"], "add -o DIR"),
        (["bias.json", "-o", "out", "--html", "./bias.json"], "would replace an input"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(repo, optimise, arguments, message):
    assert message in optimise(*arguments, status=2, text=True).stderr
    assert sorted(path.name for path in repo.root.iterdir()) == ["bias.json", "shared.json"]
    assert repo.read("bias.json") == as_json(bias_add())


def test_another_plugins_pass_takes_its_place_and_is_checked(repo, optimise):
    repo.write(
        {
            "pants.toml": '[tk]\nlocal_plugins = ["squeeze.py"]\n',
            "squeeze.py": """
                from dataclasses import replace
                from toolkit import Pass, hookimpl
                from toolkit.ir import Expr

                def look(kernel):
                    seen = [kernel.report["aligned"], len(kernel.templates)]
                    return replace(kernel, report={**kernel.report, "seen": seen})

                def squeeze(kernel):
                    dense = (Expr.symbol("n"), Expr(1))
                    nodes = [replace(n, vectorized_strides=dense) if n.name == "x" else n for n in kernel.graph.nodes]
                    made = replace(kernel.graph, name="squeezed", nodes=tuple(nodes))
                    return replace(kernel, templates=(*kernel.templates, made))

                @hookimpl
                def tk_optimise():
                    yield Pass("squeeze", "", squeeze)
                    yield Pass("look", "", look, after=("alignment",), before=("unaligned",))
            """,
        }
    )
    (report,) = optimise("bias.json", "--check", status=1).json["graphs"]
    assert report["seen"] == [True, 0]
    assert report["problems"][0].startswith("layout conflict in squeezed: x -> add")
    assert optimise("bias.json", "--strict").json["graphs"][0]["candidates"] == ["k", "k_unaligned"]


@pytest.mark.parametrize("flag", ["--html", "--dot"])
def test_a_report_replaces_only_an_earlier_report(repo, optimise, flag):
    assert "no such report" in optimise("bias.json", flag, "shared.json", status=2, text=True).stderr
    assert repo.read("shared.json") == as_json(shared_load(name="shared"))
    for name in ("bias.json", "shared.json"):
        optimise(name, flag, "report")
    assert "shared" in repo.read("report")


def test_a_check_that_could_be_made_on_no_graph_fails(repo, optimise):
    k = Sketch("t", 5)
    repo.write({"gather.json": as_json(k.store(k.op("pick", "Gather", k.load("x"))))})
    assert "were not checked" in optimise("gather.json", "--verify", status=1).stderr
    assert "were not checked" in optimise("gather.json", "bias.json", "--verify").stderr
