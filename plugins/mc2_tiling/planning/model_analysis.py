"""Whether to fuse each projection of a model: at each TP size, with and without sequence parallelism."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mc2_tiling.inputs.parse import parse_call
from mc2_tiling.inputs.ranges import MOST_POINTS
from mc2_tiling.ops.arithmetic import round_up
from mc2_tiling.ops.call import MatmulCall
from mc2_tiling.ops.projections import Projection, Transformer
from mc2_tiling.ops.prototypes import ALL_GATHER_MATMUL, DEFAULT_COMM_MODE, MATMUL_ALL_REDUCE, MATMUL_REDUCE_SCATTER
from mc2_tiling.planning.gain import Gain, gain_over
from mc2_tiling.planning.notes import note_on_ignored_settings, notes_on_the_evidence
from mc2_tiling.planning.planner import CheckedMatmul
from toolkit import TkError

MOST_TP_SIZES = 64

# By the kind of layer and whether the sequence is parallel. If it is not, a column-parallel layer sends nothing.
_OPS = {
    ("row", False): MATMUL_ALL_REDUCE,
    ("column", True): ALL_GATHER_MATMUL,
    ("row", True): MATMUL_REDUCE_SCATTER,
}


class Placement(NamedTuple):
    """One projection, as one way of running the model calls it."""

    projection: Projection
    tp: int
    sequence_parallel: bool
    undivided: str = ""
    """Why this TP size cannot divide it, if so."""
    checked: CheckedMatmul | None = None
    """None if there is nothing to fuse."""
    gain: Gain | None = None
    """By the tokens of the whole group."""

    @property
    def problem(self) -> str:
        return self.checked.problem if self.checked else self.undivided


class ModelAnalysis(NamedTuple):
    model: Transformer
    soc: str
    tokens: Sequence[int]
    placements: list[Placement]
    comm_mode: str
    """Of the all-gathers and the reduce-scatters."""

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys((*self.model.notes, *(note for one in self.placements for note in _notes(one)))))


def analyse_model(
    model: Transformer,
    soc: str,
    tp_sizes: Sequence[int],
    tokens: Sequence[int],
    check: Callable[[MatmulCall], CheckedMatmul],
    comm_mode: str = DEFAULT_COMM_MODE,
) -> ModelAnalysis:
    if len(tp_sizes) > MOST_TP_SIZES:
        raise TkError(f"--tp has {len(tp_sizes)} sizes, and the limit is {MOST_TP_SIZES}; a range such as 2:64 doubles")
    if (count := len(tokens) * len(tp_sizes)) > MOST_POINTS:
        raise TkError(f"--tp and --tokens give {count} points, and the limit is {MOST_POINTS}; take a larger step")

    def placement(projection: Projection, tp: int, sequence_parallel: bool) -> Placement:
        for units in projection.divided:
            if not units.is_divisible_by(tp):
                return Placement(
                    projection, tp, sequence_parallel, f"TP {tp} does not divide {units.key} = {units.number}"
                )
        if tp == 1 or not (op := _OPS.get((projection.parallel, sequence_parallel))):
            return Placement(projection, tp, sequence_parallel)
        padded = [round_up(count, tp) for count in tokens] if sequence_parallel else tokens
        m_by_tokens = {count: count // tp if op is ALL_GATHER_MATMUL else count for count in padded}
        k, n = projection.k_and_n(tp)
        # The rules bound M only from above. By torch's name, 950 gets the op that torch_npu would call there.
        fields = {"op": op.torch_name, "m": max(m_by_tokens.values()), "k": k, "n": n, "dtype": model.dtype}
        if sequence_parallel and comm_mode != DEFAULT_COMM_MODE:
            fields["comm_mode"] = comm_mode
        checked = check(parse_call({**fields, "soc": soc, "rank_size": tp}))
        work = checked.work if checked.valid and not checked.call.op.is_v2 else None
        return Placement(projection, tp, sequence_parallel, "", checked, gain_over(work, m_by_tokens) if work else None)

    ways = [(tp, sequence_parallel) for tp in tp_sizes for sequence_parallel in (False, True)]
    return ModelAnalysis(
        model, soc, tokens, [placement(one, *way) for way in ways for one in model.projections], comm_mode
    )


def _notes(placement: Placement) -> Iterator[str]:
    if not (checked := placement.checked) or not checked.valid:
        return
    if checked.work and placement.gain:
        yield from notes_on_the_evidence(checked.work)
        yield f"for {checked.call.op.name}, {note_on_ignored_settings(checked.work)}"
    else:
        yield from checked.notes
