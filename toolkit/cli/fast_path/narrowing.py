"""Plan only the part of a build that depends on what has changed since its stamp."""

from __future__ import annotations

import marshal
import pickle
import posixpath
from dataclasses import dataclass, field

from toolkit.cli.fast_path.stamp import Invocation, Stamp
from toolkit.engine.signatures import EVERYTHING
from toolkit.goals.build import Build, finish_plan, plan_targets
from toolkit.goals.planner import OPS
from toolkit.logs import log
from toolkit.workspace.buildfiles import DECLARATIONS, SEARCH, Package
from toolkit.workspace.targets import chips_of

Entry = tuple[str, str, tuple[str, ...]]
"""An action's name, and its JSON and notes when it is up to date."""


@dataclass
class PlanMap:
    """What a stamp knows of its plan. A unit is a target's address, or OPS for all that `tk_build_ops` made."""

    readers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """What depends on each path, glob and unit."""
    entries: dict[str, dict[str | None, list[Entry]]] = field(default_factory=dict)
    """For each unit and chip, its listed actions."""
    packages: bytes = b""
    """The targets, pickled; empty if they cannot be."""
    messages: list[tuple[str, str]] = field(default_factory=list)
    """What planning logged."""
    whole_graph: bool = False


class BuildPlan:
    """The actions to check in one `tk build`."""

    def __init__(self, build: Build, invocation: Invocation | None) -> None:
        """With no `invocation`, or no stamp of it, that is all of them."""
        self.build = build
        self.last: Stamp | None = None
        """If this is only a part, the stamp that shows the rest to be up to date."""
        self.map = PlanMap()
        self.stale: set[str] = set()
        """The units that were planned anew."""
        if invocation and invocation.last and self._narrow(invocation.last, invocation.changed):
            self.last, build.planner.partial = invocation.last, True
            for level, message in (old for old in self.map.messages if old not in log.shown):
                getattr(log, level)(message)
        else:
            self.map, self.stale = PlanMap(), set()
            plan_targets(build)
            self.map.whole_graph = build.workspace.reads.whole_graph or bool(build.specs)
            finish_plan(build)
        self.map.messages = list(log.shown)
        self.planned, self.actions = build.planner.planned, build.planner.actions()

    def entries(self) -> list[Entry]:
        """Of the whole build, in order, less the stale actions that are now gone."""
        names = {action.name for action in self.actions}
        units = self.map.entries.items()
        listed = ((unit, entry) for unit, chips in units for entries in chips.values() for entry in entries)
        return [entry for unit, entry in listed if unit not in self.stale or entry[0] in names]

    def _narrow(self, stamp: Stamp, changed: set[str]) -> bool:
        """Plan the stale units; or say that there is no telling which they are."""
        build, workspace = self.build, self.build.workspace
        if workspace.plugins.any_takes("tk_build_finished", "results"):  # It needs the results of the whole build.
            return False
        self.map = known = PlanMap(**marshal.loads(stamp.plan))
        reached = set(changed)
        self._spread(reached)
        only_content = not any(name in stamp.read or name.startswith("?") for name in changed)
        # After a plugin has searched the graph or has logged, tk cannot tell which targets that depended on.
        if EVERYTHING in reached or not known.packages or (not only_content and (known.whole_graph or known.messages)):
            return False
        packages: list[Package] = pickle.loads(known.packages)
        if "packages" in vars(workspace) or not self._reload(packages, stamp, changed, reached):
            return False
        workspace.packages = packages
        self._spread(reached)

        targets = [target for package in packages for target in package.targets if target.address in reached]
        self.stale = {target.address for target in targets}
        plan_targets(build, targets, [(unit, chip) for unit in self.stale for chip in known.entries.get(unit, ())])
        known.whole_graph |= workspace.reads.whole_graph
        if OPS in reached or known.entries.get(OPS) or DECLARATIONS in reached:
            self.stale.add(OPS)
            build.planner.plan_ops()
        actions = build.planner.actions()
        names = {action.name for action in actions}
        others = (name for unit, chips in known.entries.items() if unit not in self.stale for name in chips.values())
        if not (actions or any(others)) or any(name not in names for action in actions for name, _ in action.needs):
            build.planner.planned.clear()
            return False
        return True

    def _spread(self, reached: set[str]) -> None:
        frontier = reached
        while frontier := {reader for name in frontier for reader in self.map.readers.get(name, ())} - reached:
            reached |= frontier

    def _reload(self, packages: list[Package], stamp: Stamp, changed: set[str], reached: set[str]) -> bool:
        """Evaluate the changed BUILD files again, if that leaves the same targets and defaults."""
        workspace, readers = self.build.workspace, self.map.readers
        for path in (path for path in changed if SEARCH in readers.get(path, ())):
            with workspace.reads.by(SEARCH):
                names = stamp.listing(path, workspace.build_files.searched(path))
            difference = set(names.split("\0")) ^ set(stamp.listings[path].split("\0"))
            if any(map(workspace.build_files.steers_search, difference)):
                return False
        folders = {posixpath.dirname(path) for path in changed if DECLARATIONS in readers.get(path, ())}
        for index, old in enumerate(packages if folders else ()):
            if old.folder in folders:
                packages[index] = new = workspace.build_files.evaluate(old.folder, old.names, old.inherited)
                if self._outline(new) != self._outline(old):
                    return False
                reached.update(target.address for target in new.targets)
                self.map.packages = b""
        return True

    def _outline(self, package: Package) -> object:
        """What decides which targets are built. Under `--chip`, their chips and dependencies do too."""
        chosen = [(chips_of(target), target.dependencies) for target in package.targets if self.build.chips]
        return package.defaults, [(target.address, target.type_name) for target in package.targets], chosen
