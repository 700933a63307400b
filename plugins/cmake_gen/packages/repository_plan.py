"""Plan the packages of a repository: of each kind that was asked for, and for each chip."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from cmake_gen.package_settings import CUSTOM, PackageKind, PackageSettings, check_arguments
from cmake_gen.packages.actions import package_actions
from cmake_gen.packages.flags import PackageRequest
from cmake_gen.packages.kernel_count import count_kernels, has_kernel
from cmake_gen.packages.op_choice import Choice, choose
from cmake_gen.packages.spec import BUILD_OUT, PackageInputs, PackageSpec
from cmake_gen.settings import OpBuildSettings
from toolkit import Pool, TkError, did_you_mean, log, plural
from toolkit.repo import THIRD_PARTY, SourceTree, ThirdParty

if TYPE_CHECKING:
    from toolkit import Action, Build, Chip
    from toolkit.repo import OpFolder, Repository

_CHECKOUT = Pool("package")
"""All packages share the one build/ folder."""
_CATLASS = f"{THIRD_PARTY}/catlass/include"
_NO_KERNELS, _NO_NEEDS = "--jit", "--no_force"


def plan_repository(build: Build, repository: Repository) -> Iterator[Action]:
    planner = _Planner(build, repository)
    kinds = {name: planner.kind(name) for name in planner.flags.kinds or [CUSTOM]}
    if planner.flags.shard and any(kind.each_op for kind in kinds.values()):
        # One package of all these ops has the same kernels, and needs one run of the script.
        kinds = {CUSTOM: PackageKind()} | {name: kind for name, kind in kinds.items() if not kind.each_op}
    for choice in choose(build, repository, even_if_none=any(map(planner.is_touched, kinds.values()))):
        for name, kind in kinds.items():
            for package in planner.packages(choice, name, kind):
                if planner.flags.shard and _NO_KERNELS in package.arguments:
                    log.info(f"{package.name} has no kernels, so a shard has no part in it")
                else:
                    yield from package_actions(build, package)


def vendor_of(repository: Repository, name: str = "") -> str:
    """The folder that a package installs, given `--vendor_name`; by default, that of the settings."""
    settings = _settings(repository)
    suffix = repository.cmake_value("PKG_NAME") or re.split(r"[-_]", repository.cmake_value("PROJECT_NAME"))[-1]
    name = name or settings.vendor
    return settings.installs_as.replace(settings.vendor, name) or f"{name}_{suffix}"


def _settings(repository: Repository) -> PackageSettings:
    return repository.workspace.settings(OpBuildSettings, repository.kind.plugins.get("cmake_gen")).package


class _Planner:
    def __init__(self, build: Build, repository: Repository) -> None:
        self._build = build
        self._repository = repository
        self._settings = _settings(repository)
        self._sources = cache(partial(_sources, repository))
        self._any_op = {op.tree: (op,) for op in repository.ops}
        """The packages of one tree have the same sources."""
        self.flags = PackageRequest.of(build.options)
        check_arguments(self.flags.arguments)

    def kind(self, name: str) -> PackageKind:
        kinds, script = {CUSTOM: PackageKind(), **self._settings.kinds}, self._repository.script
        if name not in kinds:
            raise TkError(f"--package {name}: this repository has no such kind of package; {did_you_mean(name, kinds)}")
        for flag in (word.partition("=")[0] for word in kinds[name].arguments if word.startswith("--")):
            if flag not in script.options:
                raise TkError(f"--package {name}: this revision of {script.path} has no {flag}")
        if kinds[name].built_in and name != CUSTOM and self._build.specs not in ((), ("::",)):
            raise TkError(f"--package {name} holds every op, so name none; to build only some, use --package {CUSTOM}")
        return kinds[name]

    def packages(self, choice: Choice, name: str, kind: PackageKind) -> Iterator[PackageSpec]:
        chip, dist = choice.chip, str(self._build.workspace.dist_dir)
        dist, title = (dist, "package") if name == CUSTOM else (f"{dist}/{name}", f"{name} package")
        plan = partial(self._package, name, kind, chip)
        if kind.built_in:
            if choice.in_main_tree or self.is_touched(kind):
                every = [op for op in self._repository.by_id.values() if not (op.tree or op.is_library)]
                yield plan(every, title, dist, named=False)
        elif kind.each_op:
            for op in choice.ops:
                yield plan([op], f"package of {op.id}", f"{dist}/{op.tree}".rstrip("/"), named=True)
        else:
            for number, tree in enumerate(sorted({op.tree for op in choice.ops})):
                ops, place = [op for op in choice.ops if op.tree == tree], f"{dist}/{tree}" if number else dist
                yield plan(ops, f"{tree} {title}".strip(), place, named=bool(tree) or choice.named)

    def is_touched(self, kind: PackageKind) -> bool:
        folders = tuple(f"{self._repository.prefix}{folder}/" for folder in kind.also_reads)
        return any(path.startswith(folders) and not path.endswith(".md") for path in self._build.changed or ())

    def _package(
        self, name: str, kind: PackageKind, chip: Chip, ops: list[OpFolder], title: str, dist: str, *, named: bool
    ) -> PackageSpec:
        repository, tree, soc = self._repository, ops[0].tree, self._soc(chip)
        names, further = sorted({op.name for op in ops}), self._further_arguments(kind)
        vendor_name = "" if kind.built_in else names[0] if kind.each_op else self._settings.vendor
        own = (
            f"--vendor_name={vendor_name}" if vendor_name else "",
            f"--ops={repository.kind.op_separator.join(names)}" if named else "",
            f"--{tree}" if tree else "",
        )
        compiled = [] if _NO_KERNELS in further else ops
        labels = {"op": ops[0].id} if kind.each_op else {"target": title}
        labels |= {} if kind.built_in else {"ops": ",".join(names)}
        labels |= {} if name == CUSTOM else {"kind": name}
        if self.flags.dry_run:
            count = count_kernels(repository, compiled, chip, soc, with_needs=_NO_NEEDS not in further)
            labels["estimated_kernels"] = str(count)
            if count:
                log.info(f"{title} ({chip.name}) may compile up to {plural(count, 'kernel')}, less those in the cache")
        install = shlex.join(["tk", "install", *(names if named else ()), "--chip", chip.name])
        dest = f"{dist}/packages/{chip.name}"
        return PackageSpec(
            name=f"{title} ({chip.name})",
            labels=labels,
            chip=chip,
            soc=soc,
            folder=repository.folder,
            script=repository.kind.script,
            arguments=["--pkg", f"--soc={soc}", *filter(None, own), *further],
            takes_jobs=repository.script.takes_jobs,
            env=self._env(),
            sources=self._sources(tuple(op for op in ops if op in repository.examples) or self._any_op[tree], further),
            pool=_CHECKOUT,
            makes=kind.makes,
            vendor=vendor_name and vendor_of(repository, vendor_name),
            kernels={op.name: op.types for op in compiled if has_kernel(repository, op, chip)},
            may_lack_some=not named,
            dest=f"{dest}/{names[0]}" if kind.each_op else dest,
            vendors=f"{dist}/custom_opp/{chip.name}/vendors",
            install=install if name == CUSTOM and vendor_name and not (tree or self.flags.arguments) else "",
        )

    def _soc(self, chip: Chip) -> str:
        script, top = self._repository.script, self._build.workspace.root / self._repository.folder
        if re.search(r"\s", str(top)):
            raise TkError(f"build.sh splits its commands on spaces, so it cannot build in '{top}'; move the checkout")
        if not chip.family:
            raise TkError(f"{chip.name} has no family, which is the value of --soc; set it in [tk.chips.{chip.name}]")
        if not (soc := script.soc(chip)):
            raise TkError(f"this revision of {script.path} has no --soc for {chip.name}; choose another --chip")
        return soc

    def _further_arguments(self, kind: PackageKind) -> tuple[str, ...]:
        words = (*kind.arguments, *self._settings.arguments, *self.flags.arguments)
        path = self._build.workspace.getenv("ASCEND_3RD_LIB_PATH")  # The repositories' own CI passes it on like this.
        is_given = any(word.startswith(ThirdParty.FLAG) for word in words)
        if path and not is_given and ThirdParty.FLAG in self._repository.script.options:
            return (f"{ThirdParty.FLAG}={os.path.abspath(path)}", *words)
        return words

    def _env(self) -> dict[str, str]:
        """As vllm-ascend's build_aclnn.sh sets it."""
        workspace = self._build.workspace
        catlass = str(workspace.root / self._repository.folder / _CATLASS)
        paths = filter(None, (catlass, workspace.getenv("CPATH")))
        return {"CPATH": ":".join(paths)} if workspace.files.exists(catlass) else {}


def _sources(repository: Repository, ops: Sequence[OpFolder], arguments: Sequence[str]) -> PackageInputs:
    kind, third_party = repository.kind, ThirdParty(repository, arguments)

    def changes() -> list[str]:
        files = repository.workspace.files.anew()
        added = set(SourceTree(files, repository.index, repository.folder, kind).paths) - set(repository.sources.paths)
        return sorted(third_party.changes(files) | added)

    dist = str(repository.workspace.dist_dir)  # A script that lists every folder finds tk's own outputs there.
    filled = (repository.prefix + name for name in (kind.build_dir, BUILD_OUT, kind.own_cache) if name)
    return PackageInputs(repository.package_inputs(ops), third_party.key, third_party.folders, (*filled, dist), changes)
