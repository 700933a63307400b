"""Compile the adapter for the generated CMake file, with the very commands that CMake would run."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from cmake_gen.pytorch.compiling import AdapterCompiler, split_includes
from cmake_gen.run_sh.targets import AscendAdapter, adapter_sources
from toolkit import Action, TkError, log, parse_json, plural

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit import Build

_READS_A_FILE = ("@", "-include", "-imacros", "-iquote", "-idirafter", "-fprofile", "--coverage", "-gsplit-dwarf")


def plan_objects(build: Build, database: str) -> Iterator[Action]:
    """Put the object for each command of compile_commands.json in `<dist>/tk-objects/current/<its -o>/`.

    A command that uses files which tk cannot follow gets none, and CMake then runs the compiler itself.
    """
    workspace = build.workspace
    sources = adapter_sources(workspace, workspace.targets.of_type(AscendAdapter))
    objects, needs, left = f"{workspace.dist_dir}/tk-objects", [], 0
    for source, command, output in _commands(build, database):
        if source not in sources:
            continue
        includes, flags = split_includes(command[1:])
        generated = any(f"{folder}/".startswith(f"{workspace.dist_dir}/") for _, folder in includes)
        if generated or output.startswith(("/", "../")) or any(flag.startswith(_READS_A_FILE) for flag in flags):
            left += 1
            continue
        name, labels = f"compile {output}", {"target": sources[source].address}
        yield workspace.shared(AdapterCompiler).compile(
            build.jobs, name, labels, command, source, f"{objects}/compiled/{output}"
        )
        needs.append((name, f"objects/{output}"))
    if left:
        log.warning(f"CMake will compile {plural(left, 'adapter source')} itself: tk cannot follow all that they read")

    def note(work: Path) -> None:
        (work / "objects/list").write_text("".join(f"{place}\n" for _, place in needs), encoding="utf-8")

    # One action fills the whole folder, so that no object of an earlier command stays in it.
    yield Action(
        name="objects for CMake",
        labels={"target": "objects for CMake"},
        argv=("gather",),
        function=note,
        needs=tuple(needs),
        outputs=("objects/list", *(place for _, place in needs)),
        strip_prefix="objects",
        dest=f"{objects}/current",
        listed=False,
    )


def _commands(build: Build, database: str) -> Iterator[tuple[str, list[str], str]]:
    """The source from the root, the compiler with its flags, and the object from the build folder."""
    files = build.workspace.files  # CMake writes none if no target has an adapter's source.
    entries: Any = parse_json(files.read_text(database), database) if files.exists(database) else []
    try:
        for entry in entries:
            words = shlex.split(entry["command"])
            if words[-4:-3] == ["-o"] and words[-2] == "-c":
                source = os.path.relpath(_real_folder(entry["file"]), build.workspace.root)
                output = os.path.relpath(os.path.join(entry["directory"], words[-3]), os.path.dirname(database))
                yield source, words[:-4], output
    except (LookupError, TypeError, ValueError):
        raise TkError(f"{database} is not as CMake writes it; configure again") from None


def _real_folder(file: str) -> str:
    return os.path.join(os.path.realpath(os.path.dirname(file)), os.path.basename(file))
