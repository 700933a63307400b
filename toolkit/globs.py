"""Match paths against Pants' globs and gitignore's patterns."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache

_TOKEN = re.compile(r"\*\*/|\*\*$|\*|\?|\[!?[\w.-]+\]|.", re.DOTALL)
_PLAIN_IGNORE = re.compile(r"(?!.*\*\*)[\w./*?-]+").fullmatch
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
    pattern = re.sub(r"(?<![^/])\./|(?<=/)/+", "", pattern)  # As a walk reads `./a//b`.
    if is_literal(pattern):
        return pattern.__eq__
    return re.compile(f"{_translate(pattern)}|{re.escape(pattern)}", re.DOTALL).fullmatch  # `a[1].h` may be a name.


def excluded(path: str, patterns: Iterable[str]) -> bool:
    """Whether a `!pattern` matches the path or a folder above it."""
    return any(
        matcher(pattern[1:].rstrip("/"))(path) or matcher(pattern[1:].rstrip("/") + "/**")(path)
        for pattern in patterns
        if pattern.startswith("!")
    )


def matches_globs(path: str, patterns: tuple[str, ...]) -> bool:
    """Whether `patterns` would yield `path`, whether or not it exists."""
    included = any(matcher(pattern)(path) for pattern in patterns if not pattern.startswith("!"))
    return included and not excluded(path, patterns)


def matches_below(folder: str, patterns: Iterable[str]) -> bool:
    """Whether `patterns` could yield a file below `folder`, whatever that holds."""

    def leads_in(pattern: str) -> bool:
        parts = [part for part in pattern.split("/") if part not in ("", ".")] or [""]
        for depth, name in enumerate(folder.split("/")):
            if parts[depth] == "**":
                return True
            if depth == len(parts) - 1 or not matcher(parts[depth])(name):
                return False
        return True

    return any(leads_in(pattern) for pattern in patterns if not pattern.startswith("!"))


class Ignore:
    """Patterns as gitignore reads them. In an ignored folder, which is entered only by name, they start afresh."""

    def __init__(self, patterns: Iterable[str]) -> None:
        lines = [line for line in patterns if line.strip() and not line.startswith("#")]
        self._matches: Callable[[str], object]
        if all(map(_PLAIN_IGNORE, lines)):  # As tk's defaults are. Importing pathspec takes as long as a no-op.
            self._matches = re.compile("|".join(map(_plain_ignore, lines)), re.DOTALL).fullmatch
        else:
            self._matches = _with_pathspec(lines)

    def __call__(self, path: str) -> bool:
        """`path` is from the root, and ends in `/` if it is a folder."""
        return bool(self._matches(path))


def _plain_ignore(line: str) -> str:
    body = line.rstrip("/")
    return ("" if "/" in body else "(?:.*/)?") + _translate(body.lstrip("/")) + ("/" if line.endswith("/") else "/?")


def _with_pathspec(lines: list[str]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec([])
    for line in lines:
        with suppress(ValueError, re.error):  # To git, a malformed pattern matches nothing.
            spec += GitIgnoreSpec.from_lines([line])
    matches = spec.match_file
    folder_matches = cache(matches)

    def ignored(path: str) -> bool:
        folder = path[: path.rfind("/", 0, -1) + 1]
        return matches(path) and not (folder and folder_matches(folder) and not matches(f"\0/{path[len(folder) :]}"))

    return ignored
