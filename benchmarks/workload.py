"""The build benchmark's tree: ops of ten 1 KiB sources and a script, one shared header, three chips.

tk's copy is a workspace as users have one: `ascend_op` targets with their stage, a `fused_kernel` and a local plugin.
"""

from __future__ import annotations

import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

CHIPS = {"A2": "ai_core-Ascend910B1", "A3": "ai_core-Ascend910_93", "A5": "ai_core-Ascend950"}
SOURCES = tuple(f"v220/op_kernel/src{number}.cpp" for number in range(10))
HEADER = "common/common.h"
SCRIPT = "v220/run.sh"
"""Run from its own folder as `bash run.sh CORE`; it installs one file in a vendor's folder."""
OTHER_ACTIONS = 1

_RUN_SH = """vendor=$FBGEMM_ASCEND_INSTALL_PATH/vendors/{name}
mkdir -p "$vendor" && {{ echo "$1"; cat ../v220/op_kernel/*.cpp ../../../common/common.h; }} > "$vendor/out.o"
"""
_BUILD = 'ascend_op(chips=["A2", "A3", "A5"], dependencies=["common"], arguments="positional")\n'
_PLUGIN = """
from toolkit import hookimpl

TK_TRACKS_READS = True

@hookimpl
def tk_build(build, target, chip):
    return None

@hookimpl
def tk_build_finished(build):
    return None
"""
_numbers = itertools.count()


def op_folders(count: int) -> Iterator[str]:
    return (f"group{number % 20}/op{number}" for number in range(count))


def write_sources(root: Path, count: int) -> None:
    (root / "common").mkdir(parents=True)
    (root / HEADER).write_text("// shared\n" * 100)
    for folder in op_folders(count):
        (root / folder / SOURCES[0]).parent.mkdir(parents=True)
        for name in SOURCES:
            (root / folder / name).write_text(f"// {folder}/{name}\n".ljust(1023, "x") + "\n")
        (root / folder / SCRIPT).write_text(_RUN_SH.format(name=Path(folder).name))


def write_tk(root: Path, count: int) -> None:
    write_sources(root, count)
    settings = '[tk]\nlocal_plugins = ["plugin.py"]\n[tk.chips.A5]\nbuild_ver = "v220"\n'
    (root / "pants.toml").write_text(settings)
    (root / "plugin.py").write_text(_PLUGIN)
    (root / "common/BUILD").write_text('files(sources=["common.h"])\n')
    (root / "fused").mkdir()
    shutil.copy(Path(__file__).parents[1] / "examples/fused/bias_add.json", root / "fused")
    (root / "fused/BUILD").write_text('fused_kernel(sources=["bias_add.json"], chips=["A2"])\n')
    for folder in op_folders(count):
        (root / folder / "BUILD").write_text(_BUILD)


def write_ninja(root: Path, count: int) -> None:
    write_sources(root, count)
    command = "cd $folder/v220 && FBGEMM_ASCEND_INSTALL_PATH=../../../dist/$chip bash run.sh $core"
    lines = ["rule op", f"  command = {command}"]
    for folder in op_folders(count):
        inputs = " ".join(f"{folder}/{name}" for name in (*SOURCES, SCRIPT))
        for chip, core in CHIPS.items():
            lines.append(f"build dist/{chip}/vendors/{Path(folder).name}/out.o: op {inputs} {HEADER}")
            lines += [f"  folder = {folder}", f"  chip = {chip}", f"  core = {core}"]
    (root / "build.ninja").write_text("\n".join(lines) + "\n")


def edit_one_source(root: Path) -> None:
    with (root / next(op_folders(1)) / SOURCES[0]).open("a") as stream:
        stream.write("// edit\n")


def edit_another_op(root: Path) -> None:
    """Each time in an op that the last build did not have to redo."""
    folders = sorted(root.glob("group1/op*"), key=lambda folder: (folder / SOURCES[0]).stat().st_mtime_ns)
    with (folders[0] / SOURCES[0]).open("a") as stream:
        stream.write("// edit\n")


def add_one_source(root: Path) -> None:
    (root / next(op_folders(1)) / SOURCES[0]).with_name(f"new{next(_numbers)}.cpp").write_text("// new\n")


def edit_one_declaration(root: Path) -> None:
    """A real change of one op's build: a variable in its environment."""
    declaration = _BUILD.replace(")", f', env=["LEVEL={next(_numbers)}"])')
    (root / next(op_folders(1)) / "BUILD").write_text(declaration)
