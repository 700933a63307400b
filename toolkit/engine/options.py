"""How one run of the engine is to go."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from toolkit.engine.output_folder import OutputFolder
    from toolkit.engine.remote.settings import RemoteSettings


class RunOptions(NamedTuple):
    root: str
    state_dir: str
    cache_dir: str
    cache_limit: int
    build_log: str
    """Names the record of past runs; one for each output folder."""
    jobs: int
    outputs: OutputFolder
    keep_going: bool = False
    dry_run: bool = False
    force: bool = False
    keep_sandbox: bool = False
    remote: RemoteSettings | None = None
