"""How long `tk codegen op` takes to write the example ops in three dtypes, and to verify them."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from measure import TK, measure, median

from toolkit import format_table

EXAMPLES = Path(__file__).parent.parent / "examples/vector"
TARGET_SECONDS = 1
ROUNDS = 5


def main() -> None:
    rows = []
    for name in ("bias_gelu", "rms_norm", "softmax", "swiglu"):
        with tempfile.TemporaryDirectory() as scratch:
            folder, command = Path(scratch), [TK, "codegen", "op", str(EXAMPLES / f"{name}.formula"), "-o"]
            written = median(measure([*command, f"{n}/{name}"], folder, os.environ, "wrote") for n in range(ROUNDS))
            verified = measure([*command, name, "--verify"], folder, os.environ, "matches its formula")
            lines = sum(len(path.read_text().splitlines()) for path in (folder / name).glob("op_*/*"))
        times = (f"{written.wall:.2f} s", f"{written.cpu:.2f} s", f"under {TARGET_SECONDS} s", f"{verified.cpu:.1f} s")
        rows.append((name, lines, *times))
    print(format_table(("op", "lines", "tk codegen op", "its CPU time", "target", "CPU time with --verify"), rows))


if __name__ == "__main__":
    main()
