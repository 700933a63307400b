"""Find the includes and the string literals of a C++ file, outside its comments."""

from __future__ import annotations

import re

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".asc", ".cce")
CPP_SUFFIXES = (*SOURCE_SUFFIXES, ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".tpp")

_GAP = r"(?:[ \t]|/\*[^*]*\*/)*"
_TOKEN = re.compile(
    rf"""
      (?://[^\n]*\s*)+ | /\*.*?(?:\*/|\Z)
    | R"([^\s()\\"]{{0,16}})\(.*?(?:\)\1"|\Z)
    | "(?P<string>(?:[^"\\\n]+|\\.)*)"?
    | '(?:[^'\\\n]|\\.){{1,8}}'
    | \#{_GAP}include(?:_next)?{_GAP}(?:(?P<header>["<][^">\n]+)|(?P<macro>\w+))
    """,
    re.VERBOSE | re.DOTALL,
)


def includes(text: str) -> list[str]:
    """What is included, whatever `#if` surrounds it, each after its opening mark: `"a.h` or `<b.h`."""
    if "\\" in text:  # Far quicker than a replace that finds nothing.
        text = text.replace("\\\n", "")
    end = text.find("\n", text.rfind("include"))  # Most of a file lies below its last include.
    head = text if end < 0 else text[:end]
    found: list[str] = []
    for token in _TOKEN.finditer(head if "include" in head else ""):
        if token["header"]:
            found.append(token["header"])
        elif token["macro"]:
            found += re.findall(rf'#\s*define\s+{token["macro"]}\s+(["<][^">\n]+)', head)
    return list(dict.fromkeys(found))


def string_literals(text: str) -> list[str]:
    return list(dict.fromkeys(string for _, string, _, _ in _TOKEN.findall(text[: text.rfind('"') + 1]) if string))
