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
        ("files(sources=[*SRCS])", "name 'SRCS' is not defined"),
        ('files(**parametrize(tags=["a"]))', "a group starts with its one name"),
        ('PANTS_VERSION > "new"', "'new' is not a version"),
        ('files(dependencies=[":b"])\nbuild_step(name="b", command="", outputs=["o"], dependencies=["x"])', "cycle"),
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


def load(repo, files):
    repo.write(files)
    return Workspace(repo.root).targets


def test_groups_are_one_more_axis_and_may_be_defaults(repo):
    graph = load(
        repo,
        {
            "BUILD": '__defaults__({files: dict(**parametrize("x", tags=["x"]), **parametrize("y", tags=["y"]))})',
            "a/BUILD": """
                files(description=parametrize("1", "2"), tags=["own"], **parametrize("y", tags=["mine"]))
                pex_binary(name="bin", dependencies=["a@parametrize=y"], **parametrize("g", script=parametrize("s")))
            """,
        },
    )
    assert {target.name: target.tags for target in graph} == {
        "a@description=1,parametrize=x": ("x",),
        "a@description=2,parametrize=x": ("x",),
        "a@description=1,parametrize=y": ("mine",),
        "a@description=2,parametrize=y": ("mine",),
        "bin@parametrize=g,script=s": (),
    }
    assert [target.tags for target in graph.dependencies(*graph.named("a", "bin"))] == [("mine",)] * 2


def test_what_a_macro_may_ask(repo):
    config = """
        [DEFAULT]
        macros = "m"
        [GLOBAL]
        pants_version = "2.25.0"
        build_file_prelude_globs = "+['%(macros)s.py']"
    """
    macro = 'def make(kind): kind(name=f"{kind}", sources=[*kind.sources.default, "extra"], tags=kind.tags.default)'
    build = """
        __defaults__({files: dict(tags=["t"])})
        assert "2.9" < PANTS_VERSION == "2.25" and PANTS_VERSION > "2.25.0rc1" and not PANTS_VERSION >= "2.100"
        make(python_tests), make(files)
    """
    graph = load(repo, {"pants.toml": config, "m.py": macro, "a/BUILD": build})
    assert [(target.name, target.sources, target.tags) for target in graph] == [
        ("python_tests", ("test_*.py", "*_test.py", "tests.py", "extra"), ()),
        ("files", ("extra",), ("t",)),
    ]


@pytest.mark.parametrize(
    ("call", "tags", "description"),
    [
        ('all=dict(tags=["child"], skip_tests=True), extend=True', ("child",), "parent"),
        ('all=dict(tags=["child"], skip_tests=True)', ("child",), ""),
        ('{files: dict(tags=["typed"])}, all=dict(tags=["child"], skip_tests=True)', ("typed",), ""),
        ('{files: dict(tags=["typed"]), python_tests: dict(skip_tests=True)}', ("typed",), ""),
        ('{files: dict(tags=["typed"]), python_tests: dict(skip_tests=True)}, extend=True', ("typed",), "parent"),
    ],
)
def test_defaults_are_laid_over_each_other_as_in_pants(repo, call, tags, description):
    parent = '__defaults__({files: dict(tags=["parent"])}, all=dict(description="parent"))'
    files, tests = load(repo, {"BUILD": parent, "a/BUILD": f"__defaults__({call})\nfiles()\npython_tests(name='t')"})
    assert (files.tags, files.description, tests.fields["skip_tests"]) == (tags, description, True)


@pytest.mark.parametrize(
    ("declaration", "wanted"),
    [
        ('files(dependencies=[":f", "!./y.txt:f"])', ["a:f"]),
        ('python_tests(dependencies=[":f", "!!./y.txt:f", "!a:f#y"])', ["a:f"]),
        ('files(dependencies=[":f", "!:f"])', []),
        ('files(overrides={"z": {"dependencies": [":f"]}})', ["a:f"]),
        ('python_tests(runtime_package_dependencies=[":f"])', ["a:f"]),
        ('python_tests(overrides={"t.py": dict(**parametrize("g", runtime_package_dependencies=[":f"]))})', ["a:f"]),
        ('archive(files=["./x.txt"])', ["a:f"]),
        ('archive(packages=[":f"])', ["a:f"]),
        ('relocated_files(files_targets=[":f"])', ["a:f"]),
    ],
)
def test_edges(repo, declaration, wanted):
    graph = load(repo, {"a/BUILD": f'files(name="f", sources=["*.txt"])\n{declaration}', "a/x.txt": "", "a/y.txt": ""})
    assert addresses(graph.dependencies(graph.get("a:a"))) == wanted


def test_files_may_form_a_cycle(repo):
    cycle = 'files(name="f", sources=["x"], dependencies=[":py"])\npython_sources(name="py", dependencies=[":f"])\n'
    step = 'build_step(name="s", command="cp x o", outputs=["o"], dependencies=[":py"])'
    repo.write({"BUILD": cycle + step, "x": ""})
    assert repo.tk("build").built == ["//:s"]


def test_print_goes_to_stderr(repo):
    repo.write({"BUILD": 'print("hello")\nfiles(name="f")'})
    outcome = repo.tk("list")
    assert (len(outcome.json["targets"]), outcome.stderr) == (1, "hello\n")


def test_an_unknown_type_is_passed_through_with_a_warning(repo):
    repo.write({"BUILD": 'wiki_page(name="c")'})
    assert "no enabled plugin defines wiki_page()" in repo.tk("list").stderr
    repo.write({"pants.toml": '[tk]\nforeign_targets = ["wiki_page"]'})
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


@pytest.mark.slow
def test_a_long_chain_needs_no_recursion(repo):
    repo.write({"BUILD": 'for n in range(3000): files(name=f"t{n}", dependencies=[f":t{n - 1}"] if n else [])'})
    graph = Workspace(repo.root).targets
    assert addresses(graph.closure([graph.get("//:t2999")])) == addresses(graph)
