"""`tk init`: turn the lists of RecOps.cmake or FbgemmAscend.cmake into BUILD files."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass, field

from cmake_gen.importer.cmake_lists import Lists, read_lists
from cmake_gen.layout import LAYOUTS, Layout
from cmake_gen.targets import AscendOp, is_plain_name
from toolkit import Scaffold, TkError, Workspace, plural

_SETTINGS = "tk.plugins.cmake_gen"
_RECSDK_LIST = re.compile(r"RECSDK_CUSTOM_OPS_(\w+)").fullmatch
_ADAPTER_LIST = re.compile(r"\w*ADAPTER_(?:SRCS|SOURCES)(?:_(\w+))?").fullmatch
_VENDOR = re.compile(r"""^[ \t]*(?:export +)?CMAKE_PRESET_VENDOR_NAME=["']?(\w+)["']?[ \t]*(?:#.*)?$""", re.MULTILINE)


@dataclass
class Listed:
    """What the CMake file asks for."""

    ops: dict[str, list[str]] = field(default_factory=dict)
    """Names by chip, in load order."""
    folders: dict[str, str] = field(default_factory=dict)
    default_variants: tuple[str, ...] = ()


def import_project(workspace: Workspace, scaffold: Scaffold) -> None:
    found = [name for name in ("fbgemm", "recsdk") if workspace.files.exists(LAYOUTS[name].cmake_file)]
    if not found:
        return
    layout = LAYOUTS[found[0]]
    text = workspace.files.read_text(layout.cmake_file, errors="replace")  # Comments may be in GBK.
    if "tk codegen cmake" in text.partition("\n")[0] and workspace.targets.of_type(AscendOp):
        return  # The file was made from the BUILD files, not the other way round.
    lists = read_lists(text, layout.cmake_file)
    for name, changes in lists.conditional.items():
        if _RECSDK_LIST(name) or _ADAPTER_LIST(name):
            scaffold.notes += [
                f"{layout.cmake_file}:{line}: this change to {name} depends on running CMake and was not imported"
                for line, _ in changes
            ]
    read = _read_recsdk if found[0] == "recsdk" else _read_fbgemm
    listed = read(workspace, layout, lists, scaffold)
    scaffold.add_settings(_SETTINGS, layout=found[0])
    _add_ops(workspace, layout, listed, scaffold)
    _add_adapters(workspace, layout, lists, scaffold)


def _read_recsdk(workspace: Workspace, layout: Layout, lists: Lists, scaffold: Scaffold) -> Listed:
    ops_dir = _path(lists.values.get("ASCENDC_OPS_DIR") or [layout.ops_dir])
    listed = Listed(default_variants=_default_variants(lists, layout) or ("A2", "A3", "A5"))
    for variable, names in lists.values.items():
        if match := _RECSDK_LIST(variable):
            listed.ops[_chip(workspace, layout, variable, match[1])] = list(dict.fromkeys(names))
            listed.folders |= {name: f"{ops_dir}/{name}" for name in names}
    if not any(listed.ops.values()):
        raise TkError(f"{layout.cmake_file} lists no ops; tk reads them from set(RECSDK_CUSTOM_OPS_<chip> ...)")
    script = _path(lists.values.get("ASCENDC_EXTRACT_SCRIPT") or [layout.extract_script])
    if script != layout.extract_script:
        scaffold.add_settings(_SETTINGS, extract_script=script)
    return listed


def _read_fbgemm(workspace: Workspace, layout: Layout, lists: Lists, scaffold: Scaffold) -> Listed:
    """Ops come from the folders. Lists are known by what they hold, and by the chip in their name."""
    scripts = workspace.files.glob([f"{layout.ops_dir}/*/*/*/run.sh", *(f"!{glob}" for glob in layout.shared)])
    folders = {posixpath.basename(folder): folder for folder in (path.rsplit("/", 2)[0] for path in scripts)}

    def named_in(pattern: str) -> list[str] | None:
        for variable, items in lists.values.items():
            names = [word for item in items for word in re.split(r"[|/]", item) if word in folders]
            if names and re.search(pattern, variable):
                return list(dict.fromkeys(names))
        return None

    everything = named_in(r"^(?!.*A[235])") or []
    everything = everything if len(everything) == len(folders) else sorted(folders)
    not_a2 = named_in(r"A5.*ONLY|ONLY.*A5|A2.*(EXCL|SKIP|UNSUP)|(EXCL|SKIP|UNSUP|NO_).*A2") or []
    a2 = named_in(r"^(?!.*(EXCL|SKIP|UNSUP|NO_)).*A2") or [name for name in everything if name not in not_a2]
    a3 = named_in(r"^(?!.*(EXCL|SKIP|UNSUP|NO_)).*A3")
    if a3 is None:
        scaffold.notes.append(f'{layout.cmake_file} has no list of A3 ops that tk can find; add "A3" to chips by hand')
    scaffold.add_settings("tk.chips.A2", ai_core="ai_core-Ascend910B2")
    return Listed({"A2": a2, "A3": a3 or [], "A5": everything}, folders, ("A5", "A2", "A3"))


def _add_ops(workspace: Workspace, layout: Layout, listed: Listed, scaffold: Scaffold) -> None:
    buildable: dict[str, list[str]] = {}
    vendors: dict[str, str] = {}
    for chip in (chip for chip in workspace.chips if chip.name in listed.ops):
        for name in listed.ops[chip.name]:
            if not is_plain_name(name):
                raise TkError(f"{layout.cmake_file}: {name!r}, listed for {chip.name}, cannot be an op's name")
            script = f"{listed.folders[name]}/{chip.build_ver}/run.sh"
            if not workspace.files.exists(script):
                scaffold.notes.append(f"{name} is listed for {chip.name} but was left out: there is no {script}")
                continue
            buildable.setdefault(chip.name, []).append(name)
            if match := _VENDOR.search(workspace.files.read_text(script, errors="replace")):
                vendors[name] = match[1]
    names = sorted({name for names in buildable.values() for name in names})
    for name in names:
        chips = [chip for chip in buildable if name in buildable[chip]]
        vendor = {"vendor": vendors[name]} if vendors.get(name, name) != name else {}
        scaffold.add_target(listed.folders[name], "ascend_op", name=name, chips=chips, **vendor)

    chosen = workspace.chips.select(listed.default_variants)
    if (variants := [chip.name for chip in chosen if chip.name in buildable]) != list(buildable):
        scaffold.add_settings(_SETTINGS, variants=variants)
    if order := {chip: ops for chip, ops in buildable.items() if ops != sorted(ops)}:
        scaffold.add_settings(f"{_SETTINGS}.order", **order)
    counts = ", ".join(f"{len(ops)} for {chip}" for chip, ops in buildable.items())
    scaffold.notes.append(f"imported {plural(len(names), 'op')} from {layout.cmake_file} ({counts}); next: tk build")


def _add_adapters(workspace: Workspace, layout: Layout, lists: Lists, scaffold: Scaffold) -> None:
    for variable, items in lists.values.items():
        match = _ADAPTER_LIST(variable)
        if not match or not items:
            continue
        paths = [_path([item]) for item in items]
        for path in paths:
            if "${" in path or path.startswith(("/", "../")):
                raise TkError(f"{layout.cmake_file}: {variable} holds {path!r}; write it as a path from the root")
            if not workspace.files.exists(path):
                scaffold.notes.append(f"{variable} names {path}, which does not exist")
        folder = posixpath.commonpath([posixpath.dirname(path) for path in paths])
        chips = {"chips": [_chip(workspace, layout, variable, match[1])]} if match[1] else {}
        name = f"adapter_{match[1].lower()}" if match[1] else "adapter"
        sources = [posixpath.relpath(path, folder or ".") for path in paths]
        scaffold.add_target(folder, "ascend_adapter", name=name, **chips, sources=sources)


def _default_variants(lists: Lists, layout: Layout) -> tuple[str, ...]:
    guarded = [items for _, items in lists.conditional.get(layout.variants_variable, ())]
    words = next(iter(guarded), lists.values.get(layout.variants_variable, []))
    return () if any("$" in word for word in words) else tuple(words)


def _chip(workspace: Workspace, layout: Layout, variable: str, name: str) -> str:
    try:
        return workspace.chips.get(name).name
    except TkError as error:
        raise TkError(f"{layout.cmake_file}: {variable}: {error}") from None


def _path(items: list[str]) -> str:
    return posixpath.normpath(re.sub(r"^\$\{\w*SOURCE_DIR\}", ".", items[0]))
