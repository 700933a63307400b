"""Ask git what has changed. When it cannot tell, that is an error and never an empty answer."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from toolkit.errors import TkError
from toolkit.logs import log
from toolkit.repo.changes import Changes
from toolkit.text import decode_text

_SUBMODULE_MODE, _LINK_MODE = "160000", "120000"
_ANY_OWNER = ("-c", "safe.directory=*", "-c", "core.fsmonitor=")
"""A checkout that is mounted into a container often has another owner. To list its files runs none of its programs."""
_SET_BY_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_MOST_COMMITS = 50
_DEEPEN = "run `git fetch --unshallow` (in CI, fetch the whole history), or pass --changed-files"


def changed_since(root: str, ref: str | None) -> tuple[Changes, str]:
    """The paths below `root` that differ from the merge base with `ref`, and a description of that base.

    Commits, the index, the working tree and untracked files all count. With no `ref`, it is the default branch.
    """
    git = _Git(root)
    shallow = git.is_shallow()
    if git.succeeds("check-ignore", "--quiet", ".") and not git.output("ls-files", "-z"):
        raise TkError(f"git ignores {root}, so it cannot say what changed there; commit it, or pass --changed-files")
    if git.commit("HEAD") is None:
        raise TkError(f"the git repository of {root} has no commit to compare with; commit, or leave out --changed")
    if ref is None and shallow:  # Its default branch is often the very commit under test.
        raise TkError(f"this is a shallow clone, in which tk cannot tell where the branch starts; {_DEEPEN}")
    ref = _default_branch(git) if ref is None else ref
    tip = git.commit(ref)
    if tip is None:
        fix = f"this is a shallow clone, so {_DEEPEN}" if shallow else "check the name, or `git fetch` it"
        raise TkError(f"--since {ref!r}: git knows no such commit; {fix}")
    base = git.output("merge-base", "HEAD", tip, or_none=True).strip()
    if not base:
        fix = f"this is a shallow clone, so {_DEEPEN}" if shallow else "name a branch that this one started from"
        raise TkError(f"HEAD and {ref} have no common ancestor; {fix}")
    found = sorted({*_differences(git, base), *_changed_behind_links(git, base)})
    if shallow and not found and ref != "HEAD":
        raise TkError(f"nothing differs from {ref}, but in a shallow clone that proves nothing; {_DEEPEN}")
    if git.output("config", "--bool", "core.sparseCheckout", or_none=True).strip() == "true":
        log.warning(
            "this is a sparse checkout, so tk cannot see whether the change affects what is left out; "
            "`git sparse-checkout disable` brings it all"
        )
    folders = (path for path, was_folder in found if was_folder)
    changes = Changes(
        (path for path, _ in found), folders, cache(partial(_text_at, git, base)), _changed_above(git, base)
    )
    return changes, f"{ref} ({base[:9]})"


def ignored_paths(root: str) -> list[str]:
    """What git ignores below `root`, in submodules too. A folder that is ignored whole ends in `/`."""
    listing = _Git(root).output("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    has_submodules = (top := checkout_of(Path(root))) and (top / ".gitmodules").exists()
    submodules = (_tracked_as(Path(root), _SUBMODULE_MODE) or []) if has_submodules else []
    checked_out = (folder for folder in submodules if os.path.exists(f"{root}/{folder}/.git"))
    inner = (f"{folder}/{path}" for folder in checked_out for path in ignored_paths(f"{root}/{folder}"))
    return [*listing.split("\0")[:-1], *inner]


def texts_before(root: Path, listed: Collection[str]) -> Callable[[str], str | None]:
    """`Changes.earlier_text` for a list of changed paths. git is asked only when it is called."""
    git = _Git(str(root))
    bases = cache(lambda: list(dict.fromkeys(_bases_of(git, set(listed)))) if checkout_of(root) else [])

    @cache
    def earlier_text(path: str) -> str | None:
        with suppress(TkError):
            texts = dict.fromkeys(_text_at(git, base, path) for base in bases())
            return None if not texts or None in texts else "\n".join(filter(None, texts))
        return None

    return earlier_text


def checkout_of(folder: Path) -> Path | None:
    """The top of the git checkout that holds `folder`."""
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)


def tracked_links(root: Path) -> list[str] | None:
    """The symlinks that git tracks below `root`; None if it cannot say."""
    return _tracked_as(root, _LINK_MODE)


def _tracked_as(root: Path, mode: str) -> list[str] | None:
    listing = _Git(str(root)).answer("ls-files", "-z", "--stage") if checkout_of(root) else None
    if not listing:
        return None
    return list(map(os.fsdecode, re.findall(rb"\x00%b [^\t]+\t([^\0]+)" % mode.encode(), b"\0" + listing)))


def index_file(root: Path) -> str | None:
    """Where git lists the files that it tracks; None if it cannot say."""
    path = _Git(str(root)).answer(*_ANY_OWNER, "rev-parse", "--git-path", "index") if checkout_of(root) else None
    return os.fsdecode(path).removesuffix("\n") if path else None


def tracked_files(folder: Path) -> list[str]:
    """The files below `folder` that git tracks, sorted. If it is in a checkout and git cannot say, that is an error."""
    if not (top := checkout_of(folder)):
        return []
    if (listing := _Git(str(folder)).answer(*_ANY_OWNER, "ls-files", "-z")) is None:
        raise TkError(
            f"git cannot say which files of {folder} it tracks; install git, or make `git ls-files` work there, "
            f"as with `git config --global --add safe.directory {top}`"
        )
    return sorted(os.fsdecode(listing).split("\0")[:-1])


def ever_tracked(top: Path, path: str) -> bool | None:
    """Whether a commit of this checkout holds the absolute `path`; None if git lacks the history to say no."""
    git = _Git(str(top))
    if not (top / ".git").exists():
        return None
    if found := git.answer("--literal-pathspecs", "rev-list", "--all", "--max-count=1", "--", path):
        return True
    return False if found is not None and git.answer("rev-parse", "--is-shallow-repository") == b"false\n" else None


class _Git:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        # A hook's variables hold for the top of its own checkout, and mislead git anywhere else.
        dropped = _SET_BY_HOOKS if checkout_of(Path(folder)) else ()
        self._env = {name: value for name, value in os.environ.items() if name not in dropped}

    def answer(self, *arguments: str) -> bytes | None:
        """For a question that tk can do without: None if git fails, or is not installed."""
        try:
            done = self._run(arguments)
        except TkError:
            return None
        return None if done.returncode else done.stdout

    def output(self, *arguments: str, or_none: bool = False) -> str:
        """With `or_none`, git's exit status 1, which means "there is none", gives an empty string."""
        done = self._run(arguments)
        if done.returncode and not (or_none and done.returncode == 1):
            complaint = " ".join(os.fsdecode(done.stderr).split())
            raise TkError(f"`git {arguments[0]}` failed in {self.folder}: {complaint}; fix it, or use --changed-files")
        return os.fsdecode(done.stdout)

    def succeeds(self, *arguments: str) -> bool:
        return self._run(arguments).returncode == 0

    def is_shallow(self) -> bool:
        return self.output("rev-parse", "--is-shallow-repository").strip() == "true"

    def commit(self, ref: str) -> str | None:
        if ref.startswith("-"):
            return None
        done = self._run(("rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}"))
        return None if done.returncode else done.stdout.decode().strip()

    def _run(self, arguments: tuple[str, ...]) -> subprocess.CompletedProcess[bytes]:
        argv = ("git", "-c", "diff.autoRefreshIndex=true", *arguments)  # A file that was only touched is no change.
        try:
            return subprocess.run(argv, cwd=self.folder, env=self._env, stdin=subprocess.DEVNULL, capture_output=True)
        except OSError as error:
            raise TkError(f"cannot run git: {error.strerror}; install it, or pass --changed-files") from None


def _default_branch(git: _Git) -> str:
    """That of `upstream` (in a fork), of `origin` or of another remote; failing those, a local one."""
    listing = git.output("for-each-ref", "--format=%(refname) %(symref:short)", "refs/remotes", "refs/heads")
    refs = {name: target for name, _, target in (line.partition(" ") for line in listing.splitlines())}
    remotes = dict.fromkeys(["upstream", "origin", *git.output("remote").split()])
    for place in (*(f"refs/remotes/{remote}" for remote in remotes), "refs/heads"):
        for branch in ("HEAD", "main", "master"):
            if (name := f"{place}/{branch}") in refs:
                return refs[name] or name.split("/", 2)[2]
    raise TkError("there is no default branch to compare with (such as origin/HEAD or main); name one with --since")


def _bases_of(git: _Git, listed: set[str]) -> Iterator[str]:
    """The commits from which such a list may have been made: all its paths have changed since."""
    touched = {path for path, _ in _differences(git, "HEAD")} & listed
    if touched == listed:
        yield "HEAD"
    flags = ("--first-parent", "-m", "--name-only", "--no-renames", "--relative", "-z", "--format=%x01%P")
    commits = git.output("log", *flags, f"--max-count={_MOST_COMMITS}", "HEAD", "--").split("\1")[1:]
    for number, commit in enumerate(commits, 1):
        parents, *paths = (field.lstrip("\n") for field in commit.split("\0"))
        if not listed.issuperset(filter(None, paths)):
            break
        if number == _MOST_COMMITS or (not parents and git.is_shallow()):
            raise TkError("the list may start before the commits that tk has looked at")
        touched.update(filter(None, paths))
        if touched == listed and parents:
            yield parents.split()[0]
    with suppress(TkError):
        base = git.output("merge-base", "HEAD", _default_branch(git)).strip()
        if listed <= {path for path, _ in _differences(git, base)}:
            yield base


def _differences(git: _Git, base: str) -> Iterator[tuple[str, bool]]:
    """Each path, and whether it may have been a folder whose files git does not list."""
    flags = ("--raw", "-z", "--no-abbrev", "--no-renames", "--relative", "--ignore-submodules=none", "--no-color")
    submodules: dict[str, str] = {}
    for side in ((), ("--cached",)):
        fields = git.output("diff", *side, *flags, base, "--").split("\0")
        for summary, path in zip(fields[0::2], fields[1::2], strict=False):
            old_mode, new_mode, old_id = summary.lstrip(":").split()[:3]
            if old_mode == new_mode == _SUBMODULE_MODE:
                submodules[path] = old_id
            else:
                yield path, old_mode in (_SUBMODULE_MODE, _LINK_MODE)
    for path, old_id in submodules.items():
        inner = _Git(os.path.join(git.folder, path))
        checked_out = os.path.exists(os.path.join(inner.folder, ".git"))
        if not checked_out:
            log.warning(f"the submodule {path} changed, but is not checked out; run `git submodule update --init`")
        inside = list(_differences(inner, old_id)) if checked_out and inner.commit(old_id) else []
        yield from [(f"{path}/{name}", was_folder) for name, was_folder in inside] or [(path, True)]
    # `?` is untracked. `git diff` skips the others: a small letter is assume-unchanged, and `S` is skip-worktree.
    listing = git.output("ls-files", "-z", "-v", "--cached", "--others", "--exclude-standard")
    for tag, path in re.findall(r"\x00([?a-zS]) ([^\0]+)", f"\0{listing}"):
        if tag not in "Ss" or os.path.lexists(f"{git.folder}/{path}"):  # Otherwise a sparse checkout leaves it out.
            yield path.rstrip("/"), False


def _changed_above(git: _Git, base: str) -> Iterator[str]:
    root = Path(git.folder)
    if (top := checkout_of(root) or root) != root:
        paths = (os.path.relpath(top / path, root) for path, _ in _differences(_Git(str(top)), base))
        yield from (path for path in paths if path.startswith("../"))


def _changed_behind_links(git: _Git, base: str) -> Iterator[tuple[str, bool]]:
    """The links that lead out of a workspace to something changed in the same checkout."""
    root = Path(git.folder)
    top = checkout_of(root) or root
    whole = _Git(str(top))
    for link in (tracked_links(root) or ()) if top != root else ():
        target = Path(os.path.realpath(root / link))
        if target.is_relative_to(top) and not target.is_relative_to(root):
            listings = (("diff", "--name-only", base), ("ls-files", "--others", "--exclude-standard"))
            answers = (whole.answer("--literal-pathspecs", *listing, "--", str(target)) for listing in listings)
            if any(answer != b"" for answer in answers):  # Or git cannot say.
                yield link, not target.is_file()


def _text_at(git: _Git, commit: str, path: str) -> str | None:
    """Empty if there was no such file; None if it was a link, or lay behind a link or in a submodule."""
    parts = path.split("/")
    for depth in range(len(parts), 0, -1):
        if entry := git.output("--literal-pathspecs", "ls-tree", commit, "--", "/".join(parts[:depth])):
            mode, kind, name = entry.split()[:3]
            if kind == "tree":
                break
            is_file = depth == len(parts) and mode not in (_SUBMODULE_MODE, _LINK_MODE)
            data = git.answer("cat-file", "blob", name) if is_file else None
            return None if data is None else decode_text(data, path, errors="replace")
    return ""
