"""The UTs of a repository, found by its kind's rules as this revision and the user correct them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from ci_ut.op_ut.layers import IN_UTEST, LAYERS, UTEST, Layer
from ci_ut.op_ut.units import Unit, UnitFinder
from ci_ut.settings import TestingSettings
from toolkit import TkError, did_you_mean
from toolkit.repo import OpFolder, Staging
from toolkit.sources import cmake

if TYPE_CHECKING:
    from toolkit import Chip, Workspace
    from toolkit.sources import Index

_UT_FUNCTIONS = "cmake/ut.cmake"
_ARCH_LISTS = ("SOC_VERSION_LIST", "ARCH_DIRECTORY_LIST")


class Uts:
    """`workspace.shared(Uts)`."""

    def __init__(self, workspace: Workspace) -> None:
        assert workspace.repository
        self.workspace = workspace
        self.repository = workspace.repository
        defaults = dict(self.repository.kind.plugins["ci_ut"])
        self.suites: dict[str, Any] = defaults.pop("suites", {})
        """Those of the kind. The user overrides them key by key."""
        # The user's host list also serves the layers for which they give no list.
        if own := workspace.settings(TestingSettings).host_include_dirs:
            defaults |= dict.fromkeys(("api_include_dirs", "graph_include_dirs"), own)
        self.settings = workspace.settings(TestingSettings, defaults | self._rules_of_this_revision())
        self.declared = cache(lambda op: list(self.repository.needed_by(op)))
        """As `Repository.needed_by`."""
        self._units: dict[str, dict[OpFolder, Unit]] = {}

    def units(self, layer: Layer) -> dict[OpFolder, Unit]:
        """The ops that have a UT in this layer, even a dormant one."""
        repository = self.repository

        def find(index: Index) -> dict[str, tuple[Any, ...]]:
            usual = [self.chip(soc).name for soc in self.settings.host_socs]
            finder = UnitFinder(index, self.settings, self.workspace.chips, usual, repository.chips_of)
            return {op.directory: tuple(unit) for op in repository.ops if (unit := finder.unit(op, layer))}

        if layer.name not in self._units:
            rows = repository.derived(f"{layer.name} UTs", self.settings, find)
            self._units[layer.name] = {op: Unit._make(row) for op in repository.ops if (row := rows.get(op.directory))}
        return self._units[layer.name]

    def of(self, op: OpFolder) -> dict[str, Unit]:
        """By layer."""
        units = {layer.name: unit for layer in LAYERS.values() if (unit := self.units(layer).get(op))}
        return units | {layer.name: unit for layer in IN_UTEST if (unit := self.units(UTEST).get(op))}

    def needed_by(self, op: OpFolder, layer: Layer) -> Iterator[list[OpFolder]]:
        """As `Repository.needed_by`, and the ops that its UT in `layer` declares."""
        yield from self.declared(op)
        if unit := self.units(layer).get(op):
            yield from ([other, op] for other in self.repository.meant(op, unit.needs))

    def named(self, ids: Iterable[str], setting: str) -> list[OpFolder]:
        known = self.repository.by_id
        for name in ids:
            if name not in known:
                raise TkError(
                    f"[tk.plugins.ci_ut] {setting} names the unknown op {name!r}; {did_you_mean(name, known)}"
                )
        return [known[name] for name in ids]

    def chip(self, soc: str) -> Chip:
        return self.repository.find_chip(soc) or self.workspace.chips.get(soc)

    def soc(self, chip: str) -> str:
        """What the repositories usually call a chip."""
        return self.workspace.chips.get(chip).family or chip.lower()

    @cached_property
    def staging(self) -> Staging:
        others = (entry.partition("=") for entry in self.settings.staged)
        return Staging(self.settings.staging_dir, tuple((place, source) for place, _, source in others))

    def _rules_of_this_revision(self) -> dict[str, object]:
        """Rules that differ between a repository's branches."""
        files, rules = self.workspace.files, dict[str, object]()
        text = files.read_text(_UT_FUNCTIONS, errors="replace") if files.exists(_UT_FUNCTIONS) else ""
        if body := _function(text, "AddOpTestCase"):
            prefix = re.search(r'ARGV0\W*\s+MATCHES\s+"\^(\w+)"', body)
            rules["soc_prefix"] = prefix[1] if prefix else ""
        body = _function(text, "add_modules_ut_sources")
        if keywords := [word for word in TestingSettings.module_keywords if re.search(rf"\b{word}\b", body)]:
            rules["module_keywords"] = keywords
        if re.search(r"\bARCH_DIRECTORY\b", body):
            rules |= {"arch_folders": True, "arch_dirs": self._arch_dirs(), "soc_layers": ["kernel", "host"]}
        return rules

    def _arch_dirs(self) -> list[str]:
        commands = self.repository.index.read(cmake.read_commands, "CMakeLists.txt")
        socs, folders = (cmake.list_values([f"${{{name}}}"], commands) for name in _ARCH_LISTS)
        return [f"{soc}={folder}" for soc, folder in zip(socs, folders, strict=False) if soc and folder]


def _function(text: str, name: str) -> str:
    """The definition of a CMake function, without its comments."""
    found = re.search(rf"function\s*\(\s*{name}\b.*?(?:endfunction|\Z)", text, re.IGNORECASE | re.DOTALL)
    return re.sub(r"(?m)^[ \t]*#.*", "", found[0]) if found else ""
