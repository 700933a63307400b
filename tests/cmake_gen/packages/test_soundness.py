"""After any edits, the kernels are those of a plain build in a fresh copy."""

import random

import pytest

from tests.cmake_gen.packages.trees import REDUCE

OPS = ("activation/gelu", "norm/group_norm", "norm/layer_norm")


def edit(checkout, prefix, chance):
    """There are few values, so that earlier states come back and hit the cache."""
    op, value = chance.choice(OPS), chance.randrange(3)
    name, folder = op.partition("/")[2], prefix + op
    texts = {
        f"{folder}/op_kernel/local.h": f"int local_{value}; OPTION",
        f"{folder}/op_kernel/probed.h": f"int probed_{value};" if value else None,
        f"{folder}/op_host/field.h": f"#define FIELD int{8 << value}_t",
        f"{folder}/op_host/{name}_tiling.cpp": f'#include "{name}_tiling.h"\nint host_{value};',
        f"{folder}/op_host/CMakeLists.txt": f"add_options(OPTIONS -DOPTION={value})",
        prefix + REDUCE: f"int reduce_{value};",
        checkout.cann / "compiler/tikcpp/kernel_operator.h": f"int cann_{value};",
    }
    path = chance.choice(list(texts))
    if texts[path] is None:
        (checkout.root / path).unlink(missing_ok=True)
    else:
        checkout.write({path: texts[path] + "\n"})


@pytest.mark.slow
def test_random_edits(empty, seed):
    chance, prefix = random.Random(seed), "csrc/" * (seed % 2)
    empty.add_vendored_repository() if prefix else empty.add_repository()
    for op in OPS:
        name, folder = op.partition("/")[2], prefix + op
        empty.write({f"{folder}/op_kernel/local.h": "OPTION\n", f"{folder}/op_host/field.h": "#define FIELD int\n"})
        probe = '#include "local.h"\n#if __has_include("probed.h")\n#include "probed.h"\n#endif\n'
        empty.append(f"{folder}/op_kernel/{name}.cpp", probe)
        empty.replace(f"{folder}/op_host/{name}_tiling.h", "#pragma once", '#include "field.h"')
        empty.replace(f"{folder}/op_host/{name}_tiling.h", "uint32_t", "FIELD")
    hits = 0
    for step in range(5):
        for _ in range(chance.randint(1, 3)):
            edit(empty, prefix, chance)
        hits += empty.build()["kernels"]["cached"]
        assert empty.staged() == empty.plain(folder=prefix), f"step {step}"
    assert hits
