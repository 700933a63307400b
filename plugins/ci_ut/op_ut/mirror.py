"""Keep a copy of a folder up to date, touching only what differs, so that a build in the copy stays incremental."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from toolkit.sources import FileFacts


def mirror(source: Path, dest: Path, record: Path, left_alone: Collection[str], *, hidden_folders: bool) -> None:
    """Paths in `left_alone` are neither copied nor removed. `record` only saves reading files again."""
    facts = FileFacts(record)
    dest.mkdir(parents=True, exist_ok=True)
    pending = [""]
    for prefix in pending:
        wanted, present = _entries(f"{source}/{prefix}"), _entries(f"{dest}/{prefix}")
        for name in wanted.keys() | present.keys():
            path, entry, copy = prefix + name, wanted.get(name), present.get(name)
            hidden = name == ".git" or (name[0] == "." and any(e and e.is_dir() for e in (entry, copy)))
            if path in left_alone or (hidden and not hidden_folders):
                continue
            if copy and (entry is None or _kind(entry) != _kind(copy)):
                shutil.rmtree(copy) if _kind(copy) == "folder" else os.unlink(copy)
                copy = None
            if entry and _kind(entry) == "folder":
                os.makedirs(f"{dest}/{path}", exist_ok=True)
                pending.append(f"{path}/")
            elif entry and _kind(entry) == "link":
                link(dest / path, _link_target(source, path), dangling=True)
            elif entry and _kind(entry) == "file":
                _update(entry, copy, f"{dest}/{path}", facts)
    facts.save()


def link(path: Path, target: Path | None, *, dangling: bool = False) -> None:
    """Make `path` a link to `target`; if that is None or, unless `dangling`, missing, make it no link."""
    target = target if target and (dangling or target.exists()) else None
    if path.is_symlink() and path.readlink() != target:
        path.unlink()
    if target and not path.is_symlink():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)


def _link_target(source: Path, path: str) -> Path:
    """A link within the folder leads to the copy; any other to where it led."""
    leads_to = Path(os.path.normpath((source / path).parent / (source / path).readlink()))
    return Path(os.path.relpath(leads_to, (source / path).parent)) if leads_to.is_relative_to(source) else leads_to


def _update(entry: os.DirEntry[str], copy: os.DirEntry[str] | None, dest: str, facts: FileFacts) -> None:
    mode = entry.stat().st_mode
    if copy:
        if copy.stat().st_mode == mode and facts.digest(entry.path) == facts.digest(dest):
            return
        os.unlink(dest)
    # With a new mtime: make must notice even a return to older content. shutil.copy would be slower.
    with open(entry, "rb", buffering=0) as original, open(dest, "xb") as new:
        shutil.copyfileobj(original, new)
        os.fchmod(new.fileno(), mode)


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return {entry.name: entry for entry in entries}


def _kind(entry: os.DirEntry[str]) -> str:
    return "link" if entry.is_symlink() else "folder" if entry.is_dir() else "file" if entry.is_file() else "other"
