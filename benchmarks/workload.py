"""The build benchmark's tree: ops of ten 1 KiB sources and a script, one shared header, three chips."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

CHIPS = ("A2", "A3", "A5")
SOURCES = tuple(f"src{number}.cpp" for number in range(10))
HEADER = "common/common.h"
SCRIPT = "run.sh"
"""Run from the op's folder as `sh run.sh CHIP OUTPUT`."""

_BUILD = """build_step(
    command="sh run.sh $TK_CHIP out.o",
    sources=["*.cpp", "run.sh"],
    outputs=["out.o"],
    dependencies=["common"],
    chips=["A2", "A3", "A5"],
)
"""


def op_folders(count: int) -> Iterator[str]:
    return (f"group{number % 20}/op{number}" for number in range(count))


def write_sources(root: Path, count: int) -> None:
    (root / "common").mkdir(parents=True)
    (root / HEADER).write_text("// shared\n" * 100)
    for folder in op_folders(count):
        (root / folder).mkdir(parents=True)
        for name in SOURCES:
            (root / folder / name).write_text(f"// {folder}/{name}\n".ljust(1023, "x") + "\n")
        (root / folder / SCRIPT).write_text(f'{{ echo "$1"; cat *.cpp ../../{HEADER}; }} > "$2"\n')


def write_tk(root: Path, count: int) -> None:
    write_sources(root, count)
    (root / "pants.toml").write_text("[tk]\n")
    (root / "common/BUILD").write_text('files(sources=["common.h"])\n')
    for folder in op_folders(count):
        (root / folder / "BUILD").write_text(_BUILD)


def write_ninja(root: Path, count: int) -> None:
    write_sources(root, count)
    lines = ["rule op", f"  command = cd $folder && sh {SCRIPT} $chip ../../$out"]
    for folder in op_folders(count):
        inputs = " ".join(f"{folder}/{name}" for name in (*SOURCES, SCRIPT))
        for chip in CHIPS:
            lines.append(f"build dist/{folder}/{chip}/out.o: op {inputs} {HEADER}")
            lines += [f"  folder = {folder}", f"  chip = {chip}"]
    (root / "build.ninja").write_text("\n".join(lines) + "\n")


def edit_one_source(root: Path) -> None:
    with (root / next(op_folders(1)) / SOURCES[0]).open("a") as stream:
        stream.write("// edit\n")
