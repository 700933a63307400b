"""Turn a compiler's command line into a cached action.

tk's own command for a source and CMake's come to the same key, so a wheel reuses what `tk build` compiled.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from cmake_gen.pytorch.adapter import Adapters
from toolkit import Action, Pool, Scope, default_jobs

if TYPE_CHECKING:
    from toolkit import Workspace

OBJECT = "object.o"

_MEMORY_PER_COMPILER = 2 << 30
_INCLUDE_FLAGS = ("-I", "-isystem")


class AdapterCompiler:
    """Use it as `workspace.shared(AdapterCompiler)`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._digests: dict[str, str] = {}

    def compile(
        self,
        jobs: int | None,
        name: str,
        labels: Mapping[str, str],
        command: Sequence[str],
        source: str,
        dest: str | None,
    ) -> Action:
        """`command` is the compiler and its flags. The action writes `OBJECT` in `dest`."""
        root = f"{self._workspace.root}/"
        includes, flags = split_includes(command[1:])
        own, words, unkeyed, headers, installed = [], [], [], {}, {}
        for flag, given in includes:
            folder = os.path.normpath(os.path.join(root, given))
            if not os.path.isdir(self._workspace.files.observe(folder)):
                continue
            if self._is_ours(folder):
                own.append(os.path.relpath(folder, root))
                words.append(flag + own[-1])
                continue
            # By content, not by path: pip's build isolation puts torch in a new folder each time.
            headers[(label := f"include folder {len(words) + 1}")] = f"{flag} {self.digest(folder)}"
            if "/site-packages/" in folder or "/dist-packages/" in folder:  # The record must not hold its path either.
                installed[label] = folder
            words.append(flag + folder)
            unkeyed.append(words[-1])
        return self.action(
            Action(
                name=name,
                labels={**labels, "file": source},
                argv=(command[0], *words, *_defines_first(flags), "-c", f"./{source}", "-o", OBJECT),
                unkeyed_args=(command[0], *unkeyed),
                inputs=tuple(self._workspace.shared(Adapters).files(source, own)),
                outputs=(OBJECT,),
                dest=dest,
                toolchain=headers,
                scope=Scope(roots=installed),
                pool=Pool("c++", jobs or default_jobs(_MEMORY_PER_COMPILER)),
            )
        )

    def action(self, action: Action) -> Action:
        """With the environment and the compiler, but not the files of a whole target as `Build.action` has them."""
        workspace, compiler = self._workspace, action.argv[0]
        env, unkeyed_env = workspace.action_env
        # By content, as `c++` and `g++` are one program. If it is a wrapper, others of its name on PATH count too.
        names = (compiler, os.path.basename(compiler))
        identities = {part for name in names for part in workspace.toolchain.describe(names).get(name, "").split("+")}
        toolchain = {
            **workspace.toolchain.describe(),
            "compiler": "+".join(sorted(identities - {""})),
            **action.toolchain,
        }
        timeout = workspace.host_settings.timeout
        return replace(action, env=env, unkeyed_env=unkeyed_env, toolchain=toolchain, timeout=timeout)

    def digest(self, folder: str) -> str:
        if folder not in self._digests:
            self._digests[folder] = self._workspace.toolchain.digest(folder)
        return self._digests[folder]

    def _is_ours(self, folder: str) -> bool:
        """A virtual environment may lie in the checkout."""
        inside = f"{folder}/".startswith(f"{self._workspace.root}/")
        return inside and not any(part[:1] == "." or part == "site-packages" for part in self._parts(folder))

    def _parts(self, folder: str) -> list[str]:
        return folder.removeprefix(str(self._workspace.root)).split("/")


def split_includes(words: Sequence[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The include folders in search order, each with its flag; and the other words."""
    includes, others, rest = [], [], iter(words)
    for word in rest:
        if flag := next((flag for flag in _INCLUDE_FLAGS if word.startswith(flag)), None):
            includes.append((flag, word.removeprefix(flag) or next(rest, "")))
        else:
            others.append(word)
    return sorted(includes, key=lambda include: include[0]), others


def _defines_first(flags: list[str]) -> list[str]:
    """CMake orders its -D flags in another way than tk does. Sorted, both commands have the same key."""
    if any(flag in ("-D", "-Xclang", "-Xpreprocessor") or flag.startswith(("-U", "-Wp,")) for flag in flags):
        return flags
    return sorted(flags, key=lambda flag: (0, flag.partition("=")[0]) if flag.startswith("-D") else (1, ""))
