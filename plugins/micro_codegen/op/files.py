"""The text of an op's files, from the templates."""

from __future__ import annotations

import re
from itertools import takewhile
from pathlib import Path

import jinja2

from micro_codegen.op.description import OpDescription
from micro_codegen.op.folder import without_mark
from micro_codegen.op.vector import vector_code

_WIDTH = 120
_FILES = (
    "CMakeLists.txt",
    "op_host/CMakeLists.txt",
    "op_host/NAME_def.cpp",
    "op_host/NAME_infershape.cpp",
    "op_host/NAME_tiling.cpp",
    "op_host/NAME_tiling.h",
    "op_kernel/NAME.cpp",
    "op_kernel/NAME.h",
    "op_kernel/NAME_tiling_data.h",
    "op_kernel/NAME_tiling_key.h",
    "op_kernel/NAME_vector.h",
)


def render_files(op: OpDescription) -> dict[str, str]:
    """By path from the op's folder."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    lines = [line.rstrip() for line in without_mark(op.text).strip("\n").splitlines()]
    notice = _copyright_notice(lines)
    formula = [_comment("//  ", line) for line in lines[len(notice) :] if line]
    values = {"op": op, "vector": vector_code(op), "formula": formula}
    files = {}
    for template in _FILES:
        marker = "#" if template.endswith(".txt") else "//"
        code = templates.get_template(f"{template}.j2").render(values).lstrip("\n")
        head = [_comment(marker, line.lstrip("#").removeprefix(" ")) for line in notice]
        body = [part for line in code.splitlines() for part in _wrapped(line)]
        files[template.replace("NAME", op.name)] = "\n".join([*head, *[""] * bool(head), *body]) + "\n"
    return files


def _copyright_notice(lines: list[str]) -> list[str]:
    """Repositories check that every file has theirs, so one at the top of the formula goes into all."""
    comments = list(takewhile(lambda line: line.startswith("#"), lines))
    return comments if any(re.search("copyright|spdx-", line, re.IGNORECASE) for line in comments) else []


def _comment(marker: str, text: str) -> str:
    """A backslash at the end would make the next line a comment too."""
    return f"{marker} {text}".rstrip("\\ \t").replace("??/", "?? /").replace("\0", " ")


def _wrapped(line: str) -> list[str]:
    """A long statement, broken after the commas that lie in the fewest brackets."""
    indent = " " * (len(line) - len(line.lstrip()) + 4)
    parts = []
    while len(line) > _WIDTH and (breaks := _breaks(line)):
        _, place = min(breaks, key=lambda one: (one[0], -one[1]))
        parts.append(line[:place].rstrip())
        line = indent + line[place:]
    return [*parts, line]


def _breaks(line: str) -> list[tuple[int, int]]:
    """Where the line may break, as (depth in brackets, column). A place in the left half is the last choice."""
    found, depth = [], 0
    for token in re.finditer(r'^#.*|//.*|"[^"]*"|[({]|[)}]|, | \|\| ', line):
        if token.end() > _WIDTH:
            break
        depth += (token[0] in "({") - (token[0] in ")}")
        if token[0] in (", ", " || "):
            found.append((depth, token.end()))
    return [one for one in found if one[1] > _WIDTH // 2] or found[-1:]
