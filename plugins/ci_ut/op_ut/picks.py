"""Decide which UTs one `tk test` runs on which chips, and explain what is left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.op_ut.device import named_chips
from ci_ut.op_ut.flags import Flags
from ci_ut.op_ut.layers import API, HOST, IN_UTEST, KERNEL, LAYERS, UTEST, Layer
from ci_ut.op_ut.selection import LayerReach, smoke_set
from toolkit import format_list

if TYPE_CHECKING:
    from ci_ut.op_ut.last_runs import LastRuns
    from ci_ut.op_ut.units import Unit
    from ci_ut.op_ut.uts import Uts
    from toolkit import TestRequest
    from toolkit.repo import OpFolder

_MOST_NAMES = 20
BY_LAYER, BY_SMOKE_SET, BY_CHIP = "in other UT layers", "outside the smoke set", "on other chips"
REFUSED = "that this build.sh cannot run"


class Pick(NamedTuple):
    """One UT of one op, to be run on one chip."""

    op: OpFolder
    layer: Layer
    chip: str
    reason: str


class Picker:
    def __init__(self, uts: Uts, request: TestRequest, layers: list[Layer], impact: LayerReach) -> None:
        self._uts = uts
        self._changed = request.changed
        self._changed_host_files = [path for path in request.changed or () if "/op_host/" in path]
        self._impact = impact
        self._layers = [*layers, *([UTEST] if any(layer in IN_UTEST for layer in layers) else [])]
        self._named = dict.fromkeys(op.id for op in request.selection.ops) if request.specs else None
        self.chips = [chip.name for chip in named_chips(request)]
        """Those asked for; empty means each UT's usual ones."""
        self.notes: list[str] = []
        self.dormant: list[str] = []
        """Ops whose kernel UT runs on no SoC."""
        self.untested: dict[str, None] = {}
        self.left_out: Counter[str] = Counter()
        """The UTs that would run by default, by the cause."""
        self.by_record: set[tuple[str, Layer]] = set()
        """The UTs that only a run in this checkout has shown to be affected."""

    def picks(self, last_runs: LastRuns) -> list[Pick]:
        others = [layer for layer in (*LAYERS.values(), UTEST) if layer not in self._layers]
        affected = {layer: self._affected(layer) for layer in (*self._layers, *others)}
        tiling = {
            op: " -> ".join(chain) for op, chain in self._impact.on_tiling().items() if op not in affected[KERNEL]
        }
        self._add_compilers(affected[API])
        self._add_readers(affected, tiling, last_runs)
        counts = {}
        if KERNEL in self._layers and HOST not in self._layers:
            counts["kernel that only host code reaches"] = self._count(KERNEL, tiling)
        else:
            affected[KERNEL] |= tiling
        counts |= {layer.name: self._count(layer, affected[layer]) for layer in others}
        picks = [pick for layer in self._layers for pick in self._runnable(layer, affected[layer])]
        if total := sum(counts.values()):
            self.left_out[BY_LAYER] += total
            layers = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
            self.notes.append(f"left out: the UTs of other layers ({layers}); --layer all runs them")
        owners = map(self._uts.repository.owner, self._impact.paths)
        reached = {op.id for layer in affected for op in self._uts.units(layer) if op.id in affected[layer]}
        reached |= {*self.untested, *(name for why in affected.values() for name in why if not why[name])}
        if unaffected := [op.id for op in owners if op and op.id not in reached and self._in_scope(op.id)]:
            self.notes.append(f"changed, but in no file that a UT uses: {_listed(unaffected)}")
        return picks

    def _affected(self, layer: Layer) -> dict[str, str]:
        """Why each op is to be tested, if it can be. An empty reason marks a library, whose users' UTs run."""
        uts, units = self._uts, self._uts.units(layer)
        if layer is UTEST and not units:
            return {}
        if self._changed is None:
            tested = [op.id for op in units]
            return dict.fromkeys(tested if self._named is None else self._named, "asked for")
        reach = self._impact.on(layer)
        used = {op.id for chain in reach.chains.values() if chain[1:] and (op := uts.repository.owner(chain[0]))}
        reasons = {}
        for name, chain in reach.chains.items():
            op = uts.repository.by_id[name]
            tests = units[op].folders if op in units else ()
            chain = chain if not tests or chain[-1].startswith(tests) else [*chain, tests[0]]
            reasons[name] = " -> ".join(chain) if tests or name not in used or uts.repository.chips_of(op) else ""
        if not (units and reach.shared):
            return reasons
        everyone = dict.fromkeys((op.id for op in units), " -> ".join([*reach.shared[0], f"every {layer.name} UT"]))
        if uts.settings.on_harness_change == "all" or self._named is not None or layer not in self._layers:
            return everyone | reasons
        smoke = {op.id: everyone[op.id] for op in smoke_set(uts, layer, self.chips) if op.id in everyone}
        self.left_out[BY_SMOKE_SET] += self._count(layer, everyone) - self._count(layer, smoke | reasons)
        self.notes.append(
            f"{format_list([chain[0] for chain in reach.shared])} could affect any op's {layer.name} UT, and a smoke "
            f'set stands for them: {", ".join(smoke) or "it is empty"} (on_harness_change = "all" selects every op)'
        )
        return smoke | reasons

    def _add_compilers(self, reasons: dict[str, str]) -> None:
        """Some API sources are compiled in every call of their tree, so one call shows whether they still compile."""
        uts, repository = self._uts, self._uts.repository
        if self._changed is None or not repository.kind.always_compiled:
            return
        live = [op for op, unit in uts.units(API).items() if self._can_run(unit) and self._in_scope(op.id)]
        for path in repository.unknown_removals(self._changed):
            for op in (op for op in live if op.tree == repository.tree_of(path) and not reasons.get(op.id)):
                reasons[op.id] = f"{path} -> linked into every api UT, and git cannot say what it defined before"
        for name, chain in self._impact.on(API).chains.items():
            op = repository.by_id[name]
            same_tree = [other for other in live if other.tree == op.tree]
            if not same_tree or any(reasons.get(other.id) for other in same_tree):
                continue
            if any(map(repository.is_always_compiled, (*chain, *repository.index.files_below(op.directory)))):
                reasons[same_tree[0].id] = " -> ".join([*chain, "compiled with every api UT"])

    def _can_run(self, unit: Unit) -> bool:
        return not unit.dormant and any(chip in (self.chips or unit.usual_chips) for chip in unit.chips)

    def _add_readers(self, affected: dict[Layer, dict[str, str]], tiling: dict[str, str], last_runs: LastRuns) -> None:
        """No rule foresees all that a test reads."""
        layers = {layer.name: layer for layer in affected}
        for op, name, path in () if self._changed is None else last_runs.affected(set(self._changed)):
            layer = layers.get(name)
            if layer and not affected[layer].get(op) and not (layer is KERNEL and op in tiling):
                affected[layer][op] = f"{path} -> used by its last run"
                self.by_record.add((op, layer))

    def _count(self, layer: Layer, reasons: dict[str, str]) -> int:
        units = self._uts.units(layer).items()
        return sum(len(unit.usual_chips) for op, unit in units if reasons.get(op.id) and self._in_scope(op.id))

    def _runnable(self, layer: Layer, reasons: dict[str, str]) -> Iterator[Pick]:
        uts = self._uts
        said: dict[str, list[str]] = {}
        for op in uts.repository.by_id.values() if reasons else ():
            if not reasons.get(op.id) or not self._in_scope(op.id):
                continue
            unit = uts.units(layer).get(op)
            if unit is None:
                if self._lacks_its_ut(op, layer):
                    self.untested[op.id] = None
                    said.setdefault(f"untested: there is no {layer.name} UT for", []).append(op.id)
            elif not unit.chips:
                self.dormant += [op.id] if layer is KERNEL else []
                said.setdefault(f"dormant: the {layer.name} UT runs on no SoC for", []).append(op.id)
            else:
                chips = (
                    [chip for chip in unit.chips if chip in self.chips]
                    if self.chips
                    else self._usual(op, unit, reasons[op.id])
                )
                if not chips:
                    socs = ", ".join(map(uts.soc, self.chips))
                    said.setdefault(f"left out: there is no {layer.name} UT on {socs} for", []).append(op.id)
                if layer.name in uts.settings.soc_layers or not chips:
                    self.left_out[BY_CHIP] += len(set(unit.usual_chips).difference(chips))
                for chip in chips if layer.name in uts.settings.soc_layers else chips[:1]:
                    if lacking := self._lacking(op, layer, chip):
                        self.left_out[REFUSED] += 1
                        said.setdefault(f"left out: this build.sh has no {lacking}, for", []).append(op.id)
                    else:
                        yield Pick(op, layer, chip, reasons[op.id])
        for opening, names in said.items():
            if opening.startswith("dormant") and len(names) <= _MOST_NAMES:
                why = {name: uts.units(layer)[uts.repository.by_id[name]].dormant for name in names}
                self.notes += [f"dormant: the {layer.name} UT of {name} runs on no SoC: {why[name]}" for name in why]
            else:
                self.notes.append(f"{opening} {_listed(names)}")

    def _usual(self, op: OpFolder, unit: Unit, reason: str) -> Sequence[str]:
        """Its usual chips, and one for each other `arch*` folder that is changed: no other call compiles that."""
        if len(unit.chips) == len(unit.usual_chips):
            return unit.usual_chips
        paths = (reason, *(path for path in self._changed_host_files if path.startswith(f"{op.directory}/op_host/")))
        by_arch = {self._uts.chip(chip).arch_dir: chip for chip in (*reversed(unit.chips), *unit.usual_chips)}
        further = {chip for arch, chip in by_arch.items() if any(f"/{arch}/" in path for path in paths)}
        return [chip for chip in unit.chips if chip in (*unit.usual_chips, *further)]

    def _lacks_its_ut(self, op: OpFolder, layer: Layer) -> bool:
        """Few ops have every layer, so a missing UT is news only if the op has that code."""
        if layer is UTEST or (layer in IN_UTEST and op in self._uts.units(UTEST)):
            return False
        return layer.sources[0] in op.parts

    def _lacking(self, op: OpFolder, layer: Layer, chip: str) -> str | None:
        """The argument that the call needs and this revision of build.sh lacks."""
        script = self._uts.workspace.shared(Flags)
        if layer is not UTEST and not script.flag(layer):
            return layer.flag
        if op.tree and not script.accepts(f"--{op.tree}"):
            return f"--{op.tree}"
        return None if script.soc(chip) else f"--soc={self._uts.soc(chip)}"

    def _in_scope(self, op: str) -> bool:
        return self._named is None or op in self._named


def _listed(names: Sequence[str]) -> str:
    return format_list(list(dict.fromkeys(names)), _MOST_NAMES)
