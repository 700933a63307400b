"""Find the includes, the string literals and the comments of a C++ file. It is split into tokens as g++ splits it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".asc", ".cce")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx")
CPP_SUFFIXES = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".inc", ".inl", ".tpp", ".def")

_GAP = r"(?:[ \t\f\v\0]|/\*[^*]*\*+(?:[^/*][^*]*\*+)*/)*"
_OPERAND = rf"""{_GAP}(?:(?P<header>"[^"\n\0]+|<[^>\n\0]+)[">]?|(?P<macro>[\w$]+))"""
_INCLUDE = rf"""(?:(?:\#|%:){_GAP}(?:include(?P<next>_next)?|import)(?![\w$])
    | __has_include(?P<has_next>_next)?{_GAP}\(){_OPERAND}"""
# Each branch starts with a plain character, which lets the search skip the rest quickly.
_TOKEN = re.compile(
    rf"""
      //[^\n]*(?:\s*//[^\n]*)* | /\*.*?(?:\*/|\Z)
    | R"(?:(?<![\w$]R")|(?<=(?<![\w$])[uUL]R")|(?<=(?<![\w$])u8R"))([^\s()\\]{{0,16}})\(.*?(?:\)\1"\w*|\Z)
    | "(?P<string>(?:[^"\\\n]+|\\[^\n])*)(?:"\w*)?
    | '(?:[^'\\\n]+|\\[^\n])*(?:'\w*)?
    | [0-9](?<![\w$].)(?:[eEpP][+-]|'*\w|[.$])*  # In a number, a quote only separates digits.
    | {_INCLUDE}
    """,
    re.VERBOSE | re.DOTALL,
)
_SPLICE = re.compile(r"\\[ \t\f\v\0]*\n")
_SPLICED_RAW_END = re.compile(r'\)[^\s()\\]{0,16}(?:\\[ \t\f\v\0]*\n[^\s()\\]{0,16}?)+"')


class Include(NamedTuple):
    name: str
    form: Literal["quoted", "angled", "next", "macro"]
    """`next` is an `#include_next`. For `macro`, `name` is the macro's: only a preprocessor knows the file."""


def is_header(path: str) -> bool:
    """Whether it is C++ that is only ever included."""
    return path.endswith(CPP_SUFFIXES) and not path.endswith(SOURCE_SUFFIXES)


def cpp_includes(text: str) -> list[Include]:
    """Each `#include` and `__has_include`, whatever `#if` surrounds it, in order and once.

    One through a macro is followed by the headers that this text defines the macro as.
    """
    if "\r" in text:  # Far quicker than a replace that finds nothing.
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    found = list(_includes(text))
    if "?" in text and "??" in text:  # Up to C++14, these stand for other characters.
        found += _includes(text.replace("??=", "#").replace("??/", "\\").replace("??'", "^"))
    return list(dict.fromkeys(found))


def cpp_strings(text: str) -> list[str]:
    """The plain string literals, as they are spelt, in order and once."""
    tokens = _TOKEN.finditer(text[: text.rfind('"') + 1])
    return list(dict.fromkeys(token["string"] for token in tokens if token["string"]))


def without_comments(text: str) -> str:
    return _TOKEN.sub(lambda token: " " if token[0][0] == "/" else token[0], text)


def _includes(text: str) -> Iterator[Include]:
    tokens = _TOKEN
    if "\\" in text:
        # A raw string keeps its backslashes, so joining lines could end it early. Then all that looks like one counts.
        if 'R"' in text and _SPLICED_RAW_END.search(text):
            tokens = re.compile(f"(?={_INCLUDE})", re.VERBOSE)
        text = _SPLICE.sub("", text)
    last = max(text.rfind("include"), text.rfind("import"))  # Most of a file lies below its last include.
    defined: dict[str, list[str]] | None = None
    for token in tokens.finditer(text if last >= 0 else ""):
        if token.start() > last:
            break
        if header := token["header"]:
            yield Include(header[1:], "next") if token["next"] or token["has_next"] else _include(header)
        elif macro := token["macro"]:
            defined = _defined_headers(text) if defined is None else defined
            yield Include(macro, "macro")
            yield from map(_include, defined.pop(macro, ()))


def _defined_headers(text: str) -> dict[str, list[str]]:
    headers: dict[str, list[str]] = {}
    for macro, header in re.findall(r'#\s*define\s+(\w+)\s+(["<][^">\n\0]+)', text):
        headers.setdefault(macro, []).append(header)
    return headers


def _include(header: str) -> Include:
    return Include(header[1:], "quoted" if header[0] == '"' else "angled")
