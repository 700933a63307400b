"""Calls as rows of a spreadsheet, in the short form."""

from __future__ import annotations

import csv
import difflib
import io
from collections.abc import Iterator
from itertools import islice

from mc2_tiling.inputs import values
from mc2_tiling.inputs.entries import Entry
from mc2_tiling.inputs.parse import FLAT_KEYS
from toolkit import TkError, log

_DELIMITERS = ",;\t|，"
_HEADER_WITHIN = 50

_Row = tuple[int, list[str]]


def csv_entries(text: str, source: str) -> list[Entry]:
    header, rows = _find_header(text, source)
    columns = _columns(header, source)
    try:
        return [Entry(f"{source}:{line}", _fields(columns, cells)) for line, cells in rows if cells != header]
    except csv.Error as error:
        raise TkError(f"{source} is not valid CSV: {error}; check its quotes") from None


def _find_header(text: str, source: str) -> tuple[list[str], Iterator[_Row]]:
    """The header is the first row that has m, k and n; whatever stands above it is a title."""
    for delimiter in _DELIMITERS:
        rows = _rows(text, delimiter)
        try:
            for _, cells in islice(rows, _HEADER_WITHIN):
                if {"m", "k", "n"} <= set(map(values.key_of, cells)):
                    return cells, rows
        except csv.Error:
            continue
    raise TkError(f"{source} has no header with the columns m, k and n; begin it with m,k,n,dtype,ranks,chip")


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    """Those that are neither blank nor comments, each with its line."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells) and not _is_comment(cells):
            yield reader.line_num, cells


def _is_comment(cells: list[str]) -> bool:
    """A full row that starts with `#` or `#1` is a header or a named call."""
    return cells[0].startswith("# ") or (cells[0].startswith("#") and sum(map(bool, cells)) < 4)


def _columns(header: list[str], source: str) -> list[str | None]:
    """The key that each column holds; None for one that is not ours."""
    columns = [FLAT_KEYS.get(values.key_of(title)) for title in header]
    unused = [spelling for spelling, key in FLAT_KEYS.items() if key not in columns]
    foreign = [title for title, key in zip(header, columns, strict=True) if title and not key]
    for title in foreign:
        if close := difflib.get_close_matches(values.key_of(title)[:40], unused, n=1, cutoff=0.8):
            raise TkError(f"{source} has the unknown column {values.shown(title)}; did you mean {close[0]!r}?")
    for key in filter(None, columns):
        if columns.count(key) > 1:
            raise TkError(f"{source} has two columns for {key}; keep one")
    if foreign:
        log.warning(f"{source}: ignoring the columns {values.shown(foreign)}, which describe no part of a call")
    return columns


def _fields(columns: list[str | None], cells: list[str]) -> dict[str, str] | TkError:
    if any(cells[len(columns) :]):
        return TkError(f"the row has {len(cells)} cells and the header {len(columns)}; quote any cell with a comma")
    return {key: cell for key, cell in zip(columns, cells, strict=False) if key and cell}
