"""The config.ini of a folder of vendors, which says in what order CANN loads them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from toolkit import read_text, split_list, write_text

CONFIG = "config.ini"

_PRIORITY = re.compile(r"^[ \t]*load_priority[ \t]*=(.*)\n?", re.MULTILINE)


def config_text(vendors: Iterable[str]) -> str:
    return f"load_priority={','.join(vendors)}\n"


def read_config(path: str) -> list[str]:
    found = _PRIORITY.search(read_text(path, errors="replace")) if os.path.isfile(path) else None
    return split_list(found[1]) if found else []


def write_config(path: str, vendors: Iterable[str]) -> None:
    """The file may be missing. Its other lines stay."""
    line, text = config_text(vendors), read_text(path) if os.path.isfile(path) else ""
    changed, count = _PRIORITY.subn(lambda _: line, text, count=1)
    write_text(path, changed if count else "".join(f"{other}\n" for other in text.splitlines()) + line)
