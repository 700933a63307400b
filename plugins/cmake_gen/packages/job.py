"""The process of a package's action: run build.sh over the kernel cache, then say what it made."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from cmake_gen.checkout.family import BUILD_SCRIPT
from cmake_gen.kernel_cache.session import Session
from cmake_gen.packages import presets, vendor
from cmake_gen.packages.spec import PACKAGE, Outcome, Spec
from toolkit import TkError, Workspace


def main(root: str, spec_json: str, options_json: str) -> int:
    spec, options = Spec(**json.loads(spec_json)), Namespace(**json.loads(options_json))
    outcome, out = Outcome(), Path(os.environ.get("TK_OUT", "."), PACKAGE).absolute()
    Path(options.report).unlink(missing_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix="tk-", ignore_cleanup_errors=True) as scratch:
            private = _prepare_project(root, spec, Path(scratch)) if spec.presets else Path("build").resolve()
            workspace = Workspace(root, disabled_plugins=options.disable_plugin, nested=True)
            with Session.open(workspace, options, hide_installed=True) as session:
                package = _build(session, spec, outcome, private)
                out.mkdir(parents=True, exist_ok=True)
                shutil.copy(package, out)
            installed = vendor.install(out / package.name, Path(scratch, "installed"), spec.vendor)
            outcome.packaged = [*vendor.with_kernels(installed, spec.soc), *session.tally.skipped]
    except (TkError, OSError) as error:
        outcome.error = str(error)
        sys.stderr.write(outcome.error.partition("\n")[2])  # tk itself shows the first line.
    Path(options.report).write_text(json.dumps(asdict(outcome)))
    return int(bool(outcome.error))


def _prepare_project(root: str, spec: Spec, scratch: Path) -> Path:
    """Edit the sandbox's copy of a msopgen project, and give the folder that holds all its inputs."""
    top = Path.cwd().parents[spec.folder.count("/")] if spec.folder else Path.cwd()
    if spec.above:  # No sandbox holds what lies above the workspace; so build in a copy that lies as deep.
        deeper = shutil.copytree(top, scratch.joinpath(*["in"] * len(Path(root).parts)), symlinks=True)
        for path in spec.above:
            (copy := Path(os.path.normpath(deeper / path))).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(root, path), copy)
        os.chdir(deeper / spec.folder)
        top = scratch
    presets.edit(Path(presets.FILE), spec.presets)
    return top.resolve()


def _build(session: Session, spec: Spec, outcome: Outcome, private: Path) -> Path:
    before = _packages()
    jobs = [] if spec.presets else [f"-j{max(session.jobs, session.remote_jobs)}"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("TK_REMOTE")}
    with session.serving(env, lambda line: print(f"[tk] {line}", file=sys.stderr)) as served:
        status = subprocess.run(["bash", BUILD_SCRIPT, *jobs, *spec.arguments], env=served).returncode
    tally = session.tally
    outcome.kernels, outcome.notes = tally.kernels, tally.summary() if tally.done or not status else []
    outcome.read = sorted(path for path in tally.read if not path.startswith(f"{private}/"))
    if error := tally.error():  # Some scripts go on to pack after a kernel has failed.
        outcome.kernel_failed = True
        raise TkError("\n".join([error, *tally.failure_log, ""]))
    if status:
        raise TkError(f"{BUILD_SCRIPT} exited with status {status}")
    made = [path for path, written in _packages().items() if before.get(path) != written]
    if len(made) != 1:
        raise TkError(
            f"{BUILD_SCRIPT} exited 0, but wrote {len(made)} .run files in build_out/, where one was expected"
        )
    return made[0]


def _packages() -> dict[Path, int]:
    return {path: path.stat().st_ctime_ns for path in Path("build_out").glob("*.run")}
