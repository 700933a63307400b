"""Pants' globs and gitignore's patterns, as regular expressions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache

_TOKEN = re.compile(r"\*\*/|\*\*$|\*|\?|\[!?[\w.-]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def is_literal(pattern: str) -> bool:
    return "*" not in pattern and "?" not in pattern and "[" not in pattern


def escape(path: str) -> str:
    """A glob that matches `path`, whatever it holds. A bracket has no escape, so it becomes `?`."""
    return path.replace("[", "?").replace("*", "?")


def _translate(pattern: str) -> str:
    def piece(token: str) -> str:
        if len(token) > 2 and token[0] == "[":
            klass = token.replace("[!", "[^/")
            try:
                return re.compile(klass).pattern
            except re.error:
                return re.escape(token)
        return _WILDCARDS.get(token) or re.escape(token)

    return "".join(map(piece, _TOKEN.findall(pattern)))


@cache
def matcher(pattern: str) -> Callable[[str], object]:
    """Whether a whole path matches. `*` stays within a folder and `**` spans any number."""
    if is_literal(pattern):
        return pattern.__eq__
    return re.compile(_translate(pattern), re.DOTALL).fullmatch


def excluded(path: str, patterns: Iterable[str]) -> bool:
    """Whether a `!pattern` matches the path or a folder above it."""
    return any(
        matcher(pattern[1:].rstrip("/"))(path) or matcher(pattern[1:].rstrip("/") + "/**")(path)
        for pattern in patterns
        if pattern.startswith("!")
    )


def matches(path: str, patterns: tuple[str, ...]) -> bool:
    """Whether `patterns` would yield `path`, whether or not it exists."""
    included = any(matcher(pattern)(path) for pattern in patterns if not pattern.startswith("!"))
    return included and not excluded(path, patterns)


matches_globs = matches  # Its public name, which must make sense without the module's.


class Ignore:
    """Patterns as gitignore reads them: the last match decides, and `!` takes a path back."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._rules: list[tuple[bool, Callable[[str], object]]] = []
        expressions = []
        for pattern in filter(None, map(str.strip, patterns)):
            if pattern.startswith("#"):
                continue
            body = pattern.removeprefix("!").rstrip("/")
            start = "" if "/" in body else "(?:.*/)?"
            expressions.append(start + _translate(body.lstrip("/")) + ("/" if pattern.endswith("/") else "/?"))
            self._rules.append((not pattern.startswith("!"), re.compile(expressions[-1]).fullmatch))
        self._any = re.compile("|".join(expressions)).fullmatch

    def __call__(self, path: str) -> bool:
        """`path` is from the root, and ends in `/` if it is a folder."""
        return bool(self._any(path)) and next((hit for hit, rule in reversed(self._rules) if rule(path)), False)
