"""msopgen projects: each is an op with no BUILD file, and is built in a sandbox."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from cmake_gen.opp.vendor import vendors_folder
from cmake_gen.package_settings import CUSTOM, check_vendor
from cmake_gen.packages import presets
from cmake_gen.packages.actions import package_actions
from cmake_gen.packages.flags import PackageRequest
from cmake_gen.packages.spec import INSTALLED, RUN_FILE, PackageInputs, PackageSpec
from toolkit import Op, Pool, TkError, Workspace, cmake_calls, default_jobs, format_list, located, log, split_list
from toolkit.repo import THIRD_PARTY, OpFolder, RepositoryKind, SourceTree, read_op
from toolkit.sources.cmake import is_true

if TYPE_CHECKING:
    from toolkit import Action, Build, Chip

_CORES_PER_BUILD = 4
_CMAKE_PATH = re.compile(r"\$\{(\w+_DIR)\}/(\.\./[\w./-]*)")


@dataclass(eq=False)
class MsopgenProject:
    workspace: Workspace
    folder: str
    name: str
    kind: RepositoryKind

    @cached_property
    def sources(self) -> SourceTree:
        return SourceTree(self.workspace.files, self.workspace.index, self.folder, self.kind)

    @cached_property
    def definition(self) -> OpFolder:
        return read_op(self.workspace.index, self.folder)

    @cached_property
    def _presets(self) -> dict[str, str]:
        return presets.values(posixpath.join(self.folder, presets.FILE), self.workspace.files.read_text)

    @property
    def has_binaries(self) -> bool:
        """If not, its package holds the kernels' sources, which CANN compiles at run time."""
        return is_true(self._presets.get(presets.BINARY, "ON"))

    @property
    def is_library(self) -> bool:
        """Whether it makes a library that holds its kernels, and no `.run` file."""
        path, files = posixpath.join(self.folder, "CMakeLists.txt"), self.workspace.files
        calls = cmake_calls(files.read_text(path, errors="replace") if files.exists(path) else "")
        types = {word.upper() for name, words, _ in calls if name == "npu_op_package" for word in words}
        by_cmake = "RUN" not in types and not types.isdisjoint({"SHARED", "STATIC"})
        return by_cmake or is_true(self._presets.get(presets.LIBRARY, ""))

    def presets_for(self, chip: Chip, vendor: str) -> dict[str, str]:
        """The presets name the CANN of whoever made the project, and the kernel compiler is this shell's."""
        home, own = self.workspace.toolchain.cann().home, self._presets.get(presets.CANN, "")
        if home and os.path.isabs(own) and self.workspace.files.exists(own) and not os.path.samefile(own, home):
            log.warning(
                f"{posixpath.join(self.folder, presets.FILE)} names the CANN in {own}, but tk builds with this "
                f"shell's, {home}; to use the other, source its set_env.sh"
            )
        return {presets.SOCS: chip.family, presets.VENDOR: vendor, presets.CANN: home}

    @property
    def vendor(self) -> str:
        name = self._presets.get(presets.VENDOR) or "customize"
        with located(posixpath.join(self.folder, presets.FILE)):
            check_vendor(name)
        return name

    @property
    def default_chips(self) -> list[Chip]:
        with located(f"{posixpath.join(self.folder, presets.FILE)}: {presets.SOCS}"):
            socs = split_list(self._presets.get(presets.SOCS, "").replace(";", ","))
            if not socs:
                raise TkError("it names no SoC; set it, for example to ascend910b")
            return list(self.workspace.chips.select(socs))

    @cached_property
    def op(self) -> Op:
        chips = self.workspace.chips
        socs = [*self.definition.socs, *self._presets.get(presets.SOCS, "").split(";")]
        named = {chip.name for chip in map(chips.find, socs) if chip}
        supported = tuple(chip.name for chip in chips if chip.name in named)
        return Op(self.name, directory=self.folder, chips=supported, aliases=self.definition.types)

    @cached_property
    def inputs(self) -> list[str]:
        return [path for path, exists in self.places.items() if exists]

    @cached_property
    def places(self) -> dict[str, bool]:
        """Its files, those of `_named` and those that any of them includes; each with whether it exists."""
        files, paths = self.workspace.files, list(self.sources.paths)
        for place in self._named:
            paths += [place] if os.path.isfile(files.observe(place)) else files.glob(["**"], place)
        paths = [path for path in paths if not path.startswith(f"{self.sources.prefix}{self.kind.build_dir}/")]
        return dict.fromkeys(paths, True) | self.sources.further_inputs(paths)

    def may_read(self, path: str) -> bool:
        """The file may have been deleted."""
        is_named = any(f"{path}/".startswith(f"{place}/") for place in self._named)
        return self.sources.is_source(path) or is_named or path in self.places

    @cached_property
    def _named(self) -> list[str]:
        """Its third-party folder, and the files and folders beyond its sources that its CMake files name."""
        places = [posixpath.join(self.folder, THIRD_PARTY)]
        for path in (path for path in self.sources.paths if path.endswith(("CMakeLists.txt", ".cmake"))):
            for variable, rest in _CMAKE_PATH.findall(self.workspace.files.read_text(path, errors="replace")):
                base = posixpath.dirname(path) if "CURRENT" in variable else self.folder
                place = posixpath.normpath(posixpath.join(base, rest))
                is_above = f"{self.workspace.root / self.folder}/".startswith(f"{self._absolute(place)}/")
                if "BINARY" not in variable and not is_above and not self.sources.is_source(f"{place}/"):
                    places.append(place)
        return places

    def _absolute(self, path: str) -> str:
        return os.path.normpath(self.workspace.root / path)


def projects_in(workspace: Workspace, folders: Mapping[str, RepositoryKind]) -> list[MsopgenProject]:
    """Each is named after its folder; or, if another has that name too, after its whole path."""
    names = [posixpath.basename(folder) or workspace.root.name for folder in folders]
    counts = Counter(names)
    return [
        MsopgenProject(workspace, folder, name if counts[name] == 1 else folder.replace("/", "-"), folders[folder])
        for folder, name in zip(folders, names, strict=True)
    ]


def affected(projects: Sequence[MsopgenProject], changed: Sequence[str]) -> dict[str, tuple[str, ...]]:
    answer: dict[str, tuple[str, ...]] = {}
    changed = [*changed, *getattr(changed, "above", ())]
    for project in projects:
        if cause := next(filter(project.may_read, changed), None):
            answer[project.name] = (cause,)
    return answer


def plan_projects(build: Build, projects: Sequence[MsopgenProject]) -> Iterator[Action]:
    if kinds := set(PackageRequest.of(build.options).kinds) - {CUSTOM}:
        raise TkError(f"--package {min(kinds)}: a msopgen project makes the one package that its presets choose")
    asked = {op.directory for op in build.selection.ops}
    chosen = [project for project in projects if project.folder in asked]
    if build.changed is not None:
        reached = affected(chosen, build.changed)
        chosen = [project for project in chosen if project.name in reached or "pants.toml" in build.changed]
    vendors = _distinct_vendors(projects)
    if renamed := [f"{p.name} as {vendors[p]}" for p in chosen if vendors[p] != p.vendor]:
        log.info(f"projects that share a vendor name would replace each other, so tk stages {format_list(renamed)}")
    for project in chosen:
        if others := [chip.name for chip in build.chips if chip.name not in project.op.chips]:
            message = f"{project.name} is not defined for {', '.join(others)}, but for {', '.join(project.op.chips)}"
            if len(others) == len(build.chips) and len(chosen) == 1 and build.changed is None:
                raise TkError(f"{message}; choose one with --chip")
            log.info(message)
        for chip in build.chips or project.default_chips:
            if chip.name not in others:
                yield from package_actions(build, _package(build, project, chip, vendors[project]))


def _distinct_vendors(projects: Sequence[MsopgenProject]) -> dict[MsopgenProject, str]:
    counts, vendors = Counter(project.vendor for project in projects), dict[MsopgenProject, str]()
    for project in projects:
        name = project.vendor
        if counts[name] > 1:
            name = base = f"{name}_{re.sub(r'[^0-9A-Za-z]+', '_', project.name).strip('_') or 'op'}"
            for number in range(2, len(projects) + 2):
                if name in counts or name in vendors.values():
                    name = f"{base}_{number}"
        vendors[project] = name
    return vendors


def _package(build: Build, project: MsopgenProject, chip: Chip, vendor: str) -> PackageSpec:
    workspace, arguments = build.workspace, PackageRequest.of(build.options).arguments
    names = [project.name] if project.folder else []
    installable = not (arguments or project.is_library)
    return PackageSpec(
        name=f"{project.name} ({chip.name})",
        labels={"op": project.name},
        chip=chip,
        soc=chip.family,
        folder=project.folder,
        script=project.kind.script,
        arguments=arguments,
        presets=project.presets_for(chip, vendor),
        sources=PackageInputs(project.inputs),
        pool=Pool("msopgen", build.jobs or max(2, default_jobs() // _CORES_PER_BUILD)),
        makes=INSTALLED if project.is_library else RUN_FILE,
        vendor="" if project.is_library else vendor,
        kernels={name: [name] for name in project.definition.types if project.has_binaries},
        dest="/".join([f"{workspace.dist_dir}/packages/{chip.name}", *names]),
        vendors=vendors_folder(workspace, chip.name),
        install=shlex.join(["tk", "install", *names, "--chip", chip.name]) if installable else "",
    )
