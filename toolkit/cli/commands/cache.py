"""`tk cache`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from toolkit.commands import Report
from toolkit.engine import pruning, set_aside
from toolkit.engine.cache_folder import CacheFolder
from toolkit.errors import TkError
from toolkit.goals.work_folders import folder_size, prune_work, work_dir, work_sizes
from toolkit.locations import state_dir_of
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
    cache = CacheFolder(str(workspace.cache_dir))
    limit = parse_size(workspace.host_settings.cache_max_size)
    before = usage = pruning.usage(cache)
    if options.action == "prune":
        wanted = parse_size(options.max_size) if options.max_size else limit
        try:
            cache.prepare()
        except OSError as error:
            raise TkError(f"cannot prune {cache.top}: {error.strerror}; run this as the cache's owner") from None
        pruning.prune(cache, wanted)
        usage = pruning.usage(cache)
    freed = max(before.size - usage.size, 0)
    fill = f"{format_size(usage.size)} of {format_size(limit)}"
    text = f"{workspace.cache_dir}: {plural(usage.results, 'result')}, {fill}"
    data = {"path": str(workspace.cache_dir), "results": usage.results, "bytes": usage.size, "limit": limit}
    work_line, work = _work_folders(workspace, options)
    text, data = text + work_line, {**data, "work": work}
    aside = f"{state_dir_of(str(workspace.root))}/{set_aside.FOLDER}"
    data["set_aside_bytes"] = size = folder_size(aside)
    if os.path.isdir(aside):
        text += f"\n{aside}: {format_size(size)} that tk had to move away; `tk clean` removes it"
    if options.action == "prune":
        rest = "; running builds use the rest" if usage.size > wanted else ""
        return Report(f"freed {format_size(freed)}{rest}\n{text}", {**data, "freed": freed})
    return Report(text, data)


def _work_folders(workspace: Workspace, options: Namespace) -> tuple[str, dict[str, int]]:
    """They belong to this checkout and have a bound of their own, but `--max-size` applies to them too."""
    limit, removed = parse_size(workspace.host_settings.work_max_size), {}
    if options.action == "prune":
        removed = prune_work(workspace, parse_size(options.max_size) if options.max_size else limit)
    sizes = work_sizes(workspace)
    data = {"folders": len(sizes), "bytes": sum(sizes.values()), "limit": limit, "freed": sum(removed.values())}
    line = f"\n{work_dir(workspace)}: {plural(len(sizes), 'folder')}"
    line += f", {format_size(data['bytes'])} of {format_size(limit)}"
    line += f" after freeing {format_size(data['freed'])}" if removed else ""
    return line if sizes or removed else "", data
