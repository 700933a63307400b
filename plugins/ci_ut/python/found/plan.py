"""Choose among the pytest files that were found, and describe their runs."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Collection, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from ci_ut.python.found.builds import Builds
from ci_ut.python.found.checkout import Checkout, is_binary
from ci_ut.python.found.reach import PytestReach
from ci_ut.python.interpreter import find_interpreter
from ci_ut.settings import TestingSettings
from toolkit import Pool, Report, Test, TestPlan, TkError, format_list, plural, pytest_fields

if TYPE_CHECKING:
    from toolkit import Python, TestRequest

_KIND = "pytest"
_ONE_AT_A_TIME = Pool("pytest in the checkout")
"""They share its files, and the devices."""


class FoundTests:
    def __init__(self, request: TestRequest) -> None:
        self._request = request
        self._workspace = request.workspace
        self._settings = request.workspace.settings(TestingSettings)
        self._checkout = request.workspace.shared(Checkout)
        self._reach = PytestReach(self._checkout, request.changed or ())
        self._problem_of_loader = cache(self._check_loader)
        self._problem_of_package = cache(self._check_package)

    def plan(self) -> TestPlan:
        options, reasons = self._request.options, self._reasons()
        unmet = {} if options.ignore_needs else {f: self._reach.needs(f).unmet(self._workspace) for f in reasons}
        runnable = [file for file in reasons if not unmet.get(file)]
        stale = {} if options.trust_build else {file: why for file in runnable if (why := self._build_problem(file))}
        not_run = {file: why for file in reasons if (why := unmet.get(file) or stale.get(file, ""))}
        if options.dry_run:  # The build is often made after the plan has been looked at.
            not_run = {file: why for file, why in not_run.items() if file not in stale}
        runs = self._runs([file for file in reasons if file not in not_run])
        tests = [self._test(name, files, reasons) for name, files in runs.items()]
        tests += [self._test(file, [file], reasons, why) for file, why in not_run.items()]
        listed = [{"file": file, "reason": reasons[file], "not_run": not_run.get(file, "")} for file in reasons]
        verdict = Report(self._refusal(stale), ok=options.dry_run or not stale)
        return TestPlan(tests, report={"pytest_files": listed}, conclude=lambda results: verdict)

    def _reasons(self) -> dict[str, str]:
        request, tests = self._request, self._asked_for()
        if request.changed is None:
            return dict.fromkeys(tests, "asked for")
        installed = self._checkout.installed_among(request.changed)
        changed = [path for path in request.changed if path not in installed]
        chains = self._reach.chains(tests, changed, request.chain_to)
        return {test: " -> ".join(chain) for test, chain in chains.items()}

    def _asked_for(self) -> list[str]:
        """A spec may name test files, their folder, or an op."""
        request, tests = self._request, self._checkout.tests
        named: dict[str, Collection[str]] = {}
        for spec in request.specs:
            folder = os.path.normpath(self._workspace.cwd / spec.removesuffix("::"))
            if spec in ("::", "//::") or folder == str(self._workspace.root):
                named[spec] = tests
            elif own := request.files_at(spec, tests):
                named[spec] = own
            elif sources := self._sources_of(spec):
                named[spec] = self._reach.chains(tests, sources, lambda path: (path,))
            elif not any(self._workspace.targets):
                raise TkError(f"{spec!r} names no op and no file that pytest collects; `tk test -n` lists those")
        request.claim([spec for spec in named if spec not in ("::", "//::")])
        return list(dict.fromkeys(test for some in named.values() for test in some)) if request.specs else tests

    def _sources_of(self, spec: str) -> list[str]:
        op, sources = self._workspace.ops.find(spec), self._checkout.native_sources
        return self._request.files_at(f"//{op.directory}" if op and op.directory else spec, sources)

    def _runs(self, files: Sequence[str]) -> dict[str, list[str]]:
        """A test on a device gets a process to itself. The others share one if they are set up in the same way."""
        modules, runs = self._reach.modules, dict[object, list[str]]()
        for file in files:
            conftests = [path for path in modules.around(file) if path.endswith(".py")]
            shared = (self._checkout.settings.folder_of(file), modules.base(file), *conftests[-1:])
            runs.setdefault(file if self._reach.needs(file).devices else shared, []).append(file)
        return {some[0] + f" and {len(some) - 1} more" * bool(some[1:]): some for some in runs.values()}

    def _test(self, title: str, files: list[str], reasons: dict[str, str], not_run: str = "") -> Test:
        root, arguments = self._workspace.root, self._settings.pytest_args
        # The checkout comes first, so that an installed copy of its packages cannot stand in.
        path = (*(str(root / folder) for folder in self._checkout.roots), os.environ.get("PYTHONPATH", ""))
        fields = pytest_fields(
            self._workspace,
            self._python,
            files,
            arguments=arguments,
            pythonpath=path,
            may_skip_all=True,
            sandboxed=False,
        )
        # Nothing says which variables, models or files it reads. So it gets them all, and its pass is not cached.
        fields["unkeyed_env"] = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        fields |= {"name": f"test {title}", "labels": {"kind": _KIND, "file": files[0]}, "cacheable": False}
        fields["pool"] = _ONE_AT_A_TIME
        action = self._request.action(None, None, **fields)
        command = (self._python.program, "-m", "pytest", *arguments, *files)
        return Test(action, reasons[files[0]], command, may_be_empty=True, not_run=not_run, files=files)

    @cached_property
    def _python(self) -> Python:
        return find_interpreter(self._workspace, self._settings.python, os.environ.get("PYTHONPATH", ""))

    @cached_property
    def _builds(self) -> Builds:
        return Builds(self._checkout)

    def _build_problem(self, test: str) -> str:
        if loaders := self._reach.loaders(test):
            return next(filter(None, map(self._problem_of_loader, loaders)), "")
        # Through torch_npu, it may still reach kernels that the build installs.
        may_launch = self._checkout.native_sources and self._reach.needs(test).devices
        return "tk has seen no build of the current kernels" if may_launch and not self._builds.has_current() else ""

    def _check_loader(self, loader: str) -> str:
        """A module in a package may load any binary of that package; another, those that it names."""
        if package := next((folder for folder in self._checkout.packages if loader.startswith(f"{folder}/")), None):
            return self._problem_of_package(package)
        if is_binary(loader):
            return "" if loader in self._checkout.tracked else self._builds.problem([loader])
        modules = self._reach.modules
        imported = [path for name in modules.source(loader).imports for path in modules.named(name)]
        if lacking := self._reach.top_level_extensions(loader) - {
            posixpath.basename(p).split(".")[0] for p in imported
        }:
            return f"{format_list(sorted(lacking))} is not built in the checkout"
        names = set(map(posixpath.basename, modules.source(loader).strings))
        return self._builds.problem(path for path in self._builds.binaries if posixpath.basename(path) in names)

    def _check_package(self, package: str) -> str:
        binaries = [path for path in self._builds.binaries if path.startswith(f"{package}/")]
        return self._builds.problem(binaries) if binaries else f"{package} is not built in the checkout"

    def _refusal(self, stale: dict[str, str]) -> str:
        if not stale:
            return ""
        return (
            f"{plural(len(stale), 'test file')} cannot run without a build of the current sources, as "
            f"{next(iter(stale.values()))}; make one with `tk wrap -- {self._checkout.build_command}`, "
            "or pass --trust-build"
        )
