"""Find generated ops, for the registry and for `tk test`. Every build asks, so this imports little."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from micro_codegen.op import CHIP, MARK
from toolkit import TkError, located, read_text

if TYPE_CHECKING:
    from pathlib import Path

    from toolkit import Action, Op, TestPlan, TestRequest, Workspace


def generated_ops(workspace: Workspace) -> Iterator[Op]:
    """A repository of ops lists generated ops with its other ops, so only a plain workspace is searched."""
    if not workspace.repository:
        for folder, last in map(posixpath.split, workspace.folders):
            if last == "op_kernel" and _holds_one(workspace, folder):
                from micro_codegen.op.names import type_of
                from toolkit import Op

                name = posixpath.basename(folder)
                yield Op(name, directory=folder, chips=(CHIP,), aliases=(type_of(name),))


def plan_tests(request: TestRequest) -> TestPlan:
    from toolkit import Test, TestPlan

    generated = {op.id for op in request.selection.ops if is_generated(request.workspace, op)}
    # request.ops() is slow, so it is called only if there is a generated op.
    ops = [(op, why) for op, why in request.ops() if op.id in generated] if generated else []
    chip = request.workspace.chips.get(CHIP)
    return TestPlan([Test(_action(request, op), why) for op, why in ops if chip in request.chips_of(op)])


def is_generated(workspace: Workspace, op: Op) -> bool:
    return bool(op.directory and _holds_one(workspace, op.directory))


def _holds_one(workspace: Workspace, folder: str) -> bool:
    """Whether tk wrote the op, edited since or not. A formula is no proof: a hand-written op may have one too."""
    files = workspace.files
    return files.exists(posixpath.join(folder, f"{posixpath.basename(folder)}.formula")) and any(
        MARK in files.read_text(path, errors="replace") for path in files.glob(["op_kernel/*"], folder)
    )


def _action(request: TestRequest, op: Op) -> Action:
    from micro_codegen.verification.tools import compiler_command, library_versions

    workspace, compiler = request.workspace, compiler_command()
    return request.action(
        op,
        workspace.chips.get(CHIP),
        kind="formula",
        sources=[f"{op.name}.formula", "op_host/**", "op_kernel/**"],
        argv=("run the op on the host model", shlex.join(compiler)),
        function=partial(_test, workspace, op),
        toolchain={**workspace.toolchain.describe(compiler), **library_versions()},
    )


def _test(workspace: Workspace, op: Op, folder: Path) -> str:
    """The files as they are, which need not be what the formula would give today."""
    from micro_codegen.op.reading import read_op
    from micro_codegen.op.verification import verify_op

    formula = f"{op.directory}/{op.name}.formula"
    with located(formula):
        described = read_op(workspace, read_text(folder / f"{op.name}.formula", shown=formula), op.name)
    verdicts = verify_op(described, folder)
    lines = "".join(f"{verdict}\n" for verdict in verdicts)
    if not all(verdict.ok for verdict in verdicts):
        raise TkError(f"{lines}If the formula has changed, run `tk codegen op {formula} -o {op.directory}`")
    return lines
