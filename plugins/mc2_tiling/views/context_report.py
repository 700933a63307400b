"""What `tk mc2 context` says of a call."""

from __future__ import annotations

import json
from typing import Any

from mc2_tiling.ops.call import BareDesc, MatmulCall, TensorArg
from mc2_tiling.ops.context import AssemblyError, lay_out
from mc2_tiling.ops.moe import MoeCall
from mc2_tiling.ops.transfer import Records, check_fused_shapes, tensors_of, transfer
from mc2_tiling.planning.notes import notes_on_ignored_keys
from toolkit import TkError, format_table


class ContextReport:
    def __init__(self, call: MatmulCall | MoeCall) -> None:
        if isinstance(call, MoeCall):
            raise TkError("tk does not model the context of a MoE call; check it with `tk mc2 plan`")
        self._call = call
        self._notes = list(notes_on_ignored_keys(call))
        self._records: Records | None = None
        self._null: str | None = None
        self._shapeless: list[str] = []
        self._check = "ok"
        self._message = ""
        try:
            context = lay_out(call)
            self._records = mmr, arn = transfer(context)
        except AssemblyError as error:
            self._null, self._message = error.field, str(error)
            return
        self._shapeless = [slot.name for slot in context.slots if isinstance(slot, BareDesc)]
        if arn and (failure := check_fused_shapes(mmr, arn)):
            self._check, self._message = failure

    @property
    def valid(self) -> bool:
        return not self._message

    def as_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {"op": self._call.op.name, "valid": self.valid}
        if self._notes:
            data["notes"] = self._notes
        if self._message:
            data["error"] = self._message
        if self._records is None:
            return data | {"status": "failed", "null": self._null}
        data |= {"status": "ok", "attrs": _attrs(self._records), "desc_only": [f"mmr.{n}" for n in self._shapeless]}
        for name, record in self._records._asdict().items():
            if record:
                data[name] = {field: _source(tensor) for field, tensor in tensors_of(record).items()}
        return data | ({"check": self._check} if self._records.arn else {})

    def as_text(self) -> str:
        heading = f"{self._call.op.name}, {self._call.layout} layout"
        if self._records is None:
            return f"{heading}: cannot be assembled\n  {self._message}"
        rows = [
            (f"  {name}.{field}", tensor.label, list(tensor.shape), tensor.dtype, tensor.format)
            for name, record in self._records._asdict().items()
            if record
            for field, tensor in tensors_of(record).items()
        ]
        attrs = " ".join(f"{name}={json.dumps(value)}" for name, value in _attrs(self._records).items())
        lines = [f"{heading}: {'assembled' if self.valid else 'fails the shape check'}", format_table((), rows)]
        lines.append(f"  attributes: {attrs}")
        if self._shapeless:
            lines.append(f"  absent, as their slots have no shape: {', '.join(self._shapeless)}")
        if self._records.arn:
            lines.append(f"  shape check: {self._message or 'ok'}")
        return "\n".join([*lines, *(f"  note: {note}" for note in self._notes)])


def _attrs(records: Records) -> dict[str, object]:
    attrs = records.mmr.attrs._asdict() | {"epsilon": records.arn.epsilon if records.arn else None}
    return {name: value for name, value in attrs.items() if value is not None}


def _source(tensor: TensorArg) -> str:
    return f"out:{tensor.name}" if tensor.is_output else tensor.name
