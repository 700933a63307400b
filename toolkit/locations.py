"""Where things are. A no-op build imports this, so it imports nothing heavy."""

import os

CONFIG_FILE = "pants.toml"
STATE_DIR = ".tk"
LOCK_FILE = "lock"
BUSY_FLAG = "running"
"""In the state folder while commands run, so one that is found later tells of a killed tk."""


def find_root(start: str) -> str | None:
    """The nearest folder, from the absolute path `start` upwards, that has a `pants.toml`."""
    while not os.path.isfile(os.path.join(start, CONFIG_FILE)):
        if start == os.path.dirname(start):
            return None
        start = os.path.dirname(start)
    return start


def default_cache_dir() -> str:
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "tk")
