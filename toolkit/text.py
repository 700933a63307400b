"""Text in and out: files as users save them, atomic writes and plain tables."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from toolkit.errors import TkError

MAX_TEXT_BYTES = 64 << 20

_STYLES = {"bold": 1, "red": 31, "green": 32, "yellow": 33, "blue": 34}


def decode_text(data: bytes, source: str, *, errors: str = "strict") -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a BOM. Every line then ends in a plain newline."""
    import json

    try:
        text = data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise TkError(f"{source}:{line}: not {error.encoding.upper()} text; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def input_name(path: str | os.PathLike[str]) -> str:
    """What messages call a file that the user named; `-` is stdin."""
    return "stdin" if path == "-" else os.fspath(path)


def read_text(
    path: str | os.PathLike[str], *, limit: int = MAX_TEXT_BYTES, errors: str = "strict", shown: str = ""
) -> str:
    """Read a user's text file of at most `limit` bytes; `-` is stdin. Errors call it `shown`, if given."""
    shown = shown or input_name(path)
    return decode_text(read_bytes(path, limit=limit, shown=shown), shown, errors=errors)


def read_bytes(path: str | os.PathLike[str], *, limit: int = MAX_TEXT_BYTES, shown: str) -> bytes:
    try:
        if path == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with open(path, "rb") as stream:
                data = stream.read(min(limit, os.fstat(stream.fileno()).st_size or limit) + 1)
    except OSError as error:
        raise TkError(f"cannot read {shown}: {error.strerror}; check the path") from None
    if len(data) > limit:
        raise TkError(f"{shown} is larger than the limit of {format_size(limit)}; split it")
    return data


def parse_json(text: str, source: str) -> object:
    """A user's JSON. A key given twice is an error, as one of its values would be lost."""
    import json

    try:
        data = json.loads(text, object_pairs_hook=_without_repeats)
        if "\\ud" in text.lower():
            json.dumps(data, ensure_ascii=False).encode()  # A lone surrogate could be read, but never written.
    except TkError as error:
        raise TkError(f"{source}: {error}") from None
    except UnicodeEncodeError as error:
        raise TkError(f"{source}: {error.object[error.start]!a} is an unpaired surrogate; fix the escape") from None
    except json.JSONDecodeError as error:
        raise TkError(f"{source}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise TkError(f"{source}: the JSON nests too deeply, or holds a huge number") from None
    return data


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in pairs:
        if key in fields:
            owner = f" in {fields['name']!r:.80}" if "name" in fields else ""
            raise TkError(f"the key {key!r:.80} is given twice{owner}; remove one")
        fields[key] = value
    return fields


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace a file atomically, keeping its mode, and make its folder if need be."""
    data = text.encode("utf-8", "surrogateescape")
    final = os.path.realpath(path)
    temp = os.path.join(os.path.dirname(final), f".tk-{os.urandom(6).hex()}")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # /dev/stdout or a pipe: nothing to replace.
            with open(path, "wb") as stream:
                stream.write(data)
            return
        os.makedirs(os.path.dirname(final), exist_ok=True)
        with open(temp, "xb") as stream:
            stream.write(data)
        if os.path.exists(final):
            os.chmod(temp, os.stat(final).st_mode & 0o777)
        os.replace(temp, final)
    except OSError as error:
        raise TkError(f"cannot write {os.fspath(path)}: {error.strerror}") from None
    finally:
        if os.path.lexists(temp):
            os.unlink(temp)


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def paint(text: str, style: str, stream: TextIO | None = None) -> str:
    """`text` in `bold`, `red`, `green`, `yellow` or `blue`, if the stream (by default stdout) wants colour."""
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if wants_colour(stream or sys.stdout) else text


def without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text)


def split_list(text: str) -> list[str]:
    """The words of a typed list such as `A2,A3` or `A2 A3`."""
    return re.findall(r"[^\s,;，]+", text)


def format_list(items: Sequence[str], most: int = 3) -> str:
    """Such as `a, b, c and 5 more`."""
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns that read the same in a pipe as on a terminal. An empty header prints no line."""
    lines = ([list(header)] if header else []) + [[str(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(cell + " " * (most - _width(cell)) for cell, most in zip(line, widths, strict=True)).rstrip()
        for line in lines
    )


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def format_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} TiB"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
