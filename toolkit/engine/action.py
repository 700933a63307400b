"""Work described as a value, and what came of it."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from toolkit.errors import TkError

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit.engine.digests import Manifest
    from toolkit.engine.launch import Launch
    from toolkit.engine.observe.scope import Scope

Status = Literal["built", "cached", "failed", "skipped"]


class Pool(NamedTuple):
    """At most `size` actions of one pool run at a time, in the order planned. Size 1 is exclusive."""

    name: str
    size: int = 1


@dataclass(frozen=True, kw_only=True, slots=True)
class Action:
    """One cacheable step. Paths are from the workspace root, whose layout the sandbox repeats."""

    name: str
    """Unique in a run, and the same from run to run: `ln_mul (A2)`."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Keys for this action's entry in the JSON report."""

    argv: tuple[str, ...]
    unkeyed_args: tuple[str, ...] = ()
    """Words of `argv` that cannot change the result, such as `-j8`."""
    function: Callable[[Path], str | None] | None = None
    """Called in place of a process, with the sandbox's working folder; `argv` then only describes it,
    for the key. It returns the log, or raises TkError to fail. It cannot be timed out."""
    supervise: Callable[[Launch], int | None] | None = None
    """On this machine, it is called to start `argv`. It may prepare the folder, serve the command while that runs,
    and finish its outputs. It returns the exit status (None for a timeout), or raises TkError. On a build farm,
    `argv` runs alone."""
    cwd: str = ""
    nested_in: str = ""
    """The last folders of the workspace's own path. The sandbox repeats them, for inputs that start with `../`."""
    env: Mapping[str, str] = field(default_factory=dict)
    unkeyed_env: Mapping[str, str] = field(default_factory=dict)
    """Variables that cannot change the result, such as a licence server's address."""
    toolchain: Mapping[str, str] = field(default_factory=dict)
    """Versions or digests of what the action uses from outside the workspace."""

    inputs: tuple[str, ...] = ()
    needs: tuple[tuple[str, str], ...] = ()
    """Actions to wait for, by name, each with the folder in which its outputs appear."""
    outputs: tuple[str, ...] = ()
    """Files or folders, relative to `cwd`. Each must be written, and no folder may be empty."""
    reports: tuple[str, ...] = ()
    """As `outputs`, but they may be missing, and reach `dest` even if the action fails: a test's results."""
    strip_prefix: str = ""
    """A folder that holds all outputs and is dropped from their paths."""
    dest: str | None = None
    """The absolute folder that receives the outputs, in place of those of the last run."""
    relocate: tuple[str, ...] = ()
    """Shell scripts among the stripped outputs, in which `@TK_DEST@` becomes `dest`, quoted."""

    inspect: Callable[[Result], Result] | None = None
    """Sees the result of each run or cache hit, once `dest` is filled, and returns it or a changed copy. It may
    fail a run that exited 0, keep it out of the cache, or add `details` and `notes`."""
    listed: bool = True
    """If false it is a step of another action, and reports show it only when it fails."""
    platform: str = ""
    """Chooses among the workers of a build farm, by the tables of `[tk.remote.chips]`."""
    timeout: float | None = None
    retries: int = 0
    pool: Pool | None = None
    batch: str = ""
    """Lets `supervise` do the work of several actions of one pool at once. When the first with this name starts,
    others that must run too are named in `Launch.batch`, and wait until it has ended."""
    sandboxed: bool = True
    """If false it runs in the checkout, on this machine, with the user's HOME. It then writes its outputs
    in the empty folder `$TK_OUT`."""
    local: bool = False
    """If true it never runs on a build farm. Its result is still shared."""
    scope: Scope | None = None
    """Which of its reads count, if not all. With one, it is observed even if it is not `cacheable`."""
    cacheable: bool = True

    def __post_init__(self) -> None:
        for path in (*self.outputs, *self.reports):
            if not is_inside(path):
                raise TkError(f"the output {path!r} leaves its folder; write a plain relative path, with no '..'")
            if self.strip_prefix and not f"{path}/".startswith(f"{self.strip_prefix}/"):
                raise TkError(f"the output {path!r} is not in {self.strip_prefix!r}, its strip_prefix")
        if self.cwd and not is_inside(self.cwd):
            raise TkError(f"the working folder {self.cwd!r} is not a plain path from the workspace root")
        if isinstance(self.argv, str):
            raise TkError(f"argv is the string {self.argv!r:.80}; give a list of words, or use shell_fields()")

    def place(self, path: str) -> str:
        """Where a path from the workspace root lies, from the top of the sandbox."""
        return posixpath.normpath(f"{self.nested_in}/{path}") if self.nested_in else path


def is_inside(path: str) -> bool:
    """Whether `path` is relative, normal, and below the folder that it starts from."""
    return "\0" not in path and {"", ".", ".."}.isdisjoint(path.split("/"))


@dataclass(frozen=True, kw_only=True, slots=True)
class Result:
    action: Action
    status: Status
    source: str = ""
    """Where the outputs came from: `up-to-date`, `local-cache`, `remote-cache`, `local` or `remote`."""
    reasons: tuple[str, ...] = ()
    """Why it was not up to date."""
    error: str = ""
    """Why it failed or was skipped."""
    would_run: bool = False
    """Whether it was skipped only because this is a dry run."""
    exit_code: int | None = None
    attempts: int = 0
    """More than one, with the status `built`, means that it is flaky."""
    log: str | None = None
    kept_sandbox: str | None = None
    started: float = 0.0
    """Seconds since the epoch."""
    seconds: float = 0.0
    """In a batch, `Action.inspect` sets it to this action's part."""
    outputs: Manifest = field(default_factory=dict, repr=False)
    cacheable: bool = True
    """`Action.inspect` sets it to false for a pass that the next run might not repeat."""
    holds_root: bool = False
    """`Action.inspect` sets it if an output holds the checkout's path where tk cannot find it, as in an archive."""
    details: Mapping[str, object] = field(default_factory=dict)
    """Further keys for its entry in the JSON report."""
    notes: tuple[str, ...] = ()
    """Lines for the summary."""

    @property
    def ok(self) -> bool:
        return self.status in ("built", "cached")


def dry_result(action: Action, reasons: tuple[str, ...] = ()) -> Result:
    return Result(action=action, status="skipped", error="it would run", would_run=True, reasons=reasons)
