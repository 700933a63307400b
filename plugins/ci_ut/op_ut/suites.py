"""Named suites: fixed lists of calls that certain paths trigger."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.op_ut.build_script import Call
from ci_ut.settings import SuiteCalls
from toolkit import TkError, did_you_mean, matches_globs

if TYPE_CHECKING:
    from ci_ut.op_ut.uts import Uts


class SuiteRun(NamedTuple):
    name: str
    reason: str
    calls: dict[str, Call]
    """By the name of their test."""
    built_in: bool
    """Whether the calls are the kind's, which may name ops that a fork or a branch lacks."""


def triggered(uts: Uts, changed: Sequence[str], asked: Sequence[str] = ()) -> Iterator[SuiteRun]:
    defaults = uts.suites
    own = uts.settings.suites
    names = dict.fromkeys([*defaults, *own])
    for name in asked:
        if name not in names:
            raise TkError(f"--suite {name}: there is no such suite; {did_you_mean(name, names)}")
    for name in names:
        default = defaults.get(name, {})
        paths, groups = (own[name].paths, own[name].calls) if name in own else (None, None)
        if groups is None and not default:
            raise TkError(f"pants.toml: [tk.plugins.ci_ut.suites.{name}] has no calls; add them, or remove the suite")
        patterns = tuple(default.get("paths", ())) if paths is None else paths
        cause = (
            "asked for" if name in asked else next((path for path in changed if matches_globs(path, patterns)), None)
        )
        if cause:
            calls = _calls(uts, name, [SuiteCalls(**g) for g in default["calls"]] if groups is None else groups)
            yield SuiteRun(name, f"{cause} -> suite {name}", dict(calls), built_in=groups is None)


def _calls(uts: Uts, suite: str, groups: Sequence[SuiteCalls]) -> Iterator[tuple[str, Call]]:
    for group in groups:
        try:
            chip = uts.chip(group.soc).name
        except TkError as error:
            raise TkError(f"pants.toml: [tk.plugins.ci_ut.suites.{suite}] {error}") from None
        for op in group.ops:
            tree, _, name = op.rpartition("/")
            test = f"{suite}: {op} {'+'.join(group.layers) or 'all'} UTs ({uts.soc(chip)})"
            yield test, Call((name,), chip, tuple(group.layers), tree)
