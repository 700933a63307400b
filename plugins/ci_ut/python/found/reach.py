"""Which pytest files a change can break, when nothing declares what they need."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from ci_ut.python.chains import chains, closure
from ci_ut.python.found.bindings import Bindings
from ci_ut.python.found.checkout import PACKAGING, is_binary
from ci_ut.python.found.data import SCRIPTS, ChangedData, certain_part, strings_in
from ci_ut.python.found.needs import needs_of
from toolkit import Devices, PythonModules

if TYPE_CHECKING:
    from ci_ut.python.found.checkout import Checkout

_ENTRY_POINT = re.compile(r"""=\s*["']?([\w.]+):[\w.]+""")
_FOR_ALL = re.compile(r"[\w-]*requirements[\w./-]*\.txt|constraints\.txt|pants\.toml|(?:uv|poetry)\.lock").fullmatch
_LOADS = re.compile(r"\bload_library\(|\bCDLL\(|\bLoadLibrary\(").search
_COMPUTED_OP = re.compile(r"""getattr\(\s*torch\.ops[\w.]*\s*,\s*(?!["']\w+["']\s*[,)])[^\s]""").search
_NAMESPACE_KEPT = re.compile(r"=\s*torch\.ops(?:\.\w+)?\s*$", re.MULTILINE)


class PytestReach:
    def __init__(self, checkout: Checkout, changed: Sequence[str]) -> None:
        self._checkout = checkout
        self._workspace = workspace = checkout.workspace
        self._changed = changed
        settings, self._bindings = checkout.settings, Bindings(checkout)
        configured = dict.fromkeys(map(settings.folder_of, checkout.tests))
        roots = [*checkout.roots, *(path for folder in configured for path in settings.paths(folder, "pythonpath"))]
        self.modules = PythonModules(workspace, changed, [root for root in roots if not root.startswith(("/", ".."))])
        self.needs = cache(lambda test: needs_of(workspace, self.modules, test))
        self._edges = cache(lambda path: frozenset(self._next_to(path)))
        self._starts = cache(self._starts_of)
        self._loads = cache(self._is_loader)
        self._callers = cache(self._find_callers)

    def chains(
        self, tests: Sequence[str], changed: Sequence[str], change: Callable[[str], Sequence[str]]
    ) -> dict[str, list[str]]:
        """For each of `tests` that `changed` can break, the chain to it.

        `change` gives the start of a chain, which ends at a changed path.
        The tests that are nearest to the change come first, as they are the most likely to fail.
        """
        paths, data = set(changed), ChangedData(self._checkout, self.modules, changed)
        for_all = next(filter(self._is_for_all, changed), None)

        def cause(node: str) -> Sequence[str]:
            if node in paths:
                return change(node)
            path = node.endswith(SCRIPTS) and data.read_by(node)
            return (*change(path), node) if path else ()

        found = self._nearest(tests, cause)
        for path in filter(self._checkout.is_native, changed if self._checkout.native_sources else ()):
            if rest := [test for test in tests if test not in found]:
                found |= {test: [*change(path), *chain] for test, chain in self._through_ops(path, rest).items()}
        if for_all:
            found = {test: [*change(for_all), test] for test in tests} | found
        return dict(sorted(found.items(), key=lambda item: (len(item[1]), item[0])))

    def loaders(self, test: str) -> list[str]:
        """The modules through which it may load what the checkout compiles."""
        if not self._checkout.native_sources:
            return []
        return sorted(
            filter(self._loads, [test] if self._is_mocked(test) else closure(self._starts(test), self._edges))
        )

    def top_level_extensions(self, module: str) -> set[str]:
        """The compiled modules that it imports from outside any package."""
        return {name.partition(".")[0] for name in self.modules.source(module).imports} & self._bindings.extensions

    def _nearest(self, tests: Sequence[str], cause: Callable[[str], Sequence[str]]) -> dict[str, list[str]]:
        chain_of = chains({node for test in tests for node in self._starts(test)}, self._edges, cause)
        found = {test: next(filter(None, map(chain_of, self._starts(test))), None) for test in tests}
        return {test: list(dict.fromkeys([*chain, test])) for test, chain in found.items() if chain}

    def _through_ops(self, path: str, tests: Sequence[str]) -> dict[str, list[str]]:
        earlier = getattr(self._changed, "earlier_text", lambda _: None)
        ops = self._bindings.ops_changed_by(path, lambda: earlier(path))
        return {test: chain for test, chain in self._callers(frozenset(ops)).items() if test in tests}

    def _find_callers(self, ops: frozenset[str]) -> dict[str, list[str]]:
        """If no test names these ops, another library may call them. Then all tests that can run a kernel count."""
        tests = self._checkout.tests
        mocked = set(filter(self._is_mocked, tests))

        def reaching(cause: Callable[[str], Sequence[str]]) -> dict[str, list[str]]:
            own = {test: list(chain) for test in mocked if (chain := cause(test))}
            return own | self._nearest([test for test in tests if test not in mocked], cause)

        def names_one(node: str) -> Sequence[str]:
            text = self.modules.text(node) if node.endswith(".py") else ""
            op = next((op for op in sorted(ops) if op in text and re.search(rf"\b{op}\b", text)), None)
            return (f"the op {op}", node) if op else ()

        def computes_one(node: str) -> Sequence[str]:
            return ("any op", node) if node.endswith(".py") and _computes_op(self.modules.text(node)) else ()

        if ops and (named := reaching(names_one)).keys() - mocked:
            return reaching(computes_one) | named
        on_device = {test: ["any op", test] for test in tests if self.needs(test).devices}
        return reaching(lambda node: ("any op", node) if self._loads(node) else ()) | on_device

    def _is_mocked(self, test: str) -> bool:
        """With a stand-in for torch_npu, no device and nothing built, it reaches no kernel, whatever it imports."""
        needs = self.needs(test)
        return needs.mocks_npu and not (needs.devices or self._workspace.shared(Devices).count or self._is_built)

    @cached_property
    def _is_built(self) -> bool:
        return any(is_binary(path) for package in self._checkout.packages for path in self.modules.in_package(package))

    def _is_loader(self, node: str) -> bool:
        if not node.endswith(".py"):
            return bool(is_binary(node))
        own = {"", *map(posixpath.basename, self._checkout.packages)}
        names = (name.split(".") for name in self.modules.source(node).imports)
        parts = {part for name in names for part in (name if name[0] in own else name[:1])}
        return not parts.isdisjoint(self._bindings.extensions) or bool(_LOADS(self.modules.text(node)))

    def _starts_of(self, test: str) -> list[str]:
        addopts = self._checkout.settings.words(self._checkout.settings.folder_of(test), "addopts")
        plugins = (path for word in addopts for path in self.modules.named(word.removeprefix("-p")))
        return [test, *self.modules.around(test), *plugins, *self._entry_points]

    @cached_property
    def _entry_points(self) -> list[str]:
        """Other libraries load them, as vLLM does its plugins."""
        files = (posixpath.join(project, name) for project in self._checkout.projects for name in PACKAGING)
        text = "\n".join(map(self.modules.text, sorted(files)))
        tables = " ".join(table.partition("\n\n")[0] for table in re.split(r"entry.points|\.plugins\.", text)[1:])
        names = (*_ENTRY_POINT.findall(text), *re.findall(r"[\w.]+", tables))  # One may name only a module.
        return list(dict.fromkeys(path for name in names for path in self.modules.named(name)))

    def _next_to(self, path: str) -> Iterator[str]:
        """What it imports, and the scripts that it may start."""
        if path.endswith(".py"):
            yield from self.modules.needed_by(path)
        strings = strings_in(self.modules, path) if path.endswith(SCRIPTS) else ()
        runs_module = "-m" in strings
        for string in strings:
            if string.endswith(SCRIPTS):
                scripts = self._scripts.get(posixpath.basename(string), ())
                yield from (script for script in scripts if f"/{script}".endswith(certain_part(string)))
            elif runs_module and string.replace(".", "").isidentifier():
                yield from self.modules.named(f"{string}.__main__")

    @cached_property
    def _scripts(self) -> dict[str, list[str]]:
        scripts: dict[str, list[str]] = {}
        for path in dict.fromkeys((*self._checkout.files, *self._changed)):
            if path.endswith(SCRIPTS) and not path.endswith("__init__.py"):
                scripts.setdefault(posixpath.basename(path), []).append(path)
        return scripts

    def _is_for_all(self, path: str) -> bool:
        folders = (*self._checkout.projects, *self._checkout.roots)
        names = (path.removeprefix(f"{folder}/") for folder in folders)
        return any(name in PACKAGING or _FOR_ALL(name) for name in names)


def _computes_op(text: str) -> bool:
    if "torch.ops" not in text:
        return False
    kept = (text[max(found.start() - 200, 0) : found.start()].split()[-1:] for found in _NAMESPACE_KEPT.finditer(text))
    names = {re.escape(name) for words in kept for name in words}
    return bool(_COMPUTED_OP(text)) or any(re.search(rf"""getattr\(\s*{name}\s*,\s*[^"'\s]""", text) for name in names)
