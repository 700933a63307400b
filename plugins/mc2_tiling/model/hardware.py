"""The figures that tiling asks the platform for, taken from the shared chip table."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from mc2_tiling.model.arithmetic import MIB
from toolkit import ChipTable, TkError

_NEEDED = ("cube_cores", "vector_cores", "ub_kib", "l2_mib", "system_workspace_mib")


class Hardware(NamedTuple):
    chip: str
    cube_cores: int
    vector_cores: int
    usable_ub: int
    l2_mib: int
    system_workspace: int
    is_310p: bool


@lru_cache(maxsize=64)
def look_up(chips: ChipTable, name: str) -> tuple[str, str]:
    """The names of the chip and of the SoC that an alias stands for."""
    return chips.get(name).name, chips.soc(name).name


@lru_cache(maxsize=64)
def hardware_of(chips: ChipTable, name: str) -> Hardware:
    chip, soc = chips.get(name).name, chips.soc(name)
    figures: list[int] = [getattr(soc, key) or 0 for key in _NEEDED]
    if missing := [key for key, figure in zip(_NEEDED, figures, strict=True) if figure <= 0]:
        raise TkError(
            f"the chip table has no {', '.join(missing)} for {soc.name}; "
            f"set them under [tk.chips.{chip}.socs.{soc.name}] in pants.toml, or name another SoC"
        )
    cube_cores, vector_cores, ub_kib, l2_mib, workspace_mib = figures
    return Hardware(
        chip, cube_cores, vector_cores, ub_kib * 1024 - soc.reserved_bytes, l2_mib, workspace_mib * MIB, chip == "310P"
    )
