"""`tk plugins`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from toolkit.cli.parser import epilog
from toolkit.commands import Report
from toolkit.text import format_table
from toolkit.workspace.plugins.manager import CORE
from toolkit.workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="[new]")
    summary = "write a plugin package, ready to install and test"
    new = actions.add_parser("new", help=summary, description=summary, epilog=epilog("tk plugins new lint"))
    new.add_argument("folder", metavar="NAME", help="the plugin's name, and the folder to make; it may be a path")


def run(workspace: Workspace, options: Namespace) -> Report:
    if options.action == "new":
        from toolkit.cli.commands.new_plugin import create

        return create(workspace, options.folder)
    plugins = workspace.plugins
    entries, rows = [], []
    for plugin in plugins.known:
        if plugin.name == CORE:
            continue
        enabled = plugins.enabled.get(plugin.name) is plugin
        hooks = plugins.hooks_of(plugin.name) if enabled else []
        entry = {"name": plugin.name, "package": plugin.package, "version": plugin.version}
        entries.append({**entry, "enabled": enabled, "hooks": hooks})
        described = " ".join(hook.removeprefix("tk_") for hook in hooks) if enabled else "(disabled)"
        rows.append((plugin.name, f"{plugin.package} {plugin.version}".strip(), described))
    return Report(format_table(("name", "from", "hooks"), rows), {"plugins": entries})
