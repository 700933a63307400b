"""Calls of the repository's build.sh, as actions."""

from __future__ import annotations

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.repo.layers import LAYERS
from toolkit import Action, Pool, TkError

if TYPE_CHECKING:
    from ci_ut.repo.repository import Repository

THIRD_PARTY_VARIABLE = "ASCEND_3RD_LIB_PATH"

_CHECKOUT = Pool("build.sh")  # All calls share build/ and delete its CMake cache.
_TOOLS = ("make", "ninja", "python3", "ccec", "bisheng")


class Call(NamedTuple):
    """One `build.sh -u`. With no layers it tests all four."""

    ops: tuple[str, ...]
    soc: str
    layers: tuple[str, ...] = ()
    tree: str = ""
    cov: bool = False

    def arguments(self) -> list[str]:
        return [
            "-u",
            *(LAYERS[layer].flag for layer in self.layers),
            f"--ops={','.join(self.ops)}",
            *(["--cov"] if self.cov else []),
            f"--soc={self.soc}",
            *([f"--{self.tree}"] if self.tree else []),
        ]


class BuildScript:
    def __init__(self, repository: Repository, jobs: int, *, always_third_party: bool = False) -> None:
        self._workspace = repository.workspace
        self._settings = repository.settings
        self._jobs = f"-j{jobs}"
        third_party = os.environ.get(THIRD_PARTY_VARIABLE, "")
        # build.sh aborts on an empty path, and has a default.
        self._third_party = [f"--cann_3rd_lib_path={third_party}"] if third_party or always_third_party else []

    def action(self, call: Call, name: str, labels: dict[str, str], inputs: Sequence[str] | None = None) -> Action:
        """With no `inputs`, a pass is not cached."""
        keyed, unkeyed = self._environment
        return Action(
            name=name,
            labels={**labels, "soc": call.soc},
            argv=("bash", self._script, *call.arguments(), *self._third_party, self._jobs, *self._settings.build_args),
            unkeyed_args=(self._jobs,),
            env=keyed,
            unkeyed_env=unkeyed,
            toolchain={} if inputs is None else self._toolchain,
            inputs=tuple(inputs or ()),
            timeout=self._workspace.host_settings.timeout,
            pool=_CHECKOUT,
            sandboxed=False,
            cacheable=inputs is not None,
        )

    @cached_property
    def _script(self) -> str:
        script = self._settings.build_script
        if not (self._workspace.root / script).is_file():
            raise TkError(f"{self._workspace.root} has no {script}; restore it, or set [tk.plugins.ci_ut] build_script")
        return script

    @cached_property
    def _environment(self) -> tuple[dict[str, str], dict[str, str]]:
        """CANN's set_env.sh and CI set more than can be listed, so build.sh gets it all. Only some is in the key."""
        declared, never_keyed = self._workspace.action_env
        patterns = self._settings.keyed_env
        keyed = {name: value for name, value in os.environ.items() if any(fnmatchcase(name, p) for p in patterns)}
        keyed |= {name: value for name, value in declared.items() if name != "LANG"}
        keyed = {name: value for name, value in keyed.items() if name not in never_keyed}
        return keyed, {name: value for name, value in {**os.environ, **never_keyed}.items() if name not in keyed}

    @cached_property
    def _toolchain(self) -> dict[str, str]:
        toolchain = self._workspace.toolchain
        return {**toolchain.describe(_TOOLS), **toolchain.cann().identity}
