"""The one place for files that must go, but that may be someone's work. `tk clean` empties it."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence

from toolkit.engine.trees import make_writable
from toolkit.logs import log
from toolkit.text import format_list

FOLDER = "set-aside"


def set_aside(paths: Sequence[str], top: str, state_dir: str, why: str) -> None:
    """Move files or folders, which keep their paths from `top`, and say where they are."""
    if not paths:
        return
    import shutil
    import tempfile

    os.makedirs(f"{state_dir}/{FOLDER}", exist_ok=True)
    place = tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=f"{state_dir}/{FOLDER}")
    for path in paths:
        os.makedirs(os.path.dirname(to := f"{place}/{os.path.relpath(path, top)}"), exist_ok=True)
        make_writable(os.path.dirname(path))
        make_writable(path)
        shutil.move(path, to)
    shown = format_list([os.path.relpath(path) for path in paths])
    log.warning(f"moved {shown} to {os.path.relpath(place)}: {why}")
