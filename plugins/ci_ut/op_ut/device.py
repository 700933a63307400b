"""Whether this machine can run a test that needs a device."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toolkit import Devices

if TYPE_CHECKING:
    from toolkit import Chip, TestRequest


def named_chips(request: TestRequest) -> list[Chip]:
    """By `--chip` or `--soc`."""
    table, repository = request.workspace.chips, request.workspace.repository
    by_soc = ((repository and repository.find_chip(soc)) or table.get(soc) for soc in request.options.soc or ())
    return list({chip.name: chip for chip in (*request.chips, *by_soc)}.values())


def lacking(request: TestRequest, chip: Chip) -> str:
    """Why not; empty if it can. A dry run is often made for another machine."""
    if request.options.dry_run or request.options.ignore_needs:
        return ""
    here = request.workspace.shared(Devices)
    if not here.count:
        return f"it needs an {chip.name} device, and this machine has none"
    if here.chip and here.chip.name != chip.name:
        return f"it needs an {chip.name} device, and this machine's chip is {here.chip.name}"
    return ""
