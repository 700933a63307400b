"""`--coverage DIR`: each call's lcov data, and one report merged from them."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ci_ut.op_ut.runner import COVERAGE
from toolkit import OutputFolder, Report, TkError, format_list, located, plural
from toolkit.repo import IncludeGraph

if TYPE_CHECKING:
    from ci_ut.op_ut.uts import Uts
    from toolkit import Result

_SOURCE_LINE = re.compile(r"^SF:(?!/)(.*)$", re.MULTILINE)


class Coverage:
    def __init__(self, uts: Uts, folder: str) -> None:
        """Refuse now what would fail after the tests have run."""
        self._uts = uts
        self._folder = Path(folder).absolute()
        self._merged, self._calls = self._folder / "coverage.info", self._folder / "calls"
        self._outputs = OutputFolder(self._folder)
        with located(f"--coverage {folder}"):
            if not shutil.which("lcov"):
                raise TkError("there is no lcov on PATH; install it, or leave the flag out")
            if any(place.is_file() for place in (self._folder, *self._folder.parents)):
                raise TkError("it is a file, or lies in one; name a folder")
            for path in (self._merged, self._calls):
                self._outputs.check(str(path))

    def clear(self) -> None:
        """If this run is cut short, an old report must not look like its result."""
        for path in (self._merged, self._calls):
            self._outputs.remove(str(path))

    def merge(self, results: Sequence[Result], trees: dict[str, str]) -> Report:
        """`trees` has the tree of each call's ops."""
        ran = [result for result in results if result.status != "skipped"]
        kept = {re.sub(r"[^\w.+-]+", "_", r.action.name).strip("_") + ".info": r for r in ran if COVERAGE in r.outputs}
        lacking = [result.action.name for result in ran if COVERAGE not in result.outputs]
        lines = [f"no coverage data came from {format_list(lacking)}"] if lacking else []
        if not kept:
            return Report("\n".join(lines) or "no coverage: no op's UT ran", {"coverage": None}, ok=not ran)
        self._outputs.clear(str(self._calls), list(kept))
        self._calls.mkdir(parents=True)
        for name, result in kept.items():
            data = Path(f"{result.action.dest}/{COVERAGE}").read_text(encoding="utf-8", errors="surrogateescape")
            data = self._with_checkout_paths(data, trees[result.action.name])
            (self._calls / name).write_text(data, encoding="utf-8", errors="surrogateescape")
        self._outputs.note(str(self._calls), list(kept))

        self._outputs.clear(str(self._merged), [""])
        # lcov takes each name for a glob, so it gets only these plain ones.
        files = (word for name in kept for word in ("-a", name))
        argv = ["lcov", "--quiet", *_tolerance(), *files, "-o", f"../{self._merged.name}"]
        done = subprocess.run(argv, cwd=self._calls, capture_output=True, text=True, errors="replace")
        self._outputs.note(str(self._merged))
        if done.returncode:
            lines.append(f"lcov could not merge the files in {self._calls}: {done.stderr.strip()[-500:]}")
            return Report("\n".join(lines), {"coverage": None}, ok=False)
        counts = re.findall(rb"^DA:\d+,(\d+)", self._merged.read_bytes(), re.MULTILINE)
        hit = sum(count != b"0" for count in counts)
        share = f"{hit} of {plural(len(counts), 'line')} ({hit / max(len(counts), 1):.1%})"
        lines.append(f"coverage: {share} from {plural(len(kept), 'call')}, in {os.path.relpath(self._merged)}")
        return Report("\n".join(lines), {"coverage": {"file": str(self._merged), "lines": len(counts), "hit": hit}})

    def _with_checkout_paths(self, data: str, tree: str) -> str:
        """Kernels that compiled from the staging folder count for their sources."""
        uts = self._uts
        graph = IncludeGraph(uts.repository, uts.staging)

        def in_checkout(line: re.Match[str]) -> str:
            return f"SF:{uts.workspace.root}/{graph.source_of(tree, line[1])}"

        return _SOURCE_LINE.sub(in_checkout, data)


def _tolerance() -> list[str]:
    """lcov 2 stops at data that is normal here, as when two SoCs take different branches of an `#if`."""
    version = subprocess.run(["lcov", "--version"], capture_output=True, text=True, errors="replace").stdout
    is_strict = (found := re.search(r"version (\d+)", version)) and int(found[1]) >= 2
    return ["--ignore-errors", "inconsistent,mismatch,negative,empty,source,unused"] if is_strict else []
