"""The checks that the rules of several ops share."""

from __future__ import annotations

from mc2_tiling.ops.hardware import Platform
from mc2_tiling.ops.prototypes import Prototype
from mc2_tiling.ops.words import either
from mc2_tiling.ops.workload import Workload
from mc2_tiling.rules.checks import Message, has_shape


def exists_on(op: Prototype, platform: Platform | None, soc: str = "") -> Message:
    if platform in op.ranks:
        return None
    needed = either(known.value for known in op.ranks)
    return f"{op.name} does not exist on {platform.value if platform else soc}; it needs {needed}"


def rank_count_is_allowed(work: Workload) -> Message:
    # The tiling of an all-reduce takes an A3 for an A2 and goes ahead; only the entry point refuses.
    platform = work.platform if work.platform in work.op.ranks else Platform.A2
    if work.ranks in work.op.ranks[platform]:
        return None
    return f"the group has {work.ranks} ranks; {platform.value} needs {either(work.op.ranks[platform])}"


def weight_is_k_by_n(work: Workload, n: int) -> Message:
    x2, transposed = work.mmr.x2, work.mmr.attrs.is_trans_b
    needed = (n, work.k) if transposed else (work.k, n)
    if x2.shape == needed:
        return None
    why = "N by K, as is_trans_b is true" if transposed else "K by N"
    if x2.shape == needed[::-1]:
        why += f"; or set is_trans_b to {'false' if transposed else 'true'}"
    return storage_hint(work, has_shape(x2, among=(needed,), why=why), applies=transposed and x2.shape == needed[::-1])


def storage_hint(work: Workload, message: Message, *, applies: bool) -> Message:
    """Adds how to give a shape that looks copied from torch."""
    if message and applies and not work.via_torch:
        return f"{message}. These are storage shapes; to give them as torch shows them, set op to {work.op.torch_name}"
    return message
