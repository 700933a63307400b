import pytest

from toolkit import TkError, Workspace


def addresses(targets):
    return [target.address for target in targets]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\nbild_step(name="a")', r"x/BUILD:2: bild_step\(\): unknown target type; did you mean build_step"),
        ("files(sorces=[])", "unknown field 'sorces'.*did you mean 'sources'"),
        ('files(sources="a")', "sources must be a list, not 'a'"),
        ("files(sources=SRCS)", "not the undefined name SRCS"),
        ('files(sources=[f"{X}.h"])', "x/BUILD:1: NameError: name 'X' is not defined"),
        ('build_step(outputs=["o"])', "the field 'command' is required"),
        ('build_step(command="", outputs=["o"], chips=["A4"])', "x/BUILD:1.*unknown chip 'A4'; expected one of 310P"),
        ('files("a")', "need their field's name"),
        ('files(name="a/b")', "'a/b' cannot be a name"),
        ("files()\nfiles()", "x/BUILD:2: x:x: this name is already taken at x/BUILD:1"),
        ('files(sources=["../a"])', "outside the BUILD file's folder"),
        ("import os", "x/BUILD:1: BUILD files cannot import"),
        ('files(sources=glob(["*"]))', "glob.. is Bazel's"),
        ("files(\n", "x/BUILD:1: '\\(' was never closed"),
        ("def f(): f()\nf()", "RecursionError"),
        ("a\0b", "x/BUILD:1"),
        ('files(dependencies=["x:y"])', "the dependency 'x:y' is no target; expected one of x:x"),
        ('files(sources=["gone.h"])', "the source 'gone.h' does not exist"),
    ],
)
def test_errors_name_the_line_and_the_fix(repo, text, message):
    repo.write({"x/BUILD": text.encode()})
    with pytest.raises(TkError, match=message):
        graph = Workspace(repo.root).targets
        for target in graph.closure(graph):
            graph.inputs(target)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_files_as_windows_saves_them(repo, encoding):
    repo.write({"pants.toml": "[tk]\r\njobs = 3\r\n".encode(encoding), "算 子/头.h": ""})
    repo.write({"算 子/BUILD": '# 注释\r\nfiles(sources=["头.h"])\r\n'.encode(encoding)})
    assert repo.tk("list").json["targets"][0]["sources"] == ["算 子/头.h"]


def test_pants_dialect(repo):
    repo.write({"pants.toml": '[GLOBAL]\nbuild_file_prelude_globs = ["macros.py"]\npants_ignore.add = ["/old"]'})
    repo.write(
        {
            "macros.py": 'def op(name): build_step(name=name, command="", outputs=["o"])',
            "BUILD": '__defaults__({build_step: dict(chips=["a5"])}, all=dict(tags=["t"]))',
            "a/BUILD": """
                for name in ("one", env("NOT_SET", "two")):
                    op(name)
                build_step(command=str(build_file_dir()), outputs=["o"], chips=parametrize(x=["A2"], y=["A3"]))
                python_sources(name="py", dependencies=["//:reqs#numpy"], interpreter_constraints=["==3.11.*"])
                python_distribution(name="wheel", provides=python_artifact(name="w"), dependencies=["./lib.py", ":a"])
            """,
            "a/lib.py": "",
            "a/test_lib.py": "",
            "a/BUILD.bazel": "load()",
            **dict.fromkeys(["old/BUILD", ".hidden/BUILD", "nested/BUILD", "dist/BUILD"], "nonsense("),
            "nested/pants.toml": "",
        }
    )
    graph = Workspace(repo.root).targets
    assert addresses(graph) == ["a:one", "a:two", "a:a@chips=x", "a:a@chips=y", "a:py", "a:wheel"]
    assert (graph.get("a:two").chips, graph.get("a:two").tags, graph.get("a:two").location) == (
        ("A5",),
        ("t",),
        "a/BUILD:2",
    )
    assert graph.sources(graph.get("a:py")) == ["a/lib.py"]
    assert addresses(graph.dependencies(graph.get("a:wheel"))) == ["a:py", "a:a@chips=x", "a:a@chips=y"]


def test_an_unknown_type_is_passed_through_with_a_warning(repo):
    repo.write({"BUILD": 'helm_chart(name="c")'})
    assert "no enabled plugin defines helm_chart()" in repo.tk("list").stderr
    repo.write({"pants.toml": '[tk]\nforeign_targets = ["helm_chart"]'})
    assert repo.tk("list").stderr == ""


@pytest.mark.parametrize(
    ("cwd", "spec", "wanted"),
    [
        ("a", "::", ["//:top", "a:a", "a:second", "a/b:b", "ab:ab"]),
        ("", "a::", ["a:a", "a:second", "a/b:b"]),
        ("", "a/", ["a:a", "a:second"]),
        ("", "a:second", ["a:second"]),
        ("", "second", ["a:second"]),
        ("", "a/x.h", ["a:second"]),
        ("a", ":second", ["a:second"]),
        ("a", "b", ["a/b:b"]),
        ("a", "ab:ab", ["ab:ab"]),
        ("a", "//:top", ["//:top"]),
    ],
)
def test_specs(repo, cwd, spec, wanted):
    repo.write({"BUILD": 'files(name="top")', "a/b/BUILD": "files()", "ab/BUILD": "files()"})
    repo.write({"a/BUILD": 'files()\nfiles(name="second", sources=["*.h"])'})
    assert addresses(Workspace(repo.root / cwd).select([spec]).targets) == wanted


def test_a_spec_that_names_nothing_is_an_error(repo):
    repo.write({"a/BUILD": "files()"})
    for spec in ("b::", "a:b", "../x"):
        with pytest.raises(TkError, match="names no target or op"):
            Workspace(repo.root).select([spec])


def test_a_long_chain_needs_no_recursion(repo):
    repo.write({"BUILD": 'for n in range(3000): files(name=f"t{n}", dependencies=[f":t{n - 1}"] if n else [])'})
    graph = Workspace(repo.root).targets
    assert addresses(graph.closure([graph.get("//:t2999")])) == addresses(graph)
