"""`tk wrap`: the kernel cache under any command."""

from __future__ import annotations

import os
import sys
from argparse import REMAINDER, ArgumentParser, Namespace

from toolkit import Report, TkError, Workspace, add_remote_arguments

_STATUS_SECONDS = 10


def add_verify_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--verify-cache", action="store_true", help="compile cached kernels again, and compare")


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "tk wrap [OPTIONS] -- COMMAND..."
    parser.add_argument("command", nargs=REMAINDER, metavar="COMMAND", help="such as: pip install -e .")
    parser.add_argument("-j", "--jobs", type=int, metavar="N", help="compile at most N kernels at a time")
    parser.add_argument("--force", action="store_true", help="compile even the kernels that are cached")
    parser.add_argument("--opc-only", action="store_true", help="leave direct calls of bisheng and ccec alone")
    add_verify_argument(parser)
    add_remote_arguments(parser)


def run(workspace: Workspace, options: Namespace) -> Report:
    from cmake_gen.kernel_cache.foreground import holding_signals, run_in_foreground
    from cmake_gen.kernel_cache.session import Session

    # Without `--`, tk would take the command's -j, -v or -C for its own.
    if options.command[:1] != ["--"] or not options.command[1:]:
        raise TkError("expected `--` and then a command, as in: tk wrap -- bash build.sh --pkg")
    if options.jobs is not None and options.jobs < 1:
        raise TkError(f"-j {options.jobs}: expected a whole number above 0")
    on_success = workspace.plugins.call("tk_wrap_command", workspace=workspace)
    with holding_signals() as release, Session.open(workspace, options, options.jobs) as session:
        with session.serving(os.environ, _say, os.getcwd(), seconds=_STATUS_SECONDS) as env:
            status = run_in_foreground(options.command[1:], env)
        release()  # Ctrl-C may end the wait for uploads.
    tally = session.tally
    errors = [*tally.failure_log, f"error: {tally.error()}"] if tally.error() else []
    for line in (*tally.summary(), *errors):
        _say(line)
    status = status or int(bool(tally.mismatches or tally.stale_structs))
    for conclude in () if status or errors else on_success:
        conclude()
    return Report(data={"exit_code": status, "kernels": tally.kernels}, ok=not status, status=status)


def _say(line: str) -> None:
    sys.stderr.write(f"[tk] {line}\n")
