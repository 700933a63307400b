"""The source tree that is under test."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

import tomli

from toolkit.workspace.plugins.entry_points import installed_entry_points

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomli.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PLUGINS = PROJECT["entry-points"]["tk"]


def stand_in_for_installation():
    """The sandboxes of Pants and tk hold our sources, but no installation: make `tk` run those sources."""
    if (ROOT / "BUILD").exists() and _is_installed():  # No sandbox holds BUILD.
        return
    folders = [str(ROOT), str(ROOT / "plugins"), str(ROOT / "pants-plugins")]
    if not _is_installed():
        site = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, site)
        metadata = Path(site, f"ascend_tk-{PROJECT['version']}.dist-info")
        metadata.mkdir()
        entries = "".join(f"{name} = {module}\n" for name, module in PLUGINS.items())
        (metadata / "entry_points.txt").write_text(f"[tk]\n{entries}")
        folders.append(site)
    sys.path[:0] = folders
    os.environ["PYTHONPATH"] = os.pathsep.join(folders)


def _is_installed():
    return any(point.package == PROJECT["name"] for point in installed_entry_points())
