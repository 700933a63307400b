"""Where things are. A no-op build imports this, so it imports nothing heavy."""

import os

CONFIG_FILE = "pants.toml"
STATE_DIR = ".tk"
LOCK_FILE = "lock"
BUSY_FLAG = "running"
"""It is in the state folder while commands run. If it is there at the start, the last tk was killed."""
CANN_VARIABLES = ("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME", "BASE_LIBS_PATH", "ASCEND_AICPU_PATH")
"""Each names CANN's folder. The build scripts and the kernel compiler try them in this order."""
THIRD_PARTY_VARIABLE = "ASCEND_3RD_LIB_PATH"


def find_root(start: str) -> str | None:
    """The nearest folder, from the absolute path `start` upwards, that has a `pants.toml`."""
    while not os.path.isfile(os.path.join(start, CONFIG_FILE)):
        if start == os.path.dirname(start):
            return None
        start = os.path.dirname(start)
    return start


def default_cache_dir() -> str:
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "tk")


def state_dir_of(root: str) -> str:
    """`.tk/` in the checkout; or, under TK_STATE_DIR, a folder for this checkout alone."""
    if not (chosen := os.environ.get("TK_STATE_DIR")):
        return os.path.join(root, STATE_DIR)
    from hashlib import sha256

    name = f"{os.path.basename(root)}-{sha256(os.fsencode(root)).hexdigest()[:12]}"
    return os.path.join(os.path.normpath(os.path.join(root, os.path.expanduser(chosen))), name)
