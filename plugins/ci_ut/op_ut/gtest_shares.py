"""Divide the cases of a shared call among its ops, by the file that defines each."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from posixpath import normpath

from ci_ut.op_ut.gtest_cases import GtestCase, as_xml, read_gtest_cases
from ci_ut.op_ut.runner import Finished
from ci_ut.op_ut.sharing import Member, Share, Split
from toolkit.sources import CPP_SUFFIXES

_DEFINITION = re.compile(rb"\b\w*TEST\w*\s*\(\s*(\w+)\s*,\s*(\w+)")


def split_cases(root: Path, done: Finished, members: Sequence[Member]) -> Split:
    owners = _Owners(root, members)
    by_member: dict[Member | None, list[GtestCase]] = defaultdict(list)
    for case in read_gtest_cases(done.output, done.cases):
        by_member[owners.of(case)].append(case)
    other_failures = [case.file for case in by_member[None] if case.ending in ("RUN", "FAILED")]
    return Split({member: _share(own) for member, own in by_member.items() if member}, other_failures)


def _share(cases: Sequence[GtestCase]) -> Share:
    endings, log = {case.ending for case in cases}, "\n".join(line for case in cases for line in case.lines)
    return Share("failed" if "FAILED" in endings else "crashed" if "RUN" in endings else "passed", log, as_xml(cases))


class _Owners:
    def __init__(self, root: Path, members: Sequence[Member]) -> None:
        self._root = root
        self._by_folder = {member.folders[0]: member for member in members}
        self._depths = {folder.count("/") + 1 for folder in self._by_folder}

    def of(self, case: GtestCase) -> Member | None:
        """The file may lie in a work copy. Before version 1.12, googletest does not name it."""
        parts = normpath(case.file).split("/")
        folders = ("/".join(parts[at : at + depth]) for at in reversed(range(len(parts))) for depth in self._depths)
        if member := next(filter(None, map(self._by_folder.get, folders)), None):
            return member
        # A parameterised case is `Prefix/Suite.name/0`, and a typed one `Suite/0.name`.
        pairs = ((part.encode(), case.name.partition("/")[0].encode()) for part in case.suite.split("/"))
        definers = {member for pair in pairs for member in self._definitions.get(pair, ())}
        return definers.pop() if len(definers) == 1 else None

    @cached_property
    def _definitions(self) -> dict[tuple[bytes, bytes], set[Member]]:
        found = defaultdict(set)
        for folder, member in self._by_folder.items():
            for path in member.inputs:
                if path.startswith(f"{folder}/test") and path.endswith(CPP_SUFFIXES):
                    with suppress(OSError):
                        for pair in _DEFINITION.findall((self._root / path).read_bytes()):
                            found[pair].add(member)
        return found
