"""Make targets depend on what tk says they read beyond their `sources`, such as pants.toml.

Pants selects by changed files only through targets that own them, so each set of such files gets a
synthetic owner in the root folder.
"""

from __future__ import annotations

import os
from dataclasses import dataclass

from pants.engine.addresses import Address
from pants.engine.env_vars import CompleteEnvironmentVars
from pants.engine.internals.session import SessionValues
from pants.engine.internals.synthetic_targets import SyntheticAddressMaps, SyntheticTargetsRequest
from pants.engine.internals.target_adaptor import TargetAdaptor
from pants.engine.rules import collect_rules, rule
from pants.engine.target import (
    COMMON_TARGET_FIELDS,
    Dependencies,
    FieldSet,
    InferDependenciesRequest,
    InferredDependencies,
    MultipleSourcesField,
    Target,
)
from pants.engine.unions import UnionRule
from pants.util.frozendict import FrozenDict

from tk_pants.client import SCHEMA, TkFailure, ask
from tk_pants.targets import TkDependenciesField, frozen


class InputsSourcesField(MultipleSourcesField):
    help = "Globs from the build root."


class InputsTarget(Target):
    alias = "_tk_inputs"
    core_fields = (*COMMON_TARGET_FIELDS, Dependencies, InputsSourcesField)
    help = "Files that targets of tk read without naming them. The backend makes these targets; never write one."


@dataclass(frozen=True)
class Inputs:
    owners: FrozenDict[str, FrozenDict[str, tuple[str, ...]]]
    """The fields of each synthetic target, by its name."""
    read_by: FrozenDict[str, tuple[str, ...]]
    """Those names, by the address of the target that reads them."""


@dataclass(frozen=True)
class OwnersRequest(SyntheticTargetsRequest):
    path: str = SyntheticTargetsRequest.SINGLE_REQUEST_FOR_ALL_TARGETS


@dataclass(frozen=True)
class ReaderFieldSet(FieldSet):
    required_fields = (TkDependenciesField,)


class InferInputsRequest(InferDependenciesRequest):
    infer_from = ReaderFieldSet


@rule(desc="Ask tk what its targets read")
async def find_inputs(session: SessionValues) -> Inputs:
    # Taking the session makes this run anew for each command, also in the daemon.
    answer = ask("inputs", session[CompleteEnvironmentVars])
    if any(SCHEMA["types"].get(alias) != described for alias, described in answer["types"].items()):
        raise TkFailure(f"tk's target types changed since Pants' daemon started; end it with `kill {os.getpid()}`")
    return Inputs(frozen(answer["owners"]), frozen(answer["read_by"]))


@rule
async def make_owners(request: OwnersRequest, inputs: Inputs) -> SyntheticAddressMaps:
    owners = [
        TargetAdaptor(InputsTarget.alias, name, __description_of_origin__="the backend tk_pants", **fields)
        for name, fields in inputs.owners.items()
    ]
    return SyntheticAddressMaps.for_targets_request(request, [("BUILD.tk-inputs", owners)])


@rule
async def infer_inputs(request: InferInputsRequest, inputs: Inputs) -> InferredDependencies:
    names = inputs.read_by.get(request.field_set.address.spec, ())
    return InferredDependencies(Address("", target_name=name) for name in names)


def rules() -> list[object]:
    return [
        *collect_rules(),
        UnionRule(SyntheticTargetsRequest, OwnersRequest),
        UnionRule(InferDependenciesRequest, InferInputsRequest),
    ]
