"""The flags that `tk build`, `tk test` and other commands that run actions share."""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace

from toolkit.cli.parser import positive
from toolkit.errors import TkError
from toolkit.text import split_list


def add_selection_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("specs", nargs="*", metavar="SPEC", help="::, dir::, dir:name or an op; by default all")
    parser.add_argument("--chip", action="append", metavar="CHIPS", help="only these chips, as in A2,A3")
    parser.add_argument("--dist", metavar="DIR", help="put outputs here, not in dist/")
    parser.add_argument("--ops", action="append", default=[], help=SUPPRESS)  # As build.sh spells them.


def specs_of(options: Namespace) -> list[str]:
    ops = [name for names in options.ops for name in split_list(names.replace(";", ","))]
    if options.ops and not ops:
        raise TkError("--ops is empty; name an op, or leave the flag out")
    return [*options.specs, *ops]


def add_run_arguments(parser: ArgumentParser) -> None:
    """`-j`, `--dry-run`, `--force`, the remote flags and the like, for a command that calls `run_build`."""
    add = parser.add_argument
    add("-j", "--jobs", type=positive(int), metavar="N", help="run N actions at a time")
    add("-n", "--dry-run", action="store_true", help="say what would run, and run nothing")
    add("--force", action="store_true", help="run even what is cached")
    add("--timeout", type=positive(float), metavar="SECONDS", help="end any action that takes longer")
    add("--keep-sandbox", action="store_true", help="keep the sandbox of a failed action")
    add("--stream", action="store_true", help="show the output of actions as they run")
    add("--trace", metavar="FILE", help="write a timeline for Perfetto")
    add_remote_arguments(parser)


def add_remote_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("shared cache and remote execution").add_argument
    add("--remote", metavar="URL", help="use the cache at grpc://HOST:PORT, grpcs://HOST:PORT or unix:///PATH")
    add("--no-remote", dest="remote", action="store_const", const="", help="use no server, whatever is configured")
    add("--remote-exec", action=BooleanOptionalAction, help="run sandboxed actions on that server's workers")
    add("--remote-read-only", action=BooleanOptionalAction, help="add no results to that cache")
