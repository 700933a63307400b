"""Which ops some code calls, in a repository that links all its ops into one library. No include shows that."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from toolkit.engine.facts import FileReader
from toolkit.sources.cpp import CPP_SUFFIXES, SOURCE_SUFFIXES

if TYPE_CHECKING:
    from toolkit.sources.index import Index

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*"?', re.DOTALL)
_HEAD = re.compile(r"(?<![^;{}])[^;{}]*(?=\{)")
_FUNCTION = re.compile(r"\b(\w+)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)[\s\w]*$")
_NOT_EXPORTED = re.compile(r"\b(?:static|inline|template|constexpr)\b|^\s*$|::\s*$")
_CALL = re.compile(r"(?<![.\w])(?<!->)([A-Za-z_]\w*)\s*[(<,)]")
_KEYWORDS = frozenset({"if", "for", "while", "switch", "catch", "constexpr"})
_LONGEST_HEAD = 4000


@FileReader
def read_symbols(text: str) -> tuple[list[str], list[str], list[str]]:
    """The functions that it offers to other files, all that it defines, and the names that it may call."""
    code = _COMMENT_OR_STRING.sub(" ", text)
    found = (function for head in _HEAD.findall(code) if (function := _FUNCTION.search(head[-_LONGEST_HEAD:])))
    defined = [(f[1], f.string[: f.start()]) for f in found if f[1] not in _KEYWORDS]
    exported = {name for name, before in defined if not _NOT_EXPORTED.search(before)}
    return sorted(exported), sorted({name for name, _ in defined}), sorted(set(_CALL.findall(code)))


def definers(index: Index, directories: Iterable[str]) -> dict[str, list[str]]:
    """For each function, the directories whose compiled files define it."""
    found: dict[str, list[str]] = {}
    for directory in directories:
        sources = (path for path in index.files_below(directory) if path.endswith(SOURCE_SUFFIXES))
        for name in sorted({name for path in sources for name in index.read(read_symbols, path)[0]}):
            found.setdefault(name, []).append(directory)
    return found


def called(index: Index, paths: Iterable[str], defined_in: Mapping[str, list[str]]) -> list[str]:
    """The directories that define what these files use and do not define themselves."""
    symbols = [index.read(read_symbols, path) for path in paths if path.endswith(CPP_SUFFIXES)]
    wanted = {name for _, _, used in symbols for name in used} - {name for _, own, _ in symbols for name in own}
    return sorted({directory for name in wanted for directory in defined_in.get(name, ())})
