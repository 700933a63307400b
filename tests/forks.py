"""Start `tk` as a fork of a Python that has imported it already, which saves two thirds of the time of a call.

It is still a process of its own, with its own variables, folder and streams. `--no-forks` turns this off.
"""

import atexit
import gc
import importlib
import os
import pickle
import pkgutil
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout, suppress
from functools import cache
from pathlib import Path

_PRELOADED = ("toolkit", "ascir_opt", "ci_ut", "cmake_gen", "mc2_tiling", "micro_codegen")
# These act when they are imported, or are no part of a call.
_NOT_PRELOADED = ("__main__", "sitecustomize", "toolkit.testing")
_LIBRARIES = ("tk_launcher", "numpy.ma", "numpy.random", "ml_dtypes", "jinja2", "importlib.metadata", "tomlkit")
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ")
_TK = [sys.executable, "-m", "toolkit"]
_lock = threading.Lock()


def run(argv, *, cwd, env, input, timeout, capture_output):
    """As `subprocess.run`."""
    connection, started_with = _server()
    if argv[:3] != _TK or _start_up_variables(env) != started_with:
        return subprocess.run(argv, cwd=cwd, env=env, input=input, timeout=timeout, capture_output=capture_output)
    os.umask(umask := os.umask(0o022))
    stdin, stdout, stderr, status = (os.pipe() for _ in range(4))
    theirs = [stdin[0], stdout[1], stderr[1], status[1]]
    with _lock:
        socket.send_fds(connection, [pickle.dumps((argv[3:], str(cwd), env, umask, timeout))], theirs)
    for descriptor in theirs:
        os.close(descriptor)
    with ThreadPoolExecutor(4) as pool:
        pool.submit(_write, stdin[1], input)
        out, errors, code = pool.map(_read, (stdout[0], stderr[0], status[0]))
    return subprocess.CompletedProcess(argv, int(code), out, errors)


def _start_up_variables(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


def _write(descriptor, data):
    with open(descriptor, "wb") as stream:
        stream.write(data)


def _read(descriptor):
    with open(descriptor, "rb") as stream:
        return stream.read()


@cache
def _server():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        argv = [sys.executable, __file__, str(theirs.fileno())]
        pipe = subprocess.PIPE  # So that Python sets up the streams as it will find them.
        server = subprocess.Popen(argv, pass_fds=[theirs.fileno()], stdin=pipe, stdout=pipe)
    atexit.register(server.wait)
    atexit.register(ours.close)
    return ours, _start_up_variables(os.environ)


def _preload():
    names = list(_LIBRARIES)
    for package in _PRELOADED:
        names += [module.name for module in pkgutil.walk_packages(__import__(package).__path__, f"{package}.")]
    for name in names:
        if not any(part in name for part in _NOT_PRELOADED):
            with suppress(Exception):  # The call that needs it will show the error.
                importlib.import_module(name)


def _warm_up():
    """Plan the examples once. That fills the caches of pure functions, such as that of regular expressions."""
    from toolkit.cli.dispatch import dispatch
    from toolkit.cli.fast_path.stamp import Invocation

    examples = Path(__file__).parents[1] / "examples"
    with tempfile.TemporaryDirectory() as scratch, open(os.devnull, "w") as null, redirect_stdout(null):
        os.environ["TK_CACHE_DIR"] = f"{scratch}/cache"
        for number, folder in enumerate(("", "packages/ops")):
            with suppress(Exception):
                os.chdir(shutil.copytree(examples / folder, f"{scratch}/copy{number}"))
                for command in ("build", "test"):
                    dispatch(arguments := [command, "--dry-run"], Invocation(arguments))
        os.chdir("/")


def _serve(connection):
    waiting = {}

    def report(*_):
        for child in list(waiting):
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                _write(waiting.pop(child), b"%d" % os.waitstatus_to_exitcode(status))

    gc.freeze()
    signal.signal(signal.SIGCHLD, report)
    while (request := socket.recv_fds(connection, 1 << 20, 4))[0]:
        *streams, status = request[1]
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # Until the child is in `waiting`.
        if not (child := os.fork()):
            for descriptor in (connection.detach(), status, *waiting.values()):
                os.close(descriptor)
            _become_tk(*pickle.loads(request[0]), streams)
        waiting[child] = status
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        for descriptor in streams:
            os.close(descriptor)


def _become_tk(arguments, cwd, env, umask, timeout, streams):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
    signal.alarm(timeout)
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.chdir(cwd)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.argv[1:], sys.path[0] = arguments, cwd
    code = 1
    try:
        runpy.run_module("toolkit", run_name="__main__")
    except SystemExit as done:
        code = done.code
    except BaseException:
        sys.excepthook(*sys.exc_info())
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    sys.path[0] = os.devnull  # Our tests/ has folders with the names of the plugins.
    _preload()
    _warm_up()
    _serve(socket.socket(fileno=int(sys.argv[1])))
