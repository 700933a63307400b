"""Find the calls in a JSON, TOML or CSV file."""

from __future__ import annotations

import os
import re

from mc2_tiling.inputs import values
from mc2_tiling.inputs.csv_calls import csv_entries
from mc2_tiling.inputs.entries import Entry
from mc2_tiling.inputs.parse import CALL_KEYS
from toolkit import TkError, input_name, parse_json, read_text

MOST_BYTES = 16 << 20
MOST_CALLS = 20_000

_SUFFIXES = {".json": "JSON", ".toml": "TOML", ".csv": "CSV", ".tsv": "CSV"}
_TOML_LINE = re.compile(r"^[ \t]*(?!sep=.$)(\[\[?[\w.]+\]|[\w.]+[ \t]*=)", re.MULTILINE)
_DOCUMENT_KEYS = CALL_KEYS | values.spellings("calls", call="calls")


def read_entries(path: str, shown: str = "") -> list[Entry]:
    """`-` is stdin. Messages call the file `shown`, if given."""
    shown = shown or input_name(path)
    return parse_entries(read_text(path, limit=MOST_BYTES, shown=shown), shown)


def parse_entries(text: str, source: str) -> list[Entry]:
    if not text.strip():
        raise TkError(f"{source} is empty; write one call or a list of them, as `tk mc2 plan --help` shows")
    kind = _SUFFIXES.get(os.path.splitext(source)[1].lower()) or _guess_kind(text)
    entries = csv_entries(text, source) if kind == "CSV" else _listed(_load(text, source, kind), source)
    if not entries:
        raise TkError(f"{source} holds no calls; add one, as `tk mc2 plan --help` shows")
    if len(entries) > MOST_CALLS:
        raise TkError(f"{source} holds {len(entries)} calls, and the limit is {MOST_CALLS}; split it")
    return entries


def _guess_kind(text: str) -> str:
    if re.match(r"\s*(\{|\[\s*[{\]])", text):
        return "JSON"
    return "TOML" if _TOML_LINE.search(text) else "CSV"


def _load(text: str, source: str, kind: str) -> object:
    if kind == "JSON":
        return parse_json(text, source)
    import tomli

    try:
        return tomli.loads(text)
    except ValueError as error:
        raise TkError(f"{source} is not valid {kind}: {error}") from None
    except RecursionError:
        raise TkError(f"{source} is nested too deeply; a list of calls needs six levels at most") from None


def _listed(document: object, source: str) -> list[Entry]:
    """A document is one call, a list, or a table whose `calls` share its other keys."""
    shared: dict[str, object] = {}
    if isinstance(document, dict) and any(values.key_of(key) in ("calls", "call") for key in document):
        shared = values.table(document, source, _DOCUMENT_KEYS)
        calls = shared.pop("calls")
        document = calls if isinstance(calls, list) else [calls]
    if not isinstance(document, list):
        return [Entry(source, document)]
    return [Entry(f"{source}: call {number}", _over(shared, call)) for number, call in enumerate(document, 1)]


def _over(shared: dict[str, object], call: object) -> object:
    try:
        return {**shared, **values.table(call, "the call", CALL_KEYS)}
    except TkError as error:
        return error
