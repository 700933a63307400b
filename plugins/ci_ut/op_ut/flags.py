"""How this revision of build.sh is asked for a UT."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ci_ut.op_ut.uts import Uts
from ci_ut.settings import TestingSettings

if TYPE_CHECKING:
    from ci_ut.op_ut.layers import Layer
    from toolkit import Workspace

THIRD_PARTY_VARIABLE = "ASCEND_3RD_LIB_PATH"
THIRD_PARTY_OPTION = "--cann_3rd_lib_path"


class Flags:
    """`workspace.shared(Flags)`."""

    def __init__(self, workspace: Workspace) -> None:
        self._uts = uts = workspace.shared(Uts)
        self._script = script = uts.repository.script
        keeps_status = ("-o", "pipefail") if uts.settings.pipefail or script.loses_status else ()
        self.command = ("bash", *keeps_status, script.path)

    def accepts(self, option: str) -> bool:
        """The setting `refused_flags` decides if the script cannot be read, or if the user has set it."""
        if not {"--ops", "--soc"} <= self._script.options:  # It parses its options in another way.
            return option not in self._uts.settings.refused_flags
        return (
            option in self._script.options and option not in self._uts.workspace.settings(TestingSettings).refused_flags
        )

    def flag(self, layer: Layer) -> str | None:
        """The flag that runs a layer's UT; None if this revision has none."""
        spellings = [layer.flag, f"{layer.flag}_test"]
        if layer.name in self._uts.settings.test_flag_layers:
            spellings.reverse()
        return next(filter(self.accepts, spellings), None)

    def soc(self, chip: str) -> str | None:
        return self._script.soc(self._uts.chip(chip))
