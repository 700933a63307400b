"""A workspace's layout and settings put together: which ops it has for each chip, and what they share."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from cmake_gen.run_sh.layout import LAYOUTS, Layout
from cmake_gen.run_sh.op_files import OpFiles
from cmake_gen.run_sh.targets import AscendOp
from cmake_gen.settings import OpBuildSettings
from toolkit import TkError, default_jobs, did_you_mean, located, log
from toolkit.sources.cmake import is_true

if TYPE_CHECKING:
    from toolkit import Chip, Target, Workspace

CORES_PER_BUILD = 30
"""Each run.sh takes every core and much memory; RecSDK allows one for this many."""

_MEMORY_PER_BUILD = 16 << 30
_JOBS_VARIABLE = "RECSDK_OP_PARALLEL_JOBS"
_SECTION = "pants.toml: [tk.plugins.cmake_gen]"
_SERIAL_VARIABLE = "RECSDK_ASCEND_SERIAL_BUILD"


class Project:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.settings = workspace.settings(OpBuildSettings)

    @cached_property
    def layout_name(self) -> str:
        if self.settings.layout != "auto":
            return self.settings.layout
        exists = self.workspace.files.exists
        # A generated RecOps.cmake can lie in any layout, so the folders decide first.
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
        """What the op's build reads in the workspace, beyond its `sources`."""
        assert isinstance(op, AscendOp)
        extra = self.layout.shared_for_310p if "310P" in op.chips else ()
        return (*self._common_globs, *extra, *self.workspace.shared(OpFiles).named_documents(op), "!**/BUILD")

    @cached_property
    def outside_globs(self) -> list[str]:
        """Those of the setting `shared` that lie above the workspace."""
        return [pattern for pattern in self._shared_setting if pattern.startswith("../")]

    @cached_property
    def _common_globs(self) -> tuple[str, ...]:
        inside = (pattern for pattern in self._shared_setting if pattern not in self.outside_globs)
        return (*self.layout.shared, *inside, *filter(None, [self._named_extract_script]))

    @cached_property
    def _shared_setting(self) -> tuple[str, ...]:
        for pattern in self.settings.shared:
            below = re.sub(r"^(\.\./)+", "", pattern)
            climb = pattern.removesuffix(below)
            if pattern.startswith(("/", "!../")) or ".." in below.split("/") or (climb and below.startswith("**")):
                raise TkError(f"{_SECTION} shared: cannot use {pattern!r}; write it as 'lib/**' or '../lib/**'")
            top = os.path.normpath(self.workspace.root / climb) if climb else ""
            if not pattern.startswith("!") and not self.workspace.files.glob([below], top):
                log.warning(f"{_SECTION} shared: {pattern!r} matches no file; for a folder, write 'folder/**'")
        return self.settings.shared

    @cached_property
    def ops(self) -> list[AscendOp]:
        declared = (self.workspace.targets.get(op.address) for op in self.workspace.ops.values() if op.address)
        return [op for op in declared if isinstance(op, AscendOp)]

    @cached_property
    def ops_by_chip(self) -> dict[str, list[AscendOp]]:
        """Chips in table order, each with the ops that are shipped for it, in load order."""
        ops = [op for op in self.ops if op.shipped]
        return {chip.name: own for chip in self.workspace.chips if (own := self.load_order(ops, chip.name))}

    def load_order(self, ops: Sequence[AscendOp], chip: str) -> list[AscendOp]:
        """Those of `ops` that are for `chip`: as the setting `order` lists them, then by name."""
        with located(f"{_SECTION} order"):
            order = {self.workspace.chips.get(name).name: names for name, names in self.settings.order.items()}
        rank = {name: index for index, name in enumerate(order.get(chip, ()))}
        return sorted((op for op in ops if chip in op.chips), key=lambda op: (rank.get(op.name, len(rank)), op.name))

    def wants(self, chip: Chip) -> bool:
        """Whether it is one of `variants`. With the usual settings, this does not look at other targets."""
        if not self._variants_variable and (not self.settings.variants or chip.name in self._variants_setting):
            return True
        return chip.name in self.variants

    @cached_property
    def default_variants(self) -> list[str]:
        return self._with_ops(self._variants_setting, f"{_SECTION} variants") or list(self.ops_by_chip)

    @cached_property
    def variants(self) -> list[str]:
        """The chips to build for when `--chip` names none."""
        variable = self.layout.variants_variable
        chosen = self._with_ops(self._variants_variable, variable)
        variants = chosen or self.default_variants
        if left_out := [chip for chip in self.ops_by_chip if chip not in variants]:
            log.info(f"leaving out {', '.join(left_out)}, as {variable if chosen else 'the setting variants'} says")
        return variants

    @cached_property
    def _variants_setting(self) -> list[str]:
        with located(f"{_SECTION} variants"):
            return [chip.name for chip in self.workspace.chips.select(self.settings.variants)]

    @cached_property
    def _variants_variable(self) -> list[str]:
        variable = self.layout.variants_variable
        with located(variable):
            return [chip.name for chip in self.workspace.chips.select([self.workspace.getenv(variable) or ""])]

    def ops_at_once(self, jobs: int | None) -> int:
        """How many scripts may run together; `jobs` is the user's `-j`."""
        serial = self.workspace.getenv(_SERIAL_VARIABLE)
        if is_true(serial) if serial else self.settings.serial:
            return 1
        return jobs or self._default_ops_at_once

    @cached_property
    def _default_ops_at_once(self) -> int:
        if value := (self.workspace.getenv(_JOBS_VARIABLE) or "").strip():
            if not re.fullmatch(r"0*[1-9][0-9]{0,5}", value):
                raise TkError(f"{_JOBS_VARIABLE} is {value!r}; set it to a whole number from 1 up")
            return int(value)
        # At least two, since much of a script (msopgen, configuring, packing) runs on one core.
        return max(2, min(math.ceil(default_jobs() / CORES_PER_BUILD), default_jobs(_MEMORY_PER_BUILD)))

    def core(self, chip: Chip) -> str:
        variable = self.layout.core_variable
        return (variable and self.workspace.getenv(variable)) or chip.ai_core

    def families(self, chip: Chip, core: str) -> list[str]:
        """The names that the folder of this core's kernels may have."""
        actual = self.workspace.chips.find(core) or chip
        mapped = self._transform.get(_transform_key(core))
        plain_aliases = (alias for alias in actual.aliases if re.fullmatch(r"(?!atlas_)\w+", alias))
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

    def _with_ops(self, names: list[str], source: str) -> list[str]:
        for name in names:
            if name not in self.ops_by_chip:
                raise TkError(f"{source}: no ascend_op is built for {name}; {did_you_mean('', self.ops_by_chip)}")
        return names


def _transform_key(core: str) -> str:
    return core.lower().removeprefix("ai_core-")
