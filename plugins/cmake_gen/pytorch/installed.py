"""The torch that the adapter is built for. Its Python also runs the op tests."""

from __future__ import annotations

import subprocess
from functools import cached_property
from typing import TYPE_CHECKING

from cmake_gen.settings import OpBuildSettings
from toolkit import TkError, load_state, save_state

if TYPE_CHECKING:
    from toolkit import Workspace

_MODULES = ("torch", "torch_npu")
_FIX = "or name another Python in [tk.plugins.cmake_gen] python"
_ABI = "import torch; print(int(getattr(torch._C, '_GLIBCXX_USE_CXX11_ABI', 0)))"
_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONUSERBASE", "HOME", "TORCH_DEVICE_BACKEND_AUTOLOAD=0")


class Torch:
    """Use it as `workspace.shared(Torch)`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        chosen, pythonpath = workspace.settings(OpBuildSettings).python, workspace.getenv("PYTHONPATH") or ""
        try:
            self.python = workspace.toolchain.python(chosen, (*_MODULES, "pytest"), pythonpath)
        except TkError as error:
            raise TkError(f"{error}; install it, {_FIX}") from None
        own = (name for name in self.python.packages if name.partition("-")[0] in _MODULES)
        self.versions = " ".join(name.rpartition(".")[0] for name in own)

    def missing(self, modules: tuple[str, ...] = _MODULES) -> str:
        """What to tell the user if one of `modules` is not installed; otherwise empty."""
        names = " and ".join(name for name in modules if name not in self.python.modules)
        return names and f"{self.python.program} lacks {names}; install that, {_FIX}"

    @cached_property
    def cxx11_abi(self) -> int:
        """Importing torch takes seconds, so the answer is kept until torch changes."""
        file, record = f"{self.python.modules['torch']}/__init__.py", self._workspace.state_dir / "torch-abi"
        signature, known = self._workspace.files.signature(file), load_state(record)
        if signature is not None and known and known[:2] == (file, signature):
            return int(known[2])
        argv, env = [self.python.program, "-c", _ABI], self._workspace.variables(_VARIABLES)
        done = subprocess.run(argv, env=env, cwd=self._workspace.root, capture_output=True, check=False)
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise TkError(f"{self.python.program} cannot import torch: {reason}; fix that, {_FIX}")
        abi = int(done.stdout.rstrip().endswith(b"1"))
        save_state(record, (file, signature, abi))
        return abi
