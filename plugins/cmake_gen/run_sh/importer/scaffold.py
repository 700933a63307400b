"""Turn the lists of RecOps.cmake or FbgemmAscend.cmake into BUILD files and settings."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from cmake_gen.run_sh.importer.listed import READERS, ListedOps, is_adapter_list, is_generated, is_op_list, op_folders
from cmake_gen.run_sh.layout import LAYOUTS, Layout
from cmake_gen.run_sh.project import Project
from cmake_gen.run_sh.targets import AscendAdapter, is_plain_name
from toolkit import Scaffold, TkError, Workspace, cmake_calls, located, plural
from toolkit.sources.cmake import Lists, from_root, read_lists

_SETTINGS = "tk.plugins.cmake_gen"


class Imported(NamedTuple):
    chips: list[str]
    adapters: list[str]
    """Their addresses."""
    unlisted: list[str]
    """The folders of the ops that nothing declares."""
    summary: Sequence[str] = ()
    """The last notes for the user."""


def import_project(workspace: Workspace, scaffold: Scaffold) -> Imported | None:
    name = next((name for name in READERS if workspace.files.exists(LAYOUTS[name].cmake_file)), None)
    if not name:
        return None
    layout = LAYOUTS[name]
    text = workspace.files.read_text(layout.cmake_file, errors="replace")  # Comments may be in GBK.
    if is_generated(text) and (chips := list(workspace.shared(Project).ops_by_chip)):
        adapters = [adapter.address for adapter in workspace.targets.of_type(AscendAdapter)]
        return Imported(chips, adapters, _unlisted(workspace, layout, layout.ops_dir, ()))
    lists = read_lists(text, layout.cmake_file)
    for variable, changes in lists.conditional.items():
        if is_op_list(variable) or is_adapter_list(variable):
            scaffold.notes += [
                f"{layout.cmake_file}:{line}: this change to {variable} depends on running CMake and was not imported"
                for line, _ in changes
            ]
    with located(layout.cmake_file):
        listed = READERS[name](workspace, layout, lists)
        buildable = _add_ops(workspace, layout, listed, scaffold)
        scaffold.add_settings(_SETTINGS, layout=name)
        _add_settings(workspace, layout, lists, buildable, scaffold)
        adapters = _add_adapters(workspace, layout, lists, scaffold)
    ops = plural(len({op for ops in buildable.values() for op in ops}), "op")
    counts = ", ".join(f"{len(ops)} for {chip}" for chip, ops in buildable.items())
    summary = f"imported {ops} from {layout.cmake_file} ({counts}); next: tk build"
    built = {listed.folders[op] for ops in buildable.values() for op in ops}
    return Imported(list(buildable), adapters, _unlisted(workspace, layout, listed.ops_dir, built), [summary])


def add_unlisted_ops(workspace: Workspace, scaffold: Scaffold, imported: Imported, tested: Collection[str]) -> None:
    """Declare those that tests use, and name the others."""
    files, cmake_file = workspace.files, workspace.shared(Project).layout.cmake_file
    for folder in imported.unlisted:
        name = posixpath.basename(folder)
        scripts = {
            chip.name: script
            for chip in workspace.chips.select(imported.chips)
            for script in filter(files.exists, (f"{folder}/run.sh", f"{folder}/{chip.build_ver}/run.sh"))
        }
        if folder in tested and scripts and is_plain_name(name):
            names = _names_in(files.read_text(next(iter(scripts.values())), errors="replace"), name)
            scaffold.add_target(folder, "ascend_op", name=name, chips=list(scripts), **names, shipped=False)
            scaffold.notes.append(f"{name} is built only for its tests, as {cmake_file} does not list it")
        else:
            fix = "to build it, give it an ascend_op"
            scaffold.notes.append(f"{folder} was left out, as {cmake_file} does not build it; {fix}")


def root_calls(workspace: Workspace, name: str = "") -> Iterator[tuple[str, ...]]:
    """The arguments of the calls in CMakeLists.txt; with a `name`, only of those."""
    if workspace.files.exists("CMakeLists.txt"):
        calls = cmake_calls(workspace.files.read_text("CMakeLists.txt", errors="replace"))
        yield from (call.arguments for call in calls if name in ("", call.name))


def _unlisted(workspace: Workspace, layout: Layout, ops_dir: str, built: Collection[str]) -> list[str]:
    known = {*built, *(op.folder for op in workspace.shared(Project).ops)}
    return [folder for folder in op_folders(workspace, layout, ops_dir) if folder not in known]


def _add_ops(workspace: Workspace, layout: Layout, listed: ListedOps, scaffold: Scaffold) -> dict[str, list[str]]:
    """Return the names that can be built, by chip and in load order."""
    buildable: dict[str, list[str]] = {}
    fields: dict[str, dict[str, str]] = {}
    for chip in (chip for chip in workspace.chips if chip.name in listed.ops):
        for name in listed.ops[chip.name]:
            if not is_plain_name(name):
                raise TkError(f"{name!r}, listed for {chip.name}, cannot be an op's name")
            script = listed.script(name, chip)
            if not workspace.files.exists(script):
                scaffold.notes.append(f"{name} is listed for {chip.name} but was left out: there is no {script}")
                continue
            buildable.setdefault(chip.name, []).append(name)
            fields.setdefault(name, {}).update(_names_in(workspace.files.read_text(script, errors="replace"), name))
    for name in sorted(fields):
        chips = [chip for chip in buildable if name in buildable[chip]]
        scaffold.add_target(listed.folders[name], "ascend_op", name=name, chips=chips, **fields[name])
    return buildable


def _names_in(script: str, op: str) -> dict[str, str]:
    """The fields `project` and `vendor`, where a run.sh gives them other values than the op's name."""

    def value(variable: str) -> str | None:
        match = re.search(rf"""^[ \t]*(?:export +)?{variable}=["']?(\w+)["']?[ \t]*(?:#.*)?$""", script, re.MULTILINE)
        return match and match[1]

    project = value("vendor_name") or op
    names = {"project": project, "vendor": value("CMAKE_PRESET_VENDOR_NAME") or project}
    return {field: name for field, name in names.items() if name != op}


def _add_settings(
    workspace: Workspace, layout: Layout, lists: Lists, buildable: dict[str, list[str]], scaffold: Scaffold
) -> None:
    if layout.extract_script and (script := lists.values.get("ASCENDC_EXTRACT_SCRIPT")):
        with located("ASCENDC_EXTRACT_SCRIPT"):
            if from_root(script[0]) != layout.extract_script:
                scaffold.add_settings(_SETTINGS, extract_script=from_root(script[0]))
    chosen = workspace.chips.select(_default_variants(lists, layout) or layout.default_variants)
    if (variants := [chip.name for chip in chosen if chip.name in buildable]) != list(buildable):
        scaffold.add_settings(_SETTINGS, variants=variants)
    if order := {chip: ops for chip, ops in buildable.items() if ops != sorted(ops)}:
        scaffold.add_settings(f"{_SETTINGS}.order", **order)
    # Both files choose each variant's core in a function, through its parameter `out_ai`.
    named = (word for _, words in lists.conditional.get("${out_ai}", ()) for word in words if "ai_core-" in word)
    cores = {chip.name: core for core in (*layout.cores, *named) if (chip := workspace.chips.find(core))}
    for name, core in cores.items():
        if core != workspace.chips.get(name).ai_core:
            scaffold.add_settings(f"tk.chips.{name}", ai_core=core)


def _default_variants(lists: Lists, layout: Layout) -> tuple[str, ...]:
    guarded = [items for _, items in lists.conditional.get(layout.variants_variable, ())]
    words = next(iter(guarded), lists.values.get(layout.variants_variable, []))
    return () if any("$" in word for word in words) else tuple(words)


def _add_adapters(workspace: Workspace, layout: Layout, lists: Lists, scaffold: Scaffold) -> list[str]:
    """Return their addresses."""
    addresses = []
    words = (word for words in root_calls(workspace, "target_include_directories") for word in words)
    own = (word for word in words if re.fullmatch(r"\$\{\w*SOURCE_DIR\}(/(?!\.\.)[^$]*)?", word))
    includes = list(dict.fromkeys(map(from_root, own)))
    for variable, items in lists.values.items():
        match = is_adapter_list(variable)
        if not match or not items:
            continue
        with located(variable):
            paths = list(map(from_root, items))
            fields = {"chips": [workspace.chips.get(match[1]).name]} if match[1] else {}
        missing = (path for path in paths if not workspace.files.exists(path))
        scaffold.notes += [f"{variable} names {path}, which does not exist" for path in missing]
        folder = posixpath.commonpath([posixpath.dirname(path) for path in paths])
        name = f"adapter_{match[1].lower()}" if match[1] else "adapter"
        if includes and includes != list(layout.adapter_includes):
            fields["includes"] = includes
        fields["sources"] = [posixpath.relpath(path, folder or ".") for path in paths]
        scaffold.add_target(folder, "ascend_adapter", name=name, **fields)
        addresses.append(f"{folder or '//'}:{name}")
    return addresses
