"""A small repository laid out like ops-nn, whose build.sh records its calls."""

import os
import posixpath
from pathlib import PurePosixPath
from unittest import mock

from ci_ut.op_ut.layers import LAYERS, UTEST
from ci_ut.op_ut.selection import LayerReach
from ci_ut.op_ut.uts import Uts
from toolkit import Workspace
from toolkit.testing import Repo

BUILD_SH = """
    #!/bin/bash
    mkdir busy || echo OVERLAP >> calls.log
    echo "$*" >> calls.log
    sleep "${PAUSE:-0}"
    rmdir busy
    if [[ -n "$FLAKE" && ! -e flaked ]]; then touch flaked; exit 7; fi
    if [[ -n "$FAIL" && "$*" =~ $FAIL ]]; then echo "<broken> $*"; exit 1; fi
    if [[ -n "$GTEST_OUTPUT" && -z "$NO_CASES" ]]; then
        mkdir -p "${GTEST_OUTPUT#xml:}"
        echo '<testsuite><testcase classname="S" name="c" time="0"/></testsuite>' > "${GTEST_OUTPUT#xml:}ut.xml"
    fi
"""
VISIT = "file(GLOB dirs *)\nforeach(dir ${dirs})\n  add_subdirectory(${dir})\nendforeach()\n"


class OpsRepo(Repo):
    def __init__(self, root, cache):
        super().__init__(root, cache)
        self.write({"build.sh": BUILD_SH, "cmake/variables.cmake": 'set(OP_CATEGORY_LIST "norm" "conv" "foreach")\n'})

    def op(self, directory, socs="ascend910B1", *, kernel="", case=None, files=None):
        """Add an op. With `socs` None it has no kernel UT."""
        name = posixpath.basename(directory)
        made = {
            f"op_kernel/{name}.h": kernel,
            f"op_host/{name}_def.cpp": 'AddConfig("ascend910b"); AddConfig("ascend950", config); // "ascend310p"\n',
        }
        if socs is not None:
            made |= {
                "tests/CMakeLists.txt": VISIT,
                "tests/ut/CMakeLists.txt": VISIT,
                "tests/ut/op_kernel/CMakeLists.txt": f'AddOpTestCase({name} "{socs}" "")\n' if case is None else case,
                f"tests/ut/op_kernel/test_{name}.cpp": f'#include "{name}.h"\n',
            }
        self.write({f"{directory}/{path}": text for path, text in (made | (files or {})).items()})

    def configure(self, text):
        self.write({"pants.toml": f"[tk.plugins.ci_ut]\n{text}\n"})

    def test(self, changed, *flags, **options):
        listing = "".join(f"{'M' if (self.root / path).exists() else 'D'}\t{path}\n" for path in changed)
        return self.tk("test", "--changed-files", "-", *flags, stdin=listing, **options)

    def plan(self, changed, *flags):
        return self.test(changed, "--dry-run", *flags).json

    def calls(self):
        """The calls since this was last asked."""
        log = self.root / "calls.log"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    def open(self):
        with mock.patch.dict(os.environ, TK_CACHE_DIR=str(self.cache)):
            workspace = Workspace(self.root)
            assert workspace.cache_dir == self.cache
        return workspace.shared(Uts)

    def unit(self, op, layer="kernel"):
        uts = self.open()
        return uts.units(LAYERS.get(layer, UTEST)).get(uts.repository.by_id[op])

    def module_tests(self, directory, files, folder="tests/ut/op_host", modules=("TILING", "INFERSHAPE", "API")):
        """Add host, API or graph tests to an op, with the CMake files that lead to them."""
        call = "add_modules_ut_sources(HOSTNAME ${OP_%s_MODULE_NAME} MODE PRIVATE DIR ${CMAKE_CURRENT_SOURCE_DIR})\n"
        made = {f"{parent}/CMakeLists.txt": VISIT for parent in PurePosixPath(folder).parents[:-1]}
        made[f"{folder}/CMakeLists.txt"] = "".join(call % module for module in modules)
        made |= {f"{folder}/{name}": text for name, text in files.items()}
        self.write({f"{directory}/{path}": text for path, text in made.items()})

    def profile(self, name):
        self.write({"CMakeLists.txt": f"set(PKG_NAME {name})\n"})

    def chains(self, *changed, layer="kernel", follow_deps=None, uts=None):
        """In process, but through the index on disk."""
        uts = uts or self.open()
        chains = LayerReach(uts, changed, follow_deps).on(LAYERS.get(layer, UTEST)).chains
        uts.workspace.save_index()
        return chains

    def affected(self, *changed, **options):
        return sorted(self.chains(*changed, **options))


def selected(report):
    return {entry["op"]: entry["socs"] for entry in report["selected"]}
