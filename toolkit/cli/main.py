"""The entry point: run a command, and turn what happens into output and an exit status."""

from __future__ import annotations

import gc
import os
import sys

from toolkit.cli.fast_path.attempt import try_fast_path
from toolkit.cli.fast_path.stamp import Invocation
from toolkit.cli.streams import flush_or_drop, prepare_streams
from toolkit.errors import TkError
from toolkit.logs import log
from toolkit.machine_errors import describe_error, is_machine_error
from toolkit.secret_values import remote_header

TYPE_CHECKING = False

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def main(argv: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else argv
    gc.set_threshold(1_000_000)  # A plan is many small objects and no garbage; the default would rescan them often.
    _stop_on_signals()
    try:
        prepare_streams()
        remote_header()  # Take it out of the environment before any child starts.
        if "_ARGCOMPLETE" in os.environ:
            from toolkit.cli.completing import complete

            complete()
        invocation = Invocation(arguments)
        status = try_fast_path(invocation)
        if status is not None and argv is None:
            # No plugin has run, so nothing waits for the exit; and Python's teardown is a tenth of this run.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)
        if status is None:
            from toolkit.cli.dispatch import dispatch

            status = dispatch(arguments, invocation)
            gc.freeze()  # Or Python would search the whole plan for garbage as it exits.
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        return 128 + 13
    except TkError as error:
        return _fail(arguments, str(error), BAD_INPUT)
    except KeyboardInterrupt:
        return _fail(arguments, "interrupted", INTERRUPTED)
    except Exception as error:
        if not (isinstance(error, OSError) or is_machine_error(error)):
            raise
        error.__traceback__ = error.__context__ = None  # Their frames hold the memory that may have run out.
        return _fail(arguments, describe_error(error), FAILED)
    finally:
        flush_or_drop(sys.stdout)
        flush_or_drop(sys.stderr)


def _fail(arguments: list[str], message: str, status: int) -> int:
    from contextlib import suppress

    with suppress(OSError):  # Either stream may be what failed.
        log.error(message)
    if "--json" in arguments:
        import json

        with suppress(OSError):
            print(json.dumps({"ok": False, "error": message}))
    return status


def _stop_on_signals() -> None:
    if TYPE_CHECKING:
        import signal
    else:
        import _signal as signal  # `signal` only adds enums to this, at a tenth of a no-op build's time.

    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def stop(*_: object) -> None:
        for number in numbers:  # A second signal must not cut short the ending of our children.
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in numbers:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Respect nohup.
            signal.signal(number, stop)
