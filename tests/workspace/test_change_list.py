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
        ("gone.h here.h\nalso gone.h", ["gone.h", "here.h", "also gone.h"]),
        ('["gone.h", "here.h"]', ["gone.h", "here.h"]),
    ],
)
def test_lines_as_people_write_them(tmp_path, text, paths):
    for name in ("A note.txt", "#draft", "here.h"):
        (tmp_path / name).touch()
    assert parse_change_list(text.format(root=tmp_path), "list", tmp_path) == paths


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
    assert parse_change_list("a/x.h\na/BUILD\nv1.2\nconf.d/\nlib", "list", tmp_path).folders == [
        "v1.2",
        "conf.d",
        "lib",
    ]


def test_paths_from_the_git_root_above_the_workspace(tmp_path, capsys):
    (tmp_path / ".git").mkdir()
    (tmp_path / "ops").mkdir()
    changes = parse_change_list("ops/a.h\nb.h\n../c.h\n../../d.h", "list", tmp_path / "ops")
    assert (changes, changes.above) == (["a.h", "b.h"], ["../b.h", "../c.h"])
    assert "list:4: ../../d.h is outside" in capsys.readouterr().err


@pytest.mark.parametrize("line", ["diff --git a/x b/x", "PK\x03\x04", "x" * (2 << 20), "M"], ids=range(4))
def test_what_is_no_list_is_refused(tmp_path, line):
    with pytest.raises(TkError, match=r"list:2: .* no path"):
        parse_change_list(f"a.h\n{line}", "list", tmp_path)


def test_any_text_gives_plain_paths_or_an_error(tmp_path):
    rng = random.Random(0)
    pieces = ["R100", "M", "??", " -> ", "..", "\\346", "\\000", "\\777", "\udcff", "核", *'""\'\\//.a \t\n\0#']
    for _ in range(5000):
        text = "".join(rng.choices(pieces, k=rng.randrange(12)))
        try:
            paths = parse_change_list(text, "list", tmp_path)
        except TkError:
            continue
        for path in paths:
            assert path == "." or {"", ".", ".."}.isdisjoint(path.split("/")), text
            assert "\0" not in path
