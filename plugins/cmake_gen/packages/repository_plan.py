"""Choose the ops of a repository's package, and plan it for each chip."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cmake_gen.packages import outside
from cmake_gen.packages.actions import package_actions
from cmake_gen.packages.spec import Expected, Sources, Spec
from cmake_gen.settings import Settings
from toolkit import Pool, TkError, Workspace, format_list, log
from toolkit.repo import THIRD_PARTY, SourceTree

if TYPE_CHECKING:
    from toolkit import Action, Build, Chip
    from toolkit.repo import OpFolder, Repository

_CHECKOUT = Pool("package")
"""All chips share the one build/ folder."""
_CATLASS = f"{THIRD_PARTY}/catlass/include"


def plan_repository(build: Build, repository: Repository) -> Iterator[Action]:
    ops, whole_tree, cause = _chosen(build, repository)
    if not ops:
        return
    if not build.chips:
        default, why = repository.default_chip
        log.info(f"building for {default.name}, {why}; --chip chooses others")
    for chip in build.chips or [repository.default_chip[0]]:
        # An op's API is part of every chip's package.
        supported = [op for op in ops if "op_api" in op.parts or chip.name in (repository.chips_of(op) or [chip.name])]
        _check_supported(build, repository, chip, [op for op in ops if op not in supported], bool(supported))
        if supported and build.changed is not None:
            reached = "every op" if cause else format_list([op.name for op in supported])
            log.info(f"the changes reach {reached} on {chip.name}" + (f", through {cause}" if cause else ""))
        trees = sorted({op.tree for op in supported})
        for tree in trees:
            chosen = [op for op in supported if op.tree == tree]
            yield from _plan(
                build, repository, chip, chosen, named=bool(tree) or not whole_tree, second=tree != trees[0]
            )


def _chosen(build: Build, repository: Repository) -> tuple[list[OpFolder], bool, str]:
    """The ops to package, whether that is the whole main tree, and the changed file that reaches every op, if any."""
    asked, everything = {op.directory for op in build.selection.ops}, build.specs in ((), ("::",))
    ops = [op for op in repository.by_id.values() if op.directory in asked and not op.is_library]
    examples = [] if everything else [op for op in repository.examples if op.directory in asked]
    if build.changed is None:
        _refuse_libraries(build, repository)
        return [op for op in (*ops, *examples) if not (everything and op.tree)], everything, ""
    reach = repository.reached(build.changed)
    if reach.chains or reach.shared or any(map(repository.example_sources.is_source, build.changed)):
        ops += examples
    if reach.shared:
        ops = [op for op in ops if op.id in reach.chains or not (everything and op.tree)]
        return ops, everything, " -> ".join(reach.shared[0])
    return [op for op in ops if op.id in reach.chains or op in examples], False, ""


def _refuse_libraries(build: Build, repository: Repository) -> None:
    for op in filter(None, map(build.workspace.ops.find, build.specs)):
        if op.is_library:
            raise TkError(
                f"{op.directory} is a library, which {repository.script.path} builds only into the ops that use it; "
                f"name those, which `tk deps --dependents {op.id}` lists, or pass --changed"
            )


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
    if not (soc := repository.script.soc(chip)):
        raise TkError(f"this revision of {repository.script.path} has no --soc for {chip.name}; choose another --chip")
    names = sorted({op.name for op in ops})
    arguments = ["--pkg", f"--soc={soc}", f"--vendor_name={settings.vendor}"]
    arguments += [f"--ops={repository.kind.op_separator.join(names)}"] * named + [f"--{tree}"] * bool(tree)
    with_kernels = [op for op in ops if "op_kernel" in op.parts and chip.name in repository.chips_of(op)]
    suffix = repository.cmake_value("PKG_NAME") or re.split(r"[-_]", repository.cmake_value("PROJECT_NAME"))[-1]
    spec = Spec(
        folder=repository.folder,
        script=repository.kind.script,
        arguments=[*arguments, *settings.arguments],
        soc=soc,
        vendor=settings.installs_as or f"{settings.vendor}_{suffix}",
    )
    env = {}
    if workspace.files.exists(f"{top}/{_CATLASS}"):  # As vllm-ascend's build_aclnn.sh does.
        env["CPATH"] = ":".join(filter(None, (f"{top}/{_CATLASS}", workspace.getenv("CPATH"))))
    title = f"{tree} package".strip()
    dist = workspace.dist_dir / tree if second else workspace.dist_dir
    return package_actions(
        build,
        chip,
        spec,
        _sources(repository, ops, settings.arguments),
        Expected({op.name: op.types for op in with_kernels if "--jit" not in settings.arguments}, each=named),
        name=f"{title} ({chip.name})",
        labels={"target": title, "ops": ",".join(names)},
        dest=f"{dist}/packages/{chip.name}",
        stage=f"{dist}/custom_opp/{chip.name}/vendors",
        pool=_CHECKOUT,
        env=env,
        install=" ".join(["tk install", *(names if named else ()), "--chip", chip.name]) * (not tree),
    )


def _sources(repository: Repository, ops: list[OpFolder], arguments: Sequence[str]) -> Sources:
    workspace, folder, kind = repository.workspace, repository.folder, repository.kind
    paths = repository.package_inputs(ops)
    third_party = outside.ThirdParty(workspace, folder, kind, arguments)
    fixed = outside.shell_places(workspace)
    fixed |= {path: os.path.normpath(workspace.root / path) for path in paths if path.startswith("../")}
    places = {**fixed, **third_party.places()}
    before = outside.digests(workspace, places)

    def changes() -> list[str]:
        fresh = Workspace(workspace.root, disabled_plugins=workspace.disabled_plugins, nested=True)
        places.update(outside.ThirdParty(fresh, folder, kind, arguments).places())
        after = outside.digests(fresh, places)
        downloadable = places.keys() - fixed.keys() - before.keys()
        downloads = {name: after.pop(name) for name in downloadable if name in after and not name.startswith("../")}
        third_party.note_downloads(downloads)
        added = set(SourceTree(fresh.files, repository.index, folder, kind).paths) - set(repository.sources.paths)
        return sorted({name for name, _ in before.items() ^ after.items()} | added)

    inputs = [path for path in paths if not path.startswith("../")]
    return Sources(inputs, places, third_party.without_downloads(before), changes)
