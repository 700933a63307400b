"""What a C++ file defines and declares for the linker. Where the text is unclear, it gives a name too many."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from toolkit.engine.facts import FileReader

_COMMENT_OR_LITERAL = r"""//[^\n]* | /\*.*?(?:\*/|\Z) | "(?<=R")([^\s()\\]{0,16})\(.*?(?:\)\1"|\Z)
    | "(?:[^"\\\n]+|\\.)*"? | '(?:[^'\\\n]|\\.){1,4}'"""
_NO_CALL = re.compile(_COMMENT_OR_LITERAL, re.DOTALL | re.VERBOSE)
_NO_CODE = re.compile(rf"{_COMMENT_OR_LITERAL} | \#(?:[^\n\\]+|\\.)*", re.DOTALL | re.VERBOSE)
_BRACE = re.compile(r"([{}])")
_OPENS_SCOPE = re.compile(r"(?:\bnamespace\b[\w\s:]*|\bextern\s*)$").search
_CLASS = re.compile(r"\b(?:class|struct|union)\s([\w\s]*)(?:<[^()]*>\s*)?(?::(?!:)[^()]*)?$").search
_FUNCTION = re.compile(r"(?<![\w.])(?:(\w+)(?:<[^()<>]*>)?\s*::\s*)?~?(\w+)(?:(?<=operator)[^\w(]*)?\s*\(")
_VARIABLE = re.compile(r"[\s*&](?:(\w+)::)?(\w+)\s*(?:\[[^=]*)?$").search
_NO_OBJECT = re.compile(r"\s*(?:using|typedef|class|struct|union|enum|namespace|friend|static_assert)\b").match
_NOT_EXPORTED = re.compile(r"\b(?:static|inline|constexpr)\b").search
_CALL = re.compile(r"(?<![.\w])(?<!->)([A-Za-z_]\w*)\s*[(<,)]")
_NO_NAMES = frozenset({"void", "int", "bool", "decltype", "noexcept", "sizeof", "alignas", "throw", "__attribute__"})
_UNNAMED = " "
"""The scope of a namespace or a class with no name. No other file sees into it."""
_LONGEST_HEAD, _LONGEST_NAME = 2000, 200


class Symbols(NamedTuple):
    """A member of the class `X` counts as `X::`."""

    exported: list[str]
    """The functions and variables that it defines for other files."""
    private: list[str]
    """The others that it defines."""
    declared: list[str]
    """Those that it leaves to another file to define."""


@FileReader
def read_symbols(text: str) -> tuple[list[str], list[str], list[str]]:
    """The fields of `Symbols`."""
    exported, private, declared = set[str](), set[str](), set[str]()
    for statement, has_body, owner in _statements(_NO_CODE.sub(" ", text)):
        if not statement or statement.isspace():
            continue
        head, is_set, _ = statement.partition("=")
        is_function = "(" in head or "operator" in head
        if owner not in ("", _UNNAMED):
            lacks_body = is_function and not re.search(r"\)[\s\w]*=", statement) and any(_functions(statement))
            declared.update([f"{owner}::"] if lacks_body or (not is_set and "static " in head) else ())
        elif is_function or not _NO_OBJECT(head):
            found = _functions(statement) if is_function else filter(None, [_VARIABLE(head[-_LONGEST_NAME:])])
            names = {name for each in found for name in _names(each)}
            if owner or _NOT_EXPORTED(head):
                private |= names
            elif not (has_body or is_set) and (is_function or "extern" in head):
                declared.update(name for name in names if "::" not in name)
            else:
                exported |= names
    defined = {name for name in (*exported, *private) if not name.endswith("::")}
    return sorted(exported), sorted(private), sorted(declared - defined)


@FileReader
def read_calls(text: str) -> list[str]:
    """The names that it may call, or pass on."""
    return sorted(set(_CALL.findall(_NO_CALL.sub(" ", text))))


def _statements(code: str) -> Iterator[tuple[str, bool, str]]:
    """Each one outside functions, whether a body follows, and its class or `_UNNAMED`."""
    pieces = _BRACE.split(code)
    is_balanced = code.count("{") == code.count("}")  # If `#if` has upset the braces, any statement may be outside.
    scopes, depth = [""], 0
    for text, brace in zip(pieces[::2], [*pieces[1::2], "}"], strict=True):
        if depth:
            depth += 1 if brace == "{" else -1
            continue
        *statements, head = (each[-_LONGEST_HEAD:] for each in text.split(";"))
        yield from ((statement, False, scopes[-1]) for statement in statements)
        if brace == "}":
            scopes = scopes[:-1] or [""]
        elif ("namespace" in head or "extern" in head) and _OPENS_SCOPE(head):
            scopes.append(_UNNAMED if head.split()[-1] == "namespace" else scopes[-1])
        elif not head.rstrip().endswith(")") and (found := _CLASS(head)):
            scopes.append(
                scopes[-1] or "".join([name for name in found[1].split() if name != "final"][-1:]) or _UNNAMED
            )
        else:
            yield from [(head, True, scopes[-1])] if scopes[-1] in ("", _UNNAMED) else []
            scopes += [] if is_balanced else [""]
            depth = int(is_balanced)


def _functions(statement: str) -> Iterator[re.Match[str]]:
    """Those outside parentheses. A name in capitals is a macro's."""
    for found in _FUNCTION.finditer(statement):
        is_outside = statement.count("(", 0, found.start()) <= statement.count(")", 0, found.start())
        if is_outside and found[2] not in _NO_NAMES and not found[2].isupper():
            yield found


def _names(found: re.Match[str]) -> list[str]:
    """What stands before `::` may be a class or a namespace."""
    return [f"{found[1]}::", f"::{found[2]}"] if found[1] else [found[2]]
