"""Bring an op's folder up to date, and never lose what someone wrote there.

The folder is committed, so the proof that tk wrote a file is in the file: its first line holds a checksum of its
path and of the other lines. That survives a clone, a merge and a change of line endings.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from micro_codegen.op import MARK
from toolkit import TkError, read_text, write_text

_FIRST_LINE = re.compile(rf"\A(#|//) {re.escape(MARK)} [0-9a-f]{{16}}\n")


@dataclass(frozen=True)
class FolderUpdate:
    folder: Path
    texts: Mapping[str, str]
    """Of the files that are missing or out of date, by path from the folder."""
    obsolete: list[str]
    """What tk wrote when the op had another name."""
    edited: list[str]
    """Those of `texts` that tk did not write, or that were changed since."""

    @property
    def paths(self) -> list[str]:
        return [*self.texts, *self.obsolete]

    def apply(self) -> None:
        if self.edited:
            shown = ", ".join(str(self.folder / path) for path in self.edited)
            raise TkError(
                f"tk must replace {shown}, which it did not write or which was edited since; nothing was changed. "
                "Move that away, or delete it to have it generated again"
            )
        for path, text in self.texts.items():
            write_text(self.folder / path, text)
        for path in self.obsolete:
            (self.folder / path).unlink()


def changes_to(folder: Path, files: Mapping[str, str], source: Path) -> FolderUpdate:
    """What it takes for `folder` to hold `files`. One that is `source` itself is the user's, and stays as it is."""
    wanted = {path: _marked(path, text) for path, text in files.items() if not _is_same(folder / path, source)}
    texts = {path: text for path, text in wanted.items() if _text_at(folder / path) != text}
    edited = [path for path in texts if _is_taken(folder, path) and not _is_ours(folder, path)]
    beside = {other for path in files for other in (folder / path).parent.glob(f"*{Path(path).suffix}")}
    others = (other.relative_to(folder).as_posix() for other in sorted(beside) if not _is_same(other, source))
    obsolete = [path for path in others if path not in files and _is_ours(folder, path)]
    return FolderUpdate(folder, texts, obsolete, edited)


def without_mark(text: str) -> str:
    return _FIRST_LINE.sub("", text)


def _marked(path: str, text: str) -> str:
    marker = "//" if path.endswith((".h", ".cpp")) else "#"
    checksum = hashlib.sha256(f"{path}\n{text}".encode()).hexdigest()[:16]
    return f"{marker} {MARK} {checksum}\n{text}"


def _is_ours(folder: Path, path: str) -> bool:
    text = _text_at(folder / path) or ""
    return not (folder / path).is_symlink() and text == _marked(path, without_mark(text))


def _is_taken(folder: Path, path: str) -> bool:
    file = folder / path
    return file.is_symlink() or file.exists() or any(above.is_file() for above in file.parents)


def _is_same(file: Path, source: Path) -> bool:
    return file.exists() and source.exists() and file.samefile(source)


def _text_at(file: Path) -> str | None:
    return read_text(file, errors="replace") if file.is_file() else None
