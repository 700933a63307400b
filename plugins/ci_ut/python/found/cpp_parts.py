"""Split a C++ file into its top-level parts, so that a binding of many ops counts function by function."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

REGISTERS = re.compile(r"\b(?:TORCH_LIBRARY\w*|PYBIND11_MODULE)\s*\(").search

_STRING = r""""(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.){1,4}'"""
_TOKEN = re.compile(rf"{_STRING}|#(?:[^\n\\]|\\.)*|[{{}};]", re.DOTALL)
_SCOPE = re.compile(r'(?:\bnamespace\b[\w: ]{0,200}|\bextern "C")$').search
_NOISE = re.compile(r"(?:template ?)?<[^<>]*> ?|__attribute__ ?\(\(.{0,99}?\)\) ?")
_LONGEST_HEAD = 10_000
_NAMED = re.compile(
    r"# ?define (\w+)|(?:typedef )?(?:class|struct|union|enum)(?: class)? (\w+)[^(]*$"
    r"|[^(=#]*?\b(\w+) ?(?:\[[^=]*)?=(?!=)"
).match
_FUNCTION = re.compile(r"(?:\b(\w+)::)?\b(\w+) ?$").search


class Part(NamedTuple):
    kind: Literal["definition", "declaration", "registration", "include", "other"]
    """A registration gives Python an op. What an `other` part does is not known."""
    names: tuple[str, ...]
    """What it defines or declares; for a registration, the names that Python may use."""
    text: str


def cpp_parts(code: str) -> Iterator[Part]:
    """`code` has no comments. After a brace that `#if` leaves open, or a huge head, the rest is one `other` part."""
    start, depth, head = 0, 0, ""
    scopes: list[str] = []
    for token in _TOKEN.finditer(code):
        mark = token[0][0]
        if not depth and token.start() - start > _LONGEST_HEAD:
            break
        if mark in "\"'" or (mark == "#" and (depth or code[start : token.start()].strip())):
            continue
        before = "" if depth else " ".join(code[start : token.start()].split())
        registry = scopes[-1] if scopes and REGISTERS(scopes[-1]) else ""
        if mark == "{" and not depth and (_SCOPE(before) or REGISTERS(before)):
            scopes.append(before)
        elif mark == "{":
            depth, head = depth + 1, head if depth else before
            continue
        elif mark == "}" and depth:
            depth -= 1
            if depth or registry or head.count("(") > head.count(")"):  # A lambda, or a default argument.
                continue
        elif mark == "}":
            del scopes[-1:]
        elif depth:
            continue
        text, start = " ".join(code[start : token.end()].split()), token.end()
        if registry and mark == ";":
            yield _registration(text, registry)
        elif text != ";":
            yield _part(text, head if mark == "}" and head else text if mark in "#;" else "")
        head = ""
    if rest := code[start:].strip():
        yield Part("other", (), rest)


def _registration(text: str, registry: str) -> Part:
    names = tuple(re.findall(r'(?<!arg\()"(?:\w+::)?(\w+)', text))
    is_pybind = "PYBIND11" in registry
    # Any tensor method may reach a kernel that replaces one of torch's own.
    if not names or re.search(r"\( ?(?:aten|_) ?,", registry) or not re.search(r"\b(?:def|impl)\w*|class_|enum_", text):
        return Part("other", (), text)
    return Part("registration", names if is_pybind else names[:1], text)


def _part(text: str, head: str) -> Part:
    if re.match(r"# ?include", head):
        return Part("include", (), text)
    count = 1
    while count and not head.startswith("#"):
        head, count = _NOISE.subn(" ", head)
        head = head.strip().replace(" ::", "::")
    if named := _NAMED(head):
        is_forward = named[2] and text.endswith(";")
        return Part("declaration" if is_forward else "definition", tuple(filter(None, named.groups())), text)
    function = _FUNCTION(head.partition("(")[0][-300:]) if "(" in head and head[0] != "#" else None
    if not function or function[2].isupper() or "operator" in function[0]:  # A macro may do anything.
        return Part("other", (), text)
    name = function[1] if (function[1] or "")[:1].isupper() else function[2]  # A method counts as its class.
    return Part("declaration" if text.endswith(";") else "definition", (name,), text)
