"""What an op's build needs beside the CANN that the core describes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from cmake_gen.kernel_cache.variables import VARIABLES_OF_OPC
from cmake_gen.run_sh.op_files import OpFiles
from toolkit import TkError, load_state, save_state

if TYPE_CHECKING:
    from toolkit import Action, Workspace

VARIABLES = ("CATLASS_HOME",)
COMPILER_VARIABLES = (*VARIABLES_OF_OPC, "CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS")
TOOLS = ("g++", "cmake", "make", "msopgen", "bisheng", "ccec")
ADVICE = "source CANN's set_env.sh"

_COMPILERS = ("asc_opc", "opc", "bisheng", "ccec", "msopgen")
_UNKEYED = ("RECSDK_OP_BUILD_JOBS", "RECSDK_OP_SKIP_SYS_INSTALL")
_USES_CANN = re.compile(rb"\$\{?ASCEND_(?:TOOLKIT_HOME|HOME_PATH)|\bmsopgen\b")


def libraries(workspace: Workspace) -> dict[str, str]:
    if not (catlass := workspace.getenv("CATLASS_HOME")):
        return {}
    headers = f"{catlass}/include"
    return {"CATLASS": workspace.toolchain.digest(headers if workspace.files.exists(headers) else catlass)}


def unkeyed_env(workspace: Workspace) -> dict[str, str]:
    return workspace.variables(_UNKEYED)


def may_compile(workspace: Workspace) -> bool:
    """Whether a script can find a kernel compiler. If not, it is spared the start of the kernel cache."""
    return bool(workspace.toolchain.cann().home) or any(map(workspace.toolchain.which, _COMPILERS))


def is_sourced(workspace: Workspace) -> bool:
    """Whether this shell names a CANN. One that merely lies in the default place is of no use to most scripts."""
    cann = workspace.toolchain.cann()
    return bool(cann.home) and cann.home in cann.env.values()


def first_user(workspace: Workspace, paths: Iterable[str]) -> str | None:
    """The first shell script among `paths` that uses CANN."""
    code = workspace.shared(OpFiles).code
    return next((path for path in paths if path.endswith(".sh") and _USES_CANN.search(code(path) or b"")), None)


def keep_stage(workspace: Workspace, action: Action) -> None:
    """Refuse a build that would delete a vendor built with CANN, and then fail for want of it."""
    if (home := workspace.shared(_lost_home)) and first_user(workspace, action.inputs):
        raise TkError(
            f"this shell has no CANN, but the staged ops were built with the one in {home}; {ADVICE}, "
            "or run `tk clean` to build without it"
        )


def _lost_home(workspace: Workspace) -> str:
    """The CANN that the stage was built with, if this shell has none. Some scripts find their own, so none is fine."""
    stage, record = f"{workspace.dist_dir}/custom_opp", workspace.state_dir / "cann-homes"
    homes: dict[str, str] = load_state(record) or {}
    home = workspace.toolchain.cann().home if is_sourced(workspace) else ""
    if not home and homes.get(stage) and os.path.isdir(stage):
        return homes[stage]
    if homes.get(stage, "") != home:
        save_state(record, {**homes, stage: home})
    return ""
