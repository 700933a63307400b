"""`pants package`, through `tk build`."""

from __future__ import annotations

from dataclasses import dataclass

from pants.core.goals.package import BuiltPackage, BuiltPackageArtifact, PackageFieldSet
from pants.engine.internals.session import SessionValues
from pants.engine.rules import collect_rules, rule
from pants.engine.unions import UnionRule

from tk_pants.calls import run_process
from tk_pants.client import TkFailure, read_answer
from tk_pants.subsystem import Tk
from tk_pants.targets import TkDependenciesField


@dataclass(frozen=True)
class TkPackageFieldSet(PackageFieldSet):
    required_fields = (TkDependenciesField,)


@rule(desc="Build with tk")
async def build_target(field_set: TkPackageFieldSet, tk: Tk, session: SessionValues) -> BuiltPackage:
    address = field_set.address.spec
    result = await run_process(tk.process(session, "package", [address]))
    answer = read_answer(result.stdout, result.stderr)
    if not answer["ok"]:
        raise TkFailure(f"tk could not build {address}:\n{result.stderr.decode(errors='replace')}")
    return BuiltPackage(result.output_digest, tuple(map(BuiltPackageArtifact, answer["folders"])))


def rules() -> list[object]:
    return [*collect_rules(), UnionRule(PackageFieldSet, TkPackageFieldSet)]
