"""Run build.sh over the kernel cache, and check that it has made the package."""

from __future__ import annotations

import shutil
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from cmake_gen.opp.private import with_private_opp
from cmake_gen.opp.vendor import ops_with_kernels
from cmake_gen.packages import presets
from cmake_gen.packages.installer import Unpacked
from cmake_gen.packages.spec import INSTALLED, RUN_FILE, Expected, Spec
from toolkit import TkError, format_list, read_text

if TYPE_CHECKING:
    from cmake_gen.kernel_cache.tally import Tally
    from toolkit import Build, Launch

PACKAGE = ".tk-package"
"""The action's output folder."""

_BUILD_OUT = "build_out"
_PACKAGES = (RUN_FILE, "*.rpm", "*.deb", "*.tar.gz")


class PackageJob:
    """What tk does around one run of build.sh."""

    def __init__(self, build: Build, spec: Spec, expected: Expected) -> None:
        self._build = build
        self._expected = expected
        self.spec = spec
        self.tally: Tally | None = None
        """What became of the kernels, once build.sh has run."""
        self.warnings: list[str] = []
        self.folder = Path()
        """Where it ran."""
        self._unpacked: Unpacked | None = None

    def command(self, *flags: str) -> tuple[str, ...]:
        return with_private_opp(("bash", self.spec.script, *flags, *self.spec.arguments))

    def supervise(self, launch: Launch) -> int:
        from cmake_gen.kernel_cache.session import Session

        self.folder, out = launch.cwd, launch.out / PACKAGE
        if self.spec.presets:
            presets.edit(launch.cwd / presets.FILE, self.spec.presets)
        options = Namespace(**{"force": False, "verify_cache": False, **vars(self._build.options)})
        options.jobs = self._build.jobs
        # The checkout stays locked until the package is copied.
        with Session.open(self._build.workspace, options) as session:
            self.tally, before = session.tally, self._packages()
            jobs = [] if self.spec.presets else [f"-j{max(session.jobs, session.remote_jobs)}"]
            with session.serving(launch.env, lambda line: launch.note(f"[tk] {line}")) as env:
                status = launch.run(self.command(*jobs), env)
            if error := self.tally.error():  # Some scripts go on to pack after a kernel has failed.
                raise TkError("\n".join([error, *self.tally.failure_log]))
            if status:
                raise TkError(f"{self.spec.script} exited with status {status}")
            for file in self._libraries() if self.spec.makes == INSTALLED else self._new_packages(before):
                (copy := out / file.relative_to(self.folder / _BUILD_OUT)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy)
        if self.spec.vendor:
            self._unpacked = Unpacked(next(out.glob(RUN_FILE)), self.spec.vendor)
            self._check_kernels(ops_with_kernels(self._unpacked.home, self.spec.soc) | self.tally.skipped)
        return 0

    def stage(self, sandbox: Path) -> None:
        """The function of the next action: from `package/*.run` to the folder `vendor`."""
        unpacked = self._unpacked or Unpacked(next(sandbox.glob(f"package/{RUN_FILE}")), self.spec.vendor)
        self._unpacked = None
        shutil.move(unpacked.home, sandbox / "vendor")

    def _packages(self) -> dict[Path, int]:
        return {path: path.stat().st_ctime_ns for name in _PACKAGES for path in (self.folder / _BUILD_OUT).glob(name)}

    def _new_packages(self, before: dict[Path, int]) -> list[Path]:
        made = [path for path, written in self._packages().items() if before.get(path) != written]
        count = sum(path.match(self.spec.makes) for path in made)
        if not made or (count != 1 if self.spec.vendor else not count and self.spec.makes != RUN_FILE):
            raise TkError(
                f"{self.spec.script} exited 0, but wrote {count} {self.spec.makes[1:]} files in {_BUILD_OUT}/, "
                "where one was expected"
            )
        return made

    def _libraries(self) -> list[Path]:
        top = self.folder / _BUILD_OUT
        lines = read_text(top / INSTALLED).splitlines() if (top / INSTALLED).is_file() else []
        files = [file for line in lines if (file := Path(line).parent.resolve() / Path(line).name).is_relative_to(top)]
        if not any(file.suffix in (".so", ".a") for file in files):
            raise TkError(f"{self.spec.script} exited 0, but installed no library in {_BUILD_OUT}/")
        return files

    def _check_kernels(self, packaged: set[str]) -> None:
        wanted = self._expected.types
        if missing := [op for op, types in wanted.items() if packaged.isdisjoint({op, *types})]:
            message = f"the package has no {self.spec.soc} kernel for {format_list(missing)}"
            if self._expected.each or len(missing) == len(wanted):
                raise TkError(f"{message}; see the log")
            self.warnings.append(f"warning: {message}")
