"""`tk completion SHELL`. The script asks tk at each Tab, so it knows the plugins and targets of every workspace."""

from __future__ import annotations

import re
import shlex
from argparse import SUPPRESS, ArgumentParser, Namespace
from importlib import resources

from toolkit.cli.commands.completions import offers
from toolkit.commands import Report
from toolkit.workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", type=str.lower, choices=("bash", "zsh", "fish"))
    parser.add_argument("--line", help=SUPPRESS)  # What is typed, up to the cursor.
    parser.add_argument("--tail", default="", help=SUPPRESS)  # The part of it that bash will replace.


def run(workspace: Workspace, options: Namespace) -> Report:
    if options.line is None:
        script = (resources.files("toolkit") / "templates" / "completion" / options.shell).read_text("utf-8")
        return Report(script, {"script": script})
    *before, current = _words(options.line)
    found = offers(workspace, before[1:], current)
    if options.shell == "bash":
        kept = max(len(current) - len(_words(options.tail)[-1]), 0)  # To bash, `:` and `=` start a new word.
        quoted = options.line.removesuffix(options.tail).endswith(("'", '"'))
        lines = [word[kept:] if quoted else re.sub(r"[^\w@%+=:,./-]", r"\\\g<0>", word[kept:]) for word in found]
    elif options.shell == "zsh":
        lines = [re.sub(r"[:\\]", r"\\\g<0>", word) + (about and f":{about}") for word, about in found.items()]
    else:
        lines = [f"{word}\t{about}" for word, about in found.items()]
    return Report("\n".join(lines), {"offers": list(found)})


def _words(line: str) -> list[str]:
    """The last one is being typed: it may be empty, or within an open quote."""
    for closing in ("", "'", '"'):
        try:
            *before, current = shlex.split(f"{line}\0{closing}")
        except ValueError:
            continue
        return [*before, current.removesuffix("\0")]
    return [""]
