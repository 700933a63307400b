"""Autofuse's alignment and unaligned passes, as plain functions on `toolkit.ir` graphs."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ascir_opt.formats.reading import read_graphs
    from ascir_opt.passes.alignment import align
    from ascir_opt.passes.conflicts import find_conflicts
    from ascir_opt.passes.refusal import Refusal
    from ascir_opt.passes.unaligned import unalign

__all__ = ["Refusal", "align", "find_conflicts", "read_graphs", "unalign"]

_HOMES = {
    "Refusal": "passes.refusal",
    "align": "passes.alignment",
    "find_conflicts": "passes.conflicts",
    "read_graphs": "formats.reading",
    "unalign": "passes.unaligned",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
