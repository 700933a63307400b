import os
import random

import pytest

from toolkit import TkError
from toolkit.workspace.change_list import parse_change_list


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("  a/b.h \n\n# note\n./c//d.h\na/b.h", ["a/b.h", "c/d.h"]),
        ("a\\b.h\n.\\c.h", ["a/b.h", "c.h"]),
        ("it's a & b.h\n'c d.h'", ["it's a & b.h", "c d.h"]),
        ("a.h\0b.h\0", ["a.h", "b.h"]),
        ("M       a.h\nR100    b.h    c.h", ["a.h", "b.h", "c.h"]),
        ("A note.txt\n#draft", ["A note.txt", "#draft"]),
        ("{root}/a.h", ["a.h"]),
        ("M,a.h\nR090;b.h;c.h", ["a.h", "b.h", "c.h"]),
        ("gone.h here.h", ["gone.h", "here.h"]),
        ("a/also gone.h\na/b.h", ["a/also gone.h", "a/b.h"]),
        ('["gone.h", "here.h"]', ["gone.h", "here.h"]),
    ],
)
def test_lines_as_people_write_them(tmp_path, text, paths):
    for name in ("A note.txt", "#draft", *paths[-1:]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "it's a & b.h").touch()
    assert parse_change_list(text.format(root=tmp_path).encode(), "list", tmp_path) == paths


@pytest.mark.parametrize(
    "command",
    [
        "diff --cached --name-status",
        "diff --cached --name-only --no-renames",
        "diff --cached --name-only --no-renames -z",
        "-c core.quotePath=false diff --cached --name-status",
        "status --short",
        "diff --cached --name-status -z",
        "status -z",
    ],
)
def test_whatever_git_prints(repo, command):
    repo.write({"old name.h": "text\n" * 9})
    repo.commit()
    added = ["卷积/核.h", 'a"b.h', "it's.h", "back\\slash.h", "a b.h"]
    repo.write({name: name for name in added})
    repo.git("mv", "old name.h", "新 name.h")
    repo.git("add", "--all")
    paths = parse_change_list(repo.git(*command.split()).encode(), "list", repo.root)
    assert sorted(paths) == sorted([*added, "old name.h", "新 name.h"])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be", "utf-8-sig"])
@pytest.mark.parametrize("text", ["a/x", "x.h", "a卷积/核\r\n"])
def test_wide_text_is_not_taken_for_nul_separated_records(tmp_path, encoding, text):
    (tmp_path / text.strip().partition("/")[0]).mkdir()
    assert parse_change_list(text.encode(encoding), "list", tmp_path) == [text.strip()]


def test_wide_text_that_cannot_be_told_is_refused(tmp_path):
    with pytest.raises(TkError, match="save the list as UTF-8"):
        parse_change_list("卷积/核.h\n".encode("utf-16-le"), "list", tmp_path)


def test_nul_separated_names_are_taken_as_they_are(tmp_path):
    names = ["M", "#a", "a\\b", "two\nlines", "'q'"]
    assert parse_change_list("".join(f"D\0{name}\0" for name in names).encode(), "list", tmp_path) == names
    with pytest.raises(TkError, match="cut short"):
        parse_change_list(b"R100\0old\0", "list", tmp_path)


def test_a_deleted_path_is_a_folder_unless_it_is_named_like_a_file(tmp_path):
    (tmp_path / "a").mkdir()
    changes = parse_change_list(b"a/x.h\na/BUILD\na/v1.2\na/conf.d/\na/lib", "list", tmp_path)
    assert changes.folders == ["a/v1.2", "a/conf.d", "a/lib"]


def test_paths_from_the_git_root_above_the_workspace(repo):
    repo.write({"ops/a.h": "", "ops/b.h": "", "b.h": "", "c.h": ""})
    repo.commit()
    changes = parse_change_list(b"ops/a.h\nb.h\n../c.h", "list", repo.root / "ops")
    assert (changes, changes.above) == (["a.h", "b.h"], ["../b.h", "../c.h"])
    for outside in ("../../d.h", "/another/checkout/ops/a.h"):
        with pytest.raises(TkError, match=f"list:2: {outside} is outside"):
            parse_change_list(f"a.h\n{outside}".encode(), "list", repo.root / "ops")


LONG = f"norm/{'long_name_' * 10}/op_kernel/k.h"


@pytest.fixture
def edited(repo):
    step = 'test_step(name="t", command="false", sources=["**/*.h"])'
    repo.write({"pants.toml": "", "README.md": "", LONG: "", "norm/BUILD": step, "norm/gone.h": "", "old/x.h": ""})
    repo.commit()
    repo.append(LONG)
    repo.append("README.md")
    return repo


@pytest.mark.parametrize(
    "command",
    ["diff --stat", "diff --shortstat", "diff --numstat", "diff --raw", "status", "log --name-only", "grep -n ."],
)
def test_other_output_of_git_is_refused(edited, command):
    outcome = edited.tk("test", "--changed-files", "-", stdin=edited.git(*command.split()), status=2)
    assert "is no path" in outcome.stderr


@pytest.mark.parametrize("folder", ["norm", LONG.rpartition("/")[0]])
@pytest.mark.parametrize("command", ["status --short", "diff --name-only", "diff --name-only --relative"])
def test_a_list_that_git_printed_in_a_subfolder(edited, folder, command):
    listing = edited.git("-C", folder, *command.split()).encode()
    paths = parse_change_list(listing, "list", edited.root, edited.root / folder)
    assert paths == ([LONG] if "relative" in command else ["README.md", LONG])


def test_tk_reads_such_a_list_from_its_own_folder(edited):
    listing = edited.git("-C", "norm", "status", "--short")
    edited.tk("-C", "norm", "test", "--changed-files", "-", stdin=listing, status=1)
    assert "is outside" in edited.tk("test", "--changed-files", "-", stdin=listing, status=2).stderr


def test_a_path_that_is_gone_needs_a_folder_a_history_or_a_status(edited, tmp_path):
    def read(text, root=edited.root):
        return parse_change_list(text.encode(), "list", root)

    edited.git("rm", "-r", "old", "norm/gone.h")
    edited.commit()
    assert read("old/x.h\nnorm/gone.h\nD\tnever/x.h") == ["old/x.h", "norm/gone.h", "never/x.h"]
    for wrong in ("Norm/a.h", "repo/norm/a.h", "norm/*.h", "fatal: bad revision"):
        with pytest.raises(TkError, match=r"list:2: .* is no path"):
            read(f"README.md\n{wrong}")

    shallow = tmp_path / "shallow"
    edited.git("clone", "--depth=1", f"file://{edited.root}", str(shallow))
    assert read("README.md\nold/x.h", shallow) == ["README.md", "old/x.h"]
    with pytest.raises(TkError, match="--name-status"):
        read("old/x.h", shallow)


@pytest.mark.parametrize("line", ["diff --git a/x b/x", "PK\x03\x04", "x" * (2 << 20), "M"], ids=range(4))
def test_what_is_no_list_is_refused(tmp_path, line):
    with pytest.raises(TkError, match=r"list:2: .* no path"):
        parse_change_list(f"a.h\n{line}".encode(), "list", tmp_path)


def test_any_text_gives_plain_paths_or_an_error(tmp_path):
    rng = random.Random(0)
    (tmp_path / "a").mkdir()
    pieces = ["R100", "M", "??", " -> ", "..", "\\346", "\\000", "\\777", "\udcff", "核", *'""\'\\//.a \t\n\0#']
    for _ in range(5000):
        text = "".join(rng.choices(pieces, k=rng.randrange(12)))
        try:
            paths = parse_change_list(os.fsencode(f"a\n{text}"), "list", tmp_path)
        except TkError:
            continue
        for path in paths:
            assert path == "." or {"", ".", ".."}.isdisjoint(path.split("/")), text
            assert "\0" not in path
