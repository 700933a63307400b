"""Read the imports of a Python file. It need not parse, and this is ten times as fast as `ast`."""

from __future__ import annotations

import re
from collections.abc import Iterator

# Each branch starts with a plain character, so that `re` skips the rest quickly. Whatever is left open ends by itself.
_TOKEN = re.compile(
    "|".join(
        (
            r"#[^\n]*",
            *(rf"{q * 3}[^{q}\\]*(?:(?:\\.|{q}(?!{q * 2}))[^{q}\\]*)*(?:{q * 3})?" for q in "\"'"),
            *(rf"{q}(?P<{name}>[^{q}\\\n]*(?:\\.[^{q}\\\n]*)*){q}?" for name, q in (("double", '"'), ("single", "'"))),
            r"from(?<![\w.]from)\b(?P<package>(?:[\w. \t]|\\\n){1,999}?)\bimport\b(?:[ \t]|\\\n)*"
            r"(?P<members>\((?:[^()#]+|#[^\n]*)*|(?:[\w, \t*]+|\\\n)*)",
            r"import(?<![\w.]import)\b(?P<modules>(?:[\w., \t]+|\\\n)*)",
            *(
                rf"{call}(?=\s*\((?P<{call}>[^()]{{0,999}}))"
                for call in ("import_module", "importorskip", "__import__")
            ),
            r"pytest_plugins(?=[^=\n]{0,99}=\s*(?P<plugins>[\[(][^\])]{0,9999}|[^\n]*))",
        )
    ),
    re.DOTALL,
)
_MODULE_NAME = re.compile(r"\.*[^\W\d]\w*(?:\.\w+)*").fullmatch
_NAMES = re.compile(r"#.*|\bas\s+\w+|([\w.*]+)").findall
_QUOTED = re.compile(r"""["']([\w.]+)["']""").findall
_LONGEST_NAME = 200


def imported_names(source: str) -> Iterator[str]:
    """The dotted name of each import, wherever it stands. A relative one starts with its dots."""
    for token in _TOKEN.finditer(source.replace("\r\n", "\n")):
        kind = token.lastgroup
        if kind in ("double", "single"):  # As in mock.patch("a.b.c"), or a table of modules to load lazily.
            if "." in (text := token[kind]) and len(text) < _LONGEST_NAME and _MODULE_NAME(text):
                yield text
        elif kind == "members":
            package = re.sub(r"[\s\\]", "", token["package"])
            start = package if package.endswith(".") else f"{package}."
            yield from (start + name for name in _NAMES(token[kind]) if name)
        elif kind == "modules":
            yield from filter(None, _NAMES(token[kind]))
        elif kind:
            yield from filter(_MODULE_NAME, _QUOTED(token[kind]))
