"""Keep a copy of a folder up to date, touching only what differs, so that a build in the copy stays incremental."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from toolkit import file_signature, load_state, save_state

_CHUNK = 1 << 16
_Copied = tuple[int, int, str]
"""The signature of a file, that of its copy, and the SHA-256 of both."""


def mirror(
    source: Path, dest: Path, record: Path, left_alone: Collection[str], *, hidden_folders: bool
) -> dict[str, str]:
    """Give the digest of each file. Paths in `left_alone` are neither copied nor removed.

    `record` only saves copying files again.
    """
    known: dict[str, _Copied] = load_state(record) or {}
    copied: dict[str, _Copied] = {}
    dest.mkdir(parents=True, exist_ok=True)
    pending, old, new = [""], f"{source}/", f"{dest}/"
    for prefix in pending:
        wanted, present = _kinds(old + prefix), _kinds(new + prefix)
        for name in wanted.keys() | present.keys():
            path, kind, kind_of_copy = prefix + name, wanted.get(name), present.get(name)
            hidden = name == ".git" or (name[0] == "." and any(os.path.isdir(top + path) for top in (old, new)))
            if path in left_alone or (hidden and not hidden_folders):
                continue
            if kind_of_copy and kind != kind_of_copy:
                shutil.rmtree(new + path) if kind_of_copy == "folder" else os.unlink(new + path)
            if kind == "folder":
                if kind_of_copy != kind:
                    os.mkdir(new + path)
                pending.append(f"{path}/")
            elif kind == "link":
                link(dest / path, _link_target(source, path), dangling=True)
            elif kind == "file":
                copied[path] = _updated(old + path, new + path, known.get(path), exists=kind_of_copy == kind)
    # Only now, since the signature of a file that has just been written makes one wait for the clock.
    copied |= {
        path: (first, file_signature(new + path), last) for path, (first, own, last) in copied.items() if not own
    }
    if copied != known:
        save_state(record, copied)
    return {path: digest for path, (_, _, digest) in copied.items()}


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


def _updated(source: str, dest: str, known: _Copied | None, *, exists: bool) -> _Copied:
    """A new copy has no signature yet."""
    signature = file_signature(source)
    if exists and known and known[1] == file_signature(dest):
        if known[0] == signature:
            return known
        if os.stat(source).st_mode == os.stat(dest).st_mode and _read(source, None) == known[2]:
            return signature, *known[1:]
    if exists:
        os.unlink(dest)
    with open(dest, "xb") as copy:  # With a new mtime: make must notice even a return to older content.
        os.fchmod(copy.fileno(), os.stat(source).st_mode)
        return signature, 0, _read(source, copy)


def _read(source: str, copy: BinaryIO | None) -> str:
    digest = sha256()
    with open(source, "rb", buffering=0) as original:
        while chunk := original.read(_CHUNK):
            digest.update(chunk)
            if copy:
                copy.write(chunk)
    return digest.hexdigest()


def _kinds(folder: str) -> dict[str, str]:
    with os.scandir(folder) as entries:
        return {entry.name: _kind(entry) for entry in entries}


def _kind(entry: os.DirEntry[str]) -> str:
    return "link" if entry.is_symlink() else "folder" if entry.is_dir() else "file" if entry.is_file() else "other"
