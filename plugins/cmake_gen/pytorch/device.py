"""Which chip this machine has."""

from __future__ import annotations

import re
import subprocess
from typing import TYPE_CHECKING

from toolkit import Pool, located

if TYPE_CHECKING:
    from toolkit import Chip, Workspace

POOL = Pool("Ascend device")
"""The repositories' tests all use device 0."""
VARIABLES = ("ASCEND_RT_VISIBLE_DEVICES", "ASCEND_VISIBLE_DEVICES")
"""They choose the device, not the result."""
UNKNOWN_CHIP = "npu-smi does not tell which chip this machine has; name one with --chip, or set SOC_VERSION"

_NPU_SMI_SECONDS = 30


def machine_chip(workspace: Workspace) -> Chip | None:
    """By `SOC_VERSION`, or else by `npu-smi`; None if neither tells. Use it through `workspace.shared`."""
    if soc := (workspace.getenv("SOC_VERSION") or "").strip():
        with located("SOC_VERSION"):
            return workspace.chips.get(soc)
    for program in workspace.toolchain.which("npu-smi")[:1]:
        try:
            table = subprocess.run([program, "info", "-m"], capture_output=True, timeout=_NPU_SMI_SECONDS).stdout
        except (OSError, subprocess.TimeoutExpired):
            return None
        for name in re.findall(r"Ascend ?(\S+)", table.decode(errors="replace")):
            # An A3 calls itself plain Ascend910, as the first generation does, for which no run.sh builds.
            if (chip := workspace.chips.find(f"Ascend{name}")) and chip.build_ver:
                return chip
    return None
