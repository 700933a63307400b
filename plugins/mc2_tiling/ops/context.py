"""A call laid out as the runtime hands it to tiling: a model of `gert::TilingContext`."""

from __future__ import annotations

from typing import NamedTuple

from mc2_tiling.ops.call import BareDesc, MatmulCall, Slot
from mc2_tiling.ops.inference import infer_outputs
from mc2_tiling.ops.prototypes import AttrValue, Prototype


class AssemblyError(Exception):
    """The context lacks something that tiling needs. `field` is the record field left null, if one is."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class TilingContext(NamedTuple):
    op: Prototype
    slots: list[Slot]
    """The flat list of instantiated inputs."""
    positions: list[int | None]
    """For each IR input, where it lies in `slots`; None if it has no instance."""
    outputs: list[Slot | None]
    attrs: list[AttrValue | None] | None

    def inputs_by_ir_index(self) -> list[Slot | None]:
        return [None if position is None else self.slots[position] for position in self.positions]


def lay_out(call: MatmulCall, *, infer: bool = False) -> TilingContext:
    """The outputs of a short form are always inferred; those that a full form leaves out, only with `infer`."""
    op, outputs = call.op, call.outputs or {}
    if call.outputs is None and (infer or call.n is not None):
        outputs = infer_outputs(call)
    for kind, given, declared in (("input", call.inputs, op.inputs), ("output", outputs, op.outputs)):
        for name in given:
            if name not in declared:
                raise AssemblyError(f"{op.name} has no {kind} {name}; its {kind}s are {', '.join(declared)}")

    keeps_its_slot = {"compact": (), "padded": op.inputs, "bias_slot": ("bias",)}[call.layout]
    slots: list[Slot] = []
    positions: list[int | None] = []
    for name in op.inputs:
        slot = call.inputs.get(name) or (BareDesc(name) if name in keeps_its_slot else None)
        positions.append(len(slots) if slot else None)
        if slot:
            slots.append(slot)

    attrs = [call.attrs.get(attribute.name, attribute.default) for attribute in op.attributes]
    passed = None if call.attr_count is None else attrs[: call.attr_count]
    return TilingContext(op, slots, positions, [outputs.get(name) for name in op.outputs], passed)
