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

    def get(self, job: Job, *, download: bool = False) -> Manifest | None:
        """The outputs that the cache has for `job`. They are then in the store; in a dry run, only with `download`."""

    def put(self, job: Job, attempt: Attempt, *then: tuple[Job, Manifest]) -> None:
        """Share a pass, in the background; `then` are entries that lead to it."""

    def delete(self, job: Job) -> None:
        """It has failed, whatever the cache says."""

    def execute(self, job: Job, log_file: int) -> Attempt:
        """Run it on a worker, or raise RunLocally."""

    def cancel(self) -> None: ...

    def close(self) -> None:
        """Finish the uploads, unless cancelled."""
