"""A workspace's layout and settings put together: which ops it has for each chip, and what they share."""

from __future__ import annotations

import json
from functools import cached_property
from typing import TYPE_CHECKING

from cmake_gen.layout import LAYOUTS, Layout
from cmake_gen.settings import Settings
from cmake_gen.targets import AscendOp, unique_ops
from toolkit import TkError, did_you_mean, log

if TYPE_CHECKING:
    from toolkit import Chip, Target, Workspace

_SECTION = "pants.toml: [tk.plugins.cmake_gen]"
_SERIAL_VARIABLE = "RECSDK_ASCEND_SERIAL_BUILD"
_CMAKE_FALSE = ("0", "off", "no", "false", "n")


class Project:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.settings = workspace.settings(Settings)

    @cached_property
    def layout_name(self) -> str:
        if self.settings.layout != "auto":
            return self.settings.layout
        exists = self.workspace.files.exists
        # A generated RecOps.cmake can lie in any layout, so the folders speak first.
        by_folder = (name for name, layout in LAYOUTS.items() if layout.marker and exists(layout.marker))
        return next(by_folder, "fbgemm" if exists(LAYOUTS["fbgemm"].cmake_file) else "plain")

    @property
    def layout(self) -> Layout:
        return LAYOUTS[self.layout_name]

    @property
    def _named_extract_script(self) -> str:
        """Whether or not it exists: deleting it must still count as a change to every op."""
        chosen = self.settings.extract_script
        return self.layout.extract_script if chosen is None else chosen

    @cached_property
    def extract_script(self) -> str:
        script = self._named_extract_script
        if script and not self.workspace.files.exists(script):
            raise TkError(f'the extract script {script} is missing; set extract_script in {_SECTION} ("" for none)')
        return script

    def shared_globs(self, op: Target) -> tuple[str, ...]:
        """What the op's build reads outside its own folder."""
        assert isinstance(op, AscendOp)
        extra = self.layout.shared_for_310p if "310P" in op.chips else ()
        return (*self._common_globs, *extra, "!**/BUILD")

    @cached_property
    def _common_globs(self) -> tuple[str, ...]:
        for pattern in self.settings.shared:
            if pattern.startswith("/") or ".." in pattern.split("/"):
                raise TkError(f"{_SECTION} shared: {pattern!r} is outside the workspace; write it from the root")
            if not pattern.startswith("!") and not self.workspace.files.glob([pattern]):
                log.warning(f"{_SECTION} shared: {pattern!r} matches no file; for a folder, write 'folder/**'")
        return (*self.layout.shared, *self.settings.shared, *filter(None, [self._named_extract_script]))

    @cached_property
    def ops_by_chip(self) -> dict[str, list[AscendOp]]:
        """Chips in table order, each with its ops in load order: as `order` lists them, then by name."""
        ops = sorted(unique_ops(self.workspace), key=lambda op: op.name)
        order = {self._chip(name, "order").name: names for name, names in self.settings.order.items()}
        by_chip = {}
        for chip in self.workspace.chips:
            rank = {name: index for index, name in enumerate(order.get(chip.name, ()))}
            if own := [op for op in ops if chip.name in op.chips]:
                by_chip[chip.name] = sorted(own, key=lambda op: rank.get(op.name, len(rank)))
        return by_chip

    @cached_property
    def default_variants(self) -> list[str]:
        return self._variants(self.settings.variants, f"{_SECTION} variants") or list(self.ops_by_chip)

    @cached_property
    def variants(self) -> list[str]:
        """The chips to build for when `--chip` names none."""
        variable = self.layout.variants_variable
        chosen = self._variants([self.workspace.getenv(variable) or ""], variable)
        variants = chosen or self.default_variants
        if left_out := [chip for chip in self.ops_by_chip if chip not in variants]:
            log.info(f"leaving out {', '.join(left_out)}, as {variable if chosen else 'the setting variants'} says")
        return variants

    @cached_property
    def serial(self) -> bool:
        value = self.workspace.getenv(_SERIAL_VARIABLE)
        return value.strip().lower() not in _CMAKE_FALSE if value else self.settings.serial

    def core(self, chip: Chip) -> str:
        variable = self.layout.core_variable
        return (variable and self.workspace.getenv(variable)) or chip.ai_core

    def families(self, chip: Chip, core: str) -> list[str]:
        """The names that the folder of this core's kernels may have."""
        actual = self.workspace.chips.find(core) or chip
        mapped = self._transform.get(_transform_key(core))
        plain_aliases = (alias for alias in actual.aliases if alias.replace("_", "").isalnum())
        return list(dict.fromkeys(filter(None, (actual.family, mapped, *plain_aliases))))

    def check_transform(self, chip: Chip) -> None:
        """RecSDK's helper cannot build A3 unless transform.json has its core as a key."""
        path, key = self.layout.transform, _transform_key(chip.ai_core)
        if path and chip.name == "A3" and key not in self._transform:
            fault = f"has no key {key!r} under SOC_VERSION_TYPE" if self.workspace.files.exists(path) else "is missing"
            raise TkError(f'{path} {fault}, so A3 cannot be built; add "{key}": "{chip.family}", or leave A3 out')

    @cached_property
    def _transform(self) -> dict[str, str]:
        path = self.layout.transform
        if not path or not self.workspace.files.exists(path):
            return {}
        try:
            table = json.loads(self.workspace.files.read_text(path))["SOC_VERSION_TYPE"]
            return {key: str(family) for key, family in table.items()}
        except json.JSONDecodeError as error:
            raise TkError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise TkError(f'{path} must have the form {{"SOC_VERSION_TYPE": {{"core": "family"}}}}') from None

    def _chip(self, name: str, key: str) -> Chip:
        try:
            return self.workspace.chips.get(name)
        except TkError as error:
            raise TkError(f"{_SECTION} {key}: {error}") from None

    def _variants(self, words: tuple[str, ...] | list[str], source: str) -> list[str]:
        try:
            names = [chip.name for chip in self.workspace.chips.select(words)]
        except TkError as error:
            raise TkError(f"{source}: {error}") from None
        for name in names:
            if name not in self.ops_by_chip:
                raise TkError(f"{source}: no ascend_op is built for {name}; {did_you_mean('', self.ops_by_chip)}")
        return names


def _transform_key(core: str) -> str:
    return core.lower().removeprefix("ai_core-")
