"""`tk cache`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from toolkit.commands import Report
from toolkit.engine.store import Store
from toolkit.errors import TkError
from toolkit.text import format_size, plural
from toolkit.workspace.settings import parse_size
from toolkit.workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "action",
        nargs="?",
        choices=("size", "prune"),
        default="size",
        help="prune drops the least recently used",
    )
    add(
        "--max-size",
        metavar="SIZE",
        help="prune to this size, not to [tk] cache_max_size; 0 empties the cache",
    )


def run(workspace: Workspace, options: Namespace) -> Report:
    if options.max_size and options.action != "prune":
        raise TkError("--max-size goes with `tk cache prune`; to set the bound for good, use [tk] cache_max_size")
    store = Store(str(workspace.cache_dir))
    limit = parse_size(workspace.host_settings.cache_max_size)
    before = usage = store.usage()
    if options.action == "prune":
        with store.in_use(exclusively=True):
            store.prune(parse_size(options.max_size) if options.max_size else limit)
        usage = store.usage()
    freed = max(before.size - usage.size, 0)
    fill = f"{format_size(usage.size)} of {format_size(limit)}"
    text = f"{workspace.cache_dir}: {plural(usage.results, 'result')}, {fill}"
    data = {"path": str(workspace.cache_dir), "results": usage.results, "bytes": usage.size, "limit": limit}
    if options.action == "prune":
        return Report(f"freed {format_size(freed)}\n{text}", {**data, "freed": freed})
    return Report(text, data)
