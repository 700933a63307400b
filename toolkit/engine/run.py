"""One run of the engine, from taking the workspace's lock to saving what was learnt."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from toolkit.engine.action import Action, Result
from toolkit.engine.build_log import BuildLog
from toolkit.engine.executor import LocalExecutor, run_mark
from toolkit.engine.inputs import DigestCache
from toolkit.engine.locks import locked
from toolkit.engine.observe.observer import Observer
from toolkit.engine.options import RunOptions
from toolkit.engine.process import RUN_MARK
from toolkit.engine.rebuilder import Rebuilder
from toolkit.engine.scheduler import Listener, Scheduler
from toolkit.engine.store import Store
from toolkit.errors import TkError
from toolkit.locations import LOCK_FILE


@contextmanager
def workspace_lock(root: str, state_dir: str) -> Iterator[None]:
    """One build, test run or clean at a time in a checkout."""
    if os.environ.get(RUN_MARK) == run_mark(root):
        raise TkError(f"a command that tk is running called tk in the same workspace, {root}; it would wait forever")
    with locked(f"{state_dir}/{LOCK_FILE}", waiting_for="another tk in this workspace"):
        yield


class Run:
    """Use it under `workspace_lock`. After an interrupt, `results` holds what had finished."""

    def __init__(self, options: RunOptions, digests: DigestCache) -> None:
        self._options = options
        self._digests = digests
        self.build_log = BuildLog(options.state_dir, options.build_log)
        self.observer = Observer(options.cache_dir, options.state_dir)
        self.results: list[Result] = []
        self.followed_links: dict[str, dict[str, str]] = {}

    def execute(self, actions: Sequence[Action], listener: Listener) -> None:
        options, store = self._options, Store(self._options.cache_dir, self._options.state_dir)
        os.makedirs(f"{options.state_dir}/logs", exist_ok=True)
        executor = LocalExecutor(
            options.root, options.state_dir, store, self.observer, keep_sandbox=options.keep_sandbox
        )
        rebuilder = Rebuilder(options, self._digests, self.build_log, store, executor, self.observer)
        scheduler = Scheduler(actions, rebuilder, options, listener)
        try:
            with store.in_use(), closing(rebuilder):
                scheduler.run()
        finally:
            self.results = [scheduler.results[a.name] for a in actions if a.name in scheduler.results]
            self.followed_links = rebuilder.followed_links
            executor.close()
            self.observer.close()
            self.build_log.save()
            self._digests.save()
        store.keep_within(options.cache_limit)
