"""What plugins declare in `tk_config`: their settings and their chips."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from toolkit.errors import TkError, did_you_mean
from toolkit.locations import CONFIG_FILE
from toolkit.workspace.chips import ChipTable, builtin_chip_data
from toolkit.workspace.plugins.manager import CORE, Plugins
from toolkit.workspace.records import overlay
from toolkit.workspace.settings import Settings, load_settings

T = TypeVar("T")


class Config:
    """The argument of `tk_config`."""

    def __init__(self, core: Settings, plugins: Plugins) -> None:
        self._core = core
        self._plugins = plugins
        self._settings: dict[str, object] = {}
        self._repository: dict[str, object] = {}
        self._chip_layers: list[tuple[str, str, dict[str, Any]]] = []

    def add_settings(self, kind: type[T]) -> T:
        """Declare `[tk.plugins.<your name>]` as a dataclass with defaults, and get it as the user set it.

        Fields may be str, int, float, bool, Literal, `tuple[X, ...]`, `Mapping[str, X]`, `X | None` or
        another such dataclass. Later hooks get the same value from `workspace.settings(kind)`.
        """
        name = self._plugins.calling
        settings = load_settings(kind, self._core.plugins.get(name, {}), f"tk.plugins.{name}")
        self._settings[name] = settings
        return settings

    def set_repository(self, **keys: object) -> None:
        """Set keys of `[tk.repository]`, unless the user has."""
        self._repository |= keys

    def add_chip(self, name: str, **fields: object) -> None:
        """Add a chip, or override fields of a built-in one, with the keys of `[tk.chips.<name>]`."""
        plugin = self._plugins.enabled[self._plugins.calling]
        for owner, other, taken in self._chip_layers:
            overlaps = taken.keys() & fields.keys() or other not in builtin_chip_data()
            if other.lower() == name.lower() and owner != plugin.name and overlaps:
                raise self._plugins.clash(f"the chip {name!r}", self._plugins.enabled[owner], plugin)
        self._chip_layers.append((plugin.name, name, fields))


class Configured:
    """The outcome of `tk_config`, checked against `pants.toml`."""

    def __init__(self, core: Settings, plugins: Plugins) -> None:
        self._config = config = Config(core, plugins)
        plugins.call("tk_config", config=config)
        self.settings = config._settings
        self.repository = config._repository | dict(core.repository)
        if core.remote:
            from toolkit.engine.remote.settings import RemoteSettings

            load_settings(RemoteSettings, core.remote, "tk.remote")
        known = {plugin.name for plugin in plugins.known} - {CORE}
        for name, table in core.plugins.items():
            if name not in known and name not in core.disabled_plugins:
                raise TkError(
                    f"{CONFIG_FILE}: [tk.plugins.{name}] is for no installed plugin; {did_you_mean(name, known)}"
                )
            if table and name in plugins.enabled and name not in self.settings:
                raise TkError(f"{CONFIG_FILE}: [tk.plugins.{name}] has keys, but that plugin takes none")

    def settings_of(self, kind: type[T], defaults: Mapping[str, object] | None = None) -> T:
        for name, settings in self.settings.items():
            if type(settings) is kind and defaults:
                table = overlay(defaults, self._config._core.plugins.get(name, {}))
                return load_settings(kind, table, f"tk.plugins.{name}")
            if type(settings) is kind:
                return settings
        raise LookupError(f"{kind.__name__} was not declared with add_settings() in tk_config")

    def chips(self) -> ChipTable:
        config = self._config
        layers = [(str(config._plugins.enabled[owner]), *chip) for owner, *chip in config._chip_layers]
        layers += [(f"{CONFIG_FILE}: [tk.chips.{n}]", n, dict(t)) for n, t in config._core.chips.items()]
        return ChipTable(cast("list[tuple[str, str, dict[str, Any]]]", layers))
