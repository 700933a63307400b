"""What a C++ file defines and declares for the linker. Where the text is unclear, it gives a name too many."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from toolkit.engine.facts import FileReader

_NO_CODE = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]+|\\.)*"?|'(?:[^'\\\n]|\\.){1,4}'|\#(?:[^\n\\]+|\\.)*""", re.DOTALL
)
_BRACE = re.compile(r"([{}])")
_OPENS_SCOPE = re.compile(r"(?:\bnamespace\b[\w\s:]*|\bextern\s*)$").search
_CLASS = re.compile(r"\b(?:class|struct|union)\s([\w\s]*)(?:<[^()]*>\s*)?(?::(?!:)[^()]*)?$").search
_FUNCTION = re.compile(r"(?<![\w.])(?:(\w+)(?:<[^()<>]*>)?\s*::\s*)?~?(\w+)(?:(?<=operator)[^\w(]*)?\s*\(")
_VARIABLE = re.compile(r"[\s*&](?:(\w+)::)?(\w+)\s*(?:\[[^=]*)?$").search
_NO_OBJECT = re.compile(r"\s*(?:using|typedef|class|struct|union|enum|namespace|friend|static_assert)\b").match
_NOT_EXPORTED = re.compile(r"\b(?:static|inline|constexpr)\b").search
_CALL = re.compile(r"(?<![.\w])(?<!->)([A-Za-z_]\w*)\s*[(<,)]")
_NO_NAMES = frozenset({"void", "int", "bool", "decltype", "noexcept", "sizeof", "alignas", "throw", "__attribute__"})
_LONGEST_HEAD = 2000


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
        head, is_set, _ = statement.partition("=")
        is_function = "(" in head or "operator" in head
        if owner:
            lacks_body = is_function and not re.search(r"\)[\s\w]*=", statement) and any(_functions(statement))
            declared.update([f"{owner}::"] if lacks_body or (not is_set and "static " in head) else ())
        elif is_function or not _NO_OBJECT(head):
            found = _functions(statement) if is_function else filter(None, [_VARIABLE(head)])
            names = {name for each in found for name in _names(each)}
            if not (has_body or is_set) and (is_function or "extern" in head):
                declared |= names
            else:
                (private if _NOT_EXPORTED(head) else exported).update(names)
    defined = {name for name in (*exported, *private) if not name.endswith("::")}
    return sorted(exported), sorted(private), sorted(declared - defined)


@FileReader
def read_calls(text: str) -> list[str]:
    """The names that it may call, or pass on."""
    return sorted(set(_CALL.findall(re.sub(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]+|\\.)*"?', " ", text, flags=re.S))))


def _statements(code: str) -> Iterator[tuple[str, bool, str]]:
    """Each one outside functions, whether a body follows, and the class that it lies in."""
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
        elif _OPENS_SCOPE(head):
            scopes.append("")
        elif found := _CLASS(head):
            scopes.append(scopes[-1] or "".join([name for name in found[1].split() if name != "final"][-1:]) or "?")
        else:
            yield from [] if scopes[-1] else [(head, True, "")]
            scopes += [] if is_balanced else [""]
            depth = int(is_balanced)


def _functions(statement: str) -> Iterator[re.Match[str]]:
    """A name in capitals is a macro's."""
    return (each for each in _FUNCTION.finditer(statement) if each[2] not in _NO_NAMES and not each[2].isupper())


def _names(found: re.Match[str]) -> list[str]:
    """What stands before `::` may be a class or a namespace."""
    return [f"{found[1]}::", f"::{found[2]}"] if found[1] else [found[2]]
