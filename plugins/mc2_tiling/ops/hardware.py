"""The figures that tiling asks the platform for, taken from the shared chip table."""

from __future__ import annotations

from enum import Enum
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from mc2_tiling.ops.arithmetic import MIB
from toolkit import TkError

if TYPE_CHECKING:
    from toolkit import Chip, ChipTable

_NEEDED = ("cube_cores", "vector_cores", "ub_kib", "l2_mib", "system_workspace_mib")


class Platform(str, Enum):
    """Chips that share their rules and their time model. Each is named after its best-known chip."""

    A2 = "A2"
    A3 = "A3"
    A5 = "950"
    ASCEND_310P = "310P"


_PLATFORM_OF_ARCH = {2002: Platform.ASCEND_310P, 2201: Platform.A2, 3510: Platform.A5}


class Hardware(NamedTuple):
    platform: Platform
    cube_cores: int
    vector_cores: int
    usable_ub: int
    l2_mib: int
    system_workspace: int


def platform_of(chip: Chip) -> Platform | None:
    """None for a chip that has no MC2 op."""
    # A3 has the cores of A2, and so its arch. Its devices form a ring, not a mesh; only the family tells that.
    return Platform.A3 if chip.family == "ascend910_93" else _PLATFORM_OF_ARCH.get(chip.npu_arch or 0)


@lru_cache(maxsize=64)
def look_up(chips: ChipTable, name: str) -> tuple[str, Platform | None]:
    """The name of the SoC that an alias stands for, and its platform."""
    return chips.soc(name).name, platform_of(chips.get(name))


@lru_cache(maxsize=64)
def hardware_of(chips: ChipTable, name: str, platform: Platform) -> Hardware:
    soc = chips.soc(name)
    figures: list[int] = [getattr(soc, key) or 0 for key in _NEEDED]
    if missing := [key for key, figure in zip(_NEEDED, figures, strict=True) if figure <= 0]:
        raise TkError(
            f"the chip table has no {', '.join(missing)} for {soc.name}; "
            f"set them under [tk.chips.{chips.get(name).name}.socs.{soc.name}] in pants.toml, or name another SoC"
        )
    cube_cores, vector_cores, ub_kib, l2_mib, workspace_mib = figures
    return Hardware(platform, cube_cores, vector_cores, ub_kib * 1024 - soc.reserved_bytes, l2_mib, workspace_mib * MIB)
