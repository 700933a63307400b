"""The calls that one variant of an op must get right."""

from __future__ import annotations

import math
import struct
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from micro_codegen.op.description import COLS, OpAttribute, OpDescription, OpTensor
from micro_codegen.op.program import Fault, HostAnswer, Machine, RunningOp
from micro_codegen.reference import evaluate, numpy_dtype
from micro_codegen.verification.arrays import Array, Data, sample
from toolkit import format_size, plural
from toolkit.ir import DType

_RAGGED = 131
"""More than two registers of float32, and no whole number of blocks in any dtype."""


class TrialCall(NamedTuple):
    leading: tuple[int, ...]
    cols: int
    machine: Machine
    data: Data = "modest"


class Trials:
    def __init__(self, op: OpDescription, variant: int, program: RunningOp) -> None:
        self._op, self._variant, self._program = op, variant, program
        self._chip = Machine(max(soc.vector_cores or 1 for soc in op.chip.socs), op.ub_bytes)
        self._random = np.random.default_rng(variant)
        self._call = TrialCall((), 1, self._chip)
        """The last that was tried."""
        self.runs = 0
        self.compared: Counter[str] = Counter()
        self.most_cols: int | None = None

    def run(self) -> str:
        """What is wrong, if anything."""
        try:
            with np.errstate(all="ignore"):
                for call in self._calls():
                    # One negative element can leave a whole row undefined, so positive data may have to follow.
                    if self.check(call) < 0.5 and call.data == "modest":
                        self.check(call._replace(data="falling"))
        except Fault as fault:
            lead, (cores, ub_bytes) = self._op.rows_from, self._call.machine
            shape = list(self._shape(lead, self._call))
            return (
                f"with {lead.name} of shape {shape}, {plural(cores, 'core')} and {format_size(ub_bytes)} of UB: {fault}"
            )
        unchecked = [output.name for output in self._op.outputs if not self.compared[output.name]]
        return f"no input that was tried gives {unchecked[0]} a defined value" if unchecked else ""

    def _calls(self) -> Iterator[TrialCall]:
        op, chip, alone = self._op, self._chip, self._chip._replace(cores=1)
        sizes = range(chip.ub_bytes + 1)
        if op.cols_from:
            too_long = bisect_left(sizes, True, lo=1, key=lambda cols: not self._fits(TrialCall((), cols, alone)))
            self.most_cols = too_long - 1

        def rows(leading: tuple[int, ...], cols: int, machine: Machine, data: Data = "modest") -> TrialCall:
            return TrialCall((*leading, cols) if op.flat else leading, min(cols, self.most_cols or cols), machine, data)

        yield TrialCall((), 1, chip)
        yield rows((0,), 5, chip)
        yield rows((3,), 65, chip, "any")  # Fewer rows than cores.
        yield rows((3,), 65, chip, "small")
        yield rows((3,), 65, chip, "rising")
        yield rows((2,), 64, alone, "falling")
        yield rows((2, 5), 37, chip._replace(cores=4))  # The last core has fewer rows.

        # With twice the least UB, each of two cores goes through several tiles, and one of them ends on a short one.
        crowded = rows((23,), _RAGGED, Machine(2, 0))
        least = bisect_left(sizes, True, key=lambda size: self._fits(crowded._replace(machine=Machine(2, size))))
        yield crowded._replace(machine=Machine(2, min(2 * least, chip.ub_bytes)))

        # All of the chip's UB: the longest row that tiling accepts, or else more than one full tile.
        if self.most_cols is not None:
            yield TrialCall((), self.most_cols, alone)
        else:
            row_bytes = sum(int(one.width.evaluate({})) * self._dtype(one).size for one in op.streamed)
            yield TrialCall((chip.ub_bytes // (op.buffers * row_bytes) + 1,), 1, alone)

    def _fits(self, call: TrialCall) -> bool:
        return not self._plan(call, [b""] * len(self._op.attributes)).refusal

    def _plan(self, call: TrialCall, attributes: list[bytes]) -> HostAnswer:
        self._call = call
        inputs = [(self._dtype(one), self._shape(one, call)) for one in self._op.inputs]
        return self._program.plan(call.machine, inputs, attributes)

    def check(self, call: TrialCall) -> float:
        """Raises a Fault unless the op gets this call right. Returns the least share of an output that was defined."""
        op = self._op
        self.runs += 1
        given = {one.name: self._sample(self._dtype(one), self._shape(one, call), call.data) for one in op.inputs}
        given |= {one.name: self._sample(one.dtype, (), call.data) for one in op.attributes}
        plan = self._plan(call, [_packed(one, given[one.name]) for one in op.attributes])
        if plan.refusal:
            raise Fault(f"the op refuses the call: {plan.refusal}")
        for output, (dtype, shape) in zip(op.outputs, plan.outputs, strict=True):
            if (dtype, shape) != (wanted := (self._dtype(output), self._shape(output, call))):
                raise Fault(f"it infers {dtype}{list(shape)} for {output.name}, and not {wanted[0]}{list(wanted[1])}")

        inputs = [given[one.name].tobytes() for one in op.inputs]
        sizes = [math.prod(self._shape(one, call)) * self._dtype(one).size for one in op.outputs]
        after = dict(zip(op.tensors, self._program.launch(inputs, sizes), strict=True))
        for tensor, before in zip(op.inputs, inputs, strict=True):
            if after[tensor] != before:
                raise Fault(f"the kernel changes its input {tensor.name}")
        return self._compare(call, given, after) if math.prod(call.leading) else 1

    def _compare(self, call: TrialCall, given: dict[str, Array], after: dict[OpTensor, bytes]) -> float:
        """The formula has a fixed number of leading axes, so the call's are joined or padded to that many."""
        op = self._op
        names = [name for name, size in op.sizes.items() if size != COLS]
        padded = (1,) * len(names) + call.leading
        joined = len(padded) - len(names) + 1
        leading = (math.prod(padded[:joined]), *padded[joined:])
        declared = call._replace(leading=leading)
        sizes = dict.fromkeys(op.sizes, call.cols) | dict(zip(names, leading, strict=True))
        inputs = given | {one.name: given[one.name].reshape(self._shape(one, declared)) for one in op.inputs}
        expected = evaluate(op.text, inputs, sizes, dtypes=op.variants[self._variant].dtypes, emitters=op.emitters)
        for output in op.outputs:
            want, got = expected[output.name], np.frombuffer(after[output], numpy_dtype(self._dtype(output).name))
            if mismatch := want.mismatch(got.reshape(self._shape(output, declared))):
                raise Fault(f"{output.name} {mismatch}")
            self.compared[output.name] += want.compared
        return min(want.compared / math.prod(want.shape) for want in expected.values())

    def _dtype(self, tensor: OpTensor) -> DType:
        return tensor.dtypes[self._variant]

    def _shape(self, tensor: OpTensor, call: TrialCall) -> tuple[int, ...]:
        own = tuple(int(size.evaluate({"cols": call.cols})) for size in tensor.shape)
        return own if tensor.shared else (*call.leading, *own)

    def _sample(self, dtype: DType, shape: tuple[int, ...], data: Data) -> Array:
        return np.asarray(sample(self._random, shape, dtype, data)).view(numpy_dtype(dtype.name))


def _packed(attribute: OpAttribute, value: Array) -> bytes:
    return struct.pack("=q", int(value)) if attribute.kind == "Int" else value.tobytes()
