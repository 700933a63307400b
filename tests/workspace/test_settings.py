import pytest
import tomli

from toolkit import ChipTable, TkError, Workspace, pants_list


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tk]\njob = 2", r"pants.toml: \[tk\] unknown key 'job'; did you mean 'jobs'"),
        ('[tk]\njobs = "2"', "jobs must be a whole number, not '2'"),
        ("[tk]\njobs = 0", "jobs must be above 0"),
        ('[tk]\ncache_max_size = "lots"', "'lots' is not a size"),
        ("[tk\n", "pants.toml: not valid TOML.*line 1"),
        ("tk = 1", "tk must be a table"),
        ("[tk.plugins.cmakegen]\n", "did you mean 'cmake_gen'"),
        ("[tk.plugins.cmake_gen]\nseriel = true", r"\[tk.plugins.cmake_gen\] unknown key 'seriel'"),
        ("[tk.chips.A2]\naicore = 'x'", r"\[tk.chips.A2\]: unknown key 'aicore'"),
        ("[tk.chips.B1]\naliases = ['ascend950']", "already belongs to A5"),
        ("[tk.chips.'../x']\n", "becomes a folder"),
    ],
)
def test_bad_settings(repo, text, message):
    repo.write({"pants.toml": text})
    with pytest.raises(TkError, match=message):
        list(Workspace(repo.root).chips)


def test_a_flag_overrides_a_variable_which_overrides_the_file(repo):
    repo.write({"pants.toml": '[tk]\ndist_dir = "file"', "BUILD": 'build_step(name="t", command=">o", outputs=["o"])'})
    repo.tk("build")
    repo.env["TK_DIST_DIR"] = "variable"
    repo.tk("build")
    repo.tk("build", "--dist", "flag")
    assert sorted(path.parts[-3] for path in repo.root.glob("*/t/o")) == ["file", "flag", "variable"]
    repo.env["TK_JOBS"] = "many"
    assert "TK_JOBS=many: jobs must be a whole number" in repo.tk("build", status=2).json["error"]


@pytest.mark.parametrize(
    ("chip", "names"),
    [
        ("A2", "a2 ascend910b 910B Ascend910B4-1 910b2 ai_core-Ascend910B1"),
        ("A3", "ASCEND910_93 910_9391"),
        ("A5", "950 ascend910_95 Ascend950PR_9599 ascend950dt_95a1"),
        ("310P", "310p ascend310p3 Ascend310P3Vir01"),
        ("ascend910", "910"),
    ],
)
def test_any_name_finds_the_chip(chip, names):
    assert {ChipTable().get(name).name for name in names.split()} == {chip}


def test_what_several_chips_share_is_no_name():
    assert [ChipTable().find(name) for name in ("v220", "c310", "2201", "arch35", "ascend91", "")] == [None] * 6


def test_the_table_is_extended_and_overridden(repo):
    config = """
        [tk.chips.ascend910b]
        ai_core = "ai_core-Ascend910B2"
        aliases = ["prod"]
        socs.Ascend910B3.l2_mib = 1
        [tk.chips.A6]
        family = "ascend960"
        hardware.ub_kib = 512
        socs.Ascend960X.cube_cores = 48
    """
    repo.write({"pants.toml": config})
    chips = Workspace(repo.root).chips
    assert (chips.get("PROD").ai_core, chips.get("prod").build_ver) == ("ai_core-Ascend910B2", "v220")
    assert (chips.soc("910b3").l2_mib, chips.soc("910b3").cube_cores, chips.soc("A2").name) == (1, 20, "Ascend910B1")
    assert (chips.get("960x").name, chips.soc("A6").ub_kib) == ("A6", 512)


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("k = ['x']", ["x"]),
        ("k.add = ['x']\nk.remove = ['a']", ["b", "x"]),
        ("k = \"+['x'],-['b']\"", ["a", "x"]),
        ("k = \"('x',)\"", ["x"]),
        ("k = 'x'", ["a", "b", "x"]),
        ("k = ['%(one)s/%(two)s.py']\none = '%(two)s1'\n[DEFAULT]\ntwo = 2", ["21/2.py"]),
        ("k.add = ['y']\n[DEFAULT]\nk = ['x']", ["x", "y"]),
    ],
)
def test_list_options_as_pants_spells_them(text, items):
    assert pants_list(tomli.loads(f"[GLOBAL]\n{text}"), "k", ("a", "b")) == items


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("k = 1", "list of strings"),
        ("k = '+[x'", "list of"),
        ("k = ['%(x)s']", "not defined"),
        ("k = '%(k)s'", "itself"),
    ],
)
def test_a_bad_list_option_is_named(text, said):
    with pytest.raises(TkError, match=rf"pants.toml: \[GLOBAL\] k: .*{said}"):
        pants_list(tomli.loads(f"[GLOBAL]\n{text}"), "k")
