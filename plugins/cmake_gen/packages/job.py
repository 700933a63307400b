"""Run build.sh over the kernel cache, and check that it has made the package."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cmake_gen.opp.private import with_private_opp
from cmake_gen.opp.vendor import ops_with_kernels
from cmake_gen.packages import presets
from cmake_gen.packages.flags import PackageRequest
from cmake_gen.packages.installer import Unpacked, may_hold
from cmake_gen.packages.spec import BUILD_OUT, INSTALLED, RUN_FILE, PackageSpec
from toolkit import TkError, format_list, read_text

if TYPE_CHECKING:
    from cmake_gen.kernel_cache.tally import Tally
    from toolkit import Build, Launch

PACKAGE = ".tk-package"
"""The action's output folder."""

_PACKAGES = (RUN_FILE, "*.rpm", "*.deb", "*.tar.gz")


class PackageJob:
    """What tk does around one run of build.sh."""

    def __init__(self, build: Build, package: PackageSpec) -> None:
        self._build = build
        self.package = package
        self.tally: Tally | None = None
        """What became of the kernels, once build.sh has run."""
        self.warnings: list[str] = []
        self.folder = Path()
        """Where it ran."""
        self.holds_root = False
        """Whether the package may hold the checkout's path, as one with debug information does."""
        self._before: dict[Path, int] = {}
        self._unpacked: Unpacked | None = None

    def command(self, *flags: str) -> tuple[str, ...]:
        return with_private_opp('exec bash "$@"', "private_opp", self.package.script, *flags, *self.package.arguments)

    def make_package(self, launch: Launch) -> int:
        package, out = self.package, launch.out / PACKAGE
        with self._running(launch) as (status, tally):
            self._check(status, tally)
            for file in self._libraries() if package.makes == INSTALLED else self._packages():
                (kept := out / file.relative_to(self.folder / BUILD_OUT)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, kept)
                self.holds_root |= may_hold(kept, os.fsencode(self._build.workspace.root))
        if package.vendor:
            self._unpacked = Unpacked(next(out.glob(RUN_FILE)), package.vendor)
            self._check_kernels(ops_with_kernels(self._unpacked.home, package.soc) | tally.skipped)
        return 0

    def compile_share(self, launch: Launch) -> int:
        """The script misses the kernels of the other shares. It then fails, or makes a package that lacks them."""
        with self._running(launch) as (status, tally):
            for file in self._new_files():
                file.unlink()
            self._check(0 if tally.counts["elsewhere"] and not tally.counts["failed"] else status, tally)
        return 0

    def stage(self, sandbox: Path) -> None:
        """The function of the next action: from `package/*.run` to the folder `vendor`."""
        unpacked = self._unpacked or Unpacked(next(sandbox.glob(f"package/{RUN_FILE}")), self.package.vendor)
        self._unpacked = None
        shutil.move(unpacked.home, sandbox / "vendor")

    @contextmanager
    def _running(self, launch: Launch) -> Iterator[tuple[int, Tally]]:
        """Run the script, and give its exit status. The checkout stays locked until the block ends."""
        from cmake_gen.kernel_cache.session import Session

        self.folder = launch.cwd
        if self.package.presets:
            presets.edit(launch.cwd / presets.FILE, self.package.presets)
        build = self._build
        with Session.open(
            build.workspace, build.options, build.jobs, PackageRequest.of(build.options).shard
        ) as session:
            self.tally, self._before = session.tally, self._files()
            jobs = [f"-j{max(session.jobs, session.remote_jobs)}"] if self.package.takes_jobs else []
            yield session.run(launch, self.command(*jobs)), session.tally

    def _check(self, status: int, tally: Tally) -> None:
        tally.check()
        if status:
            raise TkError(f"{self.package.script} exited with status {status}")

    def _files(self) -> dict[Path, int]:
        found = (path for name in {*_PACKAGES, self.package.makes} for path in (self.folder / BUILD_OUT).glob(name))
        return {path: path.stat().st_ctime_ns for path in found}

    def _new_files(self) -> list[Path]:
        return [path for path, written in self._files().items() if self._before.get(path) != written]

    def _packages(self) -> list[Path]:
        package, made = self.package, self._new_files()
        count = sum(path.match(package.makes) for path in made)
        instead = not package.vendor and any(path.suffix in (".rpm", ".deb") for path in made)  # --pkg-type asks so.
        if count != 1 and (package.vendor or not (count or instead)):
            raise TkError(
                f"{package.script} exited 0, but wrote {count} {package.makes[1:]} files in {BUILD_OUT}/, "
                "where one was expected"
            )
        return made

    def _libraries(self) -> list[Path]:
        top = self.folder / BUILD_OUT
        lines = read_text(top / INSTALLED).splitlines() if (top / INSTALLED).is_file() else []
        files = [file for line in lines if (file := Path(line).parent.resolve() / Path(line).name).is_relative_to(top)]
        if not any(file.suffix in (".so", ".a") for file in files):
            raise TkError(f"{self.package.script} exited 0, but installed no library in {BUILD_OUT}/")
        return files

    def _check_kernels(self, packaged: set[str]) -> None:
        wanted = self.package.kernels
        if missing := [op for op, types in wanted.items() if packaged.isdisjoint({op, *types})]:
            message = f"the package has no {self.package.soc} kernel for {format_list(missing)}"
            if not self.package.may_lack_some or len(missing) == len(wanted):
                raise TkError(f"{message}; see the log")
            self.warnings.append(f"warning: {message}")
