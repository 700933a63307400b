"""Read what a Python file imports and names. It need not parse, and this is ten times as fast as `ast`."""

from __future__ import annotations

import re
from typing import NamedTuple

from toolkit.engine.facts import FileReader

EVERY_MODULE = "**"
"""As the last part of a name: the file works that part out when it runs."""

_LOADERS = ("import_module", "importorskip", "__import__")
# Each branch starts with a plain character, so that `re` skips the rest quickly. Whatever is left open ends by itself.
_TOKEN = re.compile(
    "|".join(
        (
            r"#[^\n]*",
            *(
                rf"{q * 3}(?P<long_{name}>[^{q}\\]*(?:(?:\\.|{q}(?!{q * 2}))[^{q}\\]*)*)(?:{q * 3})?"
                rf"|{q}(?P<short_{name}>[^{q}\\\n]*(?:\\.[^{q}\\\n]*)*){q}?"
                for name, q in (("double", '"'), ("single", "'"))
            ),
            r"from(?<![\w.]from)\b(?P<package>(?:[\w. \t]|\\\n){1,999}?)\bimport\b(?:[ \t]|\\\n)*"
            r"(?P<members>\((?:[^()#]+|#[^\n]*)*|(?:[\w, \t*]+|\\\n)*)",
            r"import(?<![\w.]import)\b(?P<modules>(?:[\w., \t]+|\\\n)*)",
            *(rf"{call}(?=\s*\((?P<{call}>[^()]{{0,999}}))" for call in _LOADERS),
            r"pytest_plugins(?=[^=\n]{0,99}=\s*(?P<plugins>[\[(][^\])]{0,9999}|[^\n]*))",
        )
    ),
    re.DOTALL,
)
_MODULE_NAME = re.compile(r"\.*[^\W\d]\w*(?:\.\w+)*").fullmatch
_MENTION = re.compile(r"(\.*[^\W\d]\w*(?:\.\w+)*)(?::[\w.]+|(\.(?:[{%].*)?))?").fullmatch
_NAMES = re.compile(r"#.*|\bas\s+\w+|([\w.*]+)").findall
_QUOTED = re.compile(r"""["']([\w.]+)["']""").findall
_IS_LITERAL = re.compile(r"""\s*["'][\w.]+["']\s*""").fullmatch
_IS_RELATIVE = re.compile(r"""\s*f?["']\.""").match
_HAS_SUFFIX = re.compile(r"\.\w+$").search
_WORD_WITH_PARTS = re.compile(r"(?<![^\s=,])[\w{}$-]{0,99}[./][\w./{}*-]{1,199}").findall
_CHANGES_PATH = re.compile(r"sys\.path\b|syspath_prepend|addsitedir|spec_from_file_location").search
_LONGEST_NAME = 200


class PythonSource(NamedTuple):
    """Names are dotted, and a relative one starts with its dots."""

    imports: list[str]
    """Of each import, wherever it stands."""
    mentions: list[str]
    """What its strings may import: `mock.patch("a.b.c")`, `"a.b:Class"`, or code for `python -c`."""
    strings: list[str]
    """Those that may be a path or a part of one."""
    changes_path: bool
    """Whether it adds to the places in which modules are found."""


@FileReader
def read_python(text: str) -> tuple[list[str], list[str], list[str], bool]:
    """The fields of a `PythonSource`."""
    imports, strings, code = _scan(text.replace("\r\n", "\n"))
    mentions = [name for snippet in code for name in _scan(snippet.replace("\\n", "\n"))[0]]
    for string in strings:
        if ("." in string or ":" in string) and (found := _MENTION(string)):
            mentions.append(f"{found[1]}.{EVERY_MODULE}" if found[2] else found[1])
    if "iter_modules" in text or "walk_packages" in text:
        # It lists its own package, or one that it imports.
        imports += [f"{package}.{EVERY_MODULE}" for package in ("", *imports)]
    return _once(imports), _once(mentions), strings, bool(_CHANGES_PATH(text))


def _scan(text: str) -> tuple[list[str], list[str], list[str]]:
    """The imports, the strings that may be paths, and the strings that may hold code."""
    imports, strings, code = list[str](), list[str](), list[str]()
    for token in _TOKEN.finditer(text):
        if not (kind := token.lastgroup):
            continue
        value = token[kind]
        if kind.startswith(("short", "long")):
            if "import " in value:
                code.append(value)
            if kind.startswith("short"):  # One with spaces may be a command line, or the name of a file.
                strings += _WORD_WITH_PARTS(value) if " " in value else ()
                if 0 < len(value) < _LONGEST_NAME and (" " not in value or _HAS_SUFFIX(value)):
                    strings.append(value)
        elif kind == "members":
            package = re.sub(r"[\s\\]", "", token["package"])
            start = package if package.endswith(".") else f"{package}."
            imports += [start + name for name in _NAMES(value) if name]
        elif kind == "modules":
            imports += filter(None, _NAMES(value))
        else:
            imports += filter(_MODULE_NAME, _QUOTED(value))
            module, _, package = value.partition(",")
            if kind in _LOADERS and not _IS_LITERAL(module):
                imports.append(f".{EVERY_MODULE}")
            if kind == "import_module" and _IS_RELATIVE(module):
                imports += (f"{name}.{EVERY_MODULE}" for name in _QUOTED(package))
    return imports, _once(strings), code


def _once(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))
