"""The one way to run pytest, for every plugin."""

from __future__ import annotations

import site
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolkit import ActionFields, Python, Result, Workspace

_GUARD = str(Path(__file__).with_name("pytest_guard"))
_REPORT = "tk-pytest.xml"
_NOTHING_COLLECTED = 5


def pytest_fields(
    workspace: Workspace,
    python: Python,
    files: Sequence[str],
    *,
    arguments: Sequence[str] = (),
    pythonpath: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    may_skip_all: bool = False,
    sandboxed: bool = True,
) -> ActionFields:
    """The fields of an action that runs `files` from the root, with CANN's variables, and reports their cases.

    A run in which every file skips itself on import fails, unless `may_skip_all`.
    """
    guard = _GUARD if python.editable and sandboxed else ""
    report = _REPORT if sandboxed else f"$TK_OUT/{_REPORT}"  # pytest expands it.
    paths = [f"./{file}" if file[0] in "-@" else file for file in files]  # Or pytest takes it for an option.
    has_report = not any(argument.startswith("--junit") for argument in arguments)
    return {
        "argv": (python.program, "-m", "pytest", "-ra", f"--junitxml={report}", *arguments, *paths),
        "cwd": "",
        "cann": True,
        "sandboxed": sandboxed,
        "env": {**(env or {}), "PYTHONPATH": ":".join(dict.fromkeys(filter(None, (guard, *pythonpath))))},
        "unkeyed_env": {
            "PYTHONUSERBASE": site.getuserbase(),  # For `pip install --user`: HOME is the sandbox's.
            **({"TK_PYTEST_CHECKOUT": str(workspace.root)} if guard else {}),
        },
        "toolchain": {"python": python.identity},
        "reports": (_REPORT,),
        "inspect": partial(_inspect, has_report=has_report, may_skip_all=may_skip_all),
    }


def _inspect(result: Result, *, has_report: bool, may_skip_all: bool) -> Result:
    report = Path(f"{result.action.dest}/{_REPORT}")
    if result.status == "built" and has_report and not report.exists():
        return replace(result, status="failed", error="pytest exited 0 before its end, as after os._exit(0)")
    if result.exit_code != _NOTHING_COLLECTED:
        return result
    if not may_skip_all and report.exists() and b"<skipped" in report.read_bytes():
        fix = "to let that pass, pass --allow-empty or set [pytest] allow_empty_test_collection"
        return replace(result, error=f"pytest ran no test, as every file skipped itself on import; {fix}")
    # A report with no case gets its verdict as any other test's does.
    return replace(result, status="built", error="", exit_code=0, attempts=1, cacheable=False)
