"""Ask the disk the questions of a record."""

from __future__ import annotations

import os
import stat
from functools import cached_property

from toolkit.engine.digests import FOLDER, kind_of
from toolkit.engine.facts import FileFacts
from toolkit.engine.observe.library import LOG, user_folder
from toolkit.engine.observe.record import CHECKOUT, CONTENT, DESTINATION, MATCHES, NAMES, PROCESSOR, TYPE
from toolkit.engine.observe.roots import LOADER, LOADER_CACHE, SYSTEM, Roots
from toolkit.engine.signatures import MISSING, UNSETTLED, is_settled, signature_of
from toolkit.secret_values import fingerprint

_DIGITS = 32
_LARGE = 1 << 16
"""Only files from this size on have their digests saved. A smaller one is quicker to read than a long list."""
_MOST_SAVED = 5000
_UNREADABLE = "unreadable"


class Disk:
    """Use it from any thread. Every answer comes from a fresh `stat`."""

    def __init__(self) -> None:
        self.signatures: dict[str, int] = {}
        """The first signature of each path whose content was asked about. The fast path checks these two tables."""
        self.existence: dict[str, bool] = {}
        self._small = FileFacts()

    def answer(self, question: str, roots: Roots) -> str:
        """A root may stand for several folders, as PATH does. The answer then lists what each of them has."""
        if question == PROCESSOR:
            return self._processor
        kind, root, rest = question.split(":", 2)
        if root == LOADER and LOADER_CACHE not in self.signatures:
            self._look(TYPE, SYSTEM, LOADER_CACHE, roots)
        return " ".join(filter(None, [self._look(kind, root, path, roots) for path in roots.paths(root, rest)]))

    def save(self) -> None:
        if "_large" in vars(self):
            self._large.save()

    def _look(self, kind: str, root: str, path: str, roots: Roots) -> str:
        suffix = None
        if kind == MATCHES:
            path, _, suffix = path.rpartition("/*")
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            if kind == DESTINATION and os.path.islink(path):  # It leads nowhere, so no signature shows its change.
                self.signatures[path] = UNSETTLED
                return fingerprint(roots.locate(os.path.realpath(path)))
            self.existence.setdefault(path, False)
            return ""
        what = FOLDER if stat.S_ISDIR(status.st_mode) else kind_of(status.st_mode)
        if kind == TYPE and what == FOLDER:  # Its signature would change with every file in it.
            self.existence.setdefault(path, True)
            return what
        signature = signature_of(status) if is_settled(status) else UNSETTLED
        self.signatures.setdefault(path, signature)
        try:
            if kind == DESTINATION:
                return fingerprint(roots.locate(os.path.realpath(path)))
            if kind in (NAMES, MATCHES) and what == FOLDER:
                names = counted_names(path, suffix)
                return fingerprint(names) if names or kind == NAMES else ""
            if kind == CONTENT and stat.S_ISREG(status.st_mode):
                return what[0] + self._content(path, signature, status.st_size)
        except OSError:
            self.signatures[path] = MISSING
            return _UNREADABLE
        if what == FOLDER:
            return what
        # In the checkout, an edit of a file that the run only looked at must not be a miss.
        return f"{what}{min(status.st_size, 1) if root == CHECKOUT else status.st_size}"

    def _content(self, path: str, signature: int, size: int) -> str:
        if LOG in os.environ:  # Another tk is observing this one, and must see the file as read.
            os.close(os.open(path, os.O_RDONLY))
        return (self._large if size >= _LARGE else self._small).digest(path, signature)[:_DIGITS]

    @cached_property
    def _processor(self) -> str:
        with open("/proc/cpuinfo") as stream:
            return fingerprint(sorted({line for line in stream if line.startswith(("flags", "Features", "CPU part"))}))

    @cached_property
    def _large(self) -> FileFacts:
        """For all of this user's checkouts, as most are compilers and libraries."""
        facts = FileFacts(f"{folder}/hashes" if (folder := user_folder()) else None)
        for key in list(facts.journal.entries)[:-_MOST_SAVED]:
            facts.journal.set(key, None)
        return facts


def counted_names(folder: str, suffix: str | None = None) -> list[str]:
    """The names in a folder that a listing stands for."""
    return sorted(name for name in os.listdir(folder) if name != "__pycache__" and suffix in (None, suffix_of(name)))


def suffix_of(name: str) -> str:
    """The suffix of `libx.so.1` is `.so`."""
    return ".so" if ".so." in name else os.path.splitext(name)[1]
