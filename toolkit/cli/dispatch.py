"""Find the command that the arguments name, and run it."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from toolkit import __version__
from toolkit.cli.fast_path.stamp import Invocation
from toolkit.cli.parser import Parser, epilog
from toolkit.commands import Command, Report, add_arguments
from toolkit.errors import TkError, did_you_mean
from toolkit.heartbeat import breaking_silence
from toolkit.locations import default_cache_dir
from toolkit.logs import log
from toolkit.workspace.workspace import Workspace

_DESCRIPTION = "Build, test and check a monorepo of Ascend operators."


def dispatch(arguments: list[str], invocation: Invocation) -> int:
    # The common flags decide which plugins load, and so which commands exist: read them first.
    defaults = argparse.Namespace(directory=None, json=False, verbose=False, log_format="text", disable_plugin=[])
    common, rest = Parser(prog="tk", add_help=False).parse_known_args(arguments, defaults)
    common.invocation = invocation
    log.configure(verbose=common.verbose, as_json=common.log_format == "json")
    name = rest[0] if rest else "--help"
    if name == "--version":
        return _show(Report(f"tk {__version__}", {"version": __version__}), common.json)
    if common.directory:
        try:
            os.chdir(common.directory)
        except OSError as error:
            raise TkError(f"-C {common.directory}: {error.strerror}") from None

    workspace = Workspace(disabled_plugins=[n for names in common.disable_plugin for n in names.split(",")])
    _remove_old_secrets()
    commands = workspace.plugins.commands()
    if name == "help" and rest[1:]:
        name, rest = rest[1], [*rest[1:], "--help"]
    if name in ("-h", "--help", "help"):
        from toolkit.cli.fast_path.record import record_help

        text = _overview(command for word, command in commands.items() if word == command.name)
        print(text, end="")
        if not log.shown:
            record_help(invocation, workspace, text)
        return 0
    command = commands.get(name)
    if command is None:
        raise TkError(f"unknown command {name!r}; {did_you_mean(name, commands)}; see `tk --help`")

    _ = workspace.configured  # Bad settings are an error in every command.
    with workspace.plugins.blame(workspace.plugins.owner(command), f"in `tk {command.name}`"):
        parser = command_parser(workspace, command)
        try:
            options = _parse(parser, rest[1:], common)
        except SystemExit as done:  # argparse leaves this way after --help, which is no crash of the plugin.
            return int(done.code or 0)
        log.verbose = options.verbose  # Only the command's own parser can read a joined flag, such as -nv.
        with breaking_silence(f"tk {command.name}"):
            try:
                report = command.run(workspace, options)
            finally:
                workspace.save_index()
        return _show(report, common.json)


def _remove_old_secrets() -> None:
    """Up to 0.2.0, `tk --help` wrote the auth header into the cache folder, which CI saves."""
    folder = Path(os.environ.get("TK_CACHE_DIR") or default_cache_dir(), "tk-help")
    with suppress(OSError):
        for stamp in folder.glob("????????.v1-py3*"):
            stamp.unlink()
        folder.rmdir()


def command_parser(workspace: Workspace, command: Command) -> Parser:
    description = f"{command.summary[:1].upper()}{command.summary[1:]}."
    parser = Parser(prog=f"tk {command.name}", description=description, epilog=epilog(command.example))
    if command.add_arguments:
        add_arguments(command.add_arguments, parser, workspace)
    workspace.plugins.call("tk_add_arguments", command=command.name, parser=parser)
    return parser


def _parse(parser: Parser, arguments: list[str], common: argparse.Namespace) -> argparse.Namespace:
    if "--" in arguments and parser.get_default("passed_on") is not None:  # For a program that the command runs.
        end = arguments.index("--")
        arguments, common.passed_on = arguments[:end], arguments[end + 1 :]
    takes_rest = any(action.nargs in (argparse.PARSER, argparse.REMAINDER) for action in parser._actions)
    if not takes_rest and "--" not in arguments:
        return parser.parse_intermixed_args(arguments, common)
    return parser.parse_args(arguments, common)


def _overview(commands: Iterable[Command]) -> str:
    listing = "\n".join(f"  {command.name:<12}{command.summary}" for command in commands)
    parser = Parser(
        prog="tk",
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=100),  # It is saved, for any terminal.
        usage="tk [-C DIR] COMMAND [ARGUMENTS]",
        description=f"{_DESCRIPTION}\n\ncommands:\n{listing}",
        epilog=epilog("tk doctor   # what tk finds here, and what to run\ntk build --help"),
    )
    parser.add_argument("--version", action="store_true", help="show tk's version")
    return parser.format_help()


def _show(report: Report, as_json: bool) -> int:
    if as_json:
        import json

        outcome = {"ok": False, "error": report.error} if report.error else {"ok": report.ok}
        print(json.dumps({**outcome, **report.data}))
    elif report.text:
        sys.stdout.write(report.text if report.text.endswith("\n") else f"{report.text}\n")
    if report.error:
        sys.stdout.flush()
        log.error(report.error)
        return 2
    return 0 if report.ok else report.status or 1
