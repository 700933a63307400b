"""What `tk doctor` says about an operator repository's UTs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ci_ut.repo.layers import LAYERS, UTEST
from ci_ut.repo.repository import Repository
from ci_ut.repo.script import Script

if TYPE_CHECKING:
    from toolkit import Workspace


def checks(workspace: Workspace) -> Iterator[tuple[str, bool, str]]:
    repository = workspace.shared(Repository)
    layers = (*LAYERS.values(), UTEST)
    live = {layer.name: sum(bool(unit.chips) for unit in repository.units(layer).values()) for layer in layers}
    counts = ", ".join(f"{count} {name}" for name, count in live.items() if count)
    yield "op UTs", True, f"profile {repository.profile.name}; ops with a UT that can run: {counts or 'none'}"
    if counts and repository.settings.cov and workspace.shared(Script).accepts("--cov"):
        lcov = workspace.toolchain.which("lcov")
        missing = "not on PATH, but build.sh --cov needs it; install it, or set [tk.plugins.ci_ut] cov = false"
        yield "lcov", bool(lcov), lcov[0] if lcov else missing
