"""The vendors that are installed in an OPP, and which ops tk has put in each."""

from __future__ import annotations

import filecmp
import os
import shlex
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from cmake_gen.opp.config import CONFIG, read_config, write_config
from cmake_gen.opp.vendor import SET_ENV, relocate
from toolkit import OutputFolder, TkError, format_list, read_text, remove_tree


class Contents(NamedTuple):
    """What a vendor was built for."""

    chip: str
    ops: Sequence[str]
    whole: bool = False
    """Whether every op of its repository was asked for."""


class InstalledVendors:
    def __init__(self, opp: Path, state_dir: Path) -> None:
        self.folder = opp / "vendors"
        self._record = OutputFolder(self.folder, private=str(state_dir))

    def check_writable(self) -> None:
        place = self.folder if self.folder.exists() else self.folder.parent
        # An installer leaves vendors/ read-only, and makes it writable again for the next install.
        is_ours = place == self.folder and place.stat().st_uid == os.getuid()
        if os.statvfs(place).f_flag & os.ST_RDONLY or not (is_ours or os.access(place, os.W_OK)):
            raise TkError(
                f"this user cannot write in {place}; run this as its owner, or pass --to DIR, or run `tk build` and "
                f"source the {SET_ENV} of the vendor in dist/custom_opp/"
            )

    @contextmanager
    def changing(self) -> Iterator[None]:
        if not self.folder.exists():
            self.folder.mkdir()
            _let_all_read(self.folder)
        mode = stat.S_IMODE(self.folder.stat().st_mode)
        if was_closed := not os.access(self.folder, os.W_OK):
            self.folder.chmod(mode | stat.S_IWUSR)
        try:
            yield
        finally:
            if was_closed:
                self.folder.chmod(mode)

    def contents(self) -> dict[str, Contents]:
        """Of each vendor that tk has installed, and that is still there."""
        found = {}
        for path, owner in self._record.written().items():
            match owner:
                case [str(chip), list(ops), bool(whole)] if os.path.isdir(path):
                    found[os.path.basename(path)] = Contents(chip, ops, whole)
        return found

    def kernels(self, vendor: str) -> set[str]:
        """For a vendor of which tk has no `contents`."""
        return kernel_folders(self.folder / vendor)

    def adopt_copies(self, stage: Path) -> None:
        """To replace a copy of a staged vendor loses nothing, whoever has installed it."""
        for source in stage.glob("*/"):
            if _is_copy(source, self.folder / source.name):
                with self.changing():
                    self._record.note(str(self.folder / source.name))

    def check(self, vendor: str) -> None:
        try:
            self._record.check(str(self.folder / vendor))
        except TkError as error:
            raise TkError(f"{error}, or pass --replace") from None

    def claim(self, vendor: str) -> None:
        """Take all that the vendor holds for tk's own."""
        self._record.note(str(self.folder / vendor))

    def put(self, source: Path, contents: Contents) -> None:
        target, draft = self.folder / source.name, self.folder / ".tk-draft"
        remove_tree(str(draft))  # A killed install leaves it.
        try:
            shutil.copytree(source, draft, symlinks=True)
            relocate(draft, shlex.quote(str(source)), shlex.quote(str(target)))
            for path in (draft, *draft.rglob("*")):
                _let_all_read(path)
            self._record.owners[str(target)] = [contents.chip, list(contents.ops), contents.whole]
            self._record.clear(str(target), _files(draft))
            draft.rename(target)
        finally:
            remove_tree(str(draft))
        self._record.note(str(target))

    def remove(self, vendor: str) -> None:
        self._record.remove(str(self.folder / vendor))

    def set_priority(self, first: Sequence[str], gone: Sequence[str]) -> None:
        path = self.folder / CONFIG
        write_config(str(path), [name for name in dict.fromkeys([*first, *read_config(str(path))]) if name not in gone])
        _let_all_read(path)
        self._record.tidy()

    def why_not_loaded(self, vendor: str) -> str:
        """What keeps a program that starts in this shell from using the vendor; empty if nothing does."""
        home = self.folder / vendor
        advice = f"run `source {shlex.quote(str(home / SET_ENV))}`"
        for entry in map(Path, filter(None, os.environ.get("ASCEND_CUSTOM_OPP_PATH", "").split(":"))):
            if entry.resolve() == home:
                return ""
            shared = sorted(kernel_folders(entry) & kernel_folders(home))
            if shared or (entry.name == vendor and entry.is_dir()):
                what = format_list(shared) or vendor
                return (
                    f"ASCEND_CUSTOM_OPP_PATH names {entry}, which has {what} too and comes first; unset it, or {advice}"
                )
        if Path(os.environ.get("ASCEND_OPP_PATH", os.devnull), "vendors").resolve() != self.folder.resolve():
            return f"CANN does not look in {self.folder}; {advice}"
        return ""


def kernel_folders(home: Path) -> set[str]:
    """Each is named after an op."""
    return {file.parent.name for file in home.glob("op_impl/ai_core/tbe/kernel/**/*.o")}


def _files(home: Path) -> list[str]:
    return [str(path.relative_to(home)) for path in home.rglob("*") if path.is_symlink() or not path.is_dir()]


def _is_copy(source: Path, target: Path) -> bool:
    def is_same(name: str) -> bool:
        ours, theirs = source / name, target / name
        if not (ours.is_file() and theirs.is_file() and os.access(theirs, os.R_OK)):
            return False
        if name == SET_ENV:
            return read_text(ours).replace(shlex.quote(str(source)), shlex.quote(str(target))) == read_text(theirs)
        return filecmp.cmp(ours, theirs, shallow=False)

    return bool(names := _files(target)) and all(map(is_same, names))


def _let_all_read(path: Path) -> None:
    """Whatever the umask: the service that loads a vendor seldom runs as the user who installed it."""
    if not path.is_symlink():
        mode = stat.S_IMODE(path.stat().st_mode)
        path.chmod(mode | (0o555 if mode & stat.S_IXUSR else 0o444))
