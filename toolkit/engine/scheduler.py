"""Choose what runs next: in dependency order, within the job count and each pool's size."""

from __future__ import annotations

import heapq
import queue
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from toolkit.engine.action import Action, Pool, Result, dry_result
from toolkit.engine.executor import Job
from toolkit.engine.options import RunOptions
from toolkit.engine.rebuilder import Rebuilder
from toolkit.errors import TkError

_SIGNAL_SECONDS = 0.2
_SERVER = Pool("\0server")
"""Where a job waits first if there is a server. That takes no job slot and no place in the action's own pool."""

Task = tuple[Callable[[Job], Result | Job], Pool | None, int, Job]
Done = tuple[Pool | None, int, Result | Job]


class Listener(Protocol):
    """Told of progress, on the thread that called the scheduler."""

    def started(self, action: Action) -> None: ...

    def finished(self, result: Result) -> None: ...


class Scheduler:
    def __init__(
        self, actions: Sequence[Action], rebuilder: Rebuilder, options: RunOptions, listener: Listener
    ) -> None:
        self._actions = actions
        self._rebuilder = rebuilder
        self._options = options
        self._listener = listener
        self.results: dict[str, Result] = {}

        waits = _waits(actions)
        self._unmet = list(map(len, waits))
        self._dependents: dict[str, list[int]] = defaultdict(list)
        for index, names in enumerate(waits):
            for name in names:
                self._dependents[name].append(index)
        self._ready = [index for index, unmet in enumerate(self._unmet) if not unmet]
        self._queued: dict[Pool | None, list[tuple[int, Job]]] = defaultdict(list)
        self._running: Counter[Pool | None] = Counter()
        self._at_server: dict[Pool | None, set[int]] = defaultdict(set)
        self._held: dict[int, list[tuple[int, Job]]] = {}
        """The jobs that wait for a running one of their batch."""
        self._most_queued: Counter[Pool | None] = Counter()
        self._stopping = False

        self._workers: list[threading.Thread] = []
        self._inbox: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[Done | BaseException] = queue.SimpleQueue()

    def run(self) -> None:
        """Fill `results`. On any exception, an interrupt included, running commands are ended first."""
        try:
            while self._ready or self._running.total() or any(self._queued.values()):
                if self._ready and self._outbox.empty():
                    self._check(heapq.heappop(self._ready))
                elif self._running.total():
                    with suppress(queue.Empty):  # A signal that reaches another thread does not end this wait.
                        self._receive(self._outbox.get(timeout=_SIGNAL_SECONDS))
                self._dispatch()
        except BaseException:
            self._rebuilder.cancel()
            raise
        finally:
            for _ in self._workers:
                self._inbox.put(None)
            for worker in self._workers:
                worker.join(timeout=10)  # A plugin's function cannot be ended; the thread is a daemon.
        if stuck := [action.name for action in self._actions if action.name not in self.results]:
            raise TkError(f"these actions need each other in a cycle: {', '.join(stuck[:10])}")

    def _check(self, index: int) -> None:
        action = self._actions[index]
        blocker = next((self.results[name] for name, _ in action.needs if not self.results[name].ok), None)
        if blocker and blocker.would_run:
            outcome: Result | Job = dry_result(action, (f"{blocker.action.name} would run",))
        elif blocker:
            outcome = self._rebuilder.skip(action, f"it needs {blocker.action.name}, which was not built")
        else:
            outcome = self._rebuilder.check(action, self.results)
        if isinstance(outcome, Result):
            self._finish(outcome)
        elif self._options.remote:
            self._at_server[action.pool].add(index)
            heapq.heappush(self._queued[_SERVER], (index, outcome))
        else:
            heapq.heappush(self._queued[action.pool], (index, outcome))

    def _dispatch(self) -> None:
        for pool, jobs in self._queued.items():
            while jobs and (self._stopping or (self._options.dry_run and pool is not _SERVER)):
                job = heapq.heappop(jobs)[1]
                if self._options.dry_run:
                    self._finish(dry_result(job.action, job.reasons))
                else:
                    self._finish(self._rebuilder.skip(job.action, "another action failed first", job.reasons))
            while jobs and self._has_room(pool, jobs[0][0]):
                self._start(pool, *heapq.heappop(jobs))

    def _has_room(self, pool: Pool | None, index: int) -> bool:
        if pool is _SERVER and self._options.remote:
            return self._running[pool] < self._options.remote.jobs
        if self._running.total() - self._running[_SERVER] >= self._options.jobs:
            return False
        if self._actions[index].batch and (self._ready or self._at_server[pool]):
            return False  # Wait until all actions of its batch have been checked.
        # A pool keeps its order, whichever lookup answers first.
        return not pool or (self._running[pool] < max(pool.size, 1) and all(index < i for i in self._at_server[pool]))

    def _start(self, pool: Pool | None, index: int, job: Job) -> None:
        remote = self._options.remote if pool is _SERVER else None
        if remote:
            self._rebuilder.connect()
        elif job.action.batch:
            self._held[index] = self._take_batch(pool, job.action.batch)
            job = replace(job, batch=tuple(other.action.name for _, other in self._held[index]))
        self._running[pool] += 1
        if len(self._workers) < self._running.total():
            worker = threading.Thread(target=self._work, daemon=True)
            worker.start()
            self._workers.append(worker)
        if not remote or remote.sends(job.action, self._options.root):
            self._listener.started(job.action)
        self._inbox.put((self._rebuilder.ask_remote if remote else self._rebuilder.run, pool, index, job))

    def _take_batch(self, pool: Pool | None, batch: str) -> list[tuple[int, Job]]:
        """No more than an even share, so that every place in the pool has work."""
        jobs = self._queued[pool]
        self._most_queued[pool] = max(self._most_queued[pool], len(jobs))
        share = self._most_queued[pool] // max(pool.size if pool else 1, 1)
        taken = dict(sorted(entry for entry in jobs if entry[1].action.batch == batch)[:share])
        jobs[:] = sorted(entry for entry in jobs if entry[0] not in taken)
        return list(taken.items())

    def _work(self) -> None:
        while (task := self._inbox.get()) is not None:
            work, pool, index, job = task
            try:
                self._outbox.put((pool, index, work(job)))
            except BaseException as error:
                self._outbox.put(error)

    def _receive(self, message: Done | BaseException) -> None:
        if isinstance(message, BaseException):
            raise message
        pool, index, outcome = message
        self._running[pool] -= 1
        for entry in self._held.pop(index, ()):
            heapq.heappush(self._queued[pool], entry)
        self._at_server[outcome.action.pool].discard(index)
        if isinstance(outcome, Result):
            self._finish(outcome)
        else:
            heapq.heappush(self._queued[outcome.action.pool], (index, outcome))

    def _finish(self, result: Result) -> None:
        self.results[result.action.name] = result
        self._stopping |= result.status == "failed" and not self._options.keep_going
        self._listener.finished(result)
        for index in self._dependents[result.action.name]:
            self._unmet[index] -= 1
            if not self._unmet[index]:
                heapq.heappush(self._ready, index)


def _waits(actions: Sequence[Action]) -> list[set[str]]:
    """The names that each action must wait for. Those that its last need waits for anyway are left out."""
    positions: dict[str, int] = {}
    for index, action in enumerate(actions):
        if positions.setdefault(action.name, index) != index:
            raise TkError(f"two actions are named {action.name!r}; the plugin that made one must rename it")
    waits = []
    for index, action in enumerate(actions):
        last = positions.get(action.needs[-1][0], index) if action.needs else index
        covered = actions[last].needs if last < index else ()
        needs = action.needs[len(covered) :] if action.needs[: len(covered)] == covered else action.needs
        waits.append({name for name, _ in needs or action.needs})
        if unknown := [name for name in waits[-1] if name not in positions]:
            raise TkError(f"{action.name} needs {min(unknown)!r}, which no plugin planned")
    return waits
