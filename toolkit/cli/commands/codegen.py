"""`tk codegen NAME`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from toolkit import commands
from toolkit.cli.parser import epilog
from toolkit.commands import Report
from toolkit.errors import TkError
from toolkit.goals.codegen import generators
from toolkit.output_flags import check_output_file
from toolkit.text import read_text, write_text
from toolkit.workspace.workspace import Workspace


def add_arguments(parser: ArgumentParser, workspace: Workspace) -> None:
    choices = parser.add_subparsers(dest="generator", metavar="GENERATOR", required=True)
    for generator in generators(workspace).values():
        if command := generator.command:
            own = choices.add_parser(
                generator.name,
                help=command.summary,
                description=command.summary,
                epilog=epilog(command.example),
            )
            output = "FOLDER" if generator.writes_folder else "FILE"
            meaning = "the folder to write" if generator.writes_folder else "replace FILE; by default print the text"
            own.add_argument("-o", "--output", metavar=output, required=generator.writes_folder, help=meaning)
            own.add_argument("--check", action="store_true", help=f"write nothing; exit 1 if {output} is out of date")
            if command.add_arguments:
                with workspace.plugins.blame(workspace.plugins.owner(generator), f"in {generator.name!r}"):
                    commands.add_arguments(command.add_arguments, own, workspace)


def run(workspace: Workspace, options: Namespace) -> Report:
    generator = generators(workspace)[options.generator]
    assert generator.command
    blamed = workspace.plugins.blame(workspace.plugins.owner(generator), f"in {generator.name!r}")
    run_command = blamed(generator.command.run)
    if generator.writes_folder:
        return run_command(workspace, options)
    if options.output == "-":
        options.output = None
    if options.check and not options.output:
        if not generator.default_output:
            raise TkError("--check needs the file to compare with; add -o FILE")
        options.output = os.path.relpath(workspace.root / generator.default_output)
    if options.output and not options.check:
        given = (value for name, value in vars(options).items() if name not in ("output", "generator"))
        words = (word for value in given for word in (value if isinstance(value, list) else [value]))
        check_output_file("-o", options.output, (str(word) for word in words if isinstance(word, (str, os.PathLike))))
    made = run_command(workspace, options)
    path = options.output
    if not path or not made.ok:
        return Report(made.text, {"text": made.text, **made.data}, made.ok)

    current = os.path.isfile(path) and read_text(path, errors="replace") == made.text
    data = {**made.data, "file": path, "up_to_date": current}
    if current:  # Left alone, so that make sees no change.
        return Report(f"{path} is up to date", data)
    if options.check:
        return Report(f"{path} is out of date; run the same command with `-o {path}` and no --check", data, ok=False)
    write_text(path, made.text)
    return Report(f"wrote {path}", data)
