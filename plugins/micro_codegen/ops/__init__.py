"""The built-in emitters."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from micro_codegen.lowering.builder import Emitter
from micro_codegen.ops import arithmetic, division, logic, recipes, reductions

BUILTIN = {
    emitter.op: replace(emitter, attrs=emitter.attrs or ())
    for module in (arithmetic, division, logic, recipes, reductions)
    for emitter in module.emitters()
}


def with_builtin(emitters: Iterable[Emitter]) -> dict[str, Emitter]:
    """All emitters by op. One of `emitters` replaces the built-in for its op."""
    return BUILTIN | {emitter.op: emitter for emitter in emitters}
