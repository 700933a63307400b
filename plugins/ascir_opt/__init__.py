"""Autofuse's passes, as plain functions on `toolkit.ir` graphs."""

from toolkit import lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ascir_opt.formats.reading import read_graphs as read_graphs
    from ascir_opt.passes.alignment import align as align
    from ascir_opt.passes.conflicts import find_conflicts as find_conflicts
    from ascir_opt.passes.partitioning import partition as partition
    from ascir_opt.passes.promotion import promote as promote
    from ascir_opt.passes.refusal import Refusal as Refusal
    from ascir_opt.passes.unaligned import unalign as unalign
else:
    __all__, __getattr__ = lazy_exports(
        __name__,
        {
            "formats.reading": "read_graphs",
            "passes.alignment": "align",
            "passes.conflicts": "find_conflicts",
            "passes.partitioning": "partition",
            "passes.promotion": "promote",
            "passes.refusal": "Refusal",
            "passes.unaligned": "unalign",
        },
    )
