"""Look into a `.run` package: unpack it with its own installer, or search it."""

from __future__ import annotations

import gzip
import os
import subprocess
import weakref
import zlib
from contextlib import ExitStack
from pathlib import Path

from cmake_gen.opp.vendor import DEST, relocate
from toolkit import TkError, format_list, scratch_folder

_CHUNK = 1 << 20
_GZIP_START = b"\n\x1f\x8b\x08"
"""It follows the shell script at the start of a `.run` file."""


class Unpacked:
    """The vendor of a package, in a temporary folder that lasts as long as this object."""

    def __init__(self, package: Path, name: str) -> None:
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        folder = Path(stack.enter_context(scratch_folder()))
        _install(package, folder)
        vendors = sorted(path.name for path in folder.glob("vendors/*") if path.is_dir())
        if vendors != [name]:
            raise TkError(
                f"{package.name} installs {format_list(vendors) or 'no vendor'}, not {name}; "
                "set installs_as in [tk.plugins.cmake_gen.package]"
            )
        self.home = folder / "vendors" / name
        for locked in (self.home.parent, self.home):  # The older installer ends by taking write permission away.
            locked.chmod(0o755)
        relocate(self.home, str(self.home), DEST)


def _install(package: Path, folder: Path) -> None:
    env = dict.fromkeys(("HOME", "TMPDIR", "ASCEND_OPP_PATH"), str(folder))
    env["PATH"] = os.environ.get("PATH", os.defpath)
    argv = ["bash", str(package), "--quiet", f"--install-path={folder}"]
    # Newer installers refuse a package for another machine type unless forced; older ones lack the flag.
    for force in ([], ["--force"]):
        done = subprocess.run([*argv, *force], cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode == 0:
            return
    output = (done.stdout + done.stderr).decode(errors="replace")
    raise TkError(f"{package.name} failed to install, with exit status {done.returncode}\n{output[-2000:]}")


def may_hold(package: Path, text: bytes) -> bool:
    """Whether the compressed part of a package holds `text`, or cannot be searched."""
    with package.open("rb") as stream:
        start = (b"\n" + stream.read(_CHUNK)).find(_GZIP_START)
        if start < 0:
            return package.suffix in (".rpm", ".deb")
        stream.seek(start)
        archive, tail = gzip.GzipFile(fileobj=stream), b""
        try:
            while (chunk := archive.read(_CHUNK)) and text not in tail + chunk:
                tail = chunk[-len(text) :]
        except (OSError, EOFError, zlib.error):
            return True
        return bool(chunk)
