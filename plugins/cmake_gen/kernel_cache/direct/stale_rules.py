"""Make a build run the rules that miss a header.

ascend-transformer-boost's rules name only the source, so make never calls the compiler after a header's edit. tk
knows each source's headers, and gives such a source a new mtime. Removing the object is only second best, since the
rule's target may be made from it.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cmake_gen.kernel_cache.direct.kernel import DirectKernel
from cmake_gen.kernel_cache.files import KeyedFiles, digest
from cmake_gen.kernel_cache.toolchain import CannSnapshots
from toolkit import load_state, save_state
from toolkit.sources import FileFacts


class _Rule(NamedTuple):
    """The last compile of one output."""

    cwd: str
    source: str
    output: str
    is_target: bool
    """Whether its depfile shows that the output is the rule's own target."""
    files: dict[str, tuple[int, str]]
    """The signature and digest of each that it read or looked for."""
    home: str
    tools: list[str]
    toolchain: str


class StaleRules:
    """Each rule has a file of its own, written before its object: so neither a kill nor a second build loses one."""

    def __init__(self, folder: Path, facts: FileFacts, toolchains: CannSnapshots) -> None:
        self._folder = folder
        self._facts = facts
        self._toolchains = toolchains

    def note(self, kernel: DirectKernel, observed: Iterable[str]) -> None:
        """`observed` are the further files that the compile read."""
        call, toolchain, further = kernel.call, kernel.toolchain, KeyedFiles(self._facts)
        files = {path: _version(further, path) for path in (*observed, kernel.compiler)}
        for reads in kernel.reads:
            files |= {path: _version(reads, path) for path in reads.seen}
        source, output = call.absolute(call.sources[0]), call.absolute(call.output)
        is_target = bool(call.depfile) and set(call.targets) <= {call.output}
        rule = _Rule(
            call.cwd, source, output, is_target, files, toolchain.home, list(toolchain.tools), toolchain.digest
        )
        save_state(self._folder / digest(output), tuple(rule))

    def touch_sources(self, *, in_action: bool) -> list[str]:
        """Before the command starts. It gives the sources that got a new mtime.

        In an action, a new mtime looks like an edit during the run. So the object is removed instead, if it is the
        rule's own target.
        """
        reads, stale = KeyedFiles(self._facts), {}
        for file in [file for file in self._folder.glob("*") if len(file.suffixes) == 1]:  # Others are being written.
            saved = load_state(name := file.with_suffix(""))
            rule = _Rule(*saved) if isinstance(saved, tuple) and len(saved) == len(_Rule._fields) else None
            if not (rule and os.path.isdir(rule.cwd) and os.path.isfile(rule.source)):
                with suppress(OSError):
                    file.unlink()
            elif (now := self._now(rule, reads)) and now != rule:
                stale[name] = now
        touched = set()
        for name, rule in stale.items():
            if not (in_action and rule.is_target) and _touch(rule.source):
                touched.add(rule.source)
            else:
                with suppress(OSError):
                    os.unlink(rule.output)
            save_state(name, tuple(rule))  # The rule stays due, even if this command does not run it.
        return sorted(touched)

    def _now(self, rule: _Rule, reads: KeyedFiles) -> _Rule:
        """The same rule, if no file's content has changed."""
        touched = [path for path, (signature, _) in rule.files.items() if reads.signature(path) != signature]
        changed = {path: _version(reads, path) for path in touched if reads.digest(path) != rule.files[path][1]}
        return rule._replace(files=rule.files | changed, toolchain=self._toolchains.get(rule.home, rule.tools).digest)


def _touch(path: str) -> bool:
    try:
        os.utime(path)
    except OSError:  # It is read-only, or someone else's.
        return False
    return True


def _version(reads: KeyedFiles, path: str) -> tuple[int, str]:
    return reads.signature(path), reads.digest(path)
