"""Choose the ops of a repository's package, and plan it for each chip."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cmake_gen.checkout.op_folders import OpFolder
from cmake_gen.checkout.source_tree import EXPERIMENTAL, THIRD_PARTY, SourceTree
from cmake_gen.packages import outside
from cmake_gen.packages.actions import package_actions
from cmake_gen.packages.repository import EVERY_OP, Repository
from cmake_gen.packages.spec import Expected, Sources, Spec
from cmake_gen.settings import Settings
from toolkit import Pool, TkError, Workspace, format_list, log

if TYPE_CHECKING:
    from toolkit import Action, Build, Chip

_CHECKOUT = Pool("package")
"""All chips share the one build/ folder."""
_CATLASS = f"{THIRD_PARTY}/catlass/include"


def plan_repository(build: Build, repository: Repository) -> Iterator[Action]:
    ops, whole_tree = _chosen(build, repository)
    if not ops:
        return
    if not build.chips:
        log.info(f"building for {repository.default_chip.name}, the default of build.sh; --chip chooses others")
    for chip in build.chips or [repository.default_chip]:
        supported = [op for op in ops if chip.name in (repository.chips_of(op) or [chip.name])]
        _check_supported(build, repository, chip, [op for op in ops if op not in supported], bool(supported))
        if supported and build.changed is not None:
            reached = "every op" if whole_tree else format_list([op.name for op in supported])
            log.info(f"the changes reach {reached} on {chip.name}")
        trees = sorted({op.tree for op in supported})
        for tree in trees:
            chosen = [op for op in supported if op.tree == tree]
            yield from _plan(
                build, repository, chip, chosen, named=bool(tree) or not whole_tree, second=tree != trees[0]
            )


def _chosen(build: Build, repository: Repository) -> tuple[list[OpFolder], bool]:
    """The ops to package, and whether that is the whole main tree."""
    asked, everything = {op.directory for op in build.selection.ops}, build.specs in ((), ("::",))
    ops = [op for op in repository.ops.values() if op.directory in asked and not op.is_library]
    ops += [] if everything else [op for op in repository.examples if op.directory in asked]
    if build.changed is None:
        return [op for op in ops if not (everything and op.tree)], everything
    reached = set(repository.reached(build.changed))
    if any(map(repository.example_sources.is_source, build.changed)):
        reached.update(op.directory for op in repository.examples)
    if EVERY_OP in reached or "pants.toml" in build.changed:
        return [op for op in ops if op.directory in reached or not (everything and op.tree)], everything
    return [op for op in ops if op.directory in reached], False


def _check_supported(build: Build, repository: Repository, chip: Chip, others: list[OpFolder], some: bool) -> None:
    """`others` are the chosen ops that have no kernel for `chip`."""
    named = {op.directory for spec in build.specs if (op := build.workspace.ops.find(spec))}
    wanted = {chip.name for chip in build.chips}
    refused = [op for op in others if op.directory in named and wanted.isdisjoint(repository.chips_of(op))]
    if build.changed is None and (refused or not (some or named)):
        first = (refused or others)[0]
        chips = ", ".join(repository.chips_of(first))
        raise TkError(f"{first.directory} is not defined for {chip.name}, but for {chips}; choose one with --chip")
    if others and (build.specs or build.changed is not None):
        log.info(f"not defined for {chip.name}, and so left out: {format_list([op.name for op in others])}")


def _plan(
    build: Build, repository: Repository, chip: Chip, ops: list[OpFolder], *, named: bool, second: bool
) -> Iterator[Action]:
    """With `second`, this is the experimental tree's package beside the main one."""
    workspace, settings, tree = build.workspace, build.workspace.settings(Settings).package, ops[0].tree
    top = workspace.root / repository.folder
    if re.search(r"\s", str(top)):
        raise TkError(f"build.sh splits its commands on spaces, so it cannot build in '{top}'; move the checkout")
    if not chip.family:
        raise TkError(f"{chip.name} has no family, which is the value of --soc; set it in [tk.chips.{chip.name}]")
    names = sorted({op.name for op in ops})
    arguments = ["--pkg", f"--soc={chip.family}", f"--vendor_name={settings.vendor}"]
    arguments += [f"--ops={repository.family.op_separator.join(names)}"] * named + ["--experimental"] * bool(tree)
    with_kernels = [] if "--jit" in settings.arguments else [op for op in ops if op.socs and op.below("op_kernel")]
    spec = Spec(
        folder=repository.folder,
        arguments=[*arguments, *settings.arguments],
        soc=chip.family,
        vendor=settings.installs_as or f"{settings.vendor}_{repository.vendor_suffix}",
    )
    env = {}
    if workspace.files.exists(f"{top}/{_CATLASS}"):  # As vllm-ascend's build_aclnn.sh does.
        env["CPATH"] = ":".join(filter(None, (f"{top}/{_CATLASS}", workspace.getenv("CPATH"))))
    title = f"{tree} package".strip()
    dist = workspace.dist_dir / EXPERIMENTAL if second else workspace.dist_dir
    return package_actions(
        build,
        chip,
        spec,
        _sources(repository, ops, settings.arguments),
        Expected({op.name: op.types for op in with_kernels}, each=named),
        name=f"{title} ({chip.name})",
        labels={"target": title, "ops": ",".join(names)},
        dest=f"{dist}/packages/{chip.name}",
        stage=f"{dist}/custom_opp/{chip.name}/vendors",
        pool=_CHECKOUT,
        env=env,
        install=" ".join(["tk install", *(names if named else ()), "--chip", chip.name]) * (not tree),
    )


def _sources(repository: Repository, ops: list[OpFolder], arguments: Sequence[str]) -> Sources:
    workspace, folder, paths = repository.workspace, repository.folder, repository.inputs(ops)
    third_party = outside.ThirdParty(workspace, folder, arguments)
    fixed = outside.shell_places(workspace)
    fixed |= {path: os.path.normpath(workspace.root / path) for path in paths if path.startswith("../")}
    places = {**fixed, **third_party.places()}
    before = outside.digests(workspace, places)

    def changes() -> list[str]:
        fresh = Workspace(workspace.root, disabled_plugins=workspace.disabled_plugins, nested=True)
        places.update(outside.ThirdParty(fresh, folder, arguments).places())
        after = outside.digests(fresh, places)
        downloadable = places.keys() - fixed.keys() - before.keys()
        downloads = {name: after.pop(name) for name in downloadable if name in after and not name.startswith("../")}
        third_party.note_downloads(downloads)
        added = set(SourceTree(fresh.files, folder).paths) - set(repository.sources.paths)
        return sorted({name for name, _ in before.items() ^ after.items()} | added)

    inputs = [path for path in paths if not path.startswith("../")]
    return Sources(inputs, places, third_party.without_downloads(before), changes)
