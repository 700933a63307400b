"""Decide which UTs one `tk test` runs on which chips, and explain what is left out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.op_ut.flags import Flags
from ci_ut.op_ut.layers import IN_UTEST, KERNEL, LAYERS, UTEST, Layer
from ci_ut.op_ut.selection import impact_of, smoke_set
from toolkit import format_list

if TYPE_CHECKING:
    from ci_ut.op_ut.uts import Uts
    from toolkit import TestRequest
    from toolkit.repo import OpFolder

_MOST_NAMES = 20


class Pick(NamedTuple):
    """One UT of one op, to be run on one chip."""

    op: OpFolder
    layer: Layer
    chip: str
    reason: str


class Picker:
    def __init__(self, uts: Uts, request: TestRequest, layers: list[Layer], follow_deps: bool) -> None:
        self._uts = uts
        self._changed = request.changed
        self._layers = layers
        self._follow_deps = follow_deps
        self._named = dict.fromkeys(op.id for op in request.selection.ops) if request.specs else None
        self.chips = [chip.name for chip in (*request.chips, *map(uts.chip, request.options.soc or ()))]
        """Those asked for; empty means each UT's usual ones."""
        self.notes: list[str] = []
        self.dormant: list[str] = []
        """Ops whose kernel UT runs on no SoC."""
        self.untested: dict[str, None] = {}
        self.refused = False
        """Whether a UT is left out because this revision of build.sh cannot be asked for it."""

    def picks(self) -> list[Pick]:
        layers = list(self._layers)
        if any(layer in IN_UTEST for layer in layers) and self._uts.units(UTEST):
            layers.append(UTEST)
        affected = {layer: self._affected(layer) for layer in layers}
        picks = [pick for layer in layers for pick in self._runnable(layer, affected[layer])]
        owners = map(self._uts.repository.owner, (path for path in self._changed or () if not path.endswith(".md")))
        touched = [op.id for op in owners if op]
        reached = {name for reasons in affected.values() for name in reasons}
        if unaffected := [name for name in dict.fromkeys(touched) if name not in reached and self._in_scope(name)]:
            names = " or ".join(layer.name for layer in self._layers)
            hint = "; --layer all tests the other layers too" if len(self._layers) < len(LAYERS) else ""
            self.notes.append(f"changed, but in no file that the {names} UT uses: {_listed(unaffected)}{hint}")
        return picks

    def _affected(self, layer: Layer) -> dict[str, str]:
        """Why each op is to be tested, if it can be. An empty reason marks a library, whose users' UTs run."""
        uts, units = self._uts, self._uts.units(layer)
        if self._changed is None:
            tested = [op.id for op in units]
            return dict.fromkeys(tested if self._named is None else self._named, "asked for")
        impact = impact_of(uts, layer, self._changed, follow_deps=self._follow_deps)
        used = {op.id for chain in impact.chains.values() if chain[1:] and (op := uts.repository.owner(chain[0]))}
        reasons = {}
        for name, chain in impact.chains.items():
            op = uts.repository.by_id[name]
            tests = units[op].folders if op in units else ()
            chain = chain if not tests or chain[-1].startswith(tests) else [*chain, tests[0]]
            reasons[name] = " -> ".join(chain) if tests or name not in used or uts.repository.chips_of(op) else ""
        if units and (harness := [chain[0] for chain in impact.shared]):
            reasons = dict.fromkeys(self._stand_ins(layer, harness), f"{harness[0]} -> the UT harness") | reasons
        return reasons

    def _stand_ins(self, layer: Layer, changed: Sequence[str]) -> list[str]:
        """The ops to test because the harness changed."""
        opening = f"{format_list(changed)} could affect any op's {layer.name} UT, so"
        if self._uts.settings.on_harness_change == "all" or self._named is not None:
            self.notes.append(f"{opening} all are selected")
            return [op.id for op in self._uts.units(layer)]
        names = [op.id for op in smoke_set(self._uts, layer, self.chips)]
        self.notes.append(
            f"{opening} a smoke set stands for them: {', '.join(names) or 'it is empty'} "
            '(on_harness_change = "all" selects every op)'
        )
        return names

    def _runnable(self, layer: Layer, reasons: dict[str, str]) -> Iterator[Pick]:
        uts = self._uts
        left_out: dict[str, list[str]] = {}
        for op in uts.repository.by_id.values() if reasons else ():
            if not reasons.get(op.id) or not self._in_scope(op.id):
                continue
            unit = uts.units(layer).get(op)
            if unit is None:
                if layer is not UTEST and not (op in uts.units(UTEST) and layer in IN_UTEST):
                    self.untested[op.id] = None
                    left_out.setdefault(f"untested: there is no {layer.name} UT for", []).append(op.id)
            elif not unit.chips:
                self.dormant += [op.id] if layer is KERNEL else []
                self.notes.append(f"dormant: the {layer.name} UT of {op.id} runs on no SoC: {unit.dormant}")
            else:
                chips = [chip for chip in unit.chips if chip in self.chips] if self.chips else unit.usual_chips
                if not chips:
                    socs = ", ".join(map(uts.soc, self.chips))
                    left_out.setdefault(f"left out: there is no {layer.name} UT on {socs} for", []).append(op.id)
                for chip in chips if layer.name in uts.settings.soc_layers else chips[:1]:
                    if lacking := self._lacking(op, layer, chip):
                        self.refused = True
                        left_out.setdefault(f"left out: this build.sh has no {lacking}, for", []).append(op.id)
                    else:
                        yield Pick(op, layer, chip, reasons[op.id])
        self.notes += [f"{opening} {_listed(names)}" for opening, names in left_out.items()]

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
