"""Read a list of changed files, as git prints one or a person types it."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path

from toolkit.errors import TkError
from toolkit.repo.changes import Changes
from toolkit.text import decode_text
from toolkit.workspace.listed_paths import Listed, find_listed

_LONGEST_LINE = 1 << 20
_QUOTED = r'"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*"'
_STATUS = re.compile(r"(?:[ACDMRTUX?]{1,2}|[CMR]\d{1,3})(?:\s*[,;]\s*|\s+|$)|[acdmrt]\t|[AMR]?m ")
"""A submodule with edited files has the status `m`."""
_CONTROL = re.compile(r"[\x01-\x08\x0b-\x1f]")
_REMOVES = re.compile(r"(?:[AMRTU]?D[DU]?|R[MT\d]*)[\s,;]")
_WIDE_TEXT = re.compile(rb"\A(?:\0|\xff\xfe|\xfe\xff)|[\n\0]\0|\0[./]\0")  # UTF-16 and UTF-32 hold NULs too.


def parse_change_list(listed: bytes, source: str, root: Path, cwd: Path | None = None) -> Changes:
    """The paths that are `listed`, from `root`, in order and each once.

    A line is a path, a `#` comment, or a line of `git diff --name-status` or `git status --short`.
    """
    if b"\0" in listed and not _WIDE_TEXT.search(listed):
        names = _in_records(listed, source, root)
    else:
        text = decode_text(listed, source, errors="surrogateescape")
        if "\0" in text:
            raise TkError(f"{source} is neither text that tk can read nor git's -z output; save the list as UTF-8")
        names = _in_lines(text, source, root)
    return find_listed(list(names), root, cwd or root)


def _in_lines(text: str, source: str, root: Path) -> Iterator[Listed]:
    for number, line in enumerate(text.split("\n"), 1):
        where, line = f"{source}:{number}", line.strip().lstrip("\ufeff")
        _refuse_other_text(line, where)
        yield from (Listed(where, name, bool(_REMOVES.match(line))) for name in _names(line, root, where))


def _in_records(data: bytes, source: str, root: Path) -> Iterator[Listed]:
    """git's `-z` output, in which nothing is quoted, and the status of `git diff` is a record of its own."""
    due, status = 0, ""  # `due` counts the paths that the last status promised.
    for number, record in enumerate(map(os.fsdecode, filter(None, data.split(b"\0"))), 1):
        where = f"{source}:{number}"
        _refuse_other_text(record, where)
        if due or _exists(root, record):
            yield Listed(where, record, bool(due and _REMOVES.match(f"{status} ")))
            due = max(due - 1, 0)
        elif _STATUS.fullmatch(record):
            due, status = 2 if record[0] in "RC" else 1, record
        else:  # As `git status` writes it.
            yield Listed(where, re.sub(r"^[ ACDMRTUm?]{2} ", "", record), bool(_REMOVES.match(record.lstrip())))
    if due:
        raise TkError(f"{source}: the last status has no path; the list is cut short, so write it again")


def _refuse_other_text(line: str, where: str) -> None:
    if len(line) > _LONGEST_LINE or _CONTROL.search(line) or line.startswith("diff --git "):
        raise TkError(f"{where}: {line[:60]!r} is no path; list one a line, as `git diff --name-only` does")


def _names(line: str, root: Path, where: str) -> Iterator[str]:
    if line and _exists(root, line):  # Whatever else it looks like.
        yield line
        return
    if not line or line.startswith("#"):
        return
    status = _STATUS.match(line)
    if status:
        line = line[status.end() :]
        if not line:
            raise TkError(f"{where}: the status {status[0]!r} has no path; list what `git diff --name-status` prints")
    words = re.findall(r"""[^\s,;\[\]"']+""", line)
    separator = r"\t"
    if status and " -> " in line:
        separator = " -> "
    elif status and status[0][0] in "RC" and "\t" not in line:
        separator = r"[\s,;]+"
    elif "\t" not in line and _are_several(words, line, root):
        yield from words
        return
    for field in re.split(separator, line):
        if field := field.strip():
            yield _unquoted(field)


def _are_several(words: list[str], line: str, root: Path) -> bool:
    """Whether the line is many paths, as `echo $FILES` or a JSON list has them, and not one with spaces."""
    if _exists(root, _unquoted(line)) or (len(words) < 2 and not line.startswith("[")):
        return False
    return any(os.path.isfile(f"{root}/{word}") for word in words)


def _unquoted(field: str) -> str:
    if re.fullmatch(_QUOTED, field):  # As git writes a name that is not plain ASCII.
        name = os.fsdecode(codecs.escape_decode(os.fsencode(field[1:-1]))[0])
        if "\0" not in name:
            return name
    if len(field) > 1 and field[0] == field[-1] and field[0] in "'\"":
        field = field[1:-1]
    return field.replace("\\", "/")


def _exists(root: Path, path: str) -> bool:
    return os.path.lexists(f"{root}/{path}")
