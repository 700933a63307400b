"""One call of build.sh for several ops, each of which keeps its own verdict and its own cached pass.

An op passes only by a call that exited 0. It fails by a case of its own, or in a call for it alone. After any other
failure the call is made again: alone for the ops that the errors name, or else for each half.
"""

from __future__ import annotations

import re
import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from posixpath import normpath
from typing import TYPE_CHECKING, Literal, NamedTuple

from ci_ut.op_ut.footprints import Footprints
from ci_ut.op_ut.runner import COVERAGE, Finished, Runner, write_cases
from toolkit import TkError

if TYPE_CHECKING:
    from toolkit import Action, Launch, Result
    from toolkit.repo import Repository

_MOST_FAILURES = 8
"""After this many calls for one op have failed in a row, the fault is likely in code that all of them use."""
_ERROR_LINE = re.compile(r"^.*?(?:\b[Ee]rror\b|undefined reference|multiple definition|FAILED:).*", re.MULTILINE)
_IN_TARGET = re.compile(r"(?<![\w./-])([\w./-]*/)CMakeFiles/(?:[\w.-]+\.dir/(\S+)\.o\b|\S*)")


@dataclass(eq=False)
class Member:
    """One op's part in a shared call."""

    op: str
    """As `--ops` takes it."""
    folders: Sequence[str]
    """Its own, and then those that are built with it."""
    inputs: Sequence[str]
    group: object = None
    """Members of one group go in one call."""
    is_suspect: bool = False
    seconds: float = 0.0


class Share(NamedTuple):
    """One op's cases in a call."""

    outcome: Literal["passed", "failed", "crashed"]
    log: str
    xml: bytes


class Split(NamedTuple):
    shares: Mapping[Member, Share]
    """A member that ran no case has none."""
    other_failures: Sequence[str] = ()
    """For each bad case that is of no member, its file if that is known."""


class _Settled(NamedTuple):
    share: Share
    footprints: Footprints
    origin: str


class SharedCalls:
    def __init__(
        self,
        title: str,
        repository: Repository,
        runner: Runner,
        command: Callable[[Sequence[str]], Sequence[str]],
        split: Callable[[Finished, Sequence[Member]], Split],
        alone: Callable[[str, Launch], int | None],
    ) -> None:
        """`command` gives the call for some ops. `alone` runs that of one, given the name of its action."""
        self._title = title
        self._repository = repository
        self._runner = runner
        self._command = command
        self._split = split
        self._alone = alone
        self._members: dict[str, Member] = {}
        self._settled: dict[Member, _Settled] = {}
        self._failures = 0

    def add(self, action: Action, member: Member) -> Action:
        """Make the action, whose command tests only this op, take part."""

        def inspect(result: Result) -> Result:
            result = action.inspect(result) if action.inspect else result
            return replace(result, seconds=member.seconds)

        self._members[action.name] = member
        return replace(
            action,
            batch=self._title,
            supervise=lambda launch: self._run(action.name, launch),
            inspect=inspect,
            toolchain={**action.toolchain, "calls": "shared"},  # An op may pass with others, and fail alone.
        )

    def _run(self, name: str, launch: Launch) -> int | None:
        member, waiting = self._members[name], [self._members[other] for other in launch.batch]
        try:
            while member not in self._settled:
                if member.is_suspect and self._failures >= _MOST_FAILURES:
                    raise TkError(f"its shared call failed, and so did {_MOST_FAILURES} ops in a row; fix those first")
                others = [other for other in waiting if other.group is member.group and other not in self._settled]
                if not others:
                    return self._run_alone(name, launch)
                self._call([member, *others], name, launch)
            settled = self._settled.pop(member)
            self._runner.reads[name] = settled.footprints.unexpected(member)
            return _hand_over(settled, member, launch)
        finally:
            member.group, member.is_suspect = object(), False  # A retry runs alone.

    def _run_alone(self, name: str, launch: Launch) -> int | None:
        member, started = self._members[name], time.monotonic()
        if member.seconds:
            launch.note("\n[tk] calling build.sh for this op alone; its output follows")
        status = self._alone(name, launch)
        member.seconds += time.monotonic() - started
        self._failures = 0 if status == 0 else self._failures + 1
        return status

    def _call(self, group: Sequence[Member], name: str, launch: Launch) -> None:
        ops, started = [member.op for member in group], time.monotonic()
        launch.note(f"\n{shlex.join(self._command(ops))}\n[tk] calling build.sh for {len(ops)} ops; its output follows")
        # The record must hold every file, since each op declares only its own.
        done = self._runner.call(launch, self._command(ops), self._title, replace(launch.watch.scope, declared=()))
        for member in group:
            member.seconds += (time.monotonic() - started) / len(group)

        shares, other_failures = self._split(done, group)
        passed = done.status == 0 and not other_failures and all(s.outcome == "passed" for s in shares.values())
        footprints = Footprints(self._repository.workspace.root, done, group)
        origin = f'[tk] it shared a call, whose whole output is in `tk log "{name}"`'
        for member, share in shares.items():
            if passed or share.outcome == "failed":
                self._settled[member] = _Settled(share, footprints, origin)
        rest = [member for member in group if member not in self._settled]
        if passed:
            self._failures = 0
            for member in rest:  # Only a call of its own can show whether it has cases.
                member.group = object()
            return
        errors = "\n".join(other_failures if shares or other_failures else _ERROR_LINE.findall(done.output))
        errors = _IN_TARGET.sub(_source_of, errors)
        suspects = [m for m in rest if _is_named(m, errors) or (m in shares and shares[m].outcome == "crashed")]
        _regroup(rest, suspects, is_explained=bool(suspects) or len(rest) < len(group))


def _source_of(path: re.Match[str]) -> str:
    """All ops' objects lie in the folder of the op that made their CMake target, so that folder blames no one."""
    return normpath(path[1] + path[2].replace("__/", "../")) if path[2] else ""


def _is_named(member: Member, errors: str) -> bool:
    return any(f"{folder}/" in errors for folder in member.folders)


def _regroup(members: Sequence[Member], suspects: Sequence[Member], *, is_explained: bool) -> None:
    first, second = object(), object()
    for number, member in enumerate(members):
        if member in suspects:
            member.group, member.is_suspect = object(), True
        elif is_explained:
            member.group = first
        else:
            member.group, member.is_suspect = first if number < len(members) // 2 else second, True


def _hand_over(settled: _Settled, member: Member, launch: Launch) -> int:
    share, footprints, origin = settled
    launch.note(f"\n{origin}\n[tk] its own cases follow\n{share.log}")
    write_cases(launch, share.xml)
    if coverage := footprints.coverage(member):
        (launch.out / COVERAGE).write_bytes(coverage)
    launch.watch.earlier = footprints.record(member)
    return int(share.outcome != "passed")
