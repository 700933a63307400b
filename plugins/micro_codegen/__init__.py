"""Vector functions for Ascend 950, from graphs and formulas. docs/micro_codegen.md is the manual."""

from toolkit import lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from micro_codegen.formula import parse_formula as parse_formula
    from micro_codegen.header.function import VectorFunction as VectorFunction
    from micro_codegen.header.function import generate as generate
    from micro_codegen.lowering.builder import Builder as Builder
    from micro_codegen.lowering.builder import Emitter as Emitter
    from micro_codegen.lowering.memory import emit_load as emit_load
    from micro_codegen.lowering.program import Value as Value
    from micro_codegen.verification import Verdict as Verdict
    from micro_codegen.verification import include_dir as include_dir
    from micro_codegen.verification import verify as verify
else:
    __all__, __getattr__ = lazy_exports(
        __name__,
        {
            "formula": "parse_formula",
            "header.function": "VectorFunction generate",
            "lowering.builder": "Builder Emitter",
            "lowering.memory": "emit_load",
            "lowering.program": "Value",
            "verification": "Verdict include_dir verify",
        },
    )
