"""Vector functions for Ascend 950, from elementwise graphs. docs/micro_codegen.md is the manual."""

TYPE_CHECKING = False  # This package is imported on every start of tk, so its names load on first use.
if TYPE_CHECKING:
    from micro_codegen.builder import Builder, Emitter
    from micro_codegen.function import VectorFunction, generate
    from micro_codegen.memory import emit_load
    from micro_codegen.program import Value
    from micro_codegen.verification import Verdict, include_dir, verify

_HOMES = {
    "builder": ("Builder", "Emitter"),
    "function": ("VectorFunction", "generate"),
    "memory": ("emit_load",),
    "program": ("Value",),
    "verification": ("Verdict", "include_dir", "verify"),
}

__all__ = ["Builder", "Emitter", "Value", "VectorFunction", "Verdict", "emit_load", "generate", "include_dir", "verify"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(__import__(f"{__name__}.{home}", fromlist=[name]), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
