"""tk's cache and build farm, for work that cannot be planned: calls that a running build script makes."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from toolkit.engine.action import Action, Result, Status
from toolkit.engine.digests import FILE, Entry, Manifest, digest_bytes
from toolkit.engine.executor import Job
from toolkit.engine.key import ActionKey
from toolkit.engine.observe.observer import Observer
from toolkit.engine.observe.record import Record
from toolkit.engine.observe.scope import Scope
from toolkit.engine.observe.shelf import Shelf
from toolkit.engine.options import RunOptions
from toolkit.engine.output_folder import OutputFolder
from toolkit.engine.outputs import collect, write_entry
from toolkit.engine.remote.settings import RunLocally
from toolkit.engine.scratch import scratch_folder
from toolkit.engine.signatures import UNSETTLED, settled_signature
from toolkit.engine.store import LostBlob, Store
from toolkit.engine.trees import remove_tree
from toolkit.errors import TkError
from toolkit.goals.remote import remote_settings
from toolkit.goals.run import RunFlags
from toolkit.locations import state_dir_of
from toolkit.workspace.settings import parse_size

if TYPE_CHECKING:
    from argparse import Namespace

    from toolkit.engine.remote.client import Client
    from toolkit.workspace.workspace import Workspace

Parts = Mapping[str, str]
_NO_PARTS: Parts = MappingProxyType({})
_NO_RECORD = Record()


class ActionCache:
    """Restore, save or execute one action at a time, from any thread.

    An action's `inputs` are not read. In their place, `parts` names all else that decides its result, each with a
    digest. An action that is not `sandboxed` never goes to a worker.
    """

    def __init__(
        self, options: RunOptions, store: Store, shelf: Shelf, observer: Observer, remote: Client | None
    ) -> None:
        self._options = options
        self._store = store
        self._shelf = shelf
        self._remote = remote
        self.observer = observer
        """It makes the record of a run, for `save`."""
        self._stored: dict[tuple[Path, int], Entry] = {}
        self.remote_jobs = options.remote.jobs if options.remote and options.remote.execute else 0
        """How many actions to keep on the build farm at once; 0 if none is used."""
        self.scratch = Path(options.root, "work")
        """An empty, private folder whose path needs no quoting. Even after a kill, a later tk removes it."""
        self.scratch.mkdir()

    @staticmethod
    @contextmanager
    def open(workspace: Workspace, options: Namespace | None = None) -> Iterator[ActionCache]:
        """`options` may hold `force` and the flags of `add_remote_arguments`. It takes no lock on the workspace."""
        flags = RunFlags.of(options)
        settings = remote_settings(workspace, flags.remote, flags.remote_exec, flags.remote_read_only)
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder())
            read_only = workspace.cache_dir.is_dir() and not os.access(workspace.cache_dir, os.W_OK)
            store = Store(str(workspace.cache_dir), str(workspace.state_dir) if read_only else scratch)
            run_options = RunOptions(
                root=scratch,
                state_dir=scratch,
                cache_dir=str(workspace.cache_dir),
                cache_limit=parse_size(workspace.host_settings.cache_max_size),
                build_log="",
                jobs=1,
                outputs=OutputFolder(scratch),
                force=flags.force,
                remote=settings,
            )
            stack.callback(store.keep_within, run_options.cache_limit)
            stack.enter_context(store.in_use())
            remote = None
            if settings:
                from toolkit.engine.remote.client import Client

                remote = stack.enter_context(closing(Client(settings, run_options, store)))
            observer = stack.enter_context(closing(Observer(workspace.cache_dir, state_dir_of(str(workspace.root)))))
            shelf = Shelf(store, observer, root=str(workspace.root), state_dir=lambda: workspace.state_dir)
            yield ActionCache(run_options, store, stack.enter_context(closing(shelf)), observer, remote)

    def restore(
        self, action: Action, folder: Path, parts: Parts = _NO_PARTS, scope: Scope | None = None
    ) -> Record | None:
        """Copy the cached outputs into `folder`, less their `strip_prefix`, and give their record. None is a miss."""
        if self._options.force:
            return None
        job, scope = self._job(action, {}, parts), scope or Scope()
        for hit in self._shelf.find(job, scope):
            if self._copy_out(hit.outputs, folder):
                return hit.record
        for hit in self._shelf.find_shared(job, scope, self._remote) if self._remote else ():
            if self._copy_out(hit.outputs, folder):
                self._shelf.put(job, hit.record, hit.outputs)
                return hit.record
        return None

    def save(self, action: Action, folder: Path, parts: Parts = _NO_PARTS, record: Record = _NO_RECORD) -> None:
        """Cache the outputs of a run that passed, and whose working folder was `folder`."""
        outputs = collect(action, os.path.realpath(folder), self._store)
        self._shelf.put(self._job(action, {}, parts), record, outputs, self._remote)

    def remember(self, action: Action, parts: Parts) -> None:
        """Note this key as the last of the action's name, for `key_differences`."""
        packed = self._explained(action, parts).pack()
        last: Manifest = {"key": (FILE, digest_bytes(packed), len(packed))}
        with suppress(TkError):  # A full disk can still give hits.
            if self._store.get(name := _history_key(action)) != last:
                self._store.put_chunks([packed], *last["key"][1:])
                self._store.put(name, last)

    def key_differences(self, action: Action, parts: Parts) -> tuple[str, ...] | None:
        """What has changed since `remember`, in the words of `tk why`; None if nothing is remembered."""
        last = self._store.get(_history_key(action))
        if not (last and self._store.contains(last)):
            return None
        return self._explained(action, parts).differences(Path(self._store.blob_path(last["key"][1])).read_bytes())

    def record_differences(self, action: Action, parts: Parts, scope: Scope) -> tuple[str, ...]:
        """Which observed files keep the results of this key from being used."""
        return self._shelf.why_not(self._job(action, {}, parts), scope)

    def execute(self, action: Action, inputs: Mapping[str, Path | bytes], folder: Path, log: Path) -> Result | None:
        """Run it on a worker that sees `inputs`, and copy its outputs into `folder`. Nothing is cached here.

        None means that the settings want it run on this machine.
        """
        if not (self._remote and self.remote_jobs):
            return None
        job = self._job(action, {name: self._entry(content) for name, content in inputs.items()})
        try:
            with log.open("ab") as stream:
                attempt = self._remote.execute(job, stream.fileno())
        except RunLocally:
            return None
        error = attempt.error or ("" if self._copy_out(attempt.outputs, folder) else "its outputs were lost")
        status: Status = "failed" if error else "built"
        return Result(action=action, status=status, source="remote", error=error, exit_code=attempt.exit_code)

    def _key(self, action: Action, inputs: Manifest, parts: Parts) -> ActionKey:
        named: Manifest = {name: (FILE, value, 0) for name, value in parts.items()}
        return ActionKey.of(action, inputs | named, self._options.root)

    def _explained(self, action: Action, parts: Parts) -> ActionKey:
        return self._key(replace(action, sandboxed=False), {}, parts)

    def _job(self, action: Action, inputs: Manifest, parts: Parts = _NO_PARTS) -> Job:
        key = self._key(action, inputs, parts)
        if self._options.remote and (workers := self._options.remote.workers_of(action, self._options.root)):
            key.toolchain["built by"] = workers  # Not WORKERS: the server does not file these results itself.
        # A server learns nothing of the parts but this one digest.
        return Job(action, {}, inputs, key._replace(inputs=inputs), key.digest(), ())

    def _entry(self, content: Path | bytes) -> Entry:
        if isinstance(content, bytes):
            self._store.put_chunks([content], digest := digest_bytes(content), len(content))
            return (FILE, digest, len(content))
        version = (content, settled_signature(str(content)))
        if version not in self._stored or version[1] == UNSETTLED:
            self._stored[version] = (FILE, *self._store.put_file(str(content)))
        return self._stored[version]

    def _copy_out(self, outputs: Manifest, folder: Path) -> bool:
        try:
            for name, entry in outputs.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                remove_tree(str(folder / name))
                write_entry(self._store, entry, str(folder / name))
        except LostBlob:
            for name in outputs:
                remove_tree(str(folder / name))
            return False
        return True


def _history_key(action: Action) -> str:
    return digest_bytes(os.fsencode(f"the last key of {action.name}"))
