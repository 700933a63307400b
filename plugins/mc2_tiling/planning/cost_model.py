"""Choose upstream's two time estimates for a call. They are planning heuristics, not measurements."""

from __future__ import annotations

from typing import NamedTuple

from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.workload import Workload
from mc2_tiling.planning import comm_model, matmul_model
from mc2_tiling.planning.comm_model import CommModel
from mc2_tiling.planning.matmul_model import MatmulModel

_CONTENTION = 1.15
"""How much slower any communication is beside a running matmul."""
_HEAVY_CONTENTION = {"all-gather": (3, 1.5), "reduce-scatter": (1.5, 1.2)}
"""How much slower again, if the cube is poorly used or the weight is large."""
_FITTED_RANKS = 8


class CostModel(NamedTuple):
    matmul: MatmulModel
    comm: CommModel
    """Beside a running matmul. The split is planned with this."""
    comm_alone: CommModel
    """With no matmul beside it, as in an unfused call."""


def cost_model(work: Workload) -> CostModel:
    """For a workload that tiling accepts, with K and N above 0."""
    if work.collective != "all-reduce":
        return _gather_or_scatter(work)
    if work.platform is Platform.A5:
        return _all_reduce_on_950(work)
    if work.platform is Platform.ASCEND_310P:
        fit = comm_model.FIT_310P_FOUR_RANKS if work.ranks == 4 else comm_model.FIT_310P_TWO_RANKS
        matmul = matmul_model.all_reduce_on_310p(work)
    else:
        fit, matmul = comm_model.FIT_A2, matmul_model.all_reduce_on_a2(work)
    alone = CommModel(fit, work.row_bytes)
    if work.int8_comm:
        all_to_all = alone.slowed(0.6, 0.5)
        return CostModel(matmul, all_to_all, all_to_all)
    return CostModel(matmul, alone.slowed(_CONTENTION), alone)


def has_own_fit_on_950(work: Workload) -> bool:
    return work.platform is Platform.A5 and work.ranks in comm_model.FITS_950_BY_RANKS


def is_deterministic(work: Workload) -> bool:
    """Whether HCCL_DETERMINISTIC is on, and the model allows for it."""
    return work.environment.deterministic and work.collective == "reduce-scatter" and work.platform is Platform.A2


def heavy_contention(work: Workload, matmul: MatmulModel) -> float:
    """1 where there is none."""
    if work.ranks <= 2:
        return 1
    when_poorly_used, when_large = _HEAVY_CONTENTION[work.collective]
    return when_poorly_used if matmul.utilisation < 0.85 else when_large if work.k >= 8192 and work.n > 5120 else 1


def _all_reduce_on_950(work: Workload) -> CostModel:
    """Neither of its models allows for contention."""
    if has_own_fit_on_950(work):
        comm = CommModel(comm_model.FITS_950_BY_RANKS[work.ranks], work.row_bytes)
        return CostModel(matmul_model.all_reduce_on_950_with_own_fit(work), comm, comm)
    comm = CommModel(comm_model.FIT_950, work.row_bytes).slowed(2.0517, _FITTED_RANKS / work.ranks)
    return CostModel(matmul_model.all_reduce_on_950(work), comm, comm)


def _gather_or_scatter(work: Workload) -> CostModel:
    matmul, ranks = matmul_model.gather_or_scatter(work), work.ranks
    if work.platform is Platform.A3:
        ring = ((ranks - 1) / ranks) / ((_FITTED_RANKS - 1) / _FITTED_RANKS)
        comm, correction = CommModel(comm_model.FIT_A3, work.row_bytes, 2 / ring), 0.6
    else:
        comm, correction = CommModel(comm_model.FIT_A2, work.row_bytes, 2 / (_FITTED_RANKS / ranks)), 1
    if is_deterministic(work):
        comm = comm.slowed(1 + 0.4 * ranks / _FITTED_RANKS)
    contended = comm.slowed(heavy_contention(work, matmul), _CONTENTION, correction)
    return CostModel(matmul, contended, comm.slowed(correction))
