"""Public names that load on first use, since every plugin's package is imported on every start of tk."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping


def lazy_exports(package: str, homes: Mapping[str, str]) -> tuple[list[str], Callable[[str], object]]:
    """The `__all__` and `__getattr__` of `package`. `homes` gives each module's names, separated by spaces."""
    home_of = {name: home for home, names in homes.items() for name in names.split()}

    def load(name: str) -> object:
        if name not in home_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(__import__(f"{package}.{home_of[name]}", fromlist=[name]), name)
        setattr(sys.modules[package], name, value)
        return value

    return sorted(home_of), load
