"""The flags that select by changed files, for `tk build` and `tk test`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from toolkit.errors import TkError
from toolkit.locations import STATE_DIR
from toolkit.logs import log
from toolkit.text import input_name, plural, read_text
from toolkit.workspace.files import join
from toolkit.workspace.workspace import Workspace


def add_change_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--changed", action="store_true", help="only what this branch and the working tree affect, by git")
    add("--since", metavar="REF", help="as --changed, from the merge base with REF; by default the default branch")
    add("--changed-files", metavar="FILE", help="only what the paths in FILE affect; - is stdin")
    parser.set_defaults(default_changed_files=None)  # A plugin's flag may imply a list.


def changed_paths(workspace: Workspace, options: Namespace) -> list[str] | None:
    """Paths from the workspace root; None if the user did not select by changes."""
    by_git = options.changed or options.since is not None
    if by_git and options.changed_files is not None:
        raise TkError("--changed-files takes the place of --changed and --since; pass one or the other")
    if by_git:
        from toolkit.workspace.git import changed_since

        paths, base = changed_since(str(workspace.root), options.since)
        origin = f"since {base}"
    elif options.changed_files is not None or options.default_changed_files:
        file = options.default_changed_files if options.changed_files is None else options.changed_files
        shown = input_name(file)
        paths, origin = _listed(workspace, file, shown), f"in {shown}"
    else:
        return None
    own = _own_folders(workspace)
    files = (file for path in paths for file in _files_at(workspace, path))
    changed = [file for file in dict.fromkeys(files) if not f"{file}/".startswith(own)]
    log.info(f"{plural(len(changed), 'changed file')} {origin}")
    return changed


def _listed(workspace: Workspace, file: str, shown: str) -> list[str]:
    from toolkit.workspace.change_list import parse_change_list

    if not file:
        raise TkError("--changed-files is empty; name the list, or - for stdin")
    paths = parse_change_list(read_text(file, errors="surrogateescape"), shown, workspace.root)
    if not paths:
        log.warning(f"{shown} lists no path; if the command that wrote it failed, nothing is being checked")
    elif not any(os.path.lexists(f"{workspace.root}/{path.partition('/')[0]}") for path in paths):
        log.warning(f"no path in {shown}, such as {paths[0]!r}, is in {workspace.root}; they must start from there")
    return paths


def _files_at(workspace: Workspace, path: str) -> Iterator[str]:
    """A folder, such as a submodule, stands for itself and for every file in it."""
    if path != ".":
        yield path
    if os.path.isdir(f"{workspace.root}/{path}"):
        for folder, listing in workspace.files.walk("" if path == "." else path):
            yield from (join(folder, name) for name in listing.files)


def _own_folders(workspace: Workspace) -> tuple[str, ...]:
    root = workspace.root
    folders = (root / STATE_DIR, root / workspace.host_settings.dist_dir, workspace.dist_dir, workspace.cache_dir)
    return tuple(f"{os.path.relpath(folder, root)}/" for folder in folders)
