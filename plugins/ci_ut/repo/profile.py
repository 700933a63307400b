"""The conventions of this checkout: a profile, corrected by what the checkout says, and then by the user."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli

from ci_ut.repo import cmake
from ci_ut.settings import Settings
from toolkit import TkError, did_you_mean

if TYPE_CHECKING:
    from toolkit import Workspace

_PROFILES = Path(__file__).with_name("profiles")
_PACKAGE_NAME = re.compile(r'^[ \t]*set\s*\(\s*PKG_NAME\s+"?(\w+)', re.IGNORECASE | re.MULTILINE)
_UT_FUNCTIONS = "cmake/ut.cmake"
_ARCH_LISTS = ("SOC_VERSION_LIST", "ARCH_DIRECTORY_LIST")


class Profile:
    def __init__(self, workspace: Workspace) -> None:
        self._files = workspace.files
        own = workspace.settings(Settings)
        known = sorted(file.stem for file in _PROFILES.glob("*.toml"))
        self.name = own.profile or self._recognise(own, known)
        if self.name not in known:
            raise TkError(f"[tk.plugins.ci_ut] profile: there is no {self.name!r}; {did_you_mean(self.name, known)}")
        defaults: dict[str, Any] = tomli.loads((_PROFILES / f"{self.name}.toml").read_text(encoding="utf-8"))
        self.suites: dict[str, Any] = defaults.pop("suites", {})
        """The user overrides these key by key."""
        if own.host_include_dirs:  # It stands for the layers that have no list from the user.
            defaults |= dict.fromkeys(("api_include_dirs", "graph_include_dirs"), own.host_include_dirs)
        self.settings = workspace.settings(Settings, defaults | self._rules_of_this_revision())

    def _recognise(self, settings: Settings, known: list[str]) -> str:
        package = _PACKAGE_NAME.search(self._text("CMakeLists.txt"))
        if package and package[1].lower() in known:
            return package[1].lower()
        lists = self._text(settings.category_file)
        return "math" if "OPS_CATEGORY_LIST" in lists and "OP_CATEGORY_LIST" not in lists else "nn"

    def _rules_of_this_revision(self) -> dict[str, object]:
        """Rules that differ between a repository's branches."""
        text, rules = self._text(_UT_FUNCTIONS), dict[str, object]()
        if body := _function(text, "AddOpTestCase"):
            prefix = re.search(r'ARGV0\W*\s+MATCHES\s+"\^(\w+)"', body)
            rules["soc_prefix"] = prefix[1] if prefix else ""
        body = _function(text, "add_modules_ut_sources")
        if keywords := [word for word in Settings.module_keywords if re.search(rf"\b{word}\b", body)]:
            rules["module_keywords"] = keywords
        if re.search(r"\bARCH_DIRECTORY\b", body):
            rules |= {"arch_folders": True, "arch_dirs": self._arch_dirs(), "soc_layers": ["kernel", "host"]}
        return rules

    def _arch_dirs(self) -> list[str]:
        commands = cmake.parse_commands(self._text("CMakeLists.txt"))
        socs, folders = (cmake.list_values([f"${{{name}}}"], commands) for name in _ARCH_LISTS)
        return [f"{soc}={folder}" for soc, folder in zip(socs, folders, strict=False) if soc and folder]

    def _text(self, path: str) -> str:
        return self._files.read_text(path, errors="replace") if self._files.exists(path) else ""


def _function(text: str, name: str) -> str:
    """The definition of a CMake function, without its comments."""
    found = re.search(rf"function\s*\(\s*{name}\b.*?(?:endfunction|\Z)", text, re.IGNORECASE | re.DOTALL)
    return re.sub(r"(?m)^[ \t]*#.*", "", found[0]) if found else ""
