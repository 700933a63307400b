"""Put the launchers in the way of a command, and answer them."""

from __future__ import annotations

import os
import shlex
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cmake_gen.kernel_cache import launcher
from cmake_gen.kernel_cache.direct.call import SOURCE_SUFFIXES

BUILD_SCRIPT = "build.sh"
"""The name of a request that a build script makes when it starts, whatever that script is called."""
COMPILERS = ("asc_opc", "opc")


class Reply(NamedTuple):
    """What the launcher prints, and its exit status."""

    status: int = 0
    out: bytes = b""
    errors: bytes = b""


class Request(NamedTuple):
    """One call of a compiler. Or, if `name` is build.sh, a script's start: its path, then its arguments."""

    name: str
    arguments: list[str]
    cwd: str
    env: dict[str, str]
    connection: int

    def run(self, argv: Sequence[str], cwd: str, env: Mapping[str, str], logs: Sequence[Path] = ()) -> int:
        """Have the launcher run a program, with its stdout and stderr in `logs` if given."""
        try:
            launcher.send(self.connection, ("run", list(argv), cwd, dict(env), list(map(str, logs))))
            return int(launcher.receive(self.connection)[0])
        except ConnectionError:
            raise EOFError from None


@contextmanager
def serve(
    folder: Path, env: Mapping[str, str], scripts: Sequence[str], answer: Callable[[Request], Reply]
) -> Iterator[dict[str, str]]:
    """Give `env`, changed so that a command's calls reach `answer`, each on a thread.

    So does the start of each of the build `scripts`. `folder` must be private.
    """
    _write_launchers(folder / "bin", env.get("PATH", ""))
    write_script(folder / launcher.DIRECT, _direct_launcher(folder))
    (folder / "bash_env").write_bytes(os.fsencode(_bash_env(folder / "bin", scripts, env.get("BASH_ENV"))))
    with closing(socket.socket(socket.AF_UNIX)) as listener:
        descriptor = os.open(folder, os.O_PATH)
        listener.bind(launcher.socket_path(descriptor))
        os.close(descriptor)
        listener.listen(socket.SOMAXCONN)
        threading.Thread(target=_accept, args=(listener, answer), daemon=True).start()
        try:
            yield {
                **env,
                "PATH": f"{folder}/bin:{env.get('PATH', os.defpath)}",
                "BASH_ENV": f"{folder}/bash_env",
                launcher.SERVER: str(folder),
            }
        finally:
            listener.shutdown(socket.SHUT_RDWR)


def write_script(path: Path, text: str) -> None:
    path.write_bytes(os.fsencode(f"#!/bin/sh\n{text}"))
    path.chmod(0o755)


def _accept(listener: socket.socket, answer: Callable[[Request], Reply]) -> None:
    with suppress(OSError):
        while True:
            threading.Thread(target=_talk, args=(listener.accept()[0], answer), daemon=True).start()


def _talk(connection: socket.socket, answer: Callable[[Request], Reply]) -> None:
    with connection, suppress(EOFError, ConnectionError):  # The launcher was killed.
        name, arguments, cwd, env = launcher.receive(connection.fileno())
        reply = answer(Request(name, arguments, cwd, env, connection.fileno()))
        launcher.send(connection.fileno(), ("exit", *reply))


def _launch(name: str) -> str:
    return shlex.join([sys.executable, "-I", "-S", launcher.__file__, name])


def _write_launchers(folder: Path, path: str) -> None:
    folder.mkdir()
    (folder / launcher.MARK).touch()
    # Scripts ask which compiler exists. If none does yet, the command will source CANN itself.
    for name in [name for name in COMPILERS if launcher.programs(name, path)] or COMPILERS:
        write_script(folder / name, f'exec {_launch(name)} "$@"\n')


def _direct_launcher(folder: Path) -> str:
    """Links and host code go on to the compiler without the cost of starting Python. So does -E: builds read the
    source's path from its output. ccache is taken off the front of a kernel's call."""
    return f"""\
ascend= source=
for word; do
    case $word in
        -E | -M | -MM) exec "$@" ;;
        *.asc | *.cce | *.aicpu | @*) ascend=1 source=1 ;;
        --npu-* | --cce-* | --asc-* | -xasc | -xcce | -xaicpu | asc | cce | aicpu) ascend=1 ;;
        -c | *{" | *".join(SOURCE_SUFFIXES)}) source=1 ;;
    esac
done
[ "$ascend$source" = 11 ] || exec "$@"
case ${{1##*/}}/${{2##*/}} in
    ccache/bisheng | ccache/ccec) compiler=$(command -v "$2") || exec "$@"; shift 2; set -- "$compiler" "$@" ;;
    ccache/*) exec "$@" ;;
esac
export {launcher.SERVER}={shlex.quote(str(folder))}  # The build may have emptied the environment.
exec {_launch(launcher.DIRECT)} "$@"
"""


def _bash_env(launchers: Path, scripts: Sequence[str], users_own: str | None) -> str:
    """Every bash script runs this first. PATH alone would not do: build.sh may put CANN first again."""
    own = shlex.quote(os.path.expandvars(os.path.expanduser(users_own or "")))
    first = shlex.quote(f"{launchers}:")
    is_script = " | ".join(f"{name} | */{name}" for name in map(shlex.quote, scripts))
    names_script = " | ".join(f"*{name}*" for name in map(shlex.quote, scripts))
    # No simple command runs until then, so `$_` stays as it is.
    on_command = f"""{{ case ${{BASH_SOURCE[0]-}} in {is_script})
        trap - DEBUG; set +T; tk_starting "${{BASH_SOURCE[0]}}" "$@" 2>&9
    esac; }} 9>&2 2> /dev/null"""
    return f"""\
if [ -r {own} ]; then . {own}; fi
case $PATH in {first}*) ;; *) PATH={first}$PATH ;; esac
tk_starting() {{
    [ ! "$1" -ef "${{TK_BUILD_SCRIPT-}}" ] || return 0  # It has called itself.
    local code
    code=$({_launch(BUILD_SCRIPT)} "$@") || exit
    eval "$code"
    case $1 in /*) export TK_BUILD_SCRIPT=$1 ;; *) export TK_BUILD_SCRIPT=$PWD/$1 ;; esac
}}
case $0 in
    {is_script}) tk_starting "$0" "$@" ;;
    *)  # `source` starts no shell. So where it may be used, look at each command until one is the build script's.
        tk_text=${{BASH_EXECUTION_STRING-}}
        if [[ -z $tk_text && -f $0 ]]; then IFS= read -r -d '' tk_text < "$0" || true; fi
        # What it sources may source the build script in turn.
        [[ -n ${{TK_BUILD_SCRIPT-}} ]] || case " $tk_text" in
            *[[:space:]\\;\\&\\|\\(].[[:space:]]* | *source[[:space:]]*) tk_text={shlex.quote(scripts[0])}
        esac
        case $tk_text in {names_script})
            set -T
            trap {shlex.quote(on_command)} DEBUG
        esac
esac
"""
