"""The one chip table: `chips.toml`, then what plugins and `pants.toml` add."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from toolkit.errors import TkError, did_you_mean, located
from toolkit.text import split_list
from toolkit.workspace.records import make_record, overlay


@dataclass(frozen=True, kw_only=True)
class Soc:
    """One part number and its hardware figures. None means not known."""

    name: str = field(metadata={"internal": True})
    cube_cores: int | None = None
    vector_cores: int | None = None
    cube_mhz: int | None = None
    ub_kib: int | None = None
    l1_kib: int | None = None
    l0a_kib: int | None = None
    l0b_kib: int | None = None
    l0c_kib: int | None = None
    l2_mib: int | None = None
    reserved_bytes: int = 0
    """How much smaller than their size the platform API reports UB and L1."""
    system_workspace_mib: int | None = None


@dataclass(frozen=True, kw_only=True)
class Chip:
    """A family of SoCs that share one build."""

    name: str = field(metadata={"internal": True})
    socs: tuple[Soc, ...] = field(default=(), metadata={"internal": True})
    family: str = ""
    """The value of `--soc=` and of the compute unit, such as `ascend910b`."""
    aliases: tuple[str, ...] = ()
    """Further names; `?` and `*` are wildcards."""
    build_ver: str = ""
    ai_core: str = ""
    npu_arch: int | None = None
    arch_dir: str = ""
    default_soc: str = ""
    """The SoC that stands for the family, as in ops-nn's test cases."""


@cache
def builtin_chip_data() -> dict[str, Any]:
    import tomli

    with open(os.path.join(os.path.dirname(__file__), "chips.toml"), "rb") as stream:
        return tomli.load(stream)


class ChipTable:
    """Chips in table order, found by any of their names in any case. `ChipTable()` is the built-in table."""

    def __init__(self, layers: Iterable[tuple[str, str, Mapping[str, Any]]] = ()) -> None:
        """Each layer is where it was written, a chip's name, and the fields to add or override."""
        self._chips: dict[str, Chip] = {}
        self._by_name: dict[str, str] = {}
        merged: dict[str, dict[str, Any]] = {}
        builtin = (("chips.toml", name, fields) for name, fields in builtin_chip_data().items())
        for source, name, fields in (*builtin, *layers):
            name = self._by_name.get(_normal(name), name)
            before = merged.get(name, {})
            merged[name] = overlay(before, fields)
            if isinstance(aliases := fields.get("aliases"), (list, tuple)):  # They add up.
                merged[name]["aliases"] = [*before.get("aliases", ()), *aliases]
            with located(source):
                self._add(_make_chip(name, merged[name]))

    def __iter__(self) -> Iterator[Chip]:
        return iter(self._chips.values())

    def find(self, name: str) -> Chip | None:
        """The chip with this name, family, core, alias or SoC. The `Ascend` prefix is optional."""
        if name in self._chips:
            return self._chips[name]
        wanted = _normal(name)
        if wanted in self._by_name:
            return self._chips[self._by_name[wanted]]
        patterns = (known for known in self._by_name if set(known) & set("*?["))  # Each one tried is compiled.
        matches = (self._by_name[pattern] for pattern in patterns if fnmatchcase(wanted, pattern))
        return self._chips.get(next(matches, ""))

    def get(self, name: str) -> Chip:
        chip = self.find(name)
        if chip is None:
            usual = [known.name for known in self if known.name != known.family or known.npu_arch]
            raise TkError(f"unknown chip {name!r}; {did_you_mean(name, usual)}; `tk chips` lists the rest")
        return chip

    def select(self, words: Iterable[str]) -> tuple[Chip, ...]:
        """The chips in lists such as `A2,A3` or `A2 A3`, in order, each once."""
        names = (name for word in words for name in split_list(word))
        return tuple(dict.fromkeys(map(self.get, names)))

    def soc(self, name: str) -> Soc:
        """The SoC of this name or, for a name of the whole chip, its default SoC."""
        chip = self.get(name)
        socs = {_normal(soc.name): soc for soc in chip.socs}
        if _normal(name) in socs:
            return socs[_normal(name)]
        if _normal(name) not in self._by_name or not socs:
            return Soc(name=name)  # Known only by a wildcard: another part's figures would be a guess.
        return socs.get(_normal(chip.default_soc), chip.socs[0])

    def _add(self, chip: Chip) -> None:
        self._chips[chip.name] = chip
        names = (chip.name, chip.family, *chip.aliases, *(soc.name for soc in chip.socs))
        for name in filter(None, names):
            owner = self._chips[self._by_name.get(_normal(name), chip.name)]
            # tk knows some families by name only, and a user may give one a chip of their own.
            if owner is not chip and (
                owner.socs or owner.name != owner.family or owner.name not in builtin_chip_data()
            ):
                raise TkError(f"the name {name!r} of {chip.name} already belongs to {owner.name}; choose another")
            self._by_name[_normal(name)] = chip.name
        if chip.ai_core:  # Two variants may well build for one core, so this name is not exclusive.
            self._by_name.setdefault(_normal(chip.ai_core), chip.name)


def _normal(name: str) -> str:
    return name.strip().lower().removeprefix("ai_core-").removeprefix("ascend").lstrip(" _-")


def _make_chip(name: str, fields: Mapping[str, Any]) -> Chip:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise TkError(f"the chip name {name!r} becomes a folder; use letters, digits and `_.+-`")
    rest = dict(fields)
    shared, socs = rest.pop("hardware", {}), rest.pop("socs", {})
    if not (isinstance(socs, Mapping) and all(isinstance(t, Mapping) for t in (shared, *socs.values()))):
        raise TkError("hardware must be a table of figures, and socs a table of such tables")
    made = tuple(make_record(Soc, {**shared, **figures}, name=soc) for soc, figures in socs.items())
    return make_record(Chip, rest, name=name, socs=made)
