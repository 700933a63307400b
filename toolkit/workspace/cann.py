"""Which CANN this is."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import ClassVar

from toolkit.globs import matcher
from toolkit.locations import CANN_VARIABLES, THIRD_PARTY_VARIABLE
from toolkit.logs import log
from toolkit.secret_values import fingerprint
from toolkit.workspace.files import WorkspaceFiles
from toolkit.workspace.user_setup import user_setup

_VARIABLES = (*CANN_VARIABLES, "ASCEND_OPP_PATH", "PYTHONPATH", "CMAKE_PREFIX_PATH", "TOOLCHAIN_HOME")
_SET_ENV = ("set_env.sh", "../set_env.sh", "bin/setenv.bash")
_EXPORT = re.compile(r"^[ \t]*export[ \t]+(?!(?:LD_LIBRARY_)?PATH=)([A-Z_][A-Z0-9_]*)=", re.MULTILINE)
_DEFAULT_HOME = "/usr/local/Ascend/ascend-toolkit/latest"
_VERSION_FILES = ("version.*", "*/version.*", "*/*_install.info", "share/info/*/version.*")


@dataclass(frozen=True)
class Cann:
    """The vendor's toolkit, as this shell sees it."""

    HOME_VARIABLES: ClassVar = CANN_VARIABLES
    DEFAULT_HOME: ClassVar = _DEFAULT_HOME
    VERSION_FILES: ClassVar = _VERSION_FILES
    """Globs from a CANN's folder. With the two above, they let a script tell which CANN it has, as tk does."""

    home: str
    """Its folder; empty if there is none."""
    version: str
    """For people; empty if it is not known."""
    env: Mapping[str, str]
    """The variables of its set_env.sh that an action needs, beside PATH and LD_LIBRARY_PATH."""
    identity: Mapping[str, str]
    """For an action's `toolchain`. CANN is often upgraded behind the same `latest` link, so no path would do."""
    _find_user_setup: Callable[[], dict[str, str]] = field(default=dict, repr=False, compare=False)

    @cached_property
    def user_setup(self) -> Mapping[str, str]:
        """The user's mirrors, proxies and ccache, as unkeyed variables for a build whose HOME is private."""
        return self._find_user_setup()

    @staticmethod
    def home_in(env: Mapping[str, str]) -> str:
        """The folder of the CANN that a script uses under these variables; empty if they name none."""
        return next(filter(os.path.isdir, _named_homes(env)), "")


def _named_homes(env: Mapping[str, str]) -> list[str]:
    return [home for name in CANN_VARIABLES if os.path.isabs(home := env.get(name, ""))]


def find_cann(files: WorkspaceFiles, getenv: Callable[[str], str | None]) -> Cann:
    env = {name: value for name in (*_VARIABLES, THIRD_PARTY_VARIABLE) if (value := getenv(name)) is not None}
    named = list(dict.fromkeys(filter(files.exists, _named_homes(env))))
    if len({os.path.realpath(home) for home in named}) > 1:
        shown = " and ".join(f"{name}={env[name]}" for name in CANN_VARIABLES if env.get(name) in named)
        log.warning(f"this shell names more than one CANN, with {shown}; tk uses {named[0]}; source one set_env.sh")
    homes = list(dict.fromkeys([*named, *filter(files.exists, [_DEFAULT_HOME])]))  # A script may take any of them.
    for script in (os.path.normpath(f"{home}/{name}") for home in homes[:1] for name in _SET_ENV):
        if files.exists(script) and os.access(script, os.R_OK):
            exported = _EXPORT.findall(files.read_text(script, errors="replace"))
            env |= {name: value for name in exported if (value := getenv(name)) is not None}
    opp = env.get("ASCEND_OPP_PATH", "")
    texts = [text for home in homes for text in _version_texts(files, home, _VERSION_FILES)]
    if os.path.isabs(opp):
        texts += [("built-in", str(files.exists(f"{opp}/built-in"))), *_version_texts(files, opp, ("version.*",))]
    ranked = sorted(texts, key=lambda item: not item[0].endswith("toolkit_install.info"))
    lines = (line.strip().partition("=") for _, text in ranked for line in text.splitlines())
    version = next((value for key, _, value in lines if key.lower() == "version"), "")
    identity = {"CANN version": f"{version} {fingerprint(texts)}"}
    return Cann(homes[0] if homes else "", version, env, identity, partial(user_setup, files, getenv))


def _version_texts(files: WorkspaceFiles, home: str, patterns: tuple[str, ...]) -> list[tuple[str, str]]:
    """CANN's folders are often links, which a glob's wildcards would not enter."""
    found = []
    for pattern in patterns:
        paths = [home]
        for part in pattern.split("/"):
            folders = [path for path in paths if os.access(path, os.R_OK)]
            names = ((path, name) for path in folders for kind in files.listing(path) for name in kind)
            paths = [f"{path}/{name}" for path, name in names if matcher(part)(name)]
        readable = (path for path in sorted(paths) if os.path.isfile(path) and os.access(path, os.R_OK))
        found += [(path.removeprefix(home), files.read_text(path, errors="replace")) for path in readable]
    return found
