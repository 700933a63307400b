"""The script that gives a command on a worker what a local sandbox would.

Workers differ in how they lay out inputs: files may be read-only, and files or whole folders may be links into a
store that all actions share. So the command runs in a copy, made by following every link; the links that are
themselves inputs travel in the script.
"""

from __future__ import annotations

import shlex

from toolkit.engine.action import Action
from toolkit.engine.digests import LINK, Manifest

# Some workers make the input root `/`, where a workspace's own `lib` or `tmp` would meet theirs.
SCRIPT, INPUTS, _WORK, _HOME = "tk-run.sh", "tk-inputs", "tk-work", "tk-home"
_LONGEST_TMPDIR = 40
"""A socket's path has 108 bytes. Where HOME's is longer than this, the worker's own TMPDIR stays."""


def working_folder(action: Action) -> str:
    """From the input root."""
    return f"{_WORK}/{action.place(action.cwd)}".rstrip("/")


def launch_script(action: Action, inputs: Manifest) -> str:
    """Run it in the input root, with the command as its arguments."""
    links = {f"{_WORK}/{action.place(path)}": entry[1] for path, entry in sorted(inputs.items()) if entry[0] == LINK}
    folders = sorted({working_folder(action), *(path.rpartition("/")[0] for path in links)})
    setup = [
        ("mkdir", "-p", _WORK, _HOME),
        ("cp", "-RL", f"{INPUTS}/.", _WORK),
        ("chmod", "-R", "u+w", _WORK),
        *(("mkdir", "-p", folder) for folder in folders),
        *(("ln", "-s", "--", target, path) for path, target in links.items()),
    ]
    # `command -p`, since the action's own PATH may lack these programs.
    lines = ["exec 2>&1", "set -e", *(f"command -p {shlex.join(words)}" for words in setup)]
    lines.append(f"tk_home=$(cd -P ./{_HOME} && pwd)")
    if "HOME" not in action.env:
        lines.append('export HOME="$tk_home"')
    if "TMPDIR" not in action.env:
        lines.append(f'[ ${{#tk_home}} -gt {_LONGEST_TMPDIR} ] || export TMPDIR="$tk_home"')
    lines += [f"cd -P {shlex.quote(f'./{working_folder(action)}')}", "export PATH", 'exec "$@"']
    return "\n".join(lines) + "\n"
