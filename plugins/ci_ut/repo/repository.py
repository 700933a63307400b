"""An operator repository as one invocation sees it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from ci_ut.repo.discovery import Discovery, OpDir
from ci_ut.repo.index import Index
from ci_ut.repo.layers import KERNEL, LAYERS, Layer
from ci_ut.repo.layout import categories_of
from ci_ut.settings import Settings
from toolkit import Op, OpTest, TkError, did_you_mean

if TYPE_CHECKING:
    from toolkit import Chip, Workspace


class Repository:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.settings = workspace.settings(Settings)
        self.categories = categories_of(workspace)

    @cached_property
    def index(self) -> Index:
        return Index(self.workspace, repr((self.settings, self.categories, list(self.workspace.chips))))

    @cached_property
    def ops(self) -> list[OpDir]:
        discovery = Discovery(self.index, self.settings, self.workspace.chips)
        rows = self.index.derived("ops", lambda: [tuple(op) for op in discovery.ops(self.categories)])
        return [OpDir._make(row) for row in rows]

    @cached_property
    def by_id(self) -> dict[str, OpDir]:
        """Should two directories of a tree share a name, build.sh cannot tell them apart: the tested one stands."""
        ops: dict[str, OpDir] = {}
        for op in self.ops:
            if op.id not in ops or (op.kernel_chips and not ops[op.id].kernel_chips):
                ops[op.id] = op
        return ops

    @cached_property
    def _by_directory(self) -> dict[str, OpDir]:
        return {op.directory: op for op in self.ops}

    def owner(self, path: str) -> OpDir | None:
        while path := path.rpartition("/")[0]:
            if path in self._by_directory:
                return self._by_directory[path]
        return None

    def needed_by(self, op: OpDir, layer: Layer) -> Iterator[list[OpDir]]:
        """For each op that `op` declares, directly or not, the chain of ops from that one back to `op`."""
        chains = {op.id: [op]}
        pending = [op]
        for current in pending:
            for name in current.needs:
                if name not in chains:
                    chains[name] = [self.by_id[name], *chains[current.id]]
                    pending.append(self.by_id[name])
                    yield chains[name]
        if layer is KERNEL:
            yield from ([self.by_id[name], op] for name in op.test_needs if name not in chains)

    def chips_of(self, op: OpDir, layer: Layer) -> tuple[str, ...]:
        """The chips on which one layer of an op can be tested."""
        if layer is KERNEL or layer.name not in op.tests:
            return op.kernel_chips if layer is KERNEL else ()
        return op.chips or (self.chip(self.settings.host_socs[0]).name,)

    def chip(self, soc: str) -> Chip:
        """As build.sh does, this falls back on the longest family name that `soc` contains."""
        table = self.workspace.chips
        within = [chip for chip in table if chip.family and chip.family in soc.lower()]
        return table.find(soc) or max(within, key=lambda chip: len(chip.family), default=None) or table.get(soc)

    def soc(self, chip: str) -> str:
        """What build.sh calls a chip."""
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
            tests = tuple(OpTest(name, places[0], self.chips_of(op, LAYERS[name])) for name, places in op.tests.items())
            yield Op(op.name, op.tree, op.directory, op.chips, tests, tuple(dict.fromkeys(op.needs + op.test_needs)))
        self.save()

    def save(self) -> None:
        if "index" in vars(self):
            self.index.save()
