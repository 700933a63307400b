"""`tk chips`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from toolkit.commands import Report
from toolkit.text import format_table
from toolkit.workspace.workspace import Workspace

_CHIP_COLUMNS = ("name", "family", "build_ver", "ai_core", "npu_arch", "aliases")
_SOC_COLUMNS = ("name", "cube_cores", "vector_cores", "cube_mhz", "ub_kib", "l1_kib", "l0c_kib", "l2_mib")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("chips", nargs="*", metavar="CHIP", help="any of its names; also shows its SoCs")


def run(workspace: Workspace, options: Namespace) -> Report:
    chips = workspace.chips.select(options.chips) or tuple(workspace.chips)
    tables = [format_table(_CHIP_COLUMNS, (_row(chip, _CHIP_COLUMNS) for chip in chips))]
    if options.chips and (socs := [soc for chip in chips for soc in chip.socs]):
        tables.append(format_table(("soc", *_SOC_COLUMNS[1:]), (_row(soc, _SOC_COLUMNS) for soc in socs)))
    return Report("\n\n".join(tables), {"chips": [asdict(chip) for chip in chips]})


def _row(record: object, columns: tuple[str, ...]) -> list[object]:
    values = (getattr(record, column) for column in columns)
    return [(" ".join(value) if isinstance(value, tuple) else value) or "-" for value in values]
