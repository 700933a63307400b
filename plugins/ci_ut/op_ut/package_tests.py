"""The layers `example` and `st`: an op's examples and system tests, run against the package that tk builds."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile
from posixpath import basename
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.op_ut.device import lacking, named_chips
from ci_ut.op_ut.flags import Flags
from ci_ut.op_ut.harness import Harness
from ci_ut.op_ut.layers import API, DEVICE_LAYERS, HOST, KERNEL
from ci_ut.op_ut.runner import Runner
from toolkit import Devices, Pool, Test, TestPlan, TkError, format_list
from toolkit.repo import Product, Program

if TYPE_CHECKING:
    from ci_ut.op_ut.selection import LayerReach
    from ci_ut.op_ut.uts import Uts
    from toolkit import Action, Chip, Launch, TestRequest
    from toolkit.repo import OpFolder

_ST_SCRIPT = "scripts/ci/ops_st_test.sh"
_ST_HELPER = "scripts/ci/ops_test_util.py"
_ST_SOCS = ("ascend910b", "ascend950")
_IS_PACKAGED = re.compile(r"(?!.*/(?:tests?|examples|docs)/).*\.(?:h|cpp|json|ini|txt)").fullmatch
_NO_EXAMPLE = re.compile(r"ERROR: \S+ do(?:es)?(?: not|n't) have \w+ example")
_ST_RAN = re.compile(r"test (?:completed|failed) for")


class _Layer(NamedTuple):
    name: str
    title: str
    folder: str
    """In the op. Its `arch*` folders are for those chips alone."""
    files: str
    own: tuple[str, ...]
    """The op's folders that select it, beside all that its package is built from."""


_EXAMPLE = _Layer("example", "examples", "examples", "test_aclnn_*.cpp", ("examples/",))
_ST = _Layer("st", "system tests", "tests/st", "ttk_*.csv", ("tests/st/", "tests/assets/"))


class _Pick(NamedTuple):
    op: OpFolder
    layer: _Layer
    reason: str


class PackageTests:
    def __init__(self, uts: Uts, request: TestRequest, layers: Sequence[str], impact: LayerReach) -> None:
        self._uts = uts
        self._impact = impact
        self._repository = uts.repository
        self._request = request
        self._layers = layers
        self._flags = uts.workspace.shared(Flags)
        # The scripts search the whole checkout, and would find the examples of the work copies in .tk/ too.
        self._runner = Runner(request, uts.repository, uts.settings, copies=1)
        self._left_out: Counter[str] = Counter()
        self._notes: list[str] = []
        # The exact answer would double the time of a dry run, only for a count.
        is_count = request.options.dry_run and set(DEVICE_LAYERS).isdisjoint(layers)
        self._is_estimate = is_count and request.changed is not None

    def plan(self) -> TestPlan:
        picks: list[_Pick] = []
        for layer in (_EXAMPLE, _ST):
            if layer.name in self._layers:
                self._check_offered(layer)
                picks += self._affected(layer)
            elif ops := [pick.op.id for pick in self._affected(layer)] if self._is_offered(layer) else []:
                self._left_out[f"in the {layer.name} layer{' (at least)' * self._is_estimate}"] = len(ops)
                self._notes.append(f"left out: the {layer.title} of {format_list(ops)}; --layer {layer.name} runs them")
        tests: list[Test] = []
        builds: dict[str, Action] = {}
        elsewhere = set(picks)
        for chip in self._chips() if picks else ():
            here = [pick for pick in picks if self._runs_on(pick, chip)]
            elsewhere.difference_update(here)
            why_not = {pick: self._lacking(pick.layer, chip) for pick in here}
            actions = self._packages([pick.op for pick in here if not why_not[pick]], chip)
            builds |= {action.name: action for action in actions}
            tests += (self._test(pick, chip, actions, why_not[pick]) for pick in here)
        self._left_out["on other chips"] = len(elsewhere)
        return TestPlan(tests, self._notes, builds=list(builds.values()), left_out=+self._left_out)

    def _lacking(self, layer: _Layer, chip: Chip) -> str:
        return "" if layer is _EXAMPLE and self._request.options.simulator else lacking(self._request, chip)

    def _is_offered(self, layer: _Layer) -> bool:
        if layer is _ST:
            return self._repository.workspace.files.exists(_ST_SCRIPT)
        return "--run_example" in self._repository.script.options

    def _check_offered(self, layer: _Layer) -> None:
        if not self._is_offered(layer):
            call = _ST_SCRIPT if layer is _ST else "build.sh --run_example"
            raise TkError(f"--layer {layer.name} needs {call}, which this revision lacks; leave the layer out")
        if layer is _EXAMPLE and self._request.options.simulator and not self._flags.accepts("--simulator"):
            raise TkError("--simulator needs build.sh's --simulator, which this revision lacks; leave the flag out")

    def _affected(self, layer: _Layer) -> Iterator[_Pick]:
        repository, request = self._repository, self._request
        if request.changed is None:
            reasons = dict.fromkeys(repository.by_id, "asked for")
        else:
            paths = self._impact.paths
            scripts = [path for path in paths if layer is _ST and path in (_ST_SCRIPT, _ST_HELPER)]
            reasons = dict.fromkeys(repository.by_id if scripts else (), "".join(scripts[:1])) | self._packaged
            if not self._is_estimate:
                reasons |= self._including(request.changed) if layer is _EXAMPLE else self._importing(paths)
            for path in paths:
                if (op := repository.owner(path)) and path[len(op.directory) + 1 :].startswith(layer.own):
                    reasons[op.id] = path
        named = {op.id for op in request.selection.ops} if request.specs else reasons
        for op in repository.by_id.values():
            if op.id in reasons and op.id in named and not op.is_library and self._has(op, layer, "arch*"):
                yield _Pick(op, layer, reasons[op.id])

    def _including(self, paths: Sequence[str]) -> dict[str, str]:
        """An example is compiled with no folder of the checkout on its include path, but may use `../`."""
        ops = [op for op in self._repository.by_id.values() if self._has(op, _EXAMPLE, "arch*")]
        programs = {op: Program(op.tree, ((f"{op.directory}/examples/", ""),)) for op in ops}
        product = Product(programs, is_own=lambda op, path: False, is_shared=lambda path: False)
        return {name: " -> ".join(chain) for name, chain in self._repository.reached(paths, product).chains.items()}

    def _importing(self, paths: Sequence[str]) -> dict[str, str]:
        """The Python of a system test may put a folder of another op on `sys.path`, and then names that op."""
        repository, reasons = self._repository, dict[str, str]()
        helpers = (path for path in paths if "/tests/" in path and "/tests/ut/" not in path and path.endswith(".py"))
        used = {basename(op.directory): path for path in helpers if (op := repository.owner(path))}
        words = {op: self._words_in_assets(op) for op in (repository.by_id.values() if used else ())}
        pending = list(used.items())
        for name, chain in pending:
            for op in (op for op in words if name in words[op] and op.name != name and op.id not in reasons):
                reasons[op.id] = f"{chain} -> {op.directory}/tests/assets"
                pending.append((op.name, reasons[op.id]))
        return reasons

    def _words_in_assets(self, op: OpFolder) -> set[str]:
        files, paths = (
            self._repository.workspace.files,
            self._repository.index.glob(f"{op.directory}/tests/assets/*.py"),
        )
        texts = [files.read_text(path, errors="replace") for path in paths]
        return {word for text in texts if "sys.path" in text for word in re.findall(r"\w+", text)}

    @cached_property
    def _packaged(self) -> dict[str, str]:
        """Why the change reaches each op's part of a package."""
        if self._is_estimate:
            return {op.id: "" for op in self._surely_packaged()}
        reach = self._repository.reached(self._request.changed or ())
        chains = dict.fromkeys(self._repository.by_id, reach.shared[0]) if reach.shared else {}
        return {name: " -> ".join(chain) for name, chain in (chains | reach.chains).items()}

    def _surely_packaged(self) -> list[OpFolder]:
        """The ops with a changed source, or whose code the UTs have shown to include one; and those that need them."""
        repository = self._repository
        if any(map(Harness(self._uts, KERNEL).is_script, self._request.changed or ())):
            return [op for op in repository.by_id.values() if not op.tree]
        chains = [[path] for path in self._request.changed or ()]
        chains += (chain for layer in (KERNEL, HOST, API) for chain in self._impact.on(layer).chains.values())
        files = (path for chain in chains for path in takewhile(_IS_PACKAGED, chain))
        reached = {op for op in map(repository.owner, files) if op and not op.is_library}
        ops = repository.by_id.values()
        return [op for op in ops if op in reached or any(chain[0] in reached for chain in self._uts.declared(op))]

    def _has(self, op: OpFolder, layer: _Layer, arch: str) -> bool:
        glob, folder = self._repository.index.glob, f"{op.directory}/{layer.folder}"
        if layer is _ST and (op.tree or not glob(f"{op.directory}/tests/assets/*.py")):
            return False  # The script would skip it.
        return bool(glob(f"{folder}/{layer.files}") or glob(f"{folder}/{arch}/{layer.files}"))

    def _chips(self) -> list[Chip]:
        return named_chips(self._request) or [
            self._repository.workspace.shared(Devices).chip or self._repository.default_chip[0]
        ]

    def _runs_on(self, pick: _Pick, chip: Chip) -> bool:
        supported = self._repository.chips_of(pick.op) or [chip.name]
        is_known = chip.family in _ST_SOCS if pick.layer is _ST else self._flags.soc(chip.name)
        return bool(is_known) and chip.name in supported and self._has(pick.op, pick.layer, chip.arch_dir)

    def _packages(self, ops: Sequence[OpFolder], chip: Chip) -> list[Action]:
        """Those of `tk build` with the same specs and changes, which may be up to date, if they hold these ops."""
        request = self._request
        actions = request.plan_build(request.specs, chip, by_changes=True) if ops else []
        if not all(_stage_of(op, actions) for op in ops):
            actions = request.plan_build([f"//{op.directory}" for op in ops], chip)
        # A package is built in the checkout's build/, as the UTs are.
        return [replace(action, pool=Pool("build.sh")) if action.pool else action for action in actions]

    def _test(self, pick: _Pick, chip: Chip, builds: Sequence[Action], why_not: str) -> Test:
        op, layer, soc = pick.op, pick.layer, self._flags.soc(chip.name) or chip.family
        name, labels = f"{op.id} {layer.title} ({soc})", {"op": op.id, "layer": layer.name, "soc": soc}
        if layer is _ST:
            command = ["bash", _ST_SCRIPT, f"--ops={op.name}", f"--soc_version={soc}"]
        else:
            # Older scripts look in CANN for the vendor of this name. No vendor has it, so the variables decide.
            command = [*self._flags.command, "--run_example", op.name, "eager", "cust", "--vendor_name=tk_none"]
            command += [f"--soc={soc}", *[f"--{op.tree}"] * bool(op.tree)]
            command += ["--simulator"] * self._request.options.simulator
        stage = _stage_of(op, builds)
        if not (stage or why_not):
            raise TkError(f"{name} need a package of {op.id}, which no plugin builds; enable cmake_gen")
        action = self._runner.action(
            command,
            name,
            labels,
            supervise=partial(self._run, layer, (stage and stage.dest) or ""),
            needs=((stage.name, "vendor"),) if stage else (),
            pool=Devices.POOL,
        )
        return Test(action, pick.reason, not_run=why_not)

    def _run(self, layer: _Layer, vendor: str, launch: Launch) -> int | None:
        env, api = {**launch.env, "ASCEND_CUSTOM_OPP_PATH": vendor}, f"{vendor}/op_api"
        for name, folder in (("CPATH", "include"), ("LIBRARY_PATH", "lib"), ("LD_LIBRARY_PATH", "lib")):
            env[name] = os.pathsep.join(filter(None, (f"{api}/{folder}", env.get(name))))
        done = self._runner.call(replace(launch, env=env), launch.argv, layer.name, launch.watch.scope)
        if done.status == 0 and (not _ST_RAN.search(done.output) if layer is _ST else _NO_EXAMPLE.search(done.output)):
            raise TkError(f"it exited 0, but ran no {layer.title}")
        return done.status


def _stage_of(op: OpFolder, actions: Sequence[Action]) -> Action | None:
    """The action that unpacks the vendor with this op."""
    for action in actions:
        is_of_tree = action.labels.get("target") == f"{op.tree} package".strip()
        if is_of_tree and op.name in action.labels.get("ops", "").split(",") and "/vendors/" in (action.dest or ""):
            return action
    return None
