"""The hook through which other plugins learn of a build under `tk wrap`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from toolkit import hookspec

if TYPE_CHECKING:
    from toolkit import Workspace


@hookspec
def tk_wrap_command(workspace: Workspace) -> Callable[[], None] | None:
    """Called before `tk wrap` starts its command. Answer with a function, which is called if the command succeeds."""
