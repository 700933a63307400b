"""`tk install`, the only command of tk that changes CANN. It drops no op that it has not been told to drop."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from cmake_gen.opp.installed import Contents, InstalledVendors, kernel_folders
from cmake_gen.opp.vendor import vendors_folder
from cmake_gen.packages.discovery import Packages
from cmake_gen.run_sh.project import Project
from toolkit import (
    BuildFolder,
    Report,
    Result,
    TkError,
    Workspace,
    add_remote_arguments,
    did_you_mean,
    format_list,
    log,
    plural,
    run_build,
    split_list,
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("specs", nargs="*", metavar="OP", help="add these ops to those installed before; by default all")
    add("--chip", required=True, help="this machine's chip")
    add("--to", metavar="DIR", help="the OPP folder; by default $ASCEND_OPP_PATH")
    add("--remove", action="append", default=[], metavar="OPS", help="take these installed ops out")
    add("--fresh", action="store_true", help="keep none of the ops that the same vendor held before")
    add("--replace", action="store_true", help="also replace files that tk did not install")
    add_remote_arguments(parser)


def run(workspace: Workspace, options: Namespace) -> Report:
    workspace.require()
    return _Install(workspace, options).run()


class _Install:
    def __init__(self, workspace: Workspace, options: Namespace) -> None:
        self._workspace = workspace
        self._options = options
        self._chip = workspace.chips.get(options.chip).name
        self._packages = workspace.shared(Packages)
        ops_by_chip = workspace.shared(Project).ops_by_chip
        if self._chip not in ops_by_chip and not self._packages.specs():
            none = f"no ascend_op is built for {self._chip}; {did_you_mean('', ops_by_chip)}"
            raise TkError(self._packages.refusal or none)
        self._declared = ops_by_chip.get(self._chip, ())
        opp = options.to or os.environ.get("ASCEND_OPP_PATH", "")
        if not os.path.isdir(opp):
            raise TkError(f"the OPP folder {opp!r} does not exist; source CANN's set_env.sh, or pass --to DIR")
        self._opp = Path(opp).resolve()
        self._stage = Path(vendors_folder(workspace, self._chip))
        if self._opp / "vendors" == self._stage.resolve():
            raise TkError(f"{opp} is the stage itself; pass another folder to --to")
        self._installed = InstalledVendors(self._opp, workspace.state_dir)
        self._removed = {self._id(name) for names in options.remove for name in split_list(names)}

    def run(self) -> Report:
        self._installed.check_writable()
        self._installed.adopt_copies(self._stage)  # Before the build changes the stage.
        held = {vendor: set(contents.ops) for vendor, contents in self._installed.contents().items()}
        if (shared := self._packages.vendor) and shared not in held:
            held[shared] = self._installed.kernels(shared)
        installed_ops = sorted(set().union(*held.values()))
        for name in sorted(self._removed.difference(installed_ops))[:1]:
            raise TkError(
                f"--remove {name}: tk has not installed it in {self._opp}; {did_you_mean(name, installed_ops)}"
            )

        specs = self._specs(held)
        results = run_build(self._workspace, specs, chips=[self._chip], options=self._options) if specs else []
        if not all(result.ok for result in results):
            return Report("the build failed, so nothing was installed", {"installed": []}, ok=False)
        built = self._vendors(specs, results)
        if specs and not built:
            raise TkError(f"{format_list(specs)} holds no op for {self._chip}, so there is nothing to install")
        gone = [vendor for vendor, ops in held.items() if ops and ops <= self._removed and vendor not in built]
        with BuildFolder.locked(str(self._opp)):  # Two installs at once would each drop the other from config.ini.
            self._change(built, gone)

        for vendor in built:
            if why := self._installed.why_not_loaded(vendor):
                log.warning(f"{vendor} will not be loaded: {why}")
        ops = sorted({op for contents in built.values() for op in contents.ops})
        lines = [f"removed {format_list(sorted(self._removed))}"] if self._removed else []
        if built:
            lines.append(f"installed {plural(len(built), 'vendor')} in {self._installed.folder}: {format_list(ops)}")
        data = {"installed": list(built), "ops": ops, "removed": sorted(self._removed)}
        return Report("\n".join(lines), {**data, "path": str(self._installed.folder)})

    def _id(self, name: str) -> str:
        return op.id if (op := self._workspace.ops.find(name)) else name

    def _specs(self, held: dict[str, set[str]]) -> list[str]:
        """A repository's ops share one vendor, so those that it holds are built again with the new ones."""
        asked: list[str] = self._options.specs
        if not (asked or self._removed):
            return [*(op.address for op in self._declared), *self._packages.specs()]
        if both := sorted(self._removed.intersection(map(self._id, asked))):
            raise TkError(f"{format_list(both)} is named both to be installed and with --remove; choose one")
        vendor = self._packages.vendor
        if not vendor or self._options.fresh or not (asked or held[vendor] & self._removed):
            return asked
        before = self._installed.contents().get(vendor)
        if before and before.whole and not self._removed and {self._id(name) for name in asked} <= held[vendor]:
            return self._packages.specs()
        kept = [name for name in sorted(held[vendor] - self._removed) if self._workspace.ops.find(name)]
        if before:  # Refuse now, and not after a long build.
            self._check_kept(vendor, Contents(self._chip, kept))
        return asked if "::" in asked else [*asked, *kept]

    def _vendors(self, specs: Sequence[str], results: Sequence[Result]) -> dict[str, Contents]:
        names = {result.action.labels.get("op") for result in results}
        built = {op.vendor_name: Contents(self._chip, [op.name]) for op in self._declared if op.name in names}
        chosen = {op.name: op.id for op in self._workspace.select(specs).ops} if "::" not in specs else {}
        for result in (result for result in results if result.details.get("vendor")):
            labels, vendor = result.action.labels, str(result.details["vendor"])
            if vendor in built:
                raise TkError(
                    f"these ops make two packages, which would both install as {vendor}; install the experimental ops "
                    "alone, with another vendor in [tk.plugins.cmake_gen.package]"
                )
            ops = [chosen.get(name, name) for name in split_list(labels.get("ops") or labels["op"])]
            built[vendor] = Contents(self._chip, ops, whole="::" in specs)
        return built

    def _change(self, built: dict[str, Contents], gone: Sequence[str]) -> None:
        # Another install may have run during the build.
        self._installed = installed = InstalledVendors(self._opp, self._workspace.state_dir)
        installed.adopt_copies(self._stage)
        for vendor in () if self._options.replace else (*built, *gone):
            installed.check(vendor)
        for vendor, contents in built.items():
            self._check_kept(vendor, contents)
        with installed.changing():
            for vendor in (*built, *gone) if self._options.replace else ():
                installed.claim(vendor)
            for vendor, contents in built.items():
                installed.put(self._stage / vendor, contents)
            for vendor in gone:
                installed.remove(vendor)
            installed.set_priority(list(built), gone)

    def _check_kept(self, vendor: str, new: Contents) -> None:
        before, home = self._installed.contents().get(vendor), self._installed.folder / vendor
        if self._options.fresh or (self._options.replace and not before):
            return
        if before and before.chip != new.chip:
            raise TkError(f"{home} was installed for {before.chip}; pass --fresh to replace it with one for {new.chip}")
        if before:
            lost = set() if before.whole and new.whole else set(before.ops).difference(new.ops)
        else:
            lost = self._installed.kernels(vendor) - kernel_folders(self._stage / vendor)
        if names := sorted(lost - self._removed):
            raise TkError(
                f"{home} holds {format_list(names)}, which this install would remove; "
                f"pass --remove {','.join(names)} or --fresh if you mean that, or choose another vendor name"
            )
