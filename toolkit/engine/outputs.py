"""Move outputs from a sandbox to the store, and from the store to their place."""

from __future__ import annotations

import os
import posixpath
import shlex
import stat
import time
from collections.abc import Mapping
from contextlib import suppress

from toolkit.engine.action import Action
from toolkit.engine.digests import EMPTY_FOLDER, FOLDER, LINK, Entry, Manifest, digest_bytes, kind_of
from toolkit.engine.output_folder import OutputFolder, digest_of
from toolkit.engine.signatures import signature
from toolkit.engine.store import Store
from toolkit.engine.trees import lineage, make_folder, make_parents, remove_tree
from toolkit.errors import TkError
from toolkit.secret_values import mask_file, secrets_in

DEST_MARK = b"@TK_DEST@"
_MOST_LINK_HOPS = 40


def collect(action: Action, work: str, store: Store, *, failed: bool = False) -> Manifest:
    """Store the declared outputs under the folder `work`; of an action that `failed`, only the reports."""
    found: Manifest = {}
    pending = [*(() if failed else action.outputs), *action.reports]
    declared = set(pending)
    for path in pending:
        absolute = f"{work}/{path}"
        if path in declared and "/" in path:
            parent = os.path.dirname(absolute)
            if os.path.realpath(parent) != parent:
                raise TkError(f"the output {path} lies behind a symlink; write it in place")
        try:
            mode = os.lstat(absolute).st_mode
        except (FileNotFoundError, NotADirectoryError):
            continue
        if stat.S_ISLNK(mode):
            found[path] = (LINK, os.readlink(absolute), 0)
            continue
        wanted = 0o500 if stat.S_ISDIR(mode) else 0o400
        if mode & wanted != wanted:
            os.chmod(absolute, mode | wanted)
        if stat.S_ISREG(mode):
            if action.reports and not set(action.reports).isdisjoint(lineage(path)):
                _mask_report(absolute, secrets_in(action.env, action.unkeyed_env))
            found[path] = (kind_of(mode), *store.put_file(absolute))
        elif not stat.S_ISDIR(mode):
            raise TkError(f"the output {path} is a pipe, socket or device, which cannot be cached")
        elif names := sorted(os.listdir(absolute)):
            pending += [f"{path}/{name}" for name in names]
        else:
            found[path] = EMPTY_FOLDER
    return accept(action, found, failed=failed)


def _mask_report(path: str, secrets: list[bytes]) -> None:
    """A test's XML quotes its failures, and CI publishes that as it does the log."""
    in_xml = (secret.replace(b"&", b"&amp;").replace(b"<", b"&lt;").replace(b">", b"&gt;") for secret in secrets)
    if secrets:
        os.chmod(path, os.stat(path).st_mode | stat.S_IWUSR)
        mask_file(path, list(dict.fromkeys([*in_xml, *secrets])))


def accept(action: Action, found: Manifest, *, failed: bool = False) -> Manifest:
    """Check what an action wrote, by paths from its working folder, and apply `strip_prefix`."""
    if failed:
        found = {path: entry for path, entry in found.items() if not set(action.reports).isdisjoint(lineage(path))}
    filled = {place for path, entry in found.items() if entry[0] != FOLDER for place in lineage(path)}
    for output in () if failed else action.outputs:
        if output not in filled:
            raise TkError(f"it exited 0, but its output {output} is missing or empty")
    if action.strip_prefix:
        if action.strip_prefix in found:
            raise TkError(f"its output {action.strip_prefix} must be a folder")
        found = {path[len(action.strip_prefix) + 1 :]: entry for path, entry in found.items()}
    for path, (kind, target, _) in found.items():
        if kind == LINK and _escapes(path, found):
            raise TkError(f"its output {path} links to {target}, outside the outputs; copy the file instead")
    return found


def _escapes(link: str, outputs: Manifest) -> bool:
    """Resolve as the kernel would, link by link."""
    here: list[str] = []
    ahead, hops = link.split("/")[::-1], 0
    while ahead and hops <= _MOST_LINK_HOPS:
        part = ahead.pop()
        if part == "..":
            if not here:
                return True
            here.pop()
        elif part not in ("", "."):
            kind, target, _ = outputs.get("/".join([*here, part]), EMPTY_FOLDER)
            if kind != LINK:
                here.append(part)
            elif posixpath.isabs(target):
                return True
            else:
                ahead += target.split("/")[::-1]
                hops += 1
    return False


def write_entry(store: Store, entry: Entry, to: str) -> None:
    if entry[0] == LINK:
        os.symlink(entry[1], to)
    elif entry[0] == FOLDER:
        os.makedirs(to, exist_ok=True)
    else:
        store.fetch(entry, to)


def install(action: Action, outputs: Manifest, store: Store, folder: OutputFolder) -> dict[str, int]:
    """Make `action.dest` hold exactly `outputs`, and return the signature of each path in it."""
    dest = action.dest
    if dest is None:
        return {}
    files = {path: digest_of(entry) for path, entry in outputs.items() if entry[0] != FOLDER}
    scripts = [path for path in action.relocate if path in files and outputs[path][0] != LINK]
    folder.clear(dest, files | {path: _relocated_digest(store, outputs[path], dest) for path in scripts})
    try:
        make_folder(dest)
        folders = make_parents(dest, outputs)
        for path, entry in outputs.items():
            write_entry(store, entry, f"{dest}/{path}")
            if path in scripts:
                substitute(f"{dest}/{path}", DEST_MARK, quoted_dest(dest))
    except BaseException:
        remove_tree(dest)
        raise
    return {path: _stamp(f"{dest}/{path}") for path in (*outputs, *folders, "")}


def _relocated_digest(store: Store, entry: Entry, dest: str) -> str:
    with suppress(FileNotFoundError), open(store.blob_path(entry[1]), "rb") as stream:  # `fetch` reports a lost one.
        entry = (entry[0], digest_bytes(stream.read().replace(DEST_MARK, quoted_dest(dest))), 0)
    return digest_of(entry)


def quoted_dest(dest: str) -> bytes:
    return os.fsencode(shlex.quote(dest))


def substitute(path: str, old: bytes, new: bytes) -> None:
    with open(path, "r+b") as stream:
        text = stream.read().replace(old, new)
        stream.seek(0)
        stream.write(text)
        stream.truncate()


def _stamp(path: str) -> int:
    # A time finer than the kernel's tick, so that even an edit within this tick changes the signature.
    now = time.time_ns()
    os.utime(path, ns=(now, now), follow_symlinks=False)
    return signature(path)


def is_intact(dest: str | None, signatures: Mapping[str, int]) -> bool:
    if dest is None:
        return True
    return bool(signatures) and all(signature(f"{dest}/{path}") == old for path, old in signatures.items())
