"""What verification needs of the machine."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from importlib.util import find_spec

from toolkit import TkError

LIBRARIES = ("numpy", "ml_dtypes")


def compiler_command() -> list[str]:
    """The words of `$CXX`, or else g++ or clang++. It may not exist."""
    try:
        chosen = shlex.split(os.environ.get("CXX", ""))
    except ValueError as error:
        raise TkError(f"CXX={os.environ['CXX']!r} is no command: {error}") from None
    return chosen or [next(filter(shutil.which, ("g++", "clang++")), "g++")]


def library_versions() -> dict[str, str]:
    """Of those that are installed."""
    from importlib.metadata import version

    return {name: version(name) for name in LIBRARIES if find_spec(name)}


def require_tools() -> list[str]:
    """The compiler's command, or an error that says what to install."""
    if missing := [name for name in LIBRARIES if find_spec(name) is None]:
        command = shlex.join([sys.executable, "-m", "pip", "install", *missing])
        raise TkError(f"verification needs {' and '.join(missing)}; run `{command}`")
    program, *flags = compiler_command()
    if not (found := shutil.which(program)):
        raise TkError(
            f"verification needs a C++17 compiler, and {program} is missing; install g++ or clang++, or set CXX"
        )
    return [os.path.abspath(found), *flags]
