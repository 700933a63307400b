"""The Ascend devices of this machine."""

from __future__ import annotations

import glob
import re
import subprocess
from functools import cached_property
from typing import TYPE_CHECKING

from toolkit.engine.action import Pool
from toolkit.errors import located
from toolkit.text import split_list

if TYPE_CHECKING:
    from toolkit import Chip, Workspace

_NPU_SMI_SECONDS = 30


class Devices:
    """Use it as `workspace.shared(Devices)`."""

    POOL = Pool("Ascend device")
    """For the tests that use one. They all start at device 0."""
    VARIABLES = ("ASCEND_RT_VISIBLE_DEVICES", "ASCEND_VISIBLE_DEVICES")
    """They choose the device, not the result."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @cached_property
    def chip(self) -> Chip | None:
        """By `SOC_VERSION`, or else by `npu-smi`; None if neither tells."""
        chips = self._workspace.chips
        if soc := (self._workspace.getenv("SOC_VERSION") or "").strip():
            with located("SOC_VERSION"):
                return chips.get(soc)
        # An A3 calls itself plain Ascend910, as the first generation does, which has no build_ver.
        return next((chip for name in self._names if (chip := chips.find(name)) and chip.build_ver), None)

    @cached_property
    def count(self) -> int:
        """How many a process may use. `SOC_VERSION` does not count: machines that only build set it too."""
        present = len(self._names) or len(glob.glob("/dev/davinci[0-9]*"))
        visible = self._workspace.getenv(self.VARIABLES[0])
        return min(present, len(split_list(visible))) if visible else present

    @cached_property
    def _names(self) -> list[str]:
        for program in self._workspace.toolchain.which("npu-smi")[:1]:
            try:
                table = subprocess.run([program, "info", "-m"], capture_output=True, timeout=_NPU_SMI_SECONDS).stdout
            except (OSError, subprocess.TimeoutExpired):
                break
            return [f"Ascend{name}" for name in re.findall(r"Ascend ?(\d\S*)", table.decode(errors="replace"))]
        return []
