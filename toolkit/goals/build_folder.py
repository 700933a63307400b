"""A repository's build folder remembers what it was made from, so that the next run of its script gives a clean result.

make goes by times and by the rules that it was given. It misses a file that `mv` has put back, a header that now
hides another, a new CANN, and whatever a script has copied or generated with no rule.
"""

from __future__ import annotations

import glob
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from toolkit.engine.facts import FileFacts
from toolkit.engine.locks import locked
from toolkit.engine.observe.record import Record
from toolkit.engine.observe.scope import Scope
from toolkit.engine.signatures import signature
from toolkit.engine.trees import lineage, remove_tree
from toolkit.goals.folder_contents import OWN, FolderContents
from toolkit.locations import THIRD_PARTY_VARIABLE
from toolkit.logs import log
from toolkit.repo.source_tree import THIRD_PARTY, SourceTree
from toolkit.repo.third_party import ThirdParty
from toolkit.secret_values import fingerprint
from toolkit.sources.cpp import CPP_SUFFIXES
from toolkit.sources.index import Index
from toolkit.state import load_state, save_state
from toolkit.workspace.cann import Cann
from toolkit.workspace.files import WorkspaceFiles

if TYPE_CHECKING:
    from toolkit import Watch, Workspace
    from toolkit.repo.kind import RepositoryKind

_COMPILERS = ("cc", "c++", "gcc", "g++", "cmake")
_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "CPATH", "CMAKE_PREFIX_PATH", THIRD_PARTY_VARIABLE)
_IS_SCRIPT = re.compile(r"^[^/]*$|^(?!(.*/)?(tests|examples)/).*\.(sh|py|cmake|in|patch)$").search
"""tk cannot know what such a file generates, or whether make has a rule for that."""


class _Made(NamedTuple):
    """What the folder holds, and what that was made from."""

    files: Mapping[str, int] = {}
    """The signature of each file that a build has written."""
    inputs: Mapping[str, str] = {}
    """The digest of each file of the checkout."""
    libraries: Mapping[str, str] = {}
    """The digest of each folder of third-party code, which no record shows."""
    tools: str = ""
    """A digest of the compilers, their variables, and the places of CANN and of third-party code."""
    arguments: str = ""
    observed: object = None
    """A packed `Record`. None while a run lasts, and so after one that was killed."""
    ended_ns: int = 0


class BuildFolder:
    """The build folder of the tree in `root`. Use it inside `BuildFolder.locked(root)`."""

    def __init__(
        self, workspace: Workspace, root: str, kind: RepositoryKind, *, copied: Mapping[str, str] | None = None
    ) -> None:
        """For a work copy, `copied` has the digests of its files. All that lies there is tk's own to delete."""
        self.path = os.path.realpath(f"{root}/{kind.build_dir}")
        self._root = root
        self._kind = kind
        self._workspace = workspace
        self._copied = copied
        self._facts = FileFacts(f"{self.path}/{OWN}-digests")
        self._record = f"{self.path}/{OWN}"

    @staticmethod
    @contextmanager
    def locked(root: str) -> Iterator[None]:
        """It locks the tree itself, as `tk wrap` has no workspace, and vllm-ascend's csrc/ lies in two."""
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(root, waiting_for=f"another build in {root}"))
            except OSError:  # NFS locks only files that are open for writing.
                stack.enter_context(locked(f"{root}/{OWN}.lock", waiting_for=f"another build in {root}"))
            yield

    def scope(self, env: Mapping[str, str]) -> Scope:
        """For a run that is no action's, and whose record serves this folder alone."""
        own = (self._kind.build_dir, *self._kind.generated, THIRD_PARTY, self._kind.own_cache)
        held = tuple(filter(os.path.isabs, [env.get(THIRD_PARTY_VARIABLE, "")]))  # As under `tk build`.
        return Scope(
            checkout=self._root, env=env, declared=frozenset(self._sources), own=tuple(filter(None, own)), held=held
        )

    @contextmanager
    def running(
        self, arguments: Sequence[str], env: Mapping[str, str], watch: Watch, *, for_one_op: bool = False
    ) -> Iterator[dict[str, str]]:
        """Remove what may be out of date, and give further variables. Run the script inside, under `watch`.

        An incremental run does not read all that its result depends on, so `watch` gets the record of the earlier
        runs. With `for_one_op` that leaves out the sources that this run never looked at, which are other ops'.
        """
        saved = load_state(self._record)
        last = _Made(*saved) if type(saved) is tuple and len(saved) == len(_Made._fields) else _Made()
        known = self._copied or {}
        digests = ((path, known.get(path) or self._facts.digest(f"{self._root}/{path}")) for path in self._sources)
        sources = {path: digest for path, digest in digests if digest}
        folders = {f"{self._root}/{THIRD_PARTY}", *watch.scope.held, *last.libraries}
        libraries = {folder: self._library(folder) for folder in folders}
        now = _Made(
            inputs=sources,
            libraries={folder: fingerprint(sorted(files.items())) for folder, files in libraries.items()},
            tools=_tools(arguments, env, watch.scope),
            arguments=fingerprint([word for word in arguments if not re.fullmatch(r"-j\d*", word)]),
        )
        before = FolderContents(self.path)
        earlier = self._clear(before, last, now, watch)
        others = {item for item in before.signatures.items() if item[0] not in last.files}
        if was_there := os.path.isdir(self.path):
            save_state(self._record, tuple(_Made(last.files)))
        try:
            yield self._own_cache(env)
        finally:
            if not (was_there and load_state(self._record)):  # The script has emptied the folder itself.
                earlier = Record()
            watch.earlier = earlier
            if os.path.isdir(self.path):
                made = now._replace(
                    files=dict(FolderContents(self.path).signatures.items() - others),
                    libraries={  # A download is the run's own, but an edit during the run is not.
                        folder: fingerprint(sorted((self._library(folder) | files).items()))
                        for folder, files in libraries.items()
                    },
                    observed=watch.finish().pack(),
                    ended_ns=time.time_ns(),
                )
                save_state(self._record, tuple(made))
                self._facts.save()
            if for_one_op:
                needed, top = watch.looked_at(), os.path.realpath(self._root)
                unused = [path for path in sources if needed.isdisjoint((f"{self._root}/{path}", f"{top}/{path}"))]
                watch.earlier = earlier.without(self._from_checkout(unused, watch))

    def _clear(self, files: FolderContents, last: _Made, now: _Made, watch: Watch) -> Record:
        """Give what is still true of the record of the runs that made the remaining files."""
        changed = sorted({path for path, _ in last.inputs.items() ^ now.inputs.items()})
        record = Record.unpack(last.observed)
        if record is None or record.blind or record.unstable or not record.outside.answers:
            why, earlier = "tk does not know all that it was made from", Record()
        else:
            expected = {folder for path in self._from_checkout(changed, watch) for folder in lineage(path)}
            earlier = watch.observer.without_outdated(record, watch.scope, expected)
            why = next(iter(watch.observer.differences(earlier, watch.scope)), "")
            why = why or self._why_afresh(files, changed, last, now)
        if why and files.signatures:
            log.debug(f"{self.path} starts afresh: {why}")
        everything = [path.partition("/")[0] for path in files.signatures]
        names, keep = (everything, []) if why else self._stale(files, changed, last, now)
        files.remove(names, keep, last.files if self._copied is None else None, self._workspace)
        return Record() if why else earlier

    def _why_afresh(self, files: FolderContents, changed: Sequence[str], last: _Made, now: _Made) -> str:
        if last.tools != now.tools:
            return "CANN, a compiler, one of their variables or the place of third-party code changed"
        if libraries := last.libraries.items() - now.libraries.items():
            return f"{min(libraries)[0]} changed"
        has_depfiles = None not in files.objects.values()
        for path in changed:
            if not files.objects or _IS_SCRIPT(path):
                return f"{path} changed"
            is_old = path in now.inputs and os.stat(f"{self._root}/{path}").st_mtime_ns <= last.ended_ns
            if is_old and not (has_depfiles and path.endswith(CPP_SUFFIXES)):
                return f"{path} changed, and make would take it for old"
        return ""

    def _stale(
        self, files: FolderContents, changed: Sequence[str], last: _Made, now: _Made
    ) -> tuple[list[str], list[str]]:
        """What depends on the changed files, or was written by a build that tk did not see; and what to keep in it."""
        names = set(map(os.path.basename, changed))
        came_or_went = any(path.endswith(CPP_SUFFIXES) for path in last.inputs.keys() ^ now.inputs.keys())
        # By base name, as an object may be made from a copy of the file, or from one that the file now hides.
        objects = [path for path, read in files.objects.items() if (came_or_went if read is None else read & names)]
        unseen = [path for path in files.objects if last.files.get(path) != files.signatures[path]]
        old = {(os.path.basename(path), last.inputs.get(path)) for path in changed}
        alike = (path for path in files.signatures if os.path.basename(path) in names)
        copies = [path for path in alike if (os.path.basename(path), self._facts.digest(f"{self.path}/{path}")) in old]

        may_reach_host = changed and (None in files.objects.values() or not all("/op_kernel/" in p for p in changed))
        generated = self._matching(self._kind.host_generated)
        is_generated = tuple(f"{name}/" for name in generated)
        is_touched = any(
            f"{path}/".startswith(is_generated) for path, _ in files.signatures.items() ^ last.files.items()
        )
        stale = [*self._matching(self._kind.stale), *unseen, *copies]
        if objects or may_reach_host or is_touched or last.arguments != now.arguments:
            return [*stale, *generated, *objects], []
        return stale, generated

    def _matching(self, patterns: Sequence[str]) -> list[str]:
        """Nothing behind a link, as that may lead to the user's files."""
        inside = (pattern.removeprefix(f"{self._kind.build_dir}/") for pattern in patterns)
        found = (Path(self.path, name) for pattern in inside for name in glob.glob(pattern, root_dir=self.path))
        return [str(path.relative_to(self.path)) for path in found if path.parent.resolve() == path.parent]

    @cached_property
    def _sources(self) -> list[str]:
        files = WorkspaceFiles(self._root, ())
        return SourceTree(files, Index(files), "", self._kind, with_tests=True).paths

    def _library(self, folder: str) -> dict[str, str]:
        return {name: self._facts.digest(path) for name, path in WorkspaceFiles(self._root, ()).contents(folder)}

    def _from_checkout(self, paths: Sequence[str] | Mapping[str, str], watch: Watch) -> list[str]:
        prefix = os.path.relpath(self._root, watch.scope.checkout)
        return list(paths) if prefix == "." else [f"{prefix}/{path}" for path in paths]

    def _own_cache(self, env: Mapping[str, str]) -> dict[str, str]:
        """A repository's own kernel cache would answer before tk sees the call. Only its third-party code stays."""
        if not (variable := self._kind.own_cache_variable):
            return {}
        theirs = Path(self._root, env.get(variable) or self._kind.own_cache, THIRD_PARTY)
        ours = Path(self.path, f"{OWN}-cache")
        ours.mkdir(parents=True, exist_ok=True)
        for path in ours.iterdir():
            if path.name != THIRD_PARTY or path.is_symlink() or theirs.is_dir():
                remove_tree(str(path))
        if theirs.is_dir():
            with suppress(FileExistsError):
                (ours / THIRD_PARTY).symlink_to(theirs)
        return {variable: str(ours)}


def _tools(arguments: Sequence[str], env: Mapping[str, str], scope: Scope) -> str:
    """A record lacks these: a run that uses CMake's cache, for one, does not look for a compiler again."""
    programs = (f"{folder}/{name}" for name in _COMPILERS for folder in env.get("PATH", "").split(":"))
    signatures = dict.fromkeys(filter(None, (signature(path, follow=True) for path in programs)))
    values = [list(dict.fromkeys(env.get(name, "").split(":"))) for name in _VARIABLES]
    cann = os.path.realpath(Cann.home_in(env) or "/")
    given = [word for word in arguments if word.startswith(ThirdParty.FLAG)]
    return fingerprint((list(signatures), values, cann, scope.checkout, given))
