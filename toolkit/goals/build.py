"""What `tk_build` is given."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from toolkit.goals.planner import Planner

if TYPE_CHECKING:
    from toolkit.engine.action import Action
    from toolkit.workspace.chips import Chip
    from toolkit.workspace.targets import Target
    from toolkit.workspace.workspace import Workspace


class Build:
    """One build's request."""

    def __init__(self, workspace: Workspace, *, chips: Sequence[Chip] = (), jobs: int | None = None) -> None:
        self.workspace = workspace
        self.chips = tuple(chips)
        """Those that `--chip` named; empty means all."""
        self.jobs = jobs
        """The job count, if the user chose one."""
        self._planner = Planner(self)

    def action(self, target: Target, chip: Chip | None, *, tools: Sequence[str] = (), **fields: Any) -> Action:
        """An Action for `target`, with these `fields` and all that the host can fill in.

        It runs in the target's folder, with `$TK_CHIP`, and sees the sources and outputs of all its
        dependencies. Its outputs go to `dist/<folder>/<name>/[<chip>/]`. The programs in `tools` join
        its key. `inputs`, `needs`, `env`, `unkeyed_env` and `toolchain` add to what the host found; any
        other field replaces it.
        """
        return self._planner.describe(target, chip, tools, fields)
