"""An operator repository as one invocation sees it. Each part is read, or checked in the index, when first used."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from ci_ut.repo.discovery import OpDir, declared, definition, find_ops, op_id
from ci_ut.repo.facts import Facts
from ci_ut.repo.index import Index
from ci_ut.repo.layers import IN_UTEST, KERNEL, LAYERS, UTEST, Layer
from ci_ut.repo.layout import categories_of
from ci_ut.repo.profile import Profile
from ci_ut.repo.units import Unit, UnitFinder
from toolkit import Op, OpTest, TkError, did_you_mean

if TYPE_CHECKING:
    from toolkit import Chip, Workspace

T = TypeVar("T")


class Repository:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.profile = Profile(workspace)
        self.settings = self.profile.settings
        self.categories = workspace.shared(categories_of)
        self._units: dict[str, dict[OpDir, Unit]] = {}
        self._exact_chip = cache(workspace.chips.find)

    @cached_property
    def index(self) -> Index:
        return Index(self._facts)

    def derived(self, name: str, key: object, compute: Callable[[Index], T]) -> T:
        """What `compute` gives, kept in the index. It may rest on what it reads, `key`, the settings and `ops`."""
        return self._derived(name, self._ops_key + repr(key), compute)

    def save(self) -> None:
        if "_facts" in vars(self):
            self._facts.save()

    @cached_property
    def ops(self) -> list[OpDir]:
        trees, categories = self.settings.trees, self.categories
        rows = self._derived("ops", "", lambda index: [tuple(op) for op in find_ops(index, trees, categories)])
        return [OpDir._make(row) for row in rows]

    @cached_property
    def by_id(self) -> dict[str, OpDir]:
        """Should two directories of a tree share a name, build.sh cannot tell them apart: the tested one stands."""
        ops: dict[str, OpDir] = {}
        for op in self.ops:
            if op.id not in ops or (op in self.units(KERNEL) and ops[op.id] not in self.units(KERNEL)):
                ops[op.id] = op
        return ops

    def owner(self, path: str) -> OpDir | None:
        while path := path.rpartition("/")[0]:
            if path in self._by_directory:
                return self._by_directory[path]
        return None

    def named(self, ids: Iterable[str], setting: str) -> list[OpDir]:
        for name in ids:
            if name not in self.by_id:
                raise TkError(
                    f"[tk.plugins.ci_ut] {setting} names the unknown op {name!r}; {did_you_mean(name, self.by_id)}"
                )
        return [self.by_id[name] for name in ids]

    def units(self, layer: Layer) -> dict[OpDir, Unit]:
        """The ops that have a UT in this layer, even a dormant one."""

        def find(index: Index) -> dict[str, tuple[Any, ...]]:
            usual = [self.chip(soc).name for soc in self.settings.host_socs]
            finder = UnitFinder(index, self.settings, self.workspace.chips, usual, lambda op: self.chips_of(op, index))
            return {op.directory: tuple(unit) for op in self.ops if (unit := finder.unit(op, layer))}

        if layer.name not in self._units:
            rows = self.derived(f"{layer.name} UTs", (), find)
            self._units[layer.name] = {self._by_directory[place]: Unit._make(row) for place, row in rows.items()}
        return self._units[layer.name]

    def chips_of(self, op: OpDir, index: Index | None = None) -> tuple[str, ...]:
        """Those that its definition supports."""
        named = {chip.name for chip in map(self._exact_chip, definition(index or self.index, op)[1]) if chip}
        return tuple(chip.name for chip in self.workspace.chips if chip.name in named)

    @cached_property
    def declarations(self) -> dict[str, list[str]]:
        """For each op's directory, the names that it says it needs. Some may name nothing."""
        return self.derived("needs", (), lambda index: {op.directory: declared(index, op) for op in self.ops})

    def meant(self, op: OpDir, names: Iterable[str]) -> list[OpDir]:
        """The other ops that `op` means by these names: in its own tree if they are there."""
        found = (self._by_name.get(op_id(op.tree, name)) or self._by_name.get(name, ()) for name in names)
        return [other for other in dict.fromkeys(each for ops in found for each in ops) if other.id != op.id]

    def needed_by(self, op: OpDir, layer: Layer | None = None) -> Iterator[list[OpDir]]:
        """For each op that `op` or its UT in `layer` declares, directly or not, the chain from that one to `op`."""
        chains = {op: [op]}
        pending = [op]
        for current in pending:
            for other in self.meant(current, self.declarations[current.directory]):
                if other not in chains:
                    chains[other] = [other, *chains[current]]
                    pending.append(other)
                    yield chains[other]
        if layer and (unit := self.units(layer).get(op)):
            yield from ([other, op] for other in self.meant(op, unit.needs) if other not in chains)

    def find_chip(self, soc: str) -> Chip | None:
        """As build.sh does, this falls back on the longest family name that `soc` contains."""
        within = [chip for chip in self.workspace.chips if chip.family and chip.family in soc.lower()]
        return self._exact_chip(soc) or max(within, key=lambda chip: len(chip.family), default=None)

    def chip(self, soc: str) -> Chip:
        return self.find_chip(soc) or self.workspace.chips.get(soc)

    def soc(self, chip: str) -> str:
        """What the repositories call a chip."""
        return self.workspace.chips.get(chip).family or chip.lower()

    def registry_entries(self) -> Iterator[Op]:
        for op in self.by_id.values():
            units = {layer.name: unit for layer in LAYERS.values() if (unit := self.units(layer).get(op))}
            if unit := self.units(UTEST).get(op):
                units |= {layer.name: unit for layer in IN_UTEST}
            tests = tuple(OpTest(layer, unit.folders[0], unit.chips) for layer, unit in units.items())
            names = [*self.declarations[op.directory], *(name for unit in units.values() for name in unit.needs)]
            needs, types = tuple(other.id for other in self.meant(op, names)), definition(self.index, op)[0]
            yield Op(op.name, op.tree, op.directory, self.chips_of(op), tests, needs, aliases=tuple(types))
        self.save()

    def _derived(self, name: str, key: str, compute: Callable[[Index], T]) -> T:
        return self._facts.derived(name, self._settings_key + key, lambda user: compute(Index(self._facts, user)))

    @cached_property
    def _facts(self) -> Facts:
        return Facts(self.workspace, " ".join([self.profile.name, *self.categories]))

    @cached_property
    def _settings_key(self) -> str:
        return repr((self.settings, self.categories, list(self.workspace.chips)))

    @cached_property
    def _ops_key(self) -> str:
        return "\0".join(self._by_directory)

    @cached_property
    def _by_directory(self) -> dict[str, OpDir]:
        return {op.directory: op for op in self.ops}

    @cached_property
    def _by_name(self) -> dict[str, list[OpDir]]:
        """A declaration names an op, or a folder that groups ops."""
        groups: dict[str, list[OpDir]] = {}
        for op in self.ops:
            if (group := op.directory.split("/")[-2]) != op.category:
                groups.setdefault(op_id(op.tree, group), []).append(op)
        return groups | {name: [op] for name, op in self.by_id.items()}
