"""Bazel as a peer: conda-forge's build, set up to run with no network, and the workload as genrules.

    micromamba create -y -p .servers/bazel -c conda-forge bazel=9.0.0

BAZEL_PREFIX names another such folder.
"""

from __future__ import annotations

import os
import platform
import subprocess
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import workload

PREFIX = Path(os.environ.get("BAZEL_PREFIX") or Path(__file__).parents[1] / ".servers/bazel").absolute()
INSTALL_HINT = f"micromamba create -y -p {PREFIX} -c conda-forge bazel=9.0.0"

# The `bazel` beside it forces --batch, which would deny Bazel its warm server.
_PROGRAM = PREFIX / "bin/bazel-real"
_CPU = "aarch64" if platform.machine() == "aarch64" else "x86_64"
_HOST = ["@platforms//os:linux", f"@platforms//cpu:{_CPU}"]
_PUBLIC = 'package(default_visibility = ["//visibility:public"])\n'

# Bazel's own module depends on others from the registry; these stand in for it with only what a genrule needs.
_OFFLINE_MODULES = {
    "embedded_tools/MODULE.bazel": 'module(name = "bazel_tools")\nbazel_dep(name = "platforms", version = "1.0.0")\n',
    "platforms/MODULE.bazel": 'module(name = "platforms", version = "1.0.0")\n',
    "platforms/BUILD": _PUBLIC
    + 'constraint_setting(name = "incompatible_setting")\n'
    + 'constraint_value(name = "incompatible", constraint_setting = ":incompatible_setting")\n',
    "platforms/host/BUILD": _PUBLIC + f'platform(name = "host", constraint_values = {_HOST})\n',
    "platforms/host/constraints.bzl": f"HOST_CONSTRAINTS = {_HOST}\n",
}

_BUILD = """[genrule(
    name = chip,
    srcs = glob(["v220/**"]) + ["//common:common.h"],
    outs = [chip + "/vendors/%s/out.o" % package_name().split("/")[-1]],
    cmd = "export FBGEMM_ASCEND_INSTALL_PATH=$$PWD/$(RULEDIR)/" + chip +
          " && cd %s/v220 && bash run.sh %s" % (package_name(), core),
) for chip, core in {chips}.items()]
"""


def is_installed() -> bool:
    return _PROGRAM.exists()


class Bazel:
    """One workspace. Run its command lines in `root`, with `env`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.env = {**os.environ, "JAVA_HOME": str(PREFIX / "lib/jvm")}

    def command(self, *arguments: str) -> list[str]:
        # Its server finds its libraries only if it is unpacked here.
        return [str(_PROGRAM), f"--output_user_root={PREFIX}/share/bazel", "--nohome_rc", *arguments]

    def build_command(self, *flags: str) -> list[str]:
        return self.command("build", *flags, "//...")

    def run(self, *arguments: str) -> str:
        done = subprocess.run(self.command(*arguments), cwd=self.root, env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"bazel {' '.join(arguments)} failed:\n{done.stderr}")
        return done.stdout.strip()

    def server_pid(self) -> int:
        """The process that does the work, whose CPU time and memory count. It is started if need be."""
        return int(self.run("info", "server_pid"))


@contextmanager
def bazel_workspace(root: Path, count: int, *, jobs: int = 2) -> Iterator[Bazel]:
    """The workload of `count` ops in the new folder `root`. On leaving, the server ends and its outputs go."""
    modules = root.with_name(f"{root.name}-modules")
    _write_modules(modules)
    workload.write_sources(root, count)
    (root / "MODULE.bazel").write_text('module(name = "workload")\n')
    (root / ".bazelrc").write_text(
        f"common --registry=file://{modules}/registry --lockfile_mode=off --repository_disable_download\n"
        f"common --override_repository=bazel_tools={modules}/embedded_tools\n"
        f"common --override_module=platforms={modules}/platforms\n"
        "common --incompatible_autoload_externally=\n"
        f"build --jobs={jobs} --noshow_progress --experimental_convenience_symlinks=ignore\n"
    )
    (root / "common/BUILD").write_text('exports_files(["common.h"])\n')
    for folder in workload.op_folders(count):
        (root / folder / "BUILD").write_text(_BUILD.format(chips=workload.CHIPS))
    bazel = Bazel(root)
    try:
        yield bazel
    finally:
        bazel.run("clean", "--expunge")  # It shuts the server down too.


def _write_modules(folder: Path) -> None:
    with zipfile.ZipFile(_PROGRAM) as archive:
        wanted = [name for name in archive.namelist() if name.startswith(("embedded_tools/", "platforms/"))]
        archive.extractall(folder, [name for name in wanted if name != "platforms/WORKSPACE"])
    (folder / "registry").mkdir()
    for name, text in _OFFLINE_MODULES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
