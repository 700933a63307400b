"""An operator repository as one invocation sees it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from ci_ut.repo.discovery import Discovery, OpDir
from ci_ut.repo.facts import Facts
from ci_ut.repo.index import Index
from ci_ut.repo.layers import IN_UTEST, KERNEL, UTEST
from ci_ut.repo.layout import categories_of
from ci_ut.repo.profile import Profile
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

    @cached_property
    def index(self) -> Index:
        return Index(self._facts)

    @cached_property
    def ops(self) -> list[OpDir]:
        def discover(index: Index) -> list[tuple[object, ...]]:
            host_chips = [self.chip(soc).name for soc in self.settings.host_socs]
            found = Discovery(index, self.settings, self.workspace.chips, host_chips).ops(self.categories)
            return [op.pack() for op in found]

        return [OpDir.unpack(row) for row in self.derived("ops", (), discover)]

    def derived(self, name: str, key: object, compute: Callable[[Index], T]) -> T:
        """What `compute` gives, kept in the index. Besides what it reads, it may rest on `key` and the settings."""
        return self._facts.derived(name, self._key + repr(key), lambda user: compute(Index(self._facts, user)))

    def save(self) -> None:
        if "_facts" in vars(self):
            self._facts.save()

    @cached_property
    def by_id(self) -> dict[str, OpDir]:
        """Should two directories of a tree share a name, build.sh cannot tell them apart: the tested one stands."""

        def tested(op: OpDir) -> bool:
            return KERNEL.name in op.units and bool(op.units[KERNEL.name].chips)

        ops: dict[str, OpDir] = {}
        for op in self.ops:
            if op.id not in ops or (tested(op) and not tested(ops[op.id])):
                ops[op.id] = op
        return ops

    def owner(self, path: str) -> OpDir | None:
        while path := path.rpartition("/")[0]:
            if path in self._by_directory:
                return self._by_directory[path]
        return None

    def needed_by(self, op: OpDir, layer: str = "") -> Iterator[list[OpDir]]:
        """For each op that `op` or its UT in `layer` declares, directly or not, the chain from that one to `op`."""
        chains = {op.id: [op]}
        pending = [op]
        for current in pending:
            for name in current.needs:
                if name not in chains:
                    chains[name] = [self.by_id[name], *chains[current.id]]
                    pending.append(self.by_id[name])
                    yield chains[name]
        if layer in op.units:
            yield from ([self.by_id[name], op] for name in op.units[layer].needs if name not in chains)

    def find_chip(self, soc: str) -> Chip | None:
        """As build.sh does, this falls back on the longest family name that `soc` contains."""
        table = self.workspace.chips
        within = [chip for chip in table if chip.family and chip.family in soc.lower()]
        return table.find(soc) or max(within, key=lambda chip: len(chip.family), default=None)

    def chip(self, soc: str) -> Chip:
        return self.find_chip(soc) or self.workspace.chips.get(soc)

    def soc(self, chip: str) -> str:
        """What the repositories call a chip."""
        return self.workspace.chips.get(chip).family or chip.lower()

    def named(self, ids: Iterable[str], setting: str) -> list[OpDir]:
        for name in ids:
            if name not in self.by_id:
                raise TkError(
                    f"[tk.plugins.ci_ut] {setting} names the unknown op {name!r}; {did_you_mean(name, self.by_id)}"
                )
        return [self.by_id[name] for name in ids]

    def registry_entries(self) -> Iterator[Op]:
        for op in self.by_id.values():
            tests = tuple(
                OpTest(layer, unit.folders[0], unit.chips)
                for name, unit in op.units.items()
                for layer in ([held.name for held in IN_UTEST] if name == UTEST.name else [name])
            )
            needs = dict.fromkeys([*op.needs, *(name for unit in op.units.values() for name in unit.needs)])
            yield Op(op.name, op.tree, op.directory, op.chips, tests, tuple(needs), aliases=op.types)
        self.save()

    @cached_property
    def _facts(self) -> Facts:
        return Facts(self.workspace, " ".join([self.profile.name, *self.categories]))

    @cached_property
    def _key(self) -> str:
        return repr((self.settings, self.categories, list(self.workspace.chips)))

    @cached_property
    def _by_directory(self) -> dict[str, OpDir]:
        return {op.directory: op for op in self.ops}
