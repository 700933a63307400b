"""Store results with their records. A key leads to a few records, and each of those to a result."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from toolkit.engine.cache_folder import RECORDS_PREFIX
from toolkit.engine.digests import FILE, LINK, Entry, Manifest, digest_bytes
from toolkit.engine.executor import Attempt, Job
from toolkit.engine.observe.record import NO_FACTS, Facts, Record
from toolkit.locations import state_dir_of
from toolkit.state import load_state, save_state

if TYPE_CHECKING:
    from toolkit.engine.action import Action
    from toolkit.engine.observe.observer import Observer
    from toolkit.engine.observe.scope import Scope
    from toolkit.engine.remote.client import Client
    from toolkit.engine.store import Store

MOST_RECORDS = 8
_PARTS = ("inside", "outside", "private")
_SHARED_FILES = tuple(f"{place}.{part}" for place in range(MOST_RECORDS) for part in _PARTS[:2])
_NOTHING_PRIVATE: Entry = (LINK, NO_FACTS.digest, 0)
_MOST_KEPT = 20_000

_Listed = tuple[Entry, ...]
"""A record in the list of a key: an entry for each part. A part that stays in `.tk/` is a link with its digest."""


class Hit(NamedTuple):
    outputs: Manifest
    record: Record
    digest: str
    """The digest of the job, or its `local_digest`."""


class Shelf:
    """Use it from any thread. The list of a key's records is stored like a result, so any cache can hold it."""

    def __init__(self, store: Store, observer: Observer, *, root: str, state_dir: Callable[[], object]) -> None:
        """`state_dir` makes the state folder of the checkout `root`. It is called only if that is needed."""
        self._store = store
        self._observer = observer
        self._root = root
        self._make_state_dir = state_dir
        self._folder = f"{state_dir_of(root)}/records"
        self._facts = {NO_FACTS.digest: NO_FACTS}
        self._stored: set[str] = set()
        self._kept = {NO_FACTS.digest}
        self._on_server: dict[str, list[_Listed]] = {}
        self._has_written = False

    def local_digest(self, digest: str) -> str:
        """The key of a result that is good for this checkout alone."""
        return digest_bytes(os.fsencode(digest + self._root))

    def find(self, job: Job, scope: Scope) -> Iterator[Hit]:
        """The results in the local cache whose records hold, newest first."""
        for digest, record in self._records(job):
            holds = not self._observer.differences(record, scope)
            if holds and (outputs := self._store.get(_result_key(digest, record))) is not None:
                yield Hit(outputs, replace(record, local=digest != job.digest), digest)

    def find_shared(self, job: Job, scope: Scope, remote: Client) -> Iterator[Hit]:
        """The same from a server. Pass the one that you use to `put`, so that the local cache has it too."""
        listed = self._on_server[job.digest] = _decode(remote.get(_list_job(job), download=True) or {})
        for record in filter(None, map(self._load_listed, listed)):
            holds = not self._observer.differences(record, scope)
            if holds and (outputs := remote.get(_result_job(job, record))) is not None:
                yield Hit(outputs, record, job.digest)

    def why_not(self, job: Job, scope: Scope) -> tuple[str, ...]:
        """How the disk differs from the nearest record of this key; empty if there is none."""
        return min((self._observer.differences(record, scope) for _, record in self._records(job)), key=len, default=())

    def put(
        self, job: Job, record: Record, outputs: Manifest, remote: Client | None = None, *, local: bool = False
    ) -> str:
        """Give the digest that the result is listed under; empty if the record is unstable, and nothing is stored."""
        if record.unstable:
            return ""
        local |= record.is_local
        digest = self.local_digest(job.digest) if local else job.digest
        if record.private.answers:  # Its other parts may also show the name of a private file.
            listed = tuple((LINK, name, 0) for name in self.keep(record))
        else:
            listed = (self._blob(record.inside), self._blob(record.outside), _NOTHING_PRIVATE)
        self._store.put(_result_key(digest, record), outputs)
        self._store.put(_list_key(digest), _encode([listed, *self._listed(digest)], _PARTS))
        if remote and not local:
            shared = _encode([listed, *self._on_server.get(digest, ())], _PARTS[:2])
            remote.put(_result_job(job, record), Attempt({}, outputs), (_list_job(job), shared))
        return digest

    def forget(self, job: Job, scope: Scope, remote: Client | None = None) -> None:
        """The job has failed, so no result that would be a hit now may come back."""
        for hit in list(self.find(job, scope)):
            self._store.delete(_result_key(hit.digest, hit.record))
        if remote:
            remote.delete(job)
            remote.delete(_list_job(job))

    def keep(self, record: Record) -> tuple[str, ...]:
        """Save a record in `.tk/`, where it outlives the cache, and give what `load` needs."""
        for part in record.parts:
            self._keep(part)
        return tuple(part.digest for part in record.parts)

    def load(self, digests: Sequence[str]) -> Record | None:
        inside, outside, private = map(self._load, digests)
        return Record(inside, outside, private) if inside and outside and private else None

    def close(self) -> None:
        """Bound what `.tk/` holds. A record that is lost there costs a look in the cache."""
        with suppress(OSError):
            if self._has_written and len(names := os.listdir(self._folder)) > _MOST_KEPT:
                paths = sorted((f"{self._folder}/{name}" for name in names), key=os.path.getmtime)
                for path in paths[: _MOST_KEPT // 2]:
                    os.unlink(path)

    def _records(self, job: Job) -> Iterator[tuple[str, Record]]:
        for digest in (job.digest, self.local_digest(job.digest)):
            yield from ((digest, record) for record in map(self._load_listed, self._listed(digest)) if record)

    def _listed(self, digest: str) -> list[_Listed]:
        return _decode(self._store.get(_list_key(digest)) or {})

    def _load_listed(self, listed: _Listed) -> Record | None:
        return self.load([entry[1] for entry in listed])

    def _load(self, digest: str) -> Facts | None:
        if digest not in self._facts:
            if data := load_state(f"{self._folder}/{digest}"):
                self._kept.add(digest)
            else:
                with suppress(OSError), open(self._store.blob_path(digest), "rb") as stream:
                    data = stream.read()
            if not (data and digest_bytes(data) == digest and (facts := Facts.decode(data))):
                return None
            self._facts[digest] = facts
        return self._facts[digest]

    def _blob(self, facts: Facts) -> Entry:
        if facts.digest not in self._stored:
            self._store.put_chunks([facts.data], facts.digest, len(facts.data))
            self._stored.add(facts.digest)
        return (FILE, facts.digest, len(facts.data))

    def _keep(self, facts: Facts) -> None:
        if facts.digest not in self._kept:
            self._make_state_dir()
            save_state(f"{self._folder}/{facts.digest}", facts.data)
            self._kept.add(facts.digest)
            self._has_written = True


def _list_key(digest: str) -> str:
    return RECORDS_PREFIX + digest[len(RECORDS_PREFIX) :]


def _result_key(digest: str, record: Record) -> str:
    return digest_bytes(" ".join([digest, *(part.digest for part in record.parts)]).encode())


def _result_job(job: Job, record: Record) -> Job:
    return _entry(job, _result_key(job.digest, record), job.action)


def _list_job(job: Job) -> Job:
    """To a server, a key's list is an action whose outputs are the parts of the records."""
    labels = {**job.action.labels, "kind": "records"}
    action = replace(job.action, labels=labels, outputs=(), reports=_SHARED_FILES, strip_prefix="", relocate=())
    return _entry(job, _list_key(job.digest), action)


def _entry(job: Job, digest: str, action: Action) -> Job:
    """No worker runs it, so the server needs to know only its digest and its outputs."""
    action = replace(action, local=True, timeout=None)
    return replace(job, action=action, key=job.key._replace(inputs={}), digest=digest)


def _encode(records: Sequence[_Listed], parts: Sequence[str]) -> Manifest:
    newest = list(dict.fromkeys(records))[:MOST_RECORDS]
    return {
        f"{place}.{part}": entry
        for place, listed in enumerate(newest)
        for part, entry in zip(parts, listed, strict=False)
    }


def _decode(files: Manifest) -> list[_Listed]:
    records: list[_Listed] = []
    for place in range(len(files) // 2):
        inside, outside, private = (files.get(f"{place}.{part}") for part in _PARTS)
        if inside and outside and (private or inside[0] == outside[0] == FILE):
            records.append((inside, outside, private or _NOTHING_PRIVATE))
    return records
