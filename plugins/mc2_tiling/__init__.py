"""Check and plan calls of the ops that fuse computation with communication (MC2), without a cluster."""

from toolkit import lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mc2_tiling.api import plan_call as plan_call
    from mc2_tiling.api import transfer_context as transfer_context
else:
    __all__, __getattr__ = lazy_exports(__name__, {"api": "plan_call transfer_context"})
