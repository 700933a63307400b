"""Tell how a repository of no known kind compiles its kernels, and which command builds it."""

from __future__ import annotations

import os
import re
import subprocess
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolkit import Workspace

_BUILD_FILES = ("*CMakeLists.txt", "*.cmake", "*.sh", "*.py", "*Makefile", "*.mk")
_KINDS = {
    "the CMake language ASC": r"find_package\(ASC[ )]|LANGUAGES?( [A-Z]+)* ASC[ )]",
    "ascendc_library": r"ascendc_library\(",
    "direct calls of bisheng or ccec": "(^|[\"'/= \t])(bisheng|ccec)([\"' )]|$)",
    "opc": r"add_kernels_compile\(|npu_op_kernel_library\(|ascendc_bin_param_build|msopgen gen",
}
IN_PROJECTS = {"the CMake language ASC", "opc"}
"""The kinds that a msopgen project shows."""
_COMMANDS = {
    "build.sh": "bash build.sh",
    "scripts/build.sh": "bash scripts/build.sh",
    "ci/build.sh": "bash ci/build.sh",
    "setup.py": "pip install -e .",
    "Makefile": "make",
    "CMakeLists.txt": "cmake --build build",
}


def kernel_builds(workspace: Workspace) -> dict[str, str]:
    """Each kind that the tracked files show, with the file nearest to the top that shows it."""
    patterns = [word for pattern in _KINDS.values() for word in ("-e", pattern)]
    # safe.directory: a checkout that is mounted into a container often has another owner.
    git = ["git", "-c", "safe.directory=*", "-c", "core.fsmonitor=", "grep", "-zIE", "--no-color"]
    try:
        done = subprocess.run([*git, *patterns, "--", *_BUILD_FILES], cwd=workspace.root, capture_output=True)
    except FileNotFoundError:
        return {}
    lines = [line.split("\0") for line in os.fsdecode(done.stdout).split("\n")]
    code = [(line[0], line[-1].partition("#")[0]) for line in sorted(lines, key=lambda line: line[0].count("/"))]
    found = {
        kind: next((file for file, text in code if re.search(pattern, text)), "") for kind, pattern in _KINDS.items()
    }
    return {kind: file for kind, file in found.items() if file}


def build_command(workspace: Workspace) -> str:
    return next((command for file, command in _COMMANDS.items() if (workspace.root / file).is_file()), "COMMAND")
