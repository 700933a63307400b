"""What tk adds to a direct call of the compiler, beside ccache on a command line that both accept.

The kernel includes 80 headers of its own, and CANN has 3,000. The compiler is that of examples/packages.
"""

from __future__ import annotations

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from measure import TK, measure
from packages import CANN_HEADERS, EXAMPLE, write

HEADERS = 80
COMPILE = "bisheng --asc-aicore-lang --npu-arch=dav-2201 -Iinclude -MD -MT $k.o -MF $k.d -c $k.cpp -o $k.o"
# It does next to nothing itself, so that the difference is tk's.
LINK = "../link/bisheng --npu-arch=dav-2201 -shared $k.o -o $k.so"
KERNELS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=300)
    calls = parser.parse_args().calls
    with tempfile.TemporaryDirectory() as folder:
        root, cann = Path(folder, "blas"), shutil.copytree(EXAMPLE / "cann", Path(folder, "cann"), symlinks=True)
        for number in range(CANN_HEADERS):
            write(cann / f"compiler/tikcpp/part{number % 100}/header{number}.h", f"int cann{number};")
        for number in range(HEADERS):
            write(root / f"include/own{number}.h", '#include "kernel_operator.h"\n' + f"int own{number};\n" * 400)
        for number in range(KERNELS):
            write(root / f"{number}.cpp", "".join(f'#include "own{header}.h"\n' for header in range(HEADERS)))
        Path(folder, "link").mkdir()
        shutil.copy("/bin/true", f"{folder}/link/bisheng")
        env = {name: value for name, value in os.environ.items() if not name.startswith(("TK_", "ASCEND_", "CCACHE_"))}
        env |= {"ASCEND_HOME_PATH": str(cann), "PATH": f"{cann}/bin:{env['PATH']}"}
        env |= {"TK_CACHE_DIR": f"{folder}/cache", "CCACHE_DIR": f"{folder}/ccache"}

        def cpu(command: str, count: int, *wrap: str, expected: str = "") -> float:
            loop = f"set -e; for ((n = 0; n < {count}; n++)); do k=$((n % {KERNELS})); {command}; done"
            return measure([*wrap, "bash", "-c", loop], root, env, expected).cpu

        wrap = (TK, "wrap", "--")
        cpu(COMPILE, KERNELS, *wrap, expected=f"{KERNELS} compiled")
        first = cpu(COMPILE, KERNELS, *wrap, expected=f"{KERNELS} cached")
        hits = cpu(COMPILE, KERNELS + calls, *wrap, expected=f"{KERNELS + calls} cached")
        print(
            f"a hit: {(hits - first) / calls * 1000:.1f} ms of CPU (target: 50), after {first:.2f} s for the first ten"
        )
        added = cpu(LINK, calls, *wrap, expected="no kernel") - cpu(LINK, 0, *wrap) - cpu(LINK, calls)
        print(f"a call that is passed on: {added / calls * 1000:.1f} ms of CPU more (target: 5)")
        if shutil.which("ccache"):
            cpu(f"ccache {COMPILE}", 2 * KERNELS)
            measure(["ccache", "--zero-stats"], root, env)
            peer = cpu(f"ccache {COMPILE}", calls)
            measure(["ccache", "--print-stats"], root, env, f"direct_cache_hit\t{calls}")
            print(f"ccache's hit: {peer / calls * 1000:.1f} ms of CPU")


if __name__ == "__main__":
    main()
