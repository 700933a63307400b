"""Write text into CMake so that it stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable


def set_list(variable: str, items: Iterable[str]) -> str:
    return f"\nset({variable}" + "".join(f"\n    {quoted(item)}" for item in items) + "\n)"


def quoted(text: str) -> str:
    return text if re.fullmatch(r"[\w./+-]+", text) else f'"{escaped(text)}"'


def escaped(text: str) -> str:
    return re.sub(r'([\\"$;])', r"\\\1", text).replace("\n", "\\n")


def bracketed(text: str) -> str:
    fence = "=="
    while f"]{fence}]" in text:
        fence += "="
    return f"[{fence}[\n{text}]{fence}]"
