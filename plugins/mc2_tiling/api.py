"""The plugin's two jobs as plain functions."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

from mc2_tiling.inputs.parse import parse_any_call, parse_call
from mc2_tiling.ops.context import AssemblyError, lay_out
from mc2_tiling.ops.environment import DEFAULT_HCCL_BUFFSIZE, Environment
from mc2_tiling.ops.transfer import Records, check_fused_shapes, transfer
from mc2_tiling.planning.planner import check_any_call
from mc2_tiling.views.plan_json import call_json
from toolkit import ChipTable, TkError

_builtin_chips = cache(ChipTable)


def plan_call(
    call: Mapping[str, object],
    *,
    chips: ChipTable | None = None,
    hccl_buffsize: int = DEFAULT_HCCL_BUFFSIZE,
    hccl_deterministic: bool = False,
) -> dict[str, Any]:
    """What `tk mc2 plan --json` says of one call. An invalid call is a result; a malformed one raises TkError."""
    return call_json(
        check_any_call(parse_any_call(call), chips or _builtin_chips(), Environment(hccl_buffsize, hccl_deterministic))
    )


def transfer_context(call: Mapping[str, object]) -> Records:
    """The call's `mmr` record and, if the op has a norm, its `arn`. Raises TkError where `tk mc2 context` fails."""
    try:
        records = transfer(lay_out(parse_call(call)))
    except AssemblyError as error:
        raise TkError(str(error)) from None
    if records.arn and (failure := check_fused_shapes(records.mmr, records.arn)):
        raise TkError(failure[1])
    return records
