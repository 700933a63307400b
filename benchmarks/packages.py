"""What the kernel cache and a package's no-op cost, on a generated tree with the size of ops-nn.

The compiler only writes its two files, so that what remains is tk's own cost.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from measure import TK, measure, median

EXAMPLE = Path(__file__).resolve().parents[1] / "examples/packages"
DTYPES = 10
SHARED_HEADERS, OWN_HEADERS, TESTS = 60, 20, 16
CANN_HEADERS = 3000
STRUCT = "BEGIN_TILING_DATA_DEF({0}Tiling) END_TILING_DATA_DEF; REGISTER_TILING_DATA_CLASS({0}, {0}Tiling)\n"
COMPILER = """#!/bin/sh
name=${3##*/} out=${5#*=}
[ -d "$out" ] || mkdir -p "$out"
printf '%20000s' "$name" > "$out/${name%.json}.o"
echo '{}' > "$out/$name"
"""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def make_tree(root: Path, ops: int) -> None:
    shutil.copytree(EXAMPLE / "ops", root, ignore=shutil.ignore_patterns("activation", "norm", "pants.toml", "build"))
    body = "int filler;\n" * 400
    for number in range(SHARED_HEADERS):
        write(root / f"common/inc/op_kernel/shared{number}.h", f'#include "kernel_operator.h"\n{body}// {number}')
    types = ", ".join(f"ge::DT_T{number}" for number in range(DTYPES))
    for number in range(ops):
        name = "op" + "".join(chr(ord("a") + int(digit)) for digit in str(number))
        op = root / f"group{number % 12}" / name
        write(op / f"op_host/{name}_def.cpp", f'{types}\nAddConfig("ascend910b");\nOP_ADD({name});\n')
        write(op / f"op_host/{name}_tiling.cpp", STRUCT.format(name))
        write(op / "op_host/CMakeLists.txt", "add_modules_sources()\n")
        own = [f"arch{header % 4}/own{header}.h" for header in range(OWN_HEADERS)]
        shared = [f"../inc/shared{header}.h" for header in range(SHARED_HEADERS)]
        write(op / f"op_kernel/{name}.cpp", "".join(f'#include "{header}"\n' for header in (*own, *shared)))
        for header in own:
            write(op / "op_kernel" / header, f'#include "kernel_operator.h"\n{body}// {name} {header}')
        for test in range(TESTS):
            write(op / f"tests/ut/layer{test % 4}/test{test}.cpp", body)
    for command in ("init", "add --all", "-c user.name=bench -c user.email=bench@example.invalid commit -m tree"):
        subprocess.run(["git", *command.split()], cwd=root, check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, default=500, help=f"each has {DTYPES} kernels")
    ops = parser.parse_args().ops
    calls = ops * DTYPES
    with tempfile.TemporaryDirectory() as folder:
        root, cann = Path(folder, "ops"), shutil.copytree(EXAMPLE / "cann", Path(folder, "cann"))
        subprocess.run(["bash", cann / "set_env.sh"], check=True)
        write(cann / "bin/asc_opc", COMPILER)
        for number in range(CANN_HEADERS):
            write(cann / f"compiler/tikcpp/part{number % 100}/header{number}.h", f"int cann{number};")
        make_tree(root, ops)
        env = {name: value for name, value in os.environ.items() if not name.startswith(("TK_", "ASCEND_"))}
        env |= {"ASCEND_HOME_PATH": str(cann), "PATH": f"{cann}/bin:{env['PATH']}", "TK_CACHE_DIR": f"{folder}/cache"}
        script, build = ["bash", "build.sh", "--pkg"], [TK, "build", "--chip", "A2"]

        plain = measure(script, root, env)
        cold = measure(build, root, env, f"{calls} compiled")
        hits = measure([TK, "wrap", "--", *script], root, env, f"{calls} cached")
        settling = measure(build, root, env, "up to date")
        pairs = [(measure(build, root, env, "up to date"), measure(["git", "status"], root, env)) for _ in range(15)]
    no_op, status = (median(costs) for costs in zip(*pairs, strict=True))
    print(f"{calls:,} calls; build.sh alone takes {plain.cpu:.1f} s of CPU")
    print(f"a miss adds {(cold.cpu - plain.cpu) / calls * 1000:.1f} ms of CPU")
    print(f"a hit costs {hits.cpu / calls * 1000:.1f} ms of CPU, the script's share included (target: 50)")
    print(f"the largest process: {max(cold.mib, hits.mib):.0f} MiB (target: 200)")
    ratios = f"{no_op.wall / status.wall:.1f}x git status (target: 4); in CPU {no_op.cpu / status.cpu:.1f}x"
    print(f"no-op: {no_op.wall:.3f} s, {ratios}; the first after a build takes {settling.cpu:.1f} s of CPU")


if __name__ == "__main__":
    main()
