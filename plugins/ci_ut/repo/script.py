"""What this revision of build.sh accepts. Options come and go, and a refused one may even exit 0."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ci_ut.repo.repository import Repository
from ci_ut.settings import Settings
from toolkit import TkError

if TYPE_CHECKING:
    from ci_ut.repo.layers import Layer
    from toolkit import Workspace

_PARTS = ("scripts/build*.sh",)
_CASE_LABEL = re.compile(r"^[ \t]*([-\w=*][-\w=*| \t]*)\)", re.MULTILINE)
_PIPED_WHOLE = re.compile(r"^(?:\}|\)|main\b)[^|\n]*\|(?!\|)", re.MULTILINE)
_OWN_PIPEFAIL = re.compile(r"^set\s[^\n#]*pipefail", re.MULTILINE)


class Script:
    def __init__(self, workspace: Workspace) -> None:
        self._repository = repository = workspace.shared(Repository)
        self._settings = settings = repository.settings
        files = workspace.files
        if not files.exists(settings.build_script):
            fix = "restore it, or set [tk.plugins.ci_ut] build_script"
            raise TkError(f"{workspace.root} has no {settings.build_script}; {fix}")
        own = files.read_text(settings.build_script, errors="replace")
        text = "\n".join([own, *(files.read_text(path, errors="replace") for path in files.glob(_PARTS))])

        listed = [f"--{word.rstrip('=')}" for word in _array("SUPPORTED_LONG_OPTS", text)]
        labels = (word for label in _CASE_LABEL.findall(text) for word in re.findall(r"--[\w-]+", label))
        options = {*(listed or labels)}
        self._options = options if {"--ops", "--soc"} <= options else None  # Else it parses them in another way.
        self._socs = _array("SUPPORT_COMPUTE_UNIT_SHORT", text)
        # A script that pipes all its output into a time stamper exits with the stamper's status.
        loses_status = settings.pipefail or bool(_PIPED_WHOLE.search(own) and not _OWN_PIPEFAIL.search(own))
        self.command = ("bash", *(("-o", "pipefail") if loses_status else ()), settings.build_script)

    def accepts(self, option: str) -> bool:
        """The setting `refused_flags` decides if the script cannot be read, or if the user has set it."""
        if self._options is None:
            return option not in self._settings.refused_flags
        return option in self._options and option not in self._repository.workspace.settings(Settings).refused_flags

    def flag(self, layer: Layer) -> str | None:
        """The flag that runs a layer's UT; None if this revision has none."""
        spellings = [layer.flag, f"{layer.flag}_test"]
        if layer.name in self._settings.test_flag_layers:
            spellings.reverse()
        return next(filter(self.accepts, spellings), None)

    def soc(self, chip: str) -> str | None:
        """What it calls a chip, such as `ascend910_95` for today's `ascend950`; None if it does not know it."""
        usual = self._repository.soc(chip)
        if not self._socs or usual in self._socs:
            return usual
        wanted = self._repository.chip(chip)
        return next((soc for soc in self._socs if self._repository.find_chip(soc) == wanted), None)


def _array(name: str, text: str) -> list[str]:
    """The words of a bash array's first definition."""
    found = re.search(rf"^[ \t]*{name}=\(([^()$]*)\)", text, re.MULTILINE)
    return re.findall(r"[\w=-]+", re.sub(r"#.*", "", found[1])) if found else []
