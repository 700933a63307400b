"""What the rebuilder asks of a server."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from toolkit.engine.digests import Manifest
    from toolkit.engine.executor import Attempt, Job

WORKERS = "workers"
"""The entry of a toolchain that stands for the workers' tools."""


class RunLocally(Exception):
    """The workers will not run this job, so this machine should."""


class Remote(Protocol):
    """Its methods are called from many threads. Those of the cache never fail: they warn."""

    def get(self, job: Job) -> Manifest | None:
        """The outputs that the cache has for `job`. Except in a dry run, they are then in the store."""

    def put(self, job: Job, attempt: Attempt) -> None:
        """Share a pass, in the background."""

    def delete(self, job: Job) -> None:
        """It has failed, whatever the cache says."""

    def execute(self, job: Job, log_file: int) -> Attempt:
        """Run it on a worker, or raise RunLocally."""

    def cancel(self) -> None: ...

    def close(self) -> None:
        """Finish the uploads, unless cancelled."""
