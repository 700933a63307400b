"""What `tk doctor` says about an operator repository's UTs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ci_ut.op_ut.flags import Flags
from ci_ut.op_ut.layers import LAYERS, UTEST
from ci_ut.op_ut.registry import has_library_tests, has_op_uts
from ci_ut.op_ut.uts import Uts
from toolkit import plural

if TYPE_CHECKING:
    from toolkit import Workspace


def next_steps(workspace: Workspace) -> Iterator[tuple[str, str]]:
    if has_library_tests(workspace) or (has_op_uts(workspace) and _counts(workspace.shared(Uts))):
        yield "tk test --changed", "run the tests that this branch affects; --dry-run needs no CANN"


def checks(workspace: Workspace) -> Iterator[tuple[str, bool, str]]:
    if workspace.repository and has_library_tests(workspace):
        from ci_ut.op_ut.library_tests import find_programs

        yield (
            "op tests",
            True,
            f"{plural(len(find_programs(workspace.repository)), 'test')} in test/; they need a device",
        )
    if not has_op_uts(workspace):
        return
    uts = workspace.shared(Uts)
    counts = _counts(uts)
    yield "op UTs", True, f"kind {uts.repository.kind.name}; ops with a UT that can run: {counts or 'none'}"
    if counts and uts.settings.cov and workspace.shared(Flags).accepts("--cov"):
        lcov = workspace.toolchain.which("lcov")
        missing = "not on PATH, but build.sh --cov needs it; install it, or set [tk.plugins.ci_ut] cov = false"
        yield "lcov", bool(lcov), lcov[0] if lcov else missing


def _counts(uts: Uts) -> str:
    live = {layer.name: sum(bool(u.chips) for u in uts.units(layer).values()) for layer in (*LAYERS.values(), UTEST)}
    return ", ".join(f"{count} {name}" for name, count in live.items() if count)
