"""What `tk doctor` says of Python tests."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ci_ut.python.found.checkout import Checkout
from ci_ut.python.graph import inferred_dependencies
from toolkit import TkError, plural

if TYPE_CHECKING:
    from toolkit import Workspace


def checks(workspace: Workspace, *, has_op_uts: bool) -> Iterator[tuple[str, bool, str]]:
    try:
        if any(target.type_name.startswith("python_test") for target in workspace.targets):
            inferred_dependencies(workspace)
        if not has_op_uts and (tests := _found(workspace)):
            yield "Python tests", True, f"{plural(len(tests), 'pytest file')}; no BUILD file is needed"
    except TkError as error:
        yield "Python tests", False, str(error)


def next_steps(workspace: Workspace) -> Iterator[tuple[str, str]]:
    if _found(workspace):
        yield "tk test --changed", "run the pytest files that this branch affects, if this machine can"


def _found(workspace: Workspace) -> list[str]:
    return workspace.shared(Checkout).tests if workspace.exists else []
