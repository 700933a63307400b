"""Stands in for a kernel compiler: `launcher.py NAME ARGUMENT...` does what the server says.

A build starts it thousands of times, so it imports next to nothing. It runs the real compiler itself, which
thus keeps make's jobserver, the caller's limits and its signals.
"""

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    import socket
    from typing import Any
else:
    import _signal as signal
    import _socket as socket

SERVER = "TK_KERNEL_CACHE"
"""The variable that names the server's folder."""
MARK = ".tk-launchers"
"""A file in each folder of launchers."""
SOCKET = "socket"
DIRECT = "direct"
"""The name for `bisheng` and `ccec`. The first argument is then the real one's path."""
STOP = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
HELD = (*STOP, signal.SIGCHLD)
RESTORED = (signal.SIGPIPE, signal.SIGXFSZ)
"""Python ignores these, and a program that it starts must not."""
_SENT_BY_TERMINAL = 0x80  # SI_KERNEL


def send(descriptor: int, message: "tuple[object, ...]") -> None:
    body = marshal.dumps(message)  # type: ignore[arg-type]
    with open(descriptor, "wb", closefd=False) as stream:
        stream.write(len(body).to_bytes(4, "big") + body)


def receive(descriptor: int) -> "Any":
    """Raise EOFError if the other side has gone. The two take turns, so no buffer can take a later message."""
    with open(descriptor, "rb", closefd=False) as stream:
        return marshal.loads(stream.read(int.from_bytes(stream.read(4), "big")))


def socket_path(folder: int) -> str:
    """Short, however long the folder's own path is: a socket's may have only 107 bytes."""
    return f"/proc/self/fd/{folder}/{SOCKET}"


def programs(name: str, path: str) -> "list[str]":
    """The real ones on this PATH, in order."""
    files = (os.path.join(folder, name) for folder in path.split(":") if not os.path.exists(f"{folder}/{MARK}"))
    return [os.path.abspath(file) for file in files if os.path.isfile(file) and os.access(file, os.X_OK)]


def wait(child: int) -> "tuple[int, list[int]]":
    """Its status as a shell gives it, and the signals to stop that came meanwhile. `HELD` must be blocked.

    A handler would not do: it may run before the child exists, or after it has gone.
    """
    stops = []
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if (received := signal.sigtimedwait(HELD, 1)) and received.si_signo in STOP:
            stops.append(received.si_signo)
            if received.si_code != _SENT_BY_TERMINAL:  # `timeout --foreground` signals this process alone.
                os.kill(child, received.si_signo)
    while received := signal.sigtimedwait(STOP, 0):
        stops.append(received.si_signo)
    status = os.waitstatus_to_exitcode(ended[1])
    return status if status >= 0 else 128 - status, stops


def _run(argv: "list[str]", cwd: str, env: "dict[str, str]", logs: "list[str]") -> int:
    os.chdir(cwd)
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    redirections = [(os.POSIX_SPAWN_OPEN, number, log, flags, 0o600) for number, log in enumerate(logs, 1)]
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, HELD)
    try:
        child = os.posix_spawn(argv[0], argv, env, file_actions=redirections, setsigmask=mask, setsigdef=RESTORED)
        status, stops = wait(child)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    for number in stops:  # Stop too. A compiler may take the signal, leave half a file, and still exit with 0.
        signal.raise_signal(number)
    return status


def _obey(name: str, arguments: "list[str]", env: "dict[str, str]") -> int:
    server = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
    server.connect(socket_path(os.open(env.pop(SERVER), os.O_PATH)))
    send(server.fileno(), (name, arguments, os.getcwd(), env))
    while (order := receive(server.fileno()))[0] == "run":
        send(server.fileno(), (_run(*order[1:]),))
    _, status, out, errors = order
    sys.stdout.buffer.write(out)
    sys.stderr.buffer.write(errors)
    return int(status)


def main(name: str, *arguments: str) -> int:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # A background job goes on ignoring it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    cwd = os.getcwd()
    try:
        return _obey(name, list(arguments), dict(os.environ))
    except (KeyError, OSError, EOFError):  # tk has gone, or the compiler has called itself.
        os.chdir(cwd)
    if name.endswith(".sh"):
        return 0
    if name == DIRECT:
        return _run(list(arguments), cwd, dict(os.environ), [])
    for program in programs(name, os.environ.get("PATH", ""))[:1]:
        return _run([program, *arguments], cwd, dict(os.environ), [])
    sys.stderr.write(f"{name}: command not found; source CANN's set_env.sh\n")
    return 127


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
