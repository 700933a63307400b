"""Find the includes and the string literals of a C++ file, outside its comments."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".asc", ".cce")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx")
CPP_SUFFIXES = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".inc", ".inl", ".tpp", ".def")

_GAP = r"(?:[ \t]|/\*[^*]*\*/)*"
_TOKEN = re.compile(
    rf"""
      (?://[^\n]*\s*)+ | /\*.*?(?:\*/|\Z)
    | R"([^\s()\\"]{{0,16}})\(.*?(?:\)\1"|\Z)
    | "(?P<string>(?:[^"\\\n]+|\\.)*)"?
    | '(?:[^'\\\n]|\\.){{1,8}}'
    | (?:\#{_GAP}include(?P<next>_next)?|__has_include(?P<has_next>_next)?{_GAP}\(){_GAP}
      (?:(?P<header>"[^"\n\0]+|<[^>\n\0]+)[">]?|(?P<macro>\w+))
    """,
    re.VERBOSE | re.DOTALL,
)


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
    if "\\" in text:  # Far quicker than a replace that finds nothing.
        text = text.replace("\\\n", "")
    end = text.find("\n", text.rfind("include"))  # Most of a file lies below its last include.
    head = text if end < 0 else text[:end]
    found: list[Include] = []
    defined: dict[str, list[str]] | None = None
    for token in _TOKEN.finditer(head if "include" in head else ""):
        if header := token["header"]:
            found.append(Include(header[1:], "next") if token["next"] or token["has_next"] else _include(header))
        elif macro := token["macro"]:
            defined = _defined_headers(head) if defined is None else defined
            found += [Include(macro, "macro"), *map(_include, defined.pop(macro, ()))]
    return list(dict.fromkeys(found))


def cpp_strings(text: str) -> list[str]:
    """The plain string literals, as they are spelt, in order and once."""
    tokens = _TOKEN.finditer(text[: text.rfind('"') + 1])
    return list(dict.fromkeys(token["string"] for token in tokens if token["string"]))


def _defined_headers(text: str) -> dict[str, list[str]]:
    headers: dict[str, list[str]] = {}
    for macro, header in re.findall(r'#\s*define\s+(\w+)\s+(["<][^">\n\0]+)', text):
        headers.setdefault(macro, []).append(header)
    return headers


def _include(header: str) -> Include:
    return Include(header[1:], "quoted" if header[0] == '"' else "angled")
