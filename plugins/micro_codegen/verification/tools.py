"""What verification needs of the machine."""

from __future__ import annotations

import os
import shlex
import shutil
from importlib.util import find_spec

from toolkit import TkError


def compiler_command() -> list[str]:
    """The words of `$CXX`, or else g++ or clang++. It may not exist."""
    try:
        chosen = shlex.split(os.environ.get("CXX", ""))
    except ValueError as error:
        raise TkError(f"CXX={os.environ['CXX']!r} is no command: {error}") from None
    return chosen or [next(filter(shutil.which, ("g++", "clang++")), "g++")]


def numpy_version() -> str | None:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("numpy")
    except PackageNotFoundError:
        return None


def require_tools() -> list[str]:
    """The compiler's command, or an error that says what to install."""
    if find_spec("numpy") is None:
        raise TkError("verification needs numpy; run `pip install 'ascend-tk[verify]'`")
    program, *flags = compiler_command()
    if not (found := shutil.which(program)):
        raise TkError(
            f"verification needs a C++17 compiler, and {program} is missing; install g++ or clang++, or set CXX"
        )
    return [os.path.abspath(found), *flags]
