"""Keep a mistyped output flag from destroying a file."""

from __future__ import annotations

import os
from collections.abc import Iterable

from toolkit.errors import TkError
from toolkit.locations import CONFIG_FILE


def check_output_file(flag: str, path: str, inputs: Iterable[str | None] = (), *, mark: str = "") -> None:
    """Refuse `flag path` if it would replace one of the command's `inputs`, a BUILD file or `pants.toml`.

    A report passes `mark`, some text near the start of every such report: any other file is then refused too.
    """
    if not os.path.isfile(path) or path.startswith(("/dev/std", "/dev/fd/")):
        return
    files = ("/dev/stdin" if name == "-" else name for name in inputs if name)
    if any(os.path.isfile(file) and os.path.samefile(file, path) for file in files):
        raise TkError(f"{flag} {path} would replace an input of this command; name another file")
    if os.path.basename(os.path.realpath(path)) in ("BUILD", CONFIG_FILE):
        raise TkError(f"{flag} {path} would replace a file that declares the workspace; name another file")
    if mark:
        with open(path, "rb") as stream:
            start = stream.read(4096)
        if start.strip() and mark.encode() not in start:
            raise TkError(f"{flag} {path} would replace a file that is no such report; name another, or remove it")
