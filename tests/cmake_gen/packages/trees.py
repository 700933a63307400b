"""The checkout of examples/packages, its variants, and a plain build to compare with."""

import dataclasses
import functools
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.checkout import ROOT
from toolkit.testing import Repo

EXAMPLE = ROOT / "examples/packages"
GELU = "activation/gelu/op_kernel/gelu.cpp"
GELU_TILING = "activation/gelu/op_host/gelu_tiling.h"
REDUCE = "norm/norm_common/op_kernel/reduce.h"
PLAIN = ("bash", "build.sh", "--pkg")
NOT_SOURCES = shutil.ignore_patterns("build", "build_out", "dist", ".tk", ".git")

# Like vllm-ascend's, it puts CANN first on PATH again, and skips a kernel whose binary exists.
STAMPED_STEPS = """
    source "$ASCEND_HOME_PATH/set_env.sh"
    kernels=$PWD/build/binary/$soc/bin src=$PWD/build/binary/$soc/src ops=()
    mkdir -p "$src/ascendc"
    for sources in */*/op_kernel; do
        op=${sources%/*}
        [[ -d $src/ascendc/${op##*/} ]] || cp -r "$sources" "$src/ascendc/${op##*/}"
        if [[ -d $op/op_host && (-z $names || ";$names;" == *";${op##*/};"*) ]]; then ops+=("$op"); fi
    done
    export ASCEND_CUSTOM_OPP_PATH=$PWD/build/custom
    build_tiling "$ASCEND_CUSTOM_OPP_PATH/op_impl" "${ops[@]}"
    for op in "${ops[@]}"; do
        [[ -d $kernels/${op##*/} ]] || list_calls "$op" "$src/${op##*/}" "$kernels"
    done | run_calls "$jobs"
"""
PROJECT_SCRIPT = """
    set -e
    source "$ASCEND_HOME_PATH/tools/steps.sh"
    preset() { tr -d ' \\n' < CMakePresets.json | grep -oP "\\"$1\\":{[^}]*\\"value\\":\\"\\K[^\\"]*" | tail -1; }
    soc=$(preset ASCEND_COMPUTE_UNIT) vendor=$(preset vendor_name) out=$PWD/build_out
    rm -rf "$out"
    export ASCEND_CUSTOM_OPP_PATH=$out/custom BUILD_KERNEL_SRC=$(echo "$PWD"/op_kernel/*.cpp)
    build_tiling "$out/custom/op_impl" .
    list_calls . "$out/op_kernel/dynamic" "$out/op_kernel/binary" | run_calls 2 || true  # As the older template does.
    pack "$out/op_kernel/binary" "$out/custom_opp.run"
"""


@functools.cache
def libregister():
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["bash", shutil.copytree(EXAMPLE / "cann", Path(scratch, "cann")) / "set_env.sh"], check=True)
        return Path(scratch, "cann/lib64/libregister.so").read_bytes()


def install_cann(home):
    """Its compiler notes each call, and runs `hook.sh` first. Its steps note each run of build.sh."""
    shutil.copytree(EXAMPLE / "cann", home)
    (home / "lib64/libregister.so").write_bytes(libregister())
    (home / "bin/asc_opc").rename(home / "bin/compiler.py")
    (home / "bin/asc_opc").write_text(
        f'#!/bin/sh\necho kernel >> "{home}.log"\n[ ! -f "{home}/hook.sh" ] || . "{home}/hook.sh"\n'
        f'exec "{sys.executable}" -I -S "{home}/bin/compiler.py" "$@"\n'
    )
    (home / "bin/asc_opc").chmod(0o755)
    with (home / "tools/steps.sh").open("a") as steps:
        steps.write(f'echo script >> "{home}.log"\n')


class Checkout(Repo):
    def __init__(self, root, cache, cann):
        super().__init__(root, cache)
        self.cann = cann
        self.env |= {"ASCEND_HOME_PATH": str(cann), "ASCEND_OPP_PATH": f"{cann}/opp", "TK_TOOLS": "bash"}
        self.env["PATH"] = f"{cann}/bin:{self.env['PATH']}"

    def add_repository(self, folder=""):
        shutil.copytree(EXAMPLE / "ops", self.root / folder, ignore=NOT_SOURCES, dirs_exist_ok=True)
        (self.root / folder / "pants.toml").unlink()

    def add_vendored_repository(self):
        self.add_repository("csrc")
        shutil.rmtree(self.root / "csrc/scripts")
        self.replace("csrc/build.sh", "scripts/kernel/binary_script/build_kernels.sh", "cmake/scripts/prepare.sh")
        self.write({"csrc/cmake/scripts/prepare.sh": STAMPED_STEPS})

    def add_project(self, folder, op="activation/gelu"):
        shutil.copytree(EXAMPLE / "ops" / op, self.root / folder, dirs_exist_ok=True)
        values = {"ASCEND_COMPUTE_UNIT": "ascend910b", "vendor_name": "customize"}
        variables = {name: {"type": "STRING", "value": value} for name, value in values.items()}
        presets = json.dumps({"configurePresets": [{"name": "default", "cacheVariables": variables}]})
        self.write({f"./{folder}/build.sh": PROJECT_SCRIPT, f"./{folder}/CMakePresets.json": presets})

    def clone(self, name, cache=None):
        shutil.copytree(self.root, self.root.parent / name, ignore=NOT_SOURCES)
        return Checkout(self.root.parent / name, cache or self.cache, self.cann)

    def replace(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        (self.root / path).write_text(text.replace(old, new))

    def before_compile(self, script):
        (self.cann / "hook.sh").write_text(script)

    def calls(self):
        """How often build.sh and the real compiler have run since this was last asked."""
        log = Path(f"{self.cann}.log")
        words = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return words.count("script"), words.count("kernel")

    def build(self, *arguments, **options):
        """For A2. The one action, with the calls that it took."""
        self.calls()
        (action,) = self.tk("build", "--chip", "A2", *arguments, **options).json["actions"]
        return {**action, "calls": self.calls()}

    def wrap(self, *command, flags=(), **options):
        self.calls()
        done = self.tk("wrap", *flags, "--", *(command or PLAIN), text=True, **options)
        # Lines of progress appear only on a slow machine.
        return dataclasses.replace(done, stderr=re.sub(r"\[tk\] \d+ kernels? done, \d+ cached\n", "", done.stderr))

    def staged(self, chip="A2", folder=""):
        return kernels(self.root / folder / "dist/custom_opp" / chip)

    def plain(self, *arguments, folder=""):
        """The kernels of build.sh alone, in a fresh copy and with no vendor on the path."""
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(self.root, Path(scratch, "copy"), ignore=NOT_SOURCES) / folder
            self.run("env", "-u", "ASCEND_CUSTOM_OPP_PATH", *PLAIN, *arguments, cwd=copy)
            self.calls()
            return self.packed(copy)

    def packed(self, folder=""):
        """The kernels of the package in build_out/."""
        with tempfile.TemporaryDirectory() as scratch:
            (package,) = (self.root / folder).glob("build_out/*.run")
            self.run("bash", package, f"--install-path={scratch}")
            return kernels(Path(scratch))


def kernels(opp):
    files = opp.glob("vendors/*/op_impl/ai_core/tbe/kernel/*/*/*")
    found = {"/".join(file.parts[-3:]): file.read_text() for file in files}
    assert found
    return found


def wait_for(path):
    deadline = time.monotonic() + 120
    while not path.exists():
        assert time.monotonic() < deadline, f"{path} did not appear"
        time.sleep(0.02)
