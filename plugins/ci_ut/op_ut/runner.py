"""Run the repository's scripts: in turn, in a build folder that gives a clean result, and keeping what they report."""

from __future__ import annotations

import os
import tempfile
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ci_ut.op_ut.flags import THIRD_PARTY_VARIABLE
from toolkit import Action, Pool, Scope
from toolkit.repo import THIRD_PARTY

if TYPE_CHECKING:
    from ci_ut.op_ut.work_copies import Place
    from ci_ut.settings import TestingSettings
    from toolkit import Launch, Record, TestRequest
    from toolkit.repo import Repository, ThirdParty

CASES, COVERAGE = "cases", "coverage.info"
"""The reports of a call."""

_TOOLS = ("make", "ninja", "python3", "ccec", "bisheng")


class Finished(NamedTuple):
    status: int | None
    """None if it timed out."""
    output: str
    record: Record
    cases: Path
    """The folder of googletest's XML files."""
    coverage: bytes
    """lcov's data, with paths from the root, since the cache may hand it to another checkout."""


class Runner:
    def __init__(
        self, request: TestRequest, repository: Repository, settings: TestingSettings, copies: int = 0
    ) -> None:
        """With no work `copies`, calls run in the checkout."""
        self._repository = repository
        self._workspace = repository.workspace
        self._settings = settings
        self._copies = copies
        self._lock = threading.Lock()
        """Also for each walk of a tree: threads that walk at once fight for Python's lock, and take far longer."""
        self._is_dry = request.options.dry_run
        self.reads: dict[str, set[str]] = {}
        """For each test that has run, the files of the checkout that it read beside its inputs."""

    def action(self, argv: Sequence[str], name: str, labels: dict[str, str], **fields: Any) -> Action:
        """One that takes its turn, with the user's environment. It is cached only if it is given `inputs`."""
        keyed, unkeyed = self._environment
        is_cached = bool(fields.get("inputs"))
        # Calls in one tree share build/, and delete its CMake cache.
        fields.setdefault("pool", Pool("build.sh", max(self._copies, 1)))
        return Action(
            name=name,
            labels=labels,
            argv=tuple(argv),
            env=keyed,
            unkeyed_env=unkeyed,
            timeout=self._workspace.host_settings.timeout,
            sandboxed=False,
            cacheable=is_cached,
            toolchain=self._toolchain if is_cached else {},
            scope=self._scope if "supervise" in fields and not self._is_dry else None,
            **fields,
        )

    def run_alone(self, name: str, launch: Launch) -> int | None:
        """An `Action.supervise` for a call that tests one op."""
        from ci_ut.op_ut.gtest_cases import as_xml, read_gtest_cases

        done = self.call(launch, launch.argv, name, launch.watch.scope)
        launch.watch.earlier = done.record
        self.reads[name] = done.record.checkout_files().difference(launch.watch.scope.declared)
        if done.cases.is_dir():
            done.cases.rename(launch.out / CASES)
        else:
            write_cases(launch, as_xml(read_gtest_cases(done.output)))
        if done.coverage:
            (launch.out / COVERAGE).write_bytes(done.coverage)
        return done.status

    def call(self, launch: Launch, command: Sequence[str], name: str, scope: Scope) -> Finished:
        from toolkit import BuildFolder

        own = Path(tempfile.mkdtemp(dir=launch.out))
        coverage_files = self._settings.coverage_files if "--cov" in command else ()
        with self._place(launch, command, name) as (tree, command, env, digests):
            if self._copies:
                scope = replace(scope, checkout=str(tree), original=scope.checkout, env=env)
            build = BuildFolder(self._workspace, str(tree), self._repository.kind, copied=digests)
            with BuildFolder.locked(str(tree)), launch.watch.observer.watch(scope, own) as watch:
                with ExitStack() as stack:
                    with self._lock:
                        more = stack.enter_context(build.running(command, env, watch, for_one_op=True))
                    self._remove_stale_files(tree, coverage_files)
                    # With the final slash, each program and each run of it writes a file of its own.
                    env = {**env, **more, "GTEST_OUTPUT": f"xml:{own / CASES}/"}
                    status, output = launch.attempt(command, env, tree, watch)
                record = watch.finish()
            with self._lock:
                changed = self.third_party.changes(self._workspace.files.anew())
            if changed:
                record = replace(record, unstable=f"{min(changed)} changed during the run")
            return Finished(status, output, record, own / CASES, _coverage(tree, coverage_files))

    def _place(self, launch: Launch, command: Sequence[str], name: str) -> AbstractContextManager[Place]:
        from ci_ut.op_ut.work_copies import Place, WorkCopies

        workspace, kind, checkout = self._workspace, self._repository.kind, Place(launch.cwd, command, launch.env)
        if not self._copies:
            return nullcontext(checkout)
        third_party = workspace.root / (launch.env.get(THIRD_PARTY_VARIABLE) or ".")
        others = (workspace.state_dir, workspace.dist_dir, workspace.cache_dir, third_party)
        not_copied = {kind.build_dir, *self._settings.not_copied, *(os.path.relpath(p, workspace.root) for p in others)}
        launch.note("[tk] it runs in a work copy")
        copies = WorkCopies(workspace.state_dir / "work", self._copies, not_copied, kind.neighbours)
        return copies.use(name, checkout, self._lock)

    def _remove_stale_files(self, tree: Path, coverage_files: Sequence[str]) -> None:
        """Tests run as a step of linking, so only if their program is missing. And gcov's counters add up."""
        stale = [path for glob in self._settings.test_programs for path in tree.glob(glob) if os.access(path, os.X_OK)]
        if coverage_files:
            stale += [*map(tree.joinpath, coverage_files), *(tree / self._repository.kind.build_dir).rglob("*.gcda")]
        for path in filter(Path.is_file, stale):
            path.unlink()

    @cached_property
    def _environment(self) -> tuple[dict[str, str], dict[str, str]]:
        """CANN's set_env.sh and CI set more than can be listed, so a script gets it all. Only some is in the key."""
        declared, never_keyed = self._workspace.action_env
        patterns = self._settings.keyed_env
        keyed = {name: value for name, value in os.environ.items() if any(fnmatchcase(name, p) for p in patterns)}
        keyed |= {name: value for name, value in declared.items() if name != "LANG"}
        keyed = {name: value for name, value in keyed.items() if name not in (*never_keyed, "GTEST_OUTPUT")}
        return keyed, {name: value for name, value in {**os.environ, **never_keyed}.items() if name not in keyed}

    @cached_property
    def _scope(self) -> Scope:
        own = (*self._repository.kind.generated, *self._settings.not_copied, THIRD_PARTY)
        return Scope(own=own, held=self.third_party.folders, cmake=False)

    @cached_property
    def third_party(self) -> ThirdParty:
        from toolkit.repo import ThirdParty

        path = os.environ.get(THIRD_PARTY_VARIABLE)
        return ThirdParty(self._repository, [*[f"{ThirdParty.FLAG}={path}"] * bool(path), *self._settings.build_args])

    @cached_property
    def _toolchain(self) -> dict[str, str]:
        toolchain = self._workspace.toolchain
        return {**toolchain.describe(_TOOLS), **toolchain.cann().identity, **self.third_party.key}


def write_cases(launch: Launch, xml: bytes) -> None:
    (launch.out / CASES).mkdir()
    (launch.out / CASES / "cases.xml").write_bytes(xml)


def _coverage(tree: Path, files: Sequence[str]) -> bytes:
    """The first of these files that holds any."""
    found = (path.read_bytes() for path in map(tree.joinpath, files) if path.is_file())
    return next(filter(None, found), b"").replace(b"SF:%b/" % bytes(tree), b"SF:")
