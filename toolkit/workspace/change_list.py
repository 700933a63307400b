"""Read a list of changed files, as git prints one or a person types it."""

from __future__ import annotations

import codecs
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from toolkit.errors import TkError
from toolkit.logs import log
from toolkit.text import decode_text
from toolkit.workspace.changes import Changes
from toolkit.workspace.git import checkout_of

_LONGEST_LINE = 1 << 20
_QUOTED = r'"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*"'
_STATUS = re.compile(r"(?:[ACDMRTUX?]{1,2}|[CMR]\d{1,3})(?:\s*[,;]\s*|\s+|$)|[acdmrt]\t")
_CONTROL = re.compile(r"[\x01-\x08\x0b-\x1f]")
_UNDECODED = re.compile("[\udc80-\udcff]")
_NAME_OF_A_FILE = re.compile(r"(?:[^/]\.[^\W\d]\w*|(?:^|/)BUILD)$")
_WIDE_TEXT = re.compile(rb"\A(?:\0|\xff\xfe|\xfe\xff)|[\n\0]\0|\0[./]\0")  # UTF-16 and UTF-32 hold NULs too.


def parse_change_list(listed: str | bytes, source: str, root: Path) -> Changes:
    """The paths that are `listed`, from `root`, in order and each once.

    A line is a path, a `#` comment, or a line of `git diff --name-status` or `git status --short`.
    """
    if isinstance(listed, bytes) and b"\0" in listed and not _WIDE_TEXT.search(listed):
        names = _in_records(listed, source, root)
    else:
        text = listed if isinstance(listed, str) else decode_text(listed, source, errors="surrogateescape")
        if isinstance(listed, bytes) and "\0" in text:
            raise TkError(f"{source} is neither text that tk can read nor git's -z output; save the list as UTF-8")
        names = _in_lines(text, source, root)
    prefix = _git_prefix(root)
    paths, folders, above = [], [], []
    for where, name in names:
        path = _from_root(name, root, prefix)
        if f"{path}/".startswith("../"):
            if prefix and not f"{path}/".startswith("../" * (prefix.count("/") + 1)):
                above.append(path)
            else:
                log.warning(f"{where}: {name} is outside the workspace {root}, so it selects nothing")
            continue
        if prefix and path == posixpath.normpath(name):  # It may start from git's root as well.
            above.append("../" * prefix.count("/") + path)
        if _UNDECODED.search(path) and not _exists(root, path):
            log.warning(f"{where}: {path} is not UTF-8, so only its folder counts; save the list as UTF-8")
        paths.append(path)
        # A list does not say whether a deleted path was a file or a folder.
        if name.endswith("/") or not (_NAME_OF_A_FILE.search(path) or os.path.isfile(f"{root}/{path}")):
            folders.append(path)
    return Changes(paths, folders, above=above)


def _in_lines(text: str, source: str, root: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(re.split("[\n\0]", text), 1):
        where, line = f"{source}:{number}", line.strip().lstrip("\ufeff")
        _refuse_other_text(line, where)
        yield from ((where, name) for name in _names(line, root, where))


def _in_records(data: bytes, source: str, root: Path) -> Iterator[tuple[str, str]]:
    """git's `-z` output, in which nothing is quoted, and the status of `git diff` is a record of its own."""
    due = 0  # The paths that the last status promised.
    for number, record in enumerate(map(os.fsdecode, filter(None, data.split(b"\0"))), 1):
        where = f"{source}:{number}"
        _refuse_other_text(record, where)
        if due or _exists(root, record):
            due = max(due - 1, 0)
            yield where, record
        elif _STATUS.fullmatch(record):
            due = 2 if record[0] in "RC" else 1
        else:
            yield where, re.sub(r"^[ ACDMRTU?]{2} ", "", record)  # As `git status` writes it.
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


def _from_root(name: str, root: Path, prefix: str) -> str:
    path = posixpath.normpath(name)
    if path.startswith("/"):
        folder, base = posixpath.split(path)
        path = posixpath.relpath(posixpath.join(os.path.realpath(folder), base), root)
    elif prefix and path.startswith(prefix) and not _exists(root, path):
        path = path.removeprefix(prefix)  # git lists paths from its own root.
    return path


def _git_prefix(root: Path) -> str:
    top = checkout_of(root) or root
    return "" if top == root else f"{root.relative_to(top)}/"


def _exists(root: Path, path: str) -> bool:
    return os.path.lexists(f"{root}/{path}")
