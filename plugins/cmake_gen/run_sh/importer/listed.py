"""Read which ops RecOps.cmake or FbgemmAscend.cmake builds for each chip."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cmake_gen.run_sh.layout import Layout
from toolkit import TkError, located
from toolkit.sources.cmake import Lists, from_root

if TYPE_CHECKING:
    from toolkit import Chip, Workspace

is_op_list = re.compile(r"RECSDK_CUSTOM_OPS_(\w+)|_ASCENDC_OPS|ASCENDC_(?:A5_ONLY|A3)_OPS").fullmatch
is_adapter_list = re.compile(r"\w*ADAPTER_(?:SRCS|SOURCES)(?:_(\w+))?").fullmatch


@dataclass
class ListedOps:
    ops: dict[str, list[str]]
    """Names by chip, in load order."""
    folders: dict[str, str]
    """Of each name."""
    ops_dir: str

    def script(self, name: str, chip: Chip) -> str:
        """Without it, both CMake files skip the op for that chip."""
        return f"{self.folders[name]}/{chip.build_ver}/run.sh"


def is_generated(text: str) -> bool:
    """Whether the CMake file was made from the BUILD files, not the other way round."""
    return "tk codegen cmake" in text.partition("\n")[0]


def read_recsdk(workspace: Workspace, layout: Layout, lists: Lists) -> ListedOps:
    """One list a chip, of folders."""
    listed = ListedOps({}, {}, from_root((lists.values.get("ASCENDC_OPS_DIR") or [layout.ops_dir])[0]))
    for variable, names in lists.values.items():
        if (match := is_op_list(variable)) and match[1]:
            with located(variable):
                listed.ops[workspace.chips.get(match[1]).name] = list(dict.fromkeys(names))
            listed.folders |= {name: f"{listed.ops_dir}/{name}" for name in names}
    if not listed.folders:
        raise TkError("it lists no ops; tk reads them from set(RECSDK_CUSTOM_OPS_<chip> ...)")
    return listed


def read_fbgemm(workspace: Workspace, layout: Layout, lists: Lists) -> ListedOps:
    """One list of `vendor|folder`, in the load order of every chip, and two that narrow it for A2 and A3."""
    folders: dict[str, str] = {}
    for entry in lists.values.get("_ASCENDC_OPS", ()):
        name, _, folder = entry.partition("|")
        if not folder:
            raise TkError(f"_ASCENDC_OPS holds {entry!r}; write it as vendor|folder")
        with located("_ASCENDC_OPS"):
            if folders.setdefault(name, from_root(folder)) != from_root(folder):
                raise TkError(f"{name} is in both {folders[name]} and {from_root(folder)}; rename one")
    if "_ASCENDC_OPS" not in lists.values:
        folders = {posixpath.basename(folder): folder for folder in op_folders(workspace, layout, layout.ops_dir)}
    if not folders:
        raise TkError('it lists no ops; tk reads them from set(_ASCENDC_OPS "vendor|folder" ...)')
    a5_only, a3 = (lists.values.get(name, ()) for name in ("ASCENDC_A5_ONLY_OPS", "ASCENDC_A3_OPS"))
    ops = {
        "A2": [name for name in folders if name not in a5_only],
        "A3": [name for name in folders if name in a3],
        "A5": list(folders),
    }
    return ListedOps(ops, folders, layout.ops_dir)


READERS = {"fbgemm": read_fbgemm, "recsdk": read_recsdk}
"""By layout."""


def op_folders(workspace: Workspace, layout: Layout, ops_dir: str) -> list[str]:
    """Every folder that has a run.sh where an op would, listed or not."""
    places = sorted({chip.build_ver for chip in workspace.chips if chip.build_ver})
    shared = [f"!{glob}" for glob in layout.shared if not glob.startswith("!")]
    found = set()
    for script in (*(f"/{place}/run.sh" for place in places), "/run.sh"):
        paths = workspace.files.glob([f"{ops_dir}/{layout.op_glob}{script}", *shared])
        found |= {path.removesuffix(script) for path in paths}
    return sorted(found)
