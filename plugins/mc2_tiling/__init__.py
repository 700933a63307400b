"""Check and plan MatmulAllReduce calls without a cluster."""

__all__ = ["plan_call", "transfer_context"]

TYPE_CHECKING = False  # Every `tk` call imports this package, and few of them need the planner.
if TYPE_CHECKING:
    from mc2_tiling.api import plan_call, transfer_context
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'mc2_tiling' has no attribute {name!r}")
        from mc2_tiling import api

        return getattr(api, name)
