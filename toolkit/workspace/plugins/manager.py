"""Load plugins and call their hooks, blaming the right package for any fault."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce, wraps
from importlib import import_module
from typing import Any, NamedTuple

import pluggy

from toolkit import __version__, hookspecs
from toolkit.commands import Command
from toolkit.errors import TkError, did_you_mean
from toolkit.hookspecs import API_VERSION
from toolkit.logs import log
from toolkit.machine_errors import is_machine_error
from toolkit.workspace.plugins import faults
from toolkit.workspace.plugins.entry_points import installed_entry_points, normal_name

CORE = "tk"
_OWN_PACKAGE = "ascend-tk"
HOOKS = tuple(name for name in vars(hookspecs) if name.startswith("tk_"))


class Plugin(NamedTuple):
    name: str
    package: str
    """The distribution, or the path of a repository's own plugin."""
    version: str
    load: Callable[[], object]

    def __str__(self) -> str:
        return "tk itself" if self.name == CORE else f"plugin {self.name!r} (from {self.package})"

    def fault(self, what: str) -> TkError:
        return TkError(f"{self} {what}; fix or uninstall it, or pass --disable-plugin {self.name}")


class Plugins:
    """The plugins of one invocation."""

    def __init__(self, root: str, local: Sequence[str], disabled: Collection[str]) -> None:
        self.known = [*_installed(), *(_local(root, path) for path in local)]
        self.enabled: dict[str, Plugin] = {}
        self.modules: dict[str, object] = {}
        self.calling = CORE
        """The plugin whose hook is running."""
        self._offered: dict[int, tuple[object, Plugin]] = {}
        """Items need not be hashable. Each is kept, so that its id is never another's."""
        self._manager = pluggy.PluginManager("tk")
        self._manager.add_hookspecs(hookspecs)

        for plugin in _enabled(self.known, disabled):
            self.enabled[plugin.name] = plugin
            with self.blame(plugin, "on import"):
                self.modules[plugin.name] = module = plugin.load()
                wanted = getattr(module, "TK_API", API_VERSION)
                if wanted != API_VERSION:
                    raise plugin.fault(f"needs tk API {wanted!r}, but tk {__version__} has API {API_VERSION}")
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

    def commands(self) -> dict[str, Command]:
        """By name and by alias."""
        commands: dict[str, Command] = {}
        for command in self.collect("tk_commands"):
            for name in (command.name, *command.aliases):
                first = commands.setdefault(name, command)
                if first is not command:
                    raise self.clash(f"the command {name!r}", self.owner(first), self.owner(command))
        return commands

    def owner(self, item: object) -> Plugin:
        """The plugin that offered `item` in the answer of a hook."""
        return self._offered.get(id(item), (item, self.enabled[CORE]))[1]

    def any_takes(self, hook: str, argument: str) -> bool:
        """Whether some plugin's function for `hook` has this parameter."""
        return any(argument in each.argnames for each in getattr(self._manager.hook, hook).get_hookimpls())

    def hooks_of(self, name: str) -> list[str]:
        return sorted(caller.name for caller in self._manager.get_hookcallers(self._manager.get_plugin(name)) or ())

    @staticmethod
    def clash(what: str, first: Plugin, second: Plugin) -> TkError:
        if first == second:
            return first.fault(f"defines {what} twice")
        name = _plugin_to_disable(first, second).name
        return TkError(f"{first} and {second} both define {what}; uninstall one, or pass --disable-plugin {name}")

    @contextmanager
    def blame(self, plugin: Plugin, when: str) -> Iterator[None]:
        """Turn a plugin's unexpected exception into one message that names it. `-v` shows the traceback."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, (TkError, BrokenPipeError)) or is_machine_error(error) or plugin.name == CORE:
                raise
            raise plugin.fault(faults.crash(when, error)) from error

    def files(self) -> Iterator[str]:
        """The files that tk and its enabled plugins consist of."""
        for module in self.modules.values():
            name = getattr(module, "__module__", None) or getattr(module, "__name__", "")
            package = sys.modules[name.partition(".")[0]]
            if not hasattr(package, "__path__"):
                yield from filter(None, [package.__file__])
            for top in getattr(package, "__path__", ()):
                for folder, folders, names in os.walk(top):
                    folders[:] = sorted(set(folders) - {"__pycache__"})
                    yield from (os.path.join(folder, name) for name in sorted(names))

    def _register(self, plugin: Plugin, module: Any) -> None:
        """pluggy gets each hook inside a guard that knows whose it is."""
        if twin := next((n for n, other in self.modules.items() if other is module and n != plugin.name), None):
            raise self.clash("their hooks in the same module", self.enabled[twin], plugin)
        hooks = type("Hooks", (), {})()
        for name in dir(module):
            if (marks := self._manager.parse_hookimpl_opts(module, name)) is None:
                continue
            hook = marks.get("specname") or name
            caller = getattr(self._manager.hook, hook, None)
            if not (caller and caller.has_spec()) and not marks.get("optionalhook"):
                raise plugin.fault(f"has an unknown hook {hook}: {did_you_mean(hook, HOOKS)}")
            guard = self._guarded_wrapper if marks.get("wrapper") or marks.get("hookwrapper") else self._guarded
            setattr(hooks, name, wraps(getattr(module, name))(guard(plugin, hook, getattr(module, name))))
        try:
            self._manager.register(hooks, plugin.name)
        except pluggy.PluginValidationError as error:
            reason = faults.unknown_argument(module, self._manager) or " ".join(str(error).split())
            raise plugin.fault(f"cannot be registered: {reason}") from None
        if problem := faults.unmarked_hook(module, HOOKS):
            raise plugin.fault(problem)

    def _guarded(self, plugin: Plugin, hook: str, function: Callable[..., Any]) -> Callable[..., object]:
        def guarded(*arguments: object) -> object:
            outer, self.calling = self.calling, plugin.name
            try:  # As `blame` does; but a large build comes here too often for a context manager.
                answer: Any = faults.listed(function(*arguments))
            except (Exception, SystemExit) as error:
                if isinstance(error, TkError) or is_machine_error(error) or plugin.name == CORE:
                    raise
                raise plugin.fault(faults.crash(f"in {hook}", error)) from error
            finally:
                self.calling = outer
            if answer is not None:
                if problem := faults.bad_answer(hook, answer):
                    raise plugin.fault(problem)
                for item in answer if isinstance(answer, Collection) else (answer,):
                    self._offered[id(item)] = item, plugin
            return answer

        return guarded

    def _guarded_wrapper(self, plugin: Plugin, hook: str, function: Callable[..., Any]) -> Callable[..., object]:
        def guarded(*arguments: object) -> Generator[None, object, object]:
            with self.blame(plugin, f"in {hook}"):
                return (yield from function(*arguments))

        return guarded


def _plugin_to_disable(first: Plugin, second: Plugin) -> Plugin:
    """Of two plugins that clash, the one to suggest leaving out."""
    return first if second.package == _OWN_PACKAGE and first.name != CORE else second


def _enabled(known: Sequence[Plugin], disabled: Collection[str]) -> list[Plugin]:
    """`known` starts with the core. A plugin is disabled by its own name or by its package's."""
    core, *others = known
    unwanted = set(map(normal_name, disabled))
    names = {normal_name(name) for plugin in others for name in (plugin.name, plugin.package)}
    for name in dict.fromkeys(disabled):
        if normal_name(name) not in names:
            log.warning(f"cannot disable {name!r}: {did_you_mean(name, [plugin.name for plugin in others])}")
    enabled = {CORE: core}
    for plugin in others:
        if normal_name(plugin.name) in unwanted or normal_name(plugin.package) in unwanted:
            continue
        first = enabled.setdefault(plugin.name, plugin)
        if first is not plugin:
            raise TkError(
                f"{first.package} and {plugin.package} both have a plugin named {plugin.name!r}; "
                f"uninstall one, or pass --disable-plugin {_plugin_to_disable(first, plugin).package}"
            )
    return list(enabled.values())


def _installed() -> Iterator[Plugin]:
    def loader(value: str) -> Callable[[], object]:
        module, _, attributes = value.replace(" ", "").partition(":")
        return lambda: reduce(getattr, filter(None, attributes.split(".")), import_module(module))

    yield Plugin(CORE, _OWN_PACKAGE, __version__, loader("toolkit.register"))
    for point in installed_entry_points():
        yield Plugin(point.name, point.package, point.version, loader(point.value))


def _local(root: str, path: str) -> Plugin:
    """A plugin kept in the repository: one file, or a package whose `__init__.py` has the hooks."""
    name = os.path.basename(path.rstrip("/")).removesuffix(".py")

    def load() -> object:
        from toolkit.workspace.plugins.local import import_local

        return import_local(name, root, path)

    return Plugin(name, path, "", load)
