"""One run of a checkout's build.sh, from the moment that tk sees it start."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path

from cmake_gen.kernel_cache.files import Reads
from toolkit import WorkspaceFiles, load_state, remove_tree, save_state
from toolkit.repo import RepositoryKind, SourceTree
from toolkit.sources import CPP_SUFFIXES, FileFacts, Index


class ScriptRun:
    def __init__(self, root: str, kind: RepositoryKind) -> None:
        self.root = root
        self.kind = kind
        self.build = os.path.realpath(f"{root}/{kind.build_dir}")
        files = WorkspaceFiles(root, ())
        self._sources = SourceTree(files, Index(files), "", kind)

    def clear_stale(self) -> None:
        """Remove what the scripts would take for up to date, though it may not be."""
        present = [path for path in self.kind.stale if os.path.lexists(f"{self.root}/{path}")]
        tracked = _tracked(self.root, present) if present else []
        for path in present:
            _remove_untracked(self.root, path, tracked)
        if self.kind.stale:
            self._clear_objects()

    def _clear_objects(self) -> None:
        """make goes by mtime, so it misses a source that `mv` or `rsync` has put back, or an edit during a build."""
        record, facts = f"{self.build}/.tk-sources", FileFacts(f"{self.build}/.tk-digests")
        last: dict[str, str] = load_state(record) or {}
        reads = Reads(facts)
        sources = (f"{self.root}/{path}" for path in self._sources.paths if path.endswith(CPP_SUFFIXES))
        # By content: vllm-ascend's CMake copies some headers over themselves each time.
        edited = [path for path in sources if reads.digest(path) != last.get(path)]
        if last and (times := [status.st_mtime_ns for status in map(_stat, edited) if status]):
            oldest = min(times)
            for file in Path(self.build).glob("**/CMakeFiles/**/*.o"):
                if file.stat().st_mtime_ns >= oldest:
                    file.unlink()
        save_state(record, {path: reads.digest(path) for path in reads.seen})
        facts.save()

    def unseen_kernels(self, seen: Collection[str]) -> list[str]:
        """The binaries whose names start with none of `seen`."""
        binaries = Path(self.root, self.kind.kernel_dir).rglob("*.o")
        names = {file.stem for file in binaries if file.with_suffix(".json").exists()}
        return sorted(name for name in names if not any(name[:end] in seen for end in range(len(name), 0, -1)))


def _stat(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None


def _tracked(root: str, paths: Sequence[str]) -> list[str]:
    try:
        # safe.directory: a checkout that is mounted into a container often has another owner.
        argv = ["git", "-c", "safe.directory=*", "-c", "core.fsmonitor=", "ls-files", "-z", "--", *paths]
        listing = subprocess.run(argv, cwd=root, stdin=subprocess.DEVNULL, capture_output=True).stdout
    except FileNotFoundError:
        return []
    return os.fsdecode(listing).split("\0")


def _remove_untracked(root: str, path: str, tracked: Collection[str]) -> None:
    if any(other.startswith(f"{path}/") for other in tracked):
        for name in os.listdir(f"{root}/{path}"):
            _remove_untracked(root, f"{path}/{name}", tracked)
    elif path not in tracked:
        remove_tree(f"{root}/{path}")
