"""The flags that select by changed files, for `tk build` and `tk test`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from toolkit.text import read_text
from toolkit.workspace.workspace import Workspace


def add_change_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--changed-files", metavar="FILE", help="only what the paths in FILE affect; - is stdin")


def changed_paths(workspace: Workspace, options: Namespace) -> list[str] | None:
    """Paths from the workspace root; None if the user did not select by changes."""
    if options.changed_files is None:
        return None
    return [line.strip() for line in read_text(options.changed_files).splitlines() if line.strip()]
