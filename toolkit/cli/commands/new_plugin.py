"""`tk plugins new NAME`."""

from __future__ import annotations

import os
import re
import shlex
from importlib import resources
from string import Template

from toolkit.commands import Report
from toolkit.errors import TkError
from toolkit.text import write_text
from toolkit.workspace.workspace import Workspace

_NAME = re.compile(r"[a-z][a-z0-9]*(?:_[a-z0-9]+)*")
_LONGEST_NAME = 40
_TEMPLATES = {
    "pyproject.toml": "pyproject.toml.in",
    "README.md": "README.md.in",
    "src/$module/__init__.py": None,
    "src/$module/py.typed": None,
    "src/$module/register.py": "src/register.py.in",
    "tests/test_plugin.py": "tests/test_plugin.py.in",
}


def create(workspace: Workspace, folder: str) -> Report:
    """Write an installable package in `folder`, whose last part names the plugin."""
    name = _plugin_name(workspace, os.path.basename(os.path.abspath(folder)))
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise TkError(f"{folder} exists and is no empty folder; choose another name")
    command = name.replace("_", "-")
    words = {"name": name, "command": command, "package": f"tk-{command}", "module": f"tk_{name}"}
    templates = resources.files("toolkit") / "templates" / "plugin"
    written = []
    for path, template in _TEMPLATES.items():
        written.append(os.path.join(folder, Template(path).substitute(words)))
        text = (templates / template).read_text("utf-8") if template else ""
        write_text(written[-1], Template(text).substitute(words))
    lines = [f"wrote {path}" for path in written]
    lines.append(f"next: cd {shlex.quote(folder)} && pip install -e '.[test]' && pytest && tk {command}")
    return Report("\n".join(lines), {"name": name, "package": words["package"], "written": written})


def _plugin_name(workspace: Workspace, typed: str) -> str:
    name = re.sub(r"[-_. ]+", "_", typed.strip().lower()).removeprefix("tk_")
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        raise TkError(
            f"{typed!r} cannot name a Python package; use at most {_LONGEST_NAME} ASCII letters, digits, "
            "`-` and `_`, starting with a letter"
        )
    taken = {"help", *workspace.plugins.commands(), *(plugin.name for plugin in workspace.plugins.known)}
    if name in {word.replace("-", "_") for word in taken}:
        raise TkError(f"tk already has a command or plugin named {name!r}; choose another name")
    return name
