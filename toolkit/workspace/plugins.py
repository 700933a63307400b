"""Load plugins and call their hooks, blaming the right package for any fault."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import GeneratorType
from typing import Any, NamedTuple

import pluggy

from toolkit import __version__, hookspecs
from toolkit.errors import TkError, did_you_mean
from toolkit.logs import log
from toolkit.workspace.entry_points import installed_entry_points

HOST = "tk"
HOOKS = tuple(name for name in vars(hookspecs) if name.startswith("tk_"))


class Plugin(NamedTuple):
    name: str
    package: str
    """The distribution, or the path of a repository's own plugin."""
    version: str
    load: Callable[[], object]

    def __str__(self) -> str:
        return "tk itself" if self.name == HOST else f"plugin {self.name!r} (from {self.package})"

    def fault(self, what: str) -> TkError:
        return TkError(f"{self} {what}; fix or uninstall it, or pass --disable-plugin {self.name}")


class Plugins:
    """The plugins of one invocation."""

    def __init__(self, root: str, local: Sequence[str], disabled: Collection[str]) -> None:
        self.known = [*_installed(), *(_local(root, path) for path in local)]
        self.enabled: dict[str, Plugin] = {}
        self.modules: dict[str, object] = {}
        self.calling = HOST
        """The plugin whose hook is running."""
        self._owners: dict[int, Plugin] = {}
        self._manager = pluggy.PluginManager("tk")
        self._manager.add_hookspecs(hookspecs)

        for plugin in _enabled(self.known, disabled):
            self.enabled[plugin.name] = plugin
            with self.blame(plugin, "on import"):
                self.modules[plugin.name] = module = plugin.load()
                if own_hooks := getattr(module, "TK_HOOKSPECS", None):
                    self._manager.add_hookspecs(own_hooks)
        for plugin in reversed(self.enabled.values()):  # pluggy calls the last registered first.
            self._register(plugin, self.modules[plugin.name])

    def call(self, hook: str, **arguments: object) -> list[Any]:
        """Each plugin's answer, less those that are None."""
        answers: list[Any] = getattr(self._manager.hook, hook)(**arguments)
        return answers

    def collect(self, hook: str, **arguments: object) -> list[Any]:
        """The items of all answers."""
        return [item for answer in self.call(hook, **arguments) for item in answer]

    def unique(self, hook: str, noun: str, key: Callable[[Any], str], **arguments: object) -> dict[str, Any]:
        """The items of all answers by `key`, which no two may share."""
        items: dict[str, Any] = {}
        for item in self.collect(hook, **arguments):
            with self.blame(self.owner(item), f"in {hook}"):
                name = key(item)
            if name in items:
                raise self.clash(f"the {noun} {name!r}", self.owner(items[name]), self.owner(item))
            items[name] = item
        return items

    def owner(self, item: object) -> Plugin:
        """The plugin that offered a command, generator, pass, target type or op."""
        return self._owners.get(id(item), self.enabled[HOST])

    def hooks_of(self, name: str) -> list[str]:
        return sorted(caller.name for caller in self._manager.get_hookcallers(self.modules[name]) or ())

    @staticmethod
    def clash(what: str, first: Plugin, second: Plugin) -> TkError:
        if first == second:
            return first.fault(f"defines {what} twice")
        return TkError(
            f"{first} and {second} both define {what}; uninstall one, or pass --disable-plugin {second.name}"
        )

    @contextmanager
    def blame(self, plugin: Plugin, when: str) -> Iterator[None]:
        """Turn a plugin's unexpected exception into one message that names it. `-v` shows the traceback."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, (TkError, BrokenPipeError)) or plugin.name == HOST:
                raise
            raise _crash(plugin, when, error) from error

    def _register(self, plugin: Plugin, module: object) -> None:
        wanted = getattr(module, "TK_API", hookspecs.API_VERSION)
        if wanted != hookspecs.API_VERSION:
            raise plugin.fault(f"needs tk API {wanted}, but tk {__version__} has API {hookspecs.API_VERSION}")
        try:
            self._manager.register(module, plugin.name)
        except (pluggy.PluginValidationError, ValueError) as error:
            raise plugin.fault(f"cannot be registered: {' '.join(str(error).split())[:300]}") from None
        callers = self._manager.get_hookcallers(module) or []
        for caller in callers:
            for impl in caller.get_hookimpls():
                if impl.plugin is not module:
                    continue
                if not caller.has_spec() and not impl.optionalhook:
                    raise plugin.fault(f"has an unknown hook {caller.name}: {did_you_mean(caller.name, HOOKS)}")
                if not (impl.wrapper or impl.hookwrapper):
                    impl.function = self._guarded(plugin, caller.name, impl.function)  # type: ignore[misc]
        marked = {caller.name for caller in callers}
        for name in HOOKS:
            if name not in marked and hasattr(module, name):
                raise plugin.fault(f"defines {name} without @hookimpl, so it would never be called")

    def _guarded(self, plugin: Plugin, hook: str, function: Callable[..., object]) -> Callable[..., object]:
        keeps_owners = hook in ("tk_commands", "tk_codegen", "tk_optimise", "tk_target_types", "tk_ops")

        def guarded(*arguments: object) -> object:
            outer, self.calling = self.calling, plugin.name
            try:
                answer: Any = function(*arguments)
                if isinstance(answer, GeneratorType) or (keeps_owners and answer is not None):
                    answer = list(answer)
            except (Exception, SystemExit) as error:
                if isinstance(error, TkError) or plugin.name == HOST:
                    raise
                raise _crash(plugin, f"in {hook}", error) from error
            finally:
                self.calling = outer
            if keeps_owners or (hook not in HOOKS and isinstance(answer, (list, tuple))):
                self._owners.update((id(item), plugin) for item in answer or ())
            return answer

        return guarded


def _crash(plugin: Plugin, when: str, error: BaseException) -> TkError:
    import traceback

    log.debug("".join(traceback.format_exception(error)))
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if frame.filename.startswith("<") else f" at {frame.filename}:{frame.lineno}"
    return plugin.fault(f"failed {when}: {type(error).__name__}: {error}{place}")


def _enabled(known: Sequence[Plugin], disabled: Collection[str]) -> list[Plugin]:
    names = {plugin.name for plugin in known} | {plugin.package for plugin in known}
    for name in sorted(set(disabled) - (names - {HOST})):
        log.warning(f"cannot disable {name!r}: {did_you_mean(name, {p.name for p in known} - {HOST})}")
    enabled: dict[str, Plugin] = {}
    for plugin in known:
        if plugin.name != HOST and (plugin.name in disabled or plugin.package in disabled):
            continue
        if plugin.name in enabled:
            raise TkError(
                f"{enabled[plugin.name].package} and {plugin.package} both have a plugin named "
                f"{plugin.name!r}; uninstall one, or pass --disable-plugin {plugin.package}"
            )
        enabled[plugin.name] = plugin
    return list(enabled.values())


def _installed() -> Iterator[Plugin]:
    def loader(value: str) -> Callable[[], object]:
        module, _, attribute = value.partition(":")
        return lambda: getattr(import_module(module), attribute) if attribute else import_module(module)

    yield Plugin(HOST, "ascend-tk", __version__, loader("toolkit.register"))
    for point in installed_entry_points():
        yield Plugin(point.name, point.package, point.version, loader(point.value))


def _local(root: str, path: str) -> Plugin:
    """A plugin kept in the repository: one file, or a package whose `__init__.py` has the hooks."""
    name = os.path.basename(path.rstrip("/")).removesuffix(".py")

    def load() -> object:
        from importlib.util import module_from_spec, spec_from_file_location

        file = os.path.join(root, path)
        if os.path.isdir(file):
            file = os.path.join(file, "__init__.py")
        spec = spec_from_file_location(f"tk_local_{name}", file)
        if not os.path.isfile(file) or spec is None or spec.loader is None:
            raise TkError(f"pants.toml: [tk] local_plugins names {path!r}, which is no Python file or package")
        module = sys.modules[spec.name] = module_from_spec(spec)
        # Bytecode is judged by size and mtime alone, so a quick edit would run the old code.
        with open(file, "rb") as stream:
            exec(compile(stream.read(), file, "exec", dont_inherit=True), vars(module))
        return module

    return Plugin(name, path, "", load)
