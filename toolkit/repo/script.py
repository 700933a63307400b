"""What this revision of the build script accepts. Options come and go, and a refused one may even exit 0."""

from __future__ import annotations

import re
from posixpath import basename
from typing import TYPE_CHECKING

from toolkit.errors import TkError

if TYPE_CHECKING:
    from toolkit import Chip
    from toolkit.repo.repository import Repository

_PARTS = ("scripts/build*.sh",)
_CASE_LABEL = re.compile(r"""(?:^|;;|\bin\s)[ \t]*\(?(["']?-[-\w=*|"' \t]{0,200})\)""", re.MULTILINE)
_GETOPTS_WITH_JOBS = re.compile(r"""(?:OPTS=|\bgetopts +)["']?[\w:]*j:""")
_SOURCING = re.compile(r"^[ \t]*(?:source|\.)[ \t].*", re.MULTILINE)
_PIPED_WHOLE = re.compile(r"^(?:\}|\)|main\b)[^|\n]*\|(?!\|)", re.MULTILINE)
_OWN_PIPEFAIL = re.compile(r"^set\s[^\n#]*pipefail", re.MULTILINE)


class Script:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        files = repository.workspace.files
        self.path = repository.prefix + repository.kind.script
        if not files.exists(self.path):
            raise TkError(f"{files.root} has no {self.path}; restore it, or set [tk.repository] script")
        own = files.read_text(self.path, errors="replace")
        # The options of a script that this one only starts are not its own.
        sourcing = "\n".join(_SOURCING.findall(own))
        parts = (path for path in files.glob(_PARTS, repository.folder) if basename(path) in sourcing)
        text = "\n".join([own, *(files.read_text(path, errors="replace") for path in parts)])

        listed = [f"--{word.rstrip('=')}" for word in _array("SUPPORTED_LONG_OPTS", text)]
        cases = re.findall(r"-[\w-]+", " ".join(_CASE_LABEL.findall(text)))
        labels = (word for word in cases if word.startswith("--") and word != "--")
        self.options = frozenset(repository.kind.options or listed or labels)
        """The long options that it handles itself, as far as its text shows."""
        self.takes_jobs = "-j" in cases or bool(_GETOPTS_WITH_JOBS.search(text))
        self._socs = _array("SUPPORT_COMPUTE_UNIT_SHORT", text)
        self.loses_status = bool(_PIPED_WHOLE.search(own) and not _OWN_PIPEFAIL.search(own))
        """A script that pipes all its output into a time stamper exits with the stamper's status."""

    @property
    def makes_packages(self) -> bool:
        """A script that ignores these flags might build anything, and install it."""
        return {"--pkg", "--soc", "--ops"} <= self.options

    def soc(self, chip: Chip) -> str | None:
        """What it calls a chip, such as `ascend910_95` for today's `ascend950`; None if it does not know it."""
        usual = chip.family or chip.name.lower()
        if not self._socs or usual in self._socs:
            return usual
        return next((soc for soc in self._socs if self._repository.find_chip(soc) == chip), None)


def _array(name: str, text: str) -> list[str]:
    """The words of a bash array's first definition."""
    found = re.search(rf"^[ \t]*{name}=\(([^()$]*)\)", text, re.MULTILINE)
    return re.findall(r"[\w=-]+", re.sub(r"#.*", "", found[1])) if found else []
