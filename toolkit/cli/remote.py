"""The flags that choose a server."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction


def add_remote_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("shared cache and remote execution").add_argument
    add("--remote", metavar="URL", help="use the cache at grpc://HOST:PORT, grpcs://HOST:PORT or unix:///PATH")
    add("--no-remote", dest="remote", action="store_const", const="", help="use no server, whatever is configured")
    add("--remote-exec", action=BooleanOptionalAction, help="run sandboxed actions on that server's workers")
    add("--remote-read-only", action=BooleanOptionalAction, help="add no results to that cache")
