"""The flags that select by changed files, for `tk build` and `tk test`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from functools import partial

from toolkit.errors import TkError
from toolkit.locations import STATE_DIR
from toolkit.logs import log
from toolkit.repo.changes import Changes
from toolkit.text import format_list, input_name, plural, read_bytes
from toolkit.workspace.files import join
from toolkit.workspace.workspace import Workspace


def add_change_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--changed", action="store_true", help="only what this branch and the working tree affect, by git")
    add("--since", metavar="REF", help="as --changed, from the merge base with REF; by default the default branch")
    add("--changed-files", metavar="FILE", help="only what the paths in FILE affect; - is stdin")
    parser.set_defaults(default_changed_files=None)  # A plugin's flag may set it; see `tk_add_arguments`.


def changed_paths(workspace: Workspace, options: Namespace) -> Changes | None:
    """Paths from the workspace root; None if the user did not select by changes."""
    by_git = options.changed or options.since is not None
    if by_git and options.changed_files is not None:
        raise TkError("--changed-files takes the place of --changed and --since; pass one or the other")
    own = _own_folders(workspace)
    if by_git:
        from toolkit.workspace.git import changed_since, ignored_paths
        from toolkit.workspace.ignored import IgnoredInputs

        given, base = changed_since(str(workspace.root), options.since)
        inputs = IgnoredInputs(workspace, partial(_is_skipped, workspace, own))
        given += (ignored := list(inputs.among(ignored_paths(str(workspace.root)))))
        origin = f"since {base}" + (f", with {format_list(ignored)}, which git ignores" if ignored else "")
    elif options.changed_files is not None or options.default_changed_files:
        file = options.default_changed_files if options.changed_files is None else options.changed_files
        shown = input_name(file)
        given, origin = _listed(workspace, file, shown), f"in {shown}"
    else:
        return None
    files = (file for path in given for file in _files_at(workspace, path) if not f"{file}/".startswith(own))
    folders = (*given.folders, *(path for path in given if os.path.isdir(f"{workspace.root}/{path}")))
    folders = tuple(folder for folder in folders if folder != "." and not f"{folder}/".startswith(own))
    changes = Changes(files, folders, given.earlier_text, given.above)
    log.info(f"{plural(len(changes), 'changed file')} {origin}")
    if changes:
        _follow_links(workspace, changes, own)
    return changes


def _listed(workspace: Workspace, file: str, shown: str) -> Changes:
    from toolkit.workspace.change_list import parse_change_list

    if not file:
        raise TkError("--changed-files is empty; name the list, or - for stdin")
    paths = parse_change_list(read_bytes(file, shown=shown), shown, workspace.root, workspace.cwd)
    if not (paths or paths.above):
        log.warning(f"{shown} lists no path; if the command that wrote it failed, nothing is being checked")
    return paths


def _follow_links(workspace: Workspace, changes: Changes, own: tuple[str, ...]) -> None:
    from toolkit.workspace.git import tracked_links
    from toolkit.workspace.links import add_linked_paths, find_links

    root, repository = str(workspace.root), workspace.repository
    found: Iterable[str] = find_links(root, partial(_is_skipped, workspace, own))
    if repository and not repository.folder and not any(workspace.targets):
        found = repository.file_names.links  # Its index saves that walk.
    add_linked_paths(changes, root, sorted({*(tracked_links(workspace.root) or ()), *found}))


def _is_skipped(workspace: Workspace, own: tuple[str, ...], folder: str) -> bool:
    from toolkit.workspace.build_search import MARKS_OF_OTHER_TREES

    marks = (f"{workspace.root}/{folder}/{mark}" for mark in MARKS_OF_OTHER_TREES)
    return f"/{folder}".endswith("/.git") or f"{folder}/" in own or any(os.access(m, os.F_OK) for m in marks)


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
