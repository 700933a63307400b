"""The hook through which other plugins teach `tk codegen vector` more ops."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from toolkit import hookspec

if TYPE_CHECKING:
    from micro_codegen import Emitter


@hookspec
def tk_vector_emitters() -> Iterable[Emitter] | None:
    """Offer emitters, before a graph is generated. One may replace a built-in; no two may be for one op."""
