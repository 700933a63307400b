"""The Python whose torch the adapter is built for, and which runs the op tests."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
from functools import cached_property
from typing import TYPE_CHECKING

from cmake_gen.settings import Settings
from toolkit import TkError, load_state, save_state

if TYPE_CHECKING:
    from toolkit import Workspace

_FIX = "or name another Python in [tk.plugins.cmake_gen] python"
_DESCRIBE = """
import importlib.util, json, sys, sysconfig
del sys.path[0]
specs = filter(None, map(importlib.util.find_spec, ("torch", "torch_npu", "pytest")))
files = {spec.name: spec.origin for spec in specs if spec.origin}
print(json.dumps([sys.executable, sys.version, sys.path, sysconfig.get_path("include"), files]))
"""
_ABI = "import torch; print(int(getattr(torch._C, '_GLIBCXX_USE_CXX11_ABI', 0)))"


class Python:
    """Use it as `workspace.shared(Python)`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        chosen = os.path.expanduser(workspace.settings(Settings).python)
        self.program = os.path.join(workspace.root, chosen) if "/" in chosen else chosen
        self.program, version, path, self.include, files = json.loads(self._run(_DESCRIBE))
        workspace.files.observe(self.program)
        self.folders: dict[str, str] = {name: os.path.dirname(file) for name, file in files.items()}
        """Of those among torch, torch_npu and pytest that it has."""
        listings = (workspace.files.listing(folder) for folder in path if os.path.isdir(folder))
        packages = sorted(name for listing in listings for name in listing.folders if name.endswith("-info"))
        self.identity = hashlib.sha256(repr((version, packages)).encode()).hexdigest()[:16]
        """A digest of its version and of the packages that it has."""
        self.torch_versions = " ".join(name for name in packages if name.startswith(("torch-", "torch_npu-")))

    def lack(self, *modules: str) -> str:
        """What to tell the user if one of `modules` is not installed; otherwise empty."""
        missing = " and ".join(name for name in modules if name not in self.folders)
        return missing and f"{self.program} lacks {missing}; install that, {_FIX}"

    @cached_property
    def cxx11_abi(self) -> int:
        """Importing torch takes seconds, so the answer is kept until torch changes."""
        file, record = f"{self.folders['torch']}/__init__.py", self._workspace.state_dir / "torch-abi"
        signature, known = self._workspace.files.signature(file), load_state(record)
        if signature is not None and known and known[:2] == (file, signature):
            return int(known[2])
        abi = int(self._run(_ABI))
        save_state(record, (file, signature, abi))
        return abi

    def _run(self, code: str) -> bytes:
        """The last line that it prints."""
        names = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONUSERBASE", "HOME", "TORCH_DEVICE_BACKEND_AUTOLOAD=0")
        argv, env = [self.program, "-c", code], self._workspace.variables(names)
        try:
            done = subprocess.run(argv, env=env, cwd=self._workspace.root, capture_output=True, check=False)
        except OSError as error:
            raise TkError(f"cannot run {self.program}: {error.strerror}; install it, {_FIX}") from None
        if done.returncode or not done.stdout.strip():
            reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "it printed nothing"
            raise TkError(f"{self.program} failed: {reason}; fix it, {_FIX}")
        return done.stdout.strip().splitlines()[-1]
