"""Unpack a `.run` package with its own installer."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from toolkit import TkError, format_list, read_text, write_text

SET_ENV = "bin/set_env.bash"


def install(package: Path, folder: Path, name: str) -> Path:
    """Install it in the new `folder`, and give its vendor, which must be called `name`."""
    folder.mkdir()
    env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(folder), "TMPDIR": str(folder)}
    argv = ["bash", str(package), "--quiet", f"--install-path={folder}"]
    # Newer installers refuse a package for another machine type unless forced; older ones lack the flag.
    for force in ([], ["--force"]):
        done = subprocess.run([*argv, *force], cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode == 0:
            break
    else:
        output = (done.stdout + done.stderr).decode(errors="replace")
        raise TkError(f"{package.name} failed to install, with exit status {done.returncode}\n{output[-2000:]}")
    vendors = sorted(path.name for path in folder.glob("vendors/*") if path.is_dir())
    if vendors != [name]:
        raise TkError(
            f"{package.name} installs {format_list(vendors) or 'no vendor'}, not {name}; "
            "set installs_as in [tk.plugins.cmake_gen.package]"
        )
    return folder / "vendors" / name


def stage(name: str, sandbox: Path) -> None:
    """An action's function: from `package/*.run` to the folder `vendor`."""
    (package,) = sandbox.glob("package/*.run")
    home = install(package, sandbox / "installed", name)
    if (script := home / SET_ENV).is_file():
        script.parent.chmod(0o755)
        write_text(script, read_text(script).replace(str(home), "@TK_DEST@"))
    home.rename(sandbox / "vendor")


def with_kernels(home: Path, soc: str) -> list[str]:
    """The ops and op types that have a binary. Its name starts with the type."""
    binaries = (home / "op_impl/ai_core/tbe/kernel" / soc).rglob("*.o")
    return sorted({name for file in binaries for name in (file.parent.name, file.name.partition("_")[0])})
