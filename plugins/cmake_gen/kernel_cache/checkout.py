"""Where a kernel is built. Its key holds no such path, so that another checkout gets hits."""

from __future__ import annotations

import re
from dataclasses import dataclass

ROOT = "@TK_ROOT@"


@dataclass(frozen=True)
class Checkout:
    root: str
    build: str

    def holds(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.root}/") or self.in_build(path)

    def in_build(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.build}/")

    def relative(self, text: str) -> str:
        return re.sub(rf"{re.escape(self.root)}(?![^/:\s'\"])", ROOT, text)
