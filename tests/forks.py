"""Start `tk` as a fork of a Python that has imported it already, which halves the time of a call.

It is still a process of its own, with its own variables, folder and streams. `--no-forks` turns this off.
"""

import atexit
import gc
import importlib
import os
import pickle
import pkgutil
import runpy
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

_PRELOADED = ("toolkit", "ascir_opt", "ci_ut", "cmake_gen", "mc2_tiling", "micro_codegen")
# These start threads or act when they are imported, or import what only some commands need.
_NOT_PRELOADED = ("__main__", ".remote.", "sitecustomize", "toolkit.testing", "ascir_opt.", "micro_codegen.")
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


def _serve(connection):
    for package in _PRELOADED:
        importlib.import_module(f"{package}.register")
        for module in pkgutil.walk_packages(sys.modules[package].__path__, f"{package}."):
            if not any(part in module.name for part in _NOT_PRELOADED):
                with suppress(Exception):  # The call that needs it will show the error.
                    importlib.import_module(module.name)
    gc.freeze()
    while (request := socket.recv_fds(connection, 1 << 20, 4))[0]:
        *streams, status = request[1]
        if not (waiter := os.fork()):
            connection.close()
            if os.fork():  # So that the server has nobody to wait for, and can take the next call at once.
                os._exit(0)
            _run_and_report(*pickle.loads(request[0]), streams, status)
        os.waitpid(waiter, 0)
        for descriptor in request[1]:
            os.close(descriptor)


def _run_and_report(arguments, cwd, env, umask, timeout, streams, status):
    if child := os.fork():
        for descriptor in streams:
            os.close(descriptor)
        threading.Timer(timeout, os.kill, (child, 9)).start()
        os.write(status, b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        os._exit(0)
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
    os.closerange(3, max(*streams, status) + 1)
    os.chdir(cwd)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(env)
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
    _serve(socket.socket(fileno=int(sys.argv[1])))
