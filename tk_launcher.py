"""Start `tk`. It stands outside `toolkit`, as a user's file may have that name."""

import os
import sys


def main() -> int:
    if sys.getfilesystemencoding() == "ascii":  # Then no Chinese name in a user's text would match its file.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # CANN's PYTHONPATH ends in an empty entry, which is the current folder. A token.py there must not hide Python's.
    here = ("", os.path.realpath("/proc/self/cwd"))  # Unlike getcwd(), it does not fail in a deleted folder.
    sys.path.sort(key=lambda folder: folder in here)
    from toolkit.cli.main import main

    return main()
