"""`tk codegen op`."""

from __future__ import annotations

import os
import tempfile
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from toolkit import Report, TkError, Workspace, input_name, located, log, plural, read_text, write_text

if TYPE_CHECKING:
    from micro_codegen.op.description import OpDescription
    from micro_codegen.op.verification import DtypeVerdict


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("formula", metavar="FORMULA_FILE", help="an elementwise or row-wise formula; - is stdin")
    parser.add_argument("--verify", action="store_true", help="first run the op on the host model, in each dtype")


def run(workspace: Workspace, options: Namespace) -> Report:
    from micro_codegen.op.files import render_files
    from micro_codegen.op.folder import changes_to, without_mark
    from micro_codegen.op.names import type_of
    from micro_codegen.op.reading import read_op

    folder, source = Path(options.output), input_name(options.formula)
    name = os.path.basename(os.path.abspath(folder))
    with located(f"-o {options.output}"):
        type_of(name)
        if os.path.lexists(folder) and not folder.is_dir():
            raise TkError("it is not a folder; name the folder of the op, such as norm/rms_norm")
    text = read_text(options.formula)
    with located(source):
        op = read_op(workspace, text, name)
    for warning in dict.fromkeys(warning for variant in op.variants for warning in variant.function.warnings):
        log.warning(f"{source}: {warning}")

    files = render_files(op) | {f"{name}.formula": without_mark(text)}
    verdicts = _verified(op, files) if options.verify else []
    changes = changes_to(folder, files, Path(options.formula))
    data = {
        "op": name,
        "type": op.type,
        "folder": str(folder),
        "dtypes": [variant.dtype.name for variant in op.variants],
        "files": sorted(files),
        "up_to_date": not changes.paths,
        "changed": changes.paths,
        "verification": [{"ok": verdict.ok, **asdict(verdict)} for verdict in verdicts],
    }
    if not all(verdict.ok for verdict in verdicts):
        return Report("", data, ok=False)
    if not changes.paths:
        return Report(f"{folder} is up to date", data)
    if options.check:
        fix = "undo the edits, or delete the edited files and " if changes.edited else ""
        paths = "".join(f"  {path}{' (edited)' * (path in changes.edited)}\n" for path in changes.paths)
        return Report(f"{folder} is not what {source} gives; {fix}run it without --check\n{paths}", data, ok=False)
    changes.apply()
    dtypes = ", ".join(variant.dtype.name for variant in op.variants)
    return Report(f"wrote {plural(len(changes.texts), 'file')} in {folder}: the op {op.type}, for {dtypes}", data)


def _verified(op: OpDescription, files: dict[str, str]) -> list[DtypeVerdict]:
    """In a scratch folder, so that an op that is wrong is never written."""
    from micro_codegen.op.verification import verify_op

    with tempfile.TemporaryDirectory(prefix="tk-op-") as scratch:
        for path, text in files.items():
            write_text(f"{scratch}/{path}", text)
        verdicts = verify_op(op, Path(scratch))
    for verdict in verdicts:
        (log.info if verdict.ok else log.error)(str(verdict))
    return verdicts
